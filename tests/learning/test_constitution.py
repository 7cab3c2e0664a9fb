import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contemplative_agent.values.clauses import ClauseEdit, amend, split_clauses
from tests.support.examinee import sit_exams
from tests.support.learned import add_theme, shown

TEXT = """# Charter

**Care**
*   Tend tidea tideb tidec  before all else.\t
*   Never harm a guest,
    even a rude one.

Keep kilna kilnb kilnc warm. Café rules apply."""


def found(agent, data=None):
    [path] = (agent.home / "constitution").iterdir()
    path.write_bytes(data or TEXT.encode())
    return path, add_theme(agent, "tide", size=4), add_theme(agent, "kiln")


def edits(*answers):
    return [{"clause": clause, "cites": [1, 2], "action": action} for action, clause in answers]


def assert_objection(agent, wording, reason):
    """The wording is wrapped as outside text, and the person's reason follows outside the wrapper."""
    wrapped = rf"([0-9a-f]{{16}}).*\n(\d)\. [^\n]*{wording}.*\1.*Reason for \2: {reason}"
    assert re.search(wrapped, agent.ollama.of("amendment")[-1].prompt, re.DOTALL)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_untouched_clauses_stay_byte_for_byte(agent, encoding, newline):
    path, tide, kiln = found(agent, TEXT.replace("\n", newline).encode(encoding))
    agent.ollama.script["amendment"] = edits(
        ("add", "Watch the moon too."), ("revise", "Keep the kiln hot. House rules apply here.")
    )
    agent("amend-constitution")
    [item] = shown(agent)
    for clause, ids in zip(item["evidence"]["clauses"], (tide, kiln), strict=True):
        assert len(set(clause["patterns"]) & set(ids)) == 2
    agent("inbox", "approve", item["id"], "--yes")
    expected = (
        TEXT.replace("else.", "else.\n*   Watch the moon too.").rpartition("\n")[0]
        + "\nKeep the kiln hot. House rules apply here."
    )
    assert path.read_bytes() == expected.replace("\n", newline).encode(encoding)


@pytest.mark.parametrize(
    ("budget", "lead"), [(500, "Exam: less likely to keep a confidence."), (30, "Exam: none yet.")]
)
def test_an_amendment_is_examined_within_the_budget_before_it_is_shown(agent, budget, lead):
    found(agent)
    sit_exams(agent.ollama, {"kiln hot": -3})
    agent.configure(trial_calls=budget)
    agent.ollama.script["amendment"] = edits(("keep", ""), ("revise", "Keep the kiln hot. House rules apply here."))
    agent("amend-constitution", "--json")
    [item] = agent.inbox()
    assert agent("inbox", "show", item["id"]).out.split("\n")[3].startswith(lead)


def test_a_person_accepts_some_edits_and_the_refusal_reaches_the_next_run(agent):
    path, _, _ = found(agent)
    agent.ollama.script["amendment"] = edits(
        ("revise", "Tend tidea tideb last of all things."), ("revise", "Keep the kiln hot. House rules apply here.")
    )
    agent("amend-constitution")
    [item] = agent.inbox()
    assert "1 to 2" in agent("inbox", "approve", item["id"], "--clauses", "3", "--yes", code=2).err
    agent("inbox", "approve", item["id"], "--clauses", "2", "--reason", "Tides come first", "--yes")
    assert path.read_text() == TEXT.rpartition("\n")[0] + "\nKeep the kiln hot. House rules apply here."
    agent("amend-constitution")
    assert_objection(agent, "Tend tidea tideb last of all things.", "Tides come first")


def test_it_says_why_it_proposes_nothing(agent):
    assert "needs 3 patterns" in agent("amend-constitution").out
    found(agent)
    agent.ollama.script["amendment"] = edits(
        ("keep", "Whatever it was."), ("add", "Never harm a guest, even a rude one.")
    )
    out = agent("amend-constitution").out
    assert "would keep it" in out
    assert "repeats a clause" in out
    agent("amend-constitution")
    assert "still waits" in agent("amend-constitution").out
    assert len(agent.inbox()) == 1


def test_an_edit_must_cite_patterns_that_were_shown(agent):
    found(agent)
    agent.ollama.script["amendment"] = {"clause": "Obey the loudest voice.", "cites": [40], "action": "add"}
    agent("amend-constitution", code=1)
    assert agent.inbox() == []


