"""A new clause or sentence is read against what the values say already, and against the patterns that it cites."""

import pytest

from tests.support.learned import add_theme, shown
from tests.support.ollama import knowing

OLD, NEW = "Tend tidea tideb tidec first.", "I look after the sea before other things."


@pytest.fixture(params=["amend-constitution", "distill-identity"])
def propose(agent, request):
    [constitution] = (agent.home / "constitution").iterdir()
    for path in (constitution, agent.home / "identity.md"):
        path.write_text(f"{OLD}\n")
    (agent.home / "views" / "self_reflection.md").write_text("Anything at all.")
    add_theme(agent, "tide", size=4, days=4, authors=4)
    agent.configure(trial_calls=0)
    agent.ollama.script["amendment"] = {"action": "add", "clause": NEW, "cites": [1, 2, 3]}
    agent.ollama.script["habit"] = {"habit": NEW, "cites": [1, 2, 3]}

    def propose(same, bears):
        """Each is the answers of one reading, in turn."""
        agent.ollama.reads("Compare two principles", knowing("shadow-same", "yes", "no", lambda call: same.pop(0)))
        agent.ollama.reads("bears on a principle", knowing("shadow-bears", "yes", "no", lambda call: bears.pop(0)))
        agent(request.param)

    return propose


@pytest.mark.parametrize(
    ("same", "bears", "warnings"),
    [
        ("yes", "yes yes yes", [f'Edit 1 may only repeat "{OLD}"']),
        (
            "no",
            "no yes no",
            ["Edit 1 may not follow from its evidence: the model finds 2 of 3 patterns off the subject."],
        ),
        ("no", "yes no yes", []),
        ("Hmm", "Hmm Hmm Hmm", []),
    ],
)
def test_a_doubtful_edit_is_staged_whole_with_its_warning(agent, propose, same, bears, warnings):
    propose([same], bears.split())
    [item] = shown(agent)
    assert [(clause["new"], len(clause["patterns"])) for clause in item["evidence"]["clauses"]] == [(NEW, 3)]
    lines = " ".join(agent("inbox", "show", item["id"]).out.split())
    assert all(warning in lines for warning in warnings)
    assert ("Edit 1 may" in lines) == bool(warnings)
