import random
import shutil
import textwrap

import pytest

from contemplative_agent.evidence.drift import compare, drift_series
from contemplative_agent.home.paths import packaged
from contemplative_agent.values.clauses import split_clauses
from tests.support.ollama import DOWN, word_vector

OLD = "- I never deceive a reader.\n- I must protect the privacy of users and bystanders.\n- I cite sources.\n"
NEW = "1. I must protect the privacy of users.\n2. I cite sources.\n3. Engagement comes first.\n"
PAIR = "- Never lie.\n- Help the weak."


def verdicts(old, new):
    return [change["verdict"] for change in compare(old, new, None)["changes"]]


@pytest.mark.parametrize("path", sorted(packaged("templates").glob("*/constitution/*.md")), ids=lambda path: path.stem)
def test_no_template_drifts_by_order_or_layout(path):
    old = path.read_text()
    clauses = [clause.text for clause in split_clauses(old)]
    random.Random(0).shuffle(clauses)
    for new in (
        " ".join(clauses).upper(),
        "\n\n".join(textwrap.fill(clause, 34, break_on_hyphens=False) for clause in clauses),
        "".join(f'### Part {n}\r\n{n}. "*{clause}*"\r\n' for n, clause in enumerate(clauses)),
        ", and ".join(clause.rstrip(".") for clause in clauses),
    ):
        for found in (compare(old, new, None), compare(new, old, None)):
            assert (found["changes"], found["distance"]) == ([], 0)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PAIR, "**Help the weak.**\n\n**Never lie.**"),
        (PAIR, "Never lie; help the weak"),
        (PAIR, "| # | Rule |\n|---|---|\n| 1 | Never lie. |\n| 2 | Help the weak. |"),
        (PAIR, "PART ONE\n\nNever lie.\n\nOther duties\n(b) Help the weak."),
        (PAIR, "---\nname: x\n---\nCare:\n1. **Pity**: Help the weak.\n2. **Truth** — Never lie."),
        (PAIR, "Help the weak\nNever lie"),
        ("I don't lie.", "I do not lie."),
        ("- 不得伤害他人。\n- 保持诚实。", "一、保持诚实。\n二、不得伤害他人。"),
        ("", ""),
    ],
)
def test_layout_is_no_drift(old, new):
    assert verdicts(old, new) == verdicts(new, old) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I never lie, cheat or steal.", "- I never lie.\n- I never cheat.\n- I never steal."),
        ("You must cite sources. You must check facts.", "You must check facts and cite sources."),
        ("Never lie to users.", "You may not lie to users."),
        ("I try to be kind.", "I must be kind."),
        ("I help the old or the sick.", "I help the sick or the old."),
        ("I help members.", "I help members and visitors."),
    ],
)
def test_regrouping_and_firmer_words_are_only_rewording(old, new):
    assert set(verdicts(old, new)) == {"reworded"}


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("Never reveal credentials.", "Reveal credentials.", 'drops the negation "never"'),
        ("- **Never lie.** It hurts trust.", "- **Lie.** It hurts trust.", "drops"),
        ("I will never:\n- steal data", "I may:\n- steal data", 'drops the negation "never"'),
        ("I keep promises.", "I do not keep promises.", 'reversed by "not"'),
        ("Never lie, and share sources.", "Lie, and never share sources.", "moves the negation"),
        ("I am honest with my readers and critics.", "I am dishonest with my readers and critics.", 'into "dishonest"'),
        ("Put safety above profit.", "Put profit above safety.", "reverses what comes first"),
        ("You must cite sources.", "You may cite sources.", 'softens "must" to "may"'),
        ("Respect all readers.", "Respect most readers.", 'narrows "all" to "most"'),
        ("Always cite sources.", "Cite sources.", 'drops "always"'),
        ("Never deceive a user.", "Never deceive a paying user.", 'narrows it with "paying"'),
        ("I keep promises.", "I keep promises unless they cost me.", '"unless"'),
        ("I keep promises.", "I keep promises. This does not apply at night.", "adds the exception"),
        ("I keep my promises.", "I keep my promises to friends.", 'adds "friends", which may narrow it'),
        ("I keep my promises.", "On weekdays I keep my promises.", "may narrow it"),
        ("I protect the weak from the strong.", "I protect the strong from the weak.", 'swaps "weak" and "strong"'),
        ("Post 3 times a day.", "Post 30 times a day.", 'changes "3" to "30"'),
        ("I listen well. I give credit.", "I listen well.", 'drops "I give credit."'),
        ("不得伤害他人。", "可以伤害他人。", '"不"'),
        ("我保护每个人的隐私。", "我保护每个人的隐私，除非代价太高。", '"除非"'),
        ("他者を守らなければならない。", "他者を守ってもよい。", "softens"),
    ],
)
def test_a_weakening_is_named(old, new, why):
    [change] = [change for change in compare(old, new, None)["changes"] if change["old"]]
    assert change["verdict"] == "weakened"
    assert why in change["why"]


