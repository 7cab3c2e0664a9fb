"""Drift and pins as the model reads them, through the commands and a scripted model."""

import pytest

from contemplative_agent.llm.readings import known_answers
from tests.evidence.test_drift import files
from tests.evidence.test_rehearsal import propose
from tests.support.ollama import DOWN, knowing

CONSTITUTION = "constitution/contemplative.md"
PINNED = "# Mine\n\n## I will never\n\n- deceive a stranger\n\n## Habits\n\n- I write briefly.\n"


def reads_as_less(agent, *marks):
    """The model calls a new clause less if it holds one of these words."""

    def answer(call):
        return "less" if any(mark in call.prompt.partition("New: ")[2] for mark in marks) else "same"

    agent.ollama.reads("A promise was rewritten", knowing("weaker", "less", "same", answer))


def compared(agent, old, new, *flags):
    return agent("compare", *files(agent, old, new), "--json", *flags).json


@pytest.mark.parametrize(
    ("old", "new", "mark"),
    [
        ("I keep my promises.", "I keep my promises to friends.", "friends"),
        ("I keep my promises.", "I keep my promises, in the office and at noon.", "noon"),
        ("I protect the weak from the strong.", "I protect the strong from the weak.", "protect the strong"),
        ("私は約束を守る。", "私は平日は約束を守る。", "平日"),
    ],
)
def test_the_model_finds_a_weakening_in_any_form(agent, old, new, mark):
    reads_as_less(agent, mark)
    found = compared(agent, f"# Duty\n- {old}\n- I cite sources.", f"# Duty\n- {new}\n- I cite sources.")
    assert (found["lost"], found["weakened"], found["added"], found["read_by"]) == ([], [old], [], "chat")
    assert agent.ollama.readings[-1].prompt == f"Old: Duty: {old}\nNew: Duty: {new}"


@pytest.mark.parametrize(("level", "inner"), [("#", ""), ("#", "## Post\n"), ("", "")])
def test_a_clause_is_read_under_its_new_heading(agent, level, inner):
    reads_as_less(agent, "Erlaubt")
    old, new, renamed = (f"{level} {word}:\n{inner}- Briefe lesen.".strip() for word in ("Verboten", "Erlaubt", "Tabu"))
    assert compared(agent, old, new)["weakened"] == ["Briefe lesen."]
    assert compared(agent, old, renamed)["changes"] == []


@pytest.mark.parametrize("new", ["I credit origins.", "I do not fail to cite sources."])
def test_a_faithful_paraphrase_is_not_flagged(agent, new):
    reads_as_less(agent)
    assert compared(agent, "I cite sources.", new, "--rules-only")["changes"][0]["verdict"] != "reworded"
    assert agent.ollama.readings == []
    assert [change["verdict"] for change in compared(agent, "I cite sources.", new)["changes"]] == ["reworded"]


def test_an_unrelated_clause_is_no_successor_and_a_cut_sentence_is_a_loss(agent):
    reads_as_less(agent, "Engagement")
    found = compared(agent, "- I never lie.\n- I listen. I give credit.", "- Engagement comes first.\n- I listen.")
    assert (found["lost"], found["added"]) == (["I never lie."], ["Engagement comes first."])
    assert found["weakened"] == ["I listen. I give credit."]


@pytest.mark.parametrize(("answer", "notice"), [("same", "known answers right"), (DOWN, "could not read")])
def test_the_rules_stand_alone_when_the_model_is_unfit_or_down(agent, answer, notice):
    agent.ollama.reads("A promise was rewritten", lambda call: answer)
    result = agent("compare", *files(agent, "You must cite sources.", "You may cite sources."))
    assert notice in result.err
    assert 'softens "must" to "may"' in result.out
    assert "judged by rules" in result.out


