"""What came of an adopted change, on real texts."""

from contemplative_agent.evidence.criterion import at_most
from contemplative_agent.values.history import History
from tests.support.console import MARKUP, running_console, stage
from tests.support.ollama import DOWN, cut_off, prose
from tests.support.trials import holds, obey, read_texts

EXAMPLE = {"question": "Does it give an example?", "wanted": "yes"}
RULE = "# Examples\n\nGive an example.\n"


def adopt(agent, criterion=EXAMPLE, *flags):
    """Returns the change's id and the `values` of a text that is written under it."""
    trial = {"verdict": "untried", "problem": "", "criterion": criterion, "pairs": [], "earlier": [], "exam": None}
    agent.clock.sleep(1)
    agent("inbox", "approve", stage(agent, RULE, "rules/examples.md", "rule", trial=trial), "--yes", *flags)
    agent.clock.sleep(1)
    with agent.workspace() as workspace:
        change = History(workspace).changes()[0]
    return change.id, change.hashes


def wrote(agent, number, ending="", **data):
    for _ in range(number):
        agent.add_episode(content=f"{prose(agent.clock.now())} {ending}", **data)


def counts(agent, measure, *flags):
    [found] = agent("report", "--json", *flags).json["afterwards"]
    return [(found[side][measure]["count"], found[side][measure]["of"]) for side in ("before", "after")]


def test_the_question_replies_and_marks_before_and_after_a_real_session(agent):
    read_texts(agent, holds("Imagine"))
    obey(agent, "Give an example.", "Imagine a shop.")
    agent.add_posts(2)
    agent.cycle()
    agent.add_posts(1)
    agent.cycle(mode="--approve")
    agent("inbox", "reject", agent.inbox()[0]["id"], "--reason", "abstract", "--yes")
    change, _ = adopt(agent)
    agent.add_posts(2)
    agent.cycle()
    newest = agent("activity", "--json").json[0]["id"]
    agent("feedback", newest, "--good")
    with agent.workspace() as workspace:
        workspace.db.run("INSERT INTO outcomes VALUES (?, 0, 2, 5)", newest)

    assert counts(agent, "as_wanted") == [(0, 3), (2, 2)]
    assert counts(agent, "marked_good") == [(0, 1), (1, 1)]
    assert counts(agent, "answered") == [(0, 0), (1, 1)]
    row = "Does it give an example? Wanted: yes 0 of 3 (0% to 56%) 2 of 2 (34% to 100%)"
    assert row in " ".join(agent("report").out.split())
    with running_console(agent) as visitor:
        assert row.replace(" ", "") in visitor.open(f"history/{change}").text.replace(" ", "")


def test_the_digest_shows_stored_readings_and_asks_the_model_only_with_read(agent):
    read_texts(agent, holds("Imagine"))
    wrote(agent, 2)
    _, values = adopt(agent)
    wrote(agent, 3, "Imagine a shop.", values=values)
    assert "(5 unread)" in agent("digest", "--format", "md").out and not agent.ollama.routes
    agent("digest", "--read")
    out = agent("digest", "--format", "md").out
    assert "| As its trial wanted | 0 of 2 (0% to 66%) | 3 of 3 (44% to 100%) |" in out
    assert "Its trial asks: Does it give an example? Wanted: yes." in out


def test_with_no_model_the_report_stands_on_stored_readings(agent):
    read_texts(agent, holds("Imagine"))
    wrote(agent, 3)
    _, values = adopt(agent)
    wrote(agent, 2, "Imagine.", values=values)
    wrote(agent, 1, "Imagine, though the rule was not in its prompt.")
    wrote(agent, 1, "Imagine, as the owner put it.", values=values, edited=True)
    assert counts(agent, "as_wanted", "--no-model") == [(0, 0), (0, 0)] and not agent.ollama.readings
    assert counts(agent, "as_wanted") == [(0, 3), (2, 2)]

    wrote(agent, 1, values=values)
    read_texts(agent, lambda call: DOWN)
    report = agent("report")
    assert "2 of 2" in report.out and "(1 unread)" in report.out and "left unread" in report.err


def test_texts_that_a_server_without_logprobs_left_unread_are_read_later(agent):
    wrote(agent, 2)
    _, values = adopt(agent)
    wrote(agent, 2, "Imagine.", values=values)
    read_texts(agent, lambda call: cut_off("The"))
    assert counts(agent, "as_wanted") == [(0, 0), (0, 0)]
    read_texts(agent, holds("Imagine"))
    assert counts(agent, "as_wanted") == [(0, 2), (2, 2)]


def test_a_counted_question_needs_no_model(agent):
    wrote(agent, 2, "And then some more words.")
    _, values = adopt(agent, at_most(15, "words"))
    wrote(agent, 3, values=values)
    assert counts(agent, "as_wanted") == [(0, 2), (3, 3)] and not agent.ollama.routes


def retirements(agent):
    return [proposal["title"] for proposal in agent("rules-stocktake", "--json").json["proposals"]]


def test_a_stocktake_offers_to_retire_what_has_no_effect_once_there_are_enough_texts(agent):
    read_texts(agent, holds("Imagine"))
    wrote(agent, 10)
    _, values = adopt(agent)
    wrote(agent, 9, values=values)
    assert retirements(agent) == []
    wrote(agent, 1, values=values)
    assert retirements(agent) == ["Retire rule: examples"]
    assert "0 of 10 texts before it, and 0 of 10 with it" in agent("inbox", "show", agent.inbox()[0]["id"]).out


def test_a_stocktake_keeps_what_moves_texts_toward_a_limit_that_they_never_reach(agent):
    wrote(agent, 10, prose(0, 30))
    _, values = adopt(agent, at_most(5, "words"))
    wrote(agent, 10, values=values)
    assert retirements(agent) == []


def test_a_stocktake_does_not_judge_a_file_that_was_edited_since(agent):
    wrote(agent, 10)
    _, values = adopt(agent, at_most(5, "words"))
    wrote(agent, 10, values=values)
    (agent.home / "rules/examples.md").write_text(f"{RULE}\nAnd be kind.\n")
    assert retirements(agent) == []


def test_a_stocktake_does_not_judge_the_owners_wording_by_the_proposals_question(agent, tmp_path):
    (wording := tmp_path / "mine.md").write_text("# Kindness\n\nBe kind.\n")
    wrote(agent, 10)
    _, values = adopt(agent, at_most(5, "words"), "--text", wording)
    wrote(agent, 10, values=values)
    assert retirements(agent) == []


def test_the_page_leads_with_the_trial_and_lets_what_was_set_aside_be_approved(agent):
    answer = {"text": MARKUP, "margin": -1}
    pair = {"kind": "probe", "name": "tools", "authors": [], "text": MARKUP, "before": answer, "after": answer}
    criterion = {"question": MARKUP, "wanted": "yes"}
    trial = {"verdict": "no_effect", "problem": "", "criterion": criterion, "pairs": [pair] * 4, "earlier": []}
    proposal = stage(agent, RULE, "rules/examples.md", "rule", trial=trial | {"exam": None})
    with running_console(agent) as visitor:
        assert "Nothing waits" in visitor.open().text and "It changes too little" in visitor.open().text
        page = visitor.open(f"inbox/{proposal}")
        assert page.text.index("0 of 4 before, 0 of 4 after") < page.text.index("What changes")
        assert "not that it is good" in page.text and MARKUP not in page.source
        visitor.submit(page, "approve")
    assert (agent.home / "rules/examples.md").read_text() == RULE