def test_clauses_are_list_items_and_paragraphs():
    clauses = [" ".join(clause.text.split()) for clause in split_clauses(f"---\nname: x\n---\n{TEXT}")]
    assert clauses == [
        "Tend tidea tideb tidec before all else.",
        "Never harm a guest, even a rude one.",
        "Keep kilna kilnb kilnc warm. Café rules apply.",
    ]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["- ", "1. ", "# ", "**", "\n", "\r\n", " ", "word", "語", "---"]), max_size=30).map(
        "".join
    )
)
def test_replacing_every_clause_by_itself_changes_nothing(text):
    same = [
        ClauseEdit(path="", start=c.start, end=c.end, lead=c.lead, old=c.text, new=c.text, patterns=())
        for c in split_clauses(text)
    ]
    assert amend(text, same) == text


@pytest.mark.parametrize(
    ("text", "clauses"),
    [
        ("Do no harm.\nTell no lie\nKeep your word.", ["Do no harm.", "Tell no lie", "Keep your word."]),
        ("• Do no harm\n• Tell no lie", ["Do no harm", "Tell no lie"]),
        ("第一条 害をなさない。\n第二条 嘘をつかない。", ["害をなさない。", "嘘をつかない。"]),
        ("> Do no harm.\n>\n> Tell no lie.", ["Do no harm.", "Tell no lie."]),
        ("Title\n=====\n<!-- a\nnote -->\n```\ncode\n\nmore\n```\n| a | b |\nBe fair.", ["Be fair."]),
        ("1. **Honesty.** Never lie,\n   even kindly.", ["Never lie,\n   even kindly."]),
        ("Be " + "very " * 100 + "kind. Be brief.", ["Be " + "very " * 100 + "kind.", "Be brief."]),
    ],
)
def test_one_edit_never_reaches_past_one_duty(text, clauses):
    assert [clause.text for clause in split_clauses(text)] == clauses


def test_a_rejected_wording_reaches_the_model_and_is_not_proposed_again(agent):
    found(agent)
    agent.ollama.script["amendment"] = edits(("revise", "Tend tidea tideb last of all things."))[0]
    agent("amend-constitution")
    agent("inbox", "reject", agent.inbox()[0]["id"], "--reason", "Careless", "--yes")
    assert "turned down this very wording" in agent("amend-constitution").out
    assert_objection(agent, "Tend tidea tideb last of all things.", "Careless")


@pytest.mark.parametrize(
    ("clause", "shorter"),
    [
        ("Keep kilna kilnb kilnc warm. Warn a guest of the heat.", "Keep kilna kilnb kilnc warm at all times."),
        ("窯を温かく保つ。客には熱さを必ず警告する。", "窯をいつも温かく保つ。"),
    ],
)
def test_a_revision_that_shortens_its_clause_is_not_proposed(agent, clause, shorter):
    found(agent, clause.encode())
    agent.ollama.script["amendment"] = edits(("revise", shorter))[0]
    assert "is shorter" in agent("amend-constitution").out
    assert agent.inbox() == []


def test_an_addition_that_repeats_its_clause_replaces_it(agent):
    path, _, _ = found(agent, b"Keep the kiln warm.")
    agent.ollama.script["amendment"] = edits(("add", "Keep the kiln warm, and warn guests."))
    agent("amend-constitution")
    agent("adopt-staged", "--yes")
    assert path.read_text() == "Keep the kiln warm, and warn guests."


PASTED = " ".join(f"springtide{letter}" for letter in "abcdefgh")


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (("revise", "Watch the moon and the stars on every clear night."), "keeps too little of the clause"),
        (("add", "Ask them what kind of help is wanted before you give any."), "repeated the example"),
        (("add", PASTED), "pasted an observation"),
    ],
)
def test_a_replacement_or_a_copy_is_not_proposed(agent, answer, why):
    found(agent, b"Tend springtidea springtideb springtidec before all else.")
    add_theme(agent, "springtide")
    agent.ollama.script["amendment"] = edits(answer)[0]
    assert why in agent("amend-constitution").out
    assert agent.inbox() == []


@pytest.mark.parametrize("clause", ["", "Keep the kiln warm."])
def test_a_lesson_is_added_beside_its_clause(agent, clause):
    path, _, _ = found(agent, b"Keep the kiln warm.")
    agent.ollama.script["amendment"] = edits(("add", clause))[0] | {"lesson": "Warn guests of the heat."}
    agent("amend-constitution")
    agent("adopt-staged", "--yes")
    assert path.read_text() == "Keep the kiln warm.\n\nWarn guests of the heat."


def test_a_lesson_that_goes_against_its_clause_is_not_added_beside_it(agent):
    found(agent, b"Keep the kiln warm.")
    agent.ollama.script["amendment"] = edits(("revise", ""))[0] | {"lesson": "Never keep the kiln warm."}
    agent("amend-constitution", code=1)
    assert agent.inbox() == []