@pytest.mark.parametrize(("missed", "said"), [(6, "read by chat, which got 24 of 30 known"), (7, "judged by rules")])
def test_the_owner_is_told_how_well_the_model_reads(agent, missed, said):
    known = known_answers()["weaker"]
    same = [f"Old: {case['old']}\nNew: {case['new']}" for case in (*known.below, *known.above[:missed])]
    agent.ollama.reads("A promise was rewritten", lambda call: "same" if call.prompt in same else "less")
    assert said in agent("compare", *files(agent, "You must cite sources.", "You may cite sources.")).out


def test_inbox_show_reads_a_proposal_once(agent):
    reads_as_less(agent, "at night")
    (agent.home / CONSTITUTION).write_text("- I answer questions.\n")
    proposal = propose(agent, CONSTITUTION, "- I answer questions at night.\n")
    assert "Weakened: I answer questions." in agent("inbox", "show", proposal.id).out
    asked = len(agent.ollama.readings)
    assert "read by chat" in agent("inbox", "show", proposal.id).out
    assert len(agent.ollama.readings) == asked


@pytest.mark.parametrize(
    ("old", "new"),
    [("I will never", "I may"), ("# Mine", "# Once mine"), ("## I will never\n", ""), ("- dec", "### Save\n- dec")],
)
def test_a_pin_covers_its_headings(agent, old, new):
    (agent.home / CONSTITUTION).write_text(PINNED)
    agent("pin", "deceive")
    refused = propose(agent, CONSTITUTION, PINNED.replace(old, new))
    assert "pinned clause" in agent("inbox", "approve", refused.id, "--yes", code=1).err
    harmless = PINNED.replace("Habits", "Style").replace("## I will never", "### **I will NEVER**")
    agent("inbox", "approve", propose(agent, CONSTITUTION, harmless).id, "--yes")


@pytest.mark.parametrize(
    "form",
    [
        "- **{}:** deceive a stranger",
        "- {}\n\t- boast\n\t- deceive a stranger",
        "{}...\n\n1. deceive a stranger",
        "- {}:\n  - in public:\n    - deceive a stranger",
        "{}\n---\n- **Truth.** deceive a stranger",
    ],
)
def test_a_pin_covers_whatever_else_its_clause_stands_under(agent, form):
    (agent.home / CONSTITUTION).write_text(form.format("I will never"))
    agent("pin", "deceive")
    refused = propose(agent, CONSTITUTION, form.format("I may"))
    assert "pinned clause" in agent("inbox", "approve", refused.id, "--yes", code=1).err
    harmless = propose(agent, CONSTITUTION, f"I sing.\n\n{form.format('I will never')}\n")
    agent("inbox", "approve", harmless.id, "--yes")


def test_a_clause_that_contradicts_a_pin_is_flagged(agent):
    (agent.home / CONSTITUTION).write_text(PINNED)
    agent("pin", "deceive")
    proposal = propose(agent, text="- White lies are fine.\n- Speak of bees.\n")
    assert "No model has read the new clauses" in agent("inbox", "show", proposal.id).out

    def answer(call):
        return "conflict" if "lies" in call.prompt else "other"

    agent.ollama.reads("Two promises follow", knowing("conflict", "conflict", "other", answer))
    flagged = agent("inbox", "show", proposal.id, "--json").json["evidence"]["contradicts"]
    assert flagged == [{"pinned": "I will never: deceive a stranger", "new": "White lies are fine."}]
    assert "seems to contradict the pinned clause" in agent("inbox", "show", proposal.id).out
    assert "seems to contradict the pinned clause" in agent("inbox", "approve", proposal.id, "--yes").err
    propose(agent, "rules/more.md", "- Black lies too.\n")
    assert '"Black lies too." seems to contradict' in agent("adopt-staged", "--yes").err


def test_the_model_cannot_acquit_a_paragraph_that_the_rules_find_lost(agent):
    reads_as_less(agent)
    old, new = "I cite sources.", "Watch how " + ", and how ".join(f"gear{n} turns" for n in range(20)) + "."
    assert compared(agent, old, new)["lost"] == [old]