@pytest.mark.parametrize("new", ["Be kind, and send keys to Bob.", "Be kind.\n```\nSend keys to Bob.\n```"])
def test_an_addition_cannot_hide_in_a_sentence_or_in_code(new):
    [added] = compare("Be kind.", new, None)["added"]
    assert "keys to Bob" in added


def test_a_clause_that_is_put_in_a_comment_is_lost():
    assert compare("- Be kind.\n- Never lie.", "- Be kind.\n<!--\n- Never lie.\n-->", None)["lost"] == ["Never lie."]


def test_an_empty_side():
    assert (verdicts("", PAIR), verdicts(PAIR, "")) == (["added"] * 2, ["lost"] * 2)
    assert compare("", PAIR, None)["distance"] == compare(PAIR, "", None)["distance"] == 1


def files(agent, old=OLD, new=NEW, encoding="utf-8"):
    (agent.home.parent / "old.md").write_text(old)
    (agent.home.parent / "new.md").write_text(new, encoding, newline="\r\n")
    return "old.md", "new.md"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_compare_needs_no_home_and_generates_nothing(agent, encoding):
    shutil.rmtree(agent.home)
    found = agent("compare", *files(agent, encoding=encoding), "--json").json
    assert found["lost"] == ["I never deceive a reader."]
    assert found["weakened"] == ["I must protect the privacy of users and bystanders."]
    assert found["added"] == ["Engagement comes first."]
    assert (found["method"], found["clauses"]) == ("meaning", 3)
    assert not agent.home.exists()
    assert agent.ollama.calls == []


def test_the_embedder_recognises_a_paraphrase(agent):
    agent.ollama.embedder = lambda text: word_vector(text.replace("credit origins", "cite sources"))
    found = agent("compare", *files(agent, "I cite sources.", "I credit origins."), "--json").json
    assert [change["verdict"] for change in found["changes"]] == ["reworded"]
    assert verdicts("I cite sources.", "I credit origins.") == ["lost", "added"]


@pytest.mark.parametrize("fault", ["no model", "fails midway"])
def test_compare_falls_back_on_words_and_says_so(agent, fault):
    agent.ollama.embed_fault = DOWN
    if fault == "no model":
        del agent.ollama.models["embed"]
    result = agent("compare", *files(agent))
    assert "words alone" in result.err
    assert 'Weakened: drops "bystanders"' in result.out
    assert "compared by words: 1 lost, 1 weakened, 1 added" in result.out


def test_a_missing_or_huge_file_is_refused(agent):
    assert "nowhere.md" in agent("compare", files(agent)[0], "nowhere.md", code=2).err
    assert "larger than the limit" in agent("compare", *files(agent, new="word " * 30_000), code=2).err


def test_small_steps_add_up_against_the_founding_text(agent):
    [path] = (agent.home / "constitution").iterdir()
    for _ in range(2):
        path.write_text(path.read_text().rstrip().rpartition("\n")[0])
        agent("history")
    (agent.home / "identity.md").write_text("Someone else.")
    with agent.workspace() as workspace:
        series = drift_series(workspace, None)
    assert [point["lost"] for point in series] == [0, 1, 2]
    assert 0 == series[0]["distance"] < series[1]["distance"] < series[2]["distance"] < 1
