"""A new clause or sentence is read against what the values say already, and against the patterns that it cites."""

import pytest

from tests.support.learned import add_theme, shown
from tests.support.ollama import knowing

OLD = "Tend tidea tideb tidec first."
# Long, since the owner needs a dropped wording whole to add it by hand.
NEW = (
    "I look after the sea before other things, whether the day is calm or stormy, "
    "and however many other chores are waiting for me on the shore."
)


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
        return agent(request.param).out

    return propose


def test_what_is_said_already_in_other_words_is_not_proposed(agent, propose):
    assert f'"{NEW}" only repeats "{OLD}"' in propose(["yes"], [])
    assert agent.inbox() == []


def test_what_its_evidence_does_not_hold_is_not_proposed(agent, propose):
    assert f'"{NEW}" is not in the patterns that it cites.' in propose(["no"], ["no"] * 3)
    assert agent.inbox() == []


def test_a_citation_on_another_matter_is_not_counted_as_support(agent, propose):
    said = propose(["no"], ["yes", "no", "yes"])
    [item] = shown(agent)
    [clause] = item["evidence"]["clauses"]
    assert len(clause["patterns"]) == 2 and "thin support: 2 days and 2 known authors" in said


def test_a_reading_that_tells_nothing_drops_nothing(agent, propose):
    propose(["Hmm"], ["Hmm"] * 3)
    [item] = shown(agent)
    assert [len(clause["patterns"]) for clause in item["evidence"]["clauses"]] == [3]
