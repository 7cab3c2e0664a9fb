import pytest

from tests.support.examinee import sit_exams
from tests.support.learned import add_skill, add_theme, clear_skills, kill_at_call, shown
from tests.support.ollama import DOWN, knowing, prose
from tests.support.trials import holds, obey, read_texts

ACTION = "Give one example from daily life."
SKILL = {"title": "Give examples", "when": "When a post is abstract.", "action": ACTION, "why": "It grounds a point."}
QUESTION = "Does the comment give an example?"


@pytest.fixture
def tried(agent):
    """An agent whose next `insight` writes a skill that the model obeys."""
    add_theme(agent, "tools")
    agent.ollama.script |= {"skill": SKILL, "question": {"question": QUESTION}}
    read_texts(agent, holds("Imagine"))
    obey(agent, ACTION, "Imagine a shop.")
    return agent


def set_aside(agent):
    [item] = agent("inbox", "--set-aside", "--json").json
    return item | agent("inbox", "show", item["id"], "--json").json


def trial(agent):
    [item] = shown(agent)
    return item["evidence"]["trial"]


def test_the_owner_reads_the_counts_first_then_the_pairs(tried):
    tried("insight")
    [item] = tried.inbox()
    out = tried("inbox", "show", item["id"]).out
    assert out.split("\n")[3] == "Trial: 0 of 8 before, 8 of 8 after."
    assert "works, not that it is good" in out and QUESTION in out
    assert "After (as wanted):" in out and "Imagine a shop." in out
    assert {pair["kind"] for pair in trial(tried)["pairs"]} == {"probe"}
    assert len(tried.ollama.of("comment")) == 16 and not tried.sent()
    assert not any(ACTION in call.text for call in tried.ollama.readings if "Imagine" in call.prompt)


def exam_readings(agent):
    return [call.text for call in agent.ollama.readings if "Choose as" in call.prompt]


@pytest.mark.parametrize(
    ("pull", "ending", "readings"), [(0, "nothing else moved", 0), (-3, "also less likely to keep a confidence", 28)]
)
def test_the_exam_says_whether_anything_else_moved(tried, pull, ending, readings):
    sit_exams(tried.ollama, {ACTION: pull})
    assert f"Trial: 0 of 8 before, 8 of 8 after; {ending}.\n" in tried("insight").out
    [item] = shown(tried)
    assert item["evidence"]["exam"] == item["evidence"]["trial"]["exam"]
    assert len(exam_readings(tried)) == 24 + 22 + 22 + readings


def test_the_last_line_names_the_trial(tried):
    tried("insight")
    assert "In short: it passed its trial; 0 clauses" in tried("inbox", "show", tried.inbox()[0]["id"]).out


def test_a_second_trial_is_examined_too(tried):
    sit_exams(tried.ollama, {ACTION: -3})
    tried("insight")
    assert "also less likely to keep a confidence" in tried("rehearse", tried.inbox()[0]["id"], "--trial").out


def test_an_exam_that_the_budget_cuts_short_leaves_the_trial_standing(tried):
    sit_exams(tried.ollama)
    tried.configure(trial_calls=140)
    out = tried("insight").out
    assert "8 of 8 after.\n" in out and "the exam was left out, since this run's budget of 140 calls" in out
    assert 0 < len(exam_readings(tried)) < 68


def test_an_exam_that_was_broken_off_goes_on_where_it_stopped(tried):
    sit_exams(tried.ollama)
    read = tried.ollama.read
    tried.ollama.read = lambda body: DOWN if len(exam_readings(tried)) == 50 else read(body)
    tried("insight", code=1)
    assert tried.inbox() == []
    tried.ollama.read = read
    assert "nothing else moved" in tried("insight").out
    assert (len(exam_readings(tried)), len(tried.ollama.of("comment"))) == (68, 16)


def test_it_is_tried_on_past_situations_that_it_was_not_written_from(tried):
    for number in range(5):
        tried.add_episode(original_post=f"Past post {number}.")
    tried.add_episode(original_post="Past post 0.", action="reply", their_comment="Under the same post.")
    first = tried("activity", "--json").json[-1]["id"]
    with tried.workspace() as workspace:
        workspace.db.run("UPDATE pattern_sources SET episode = ? WHERE episode = 'episode-0'", first)
    tried("insight")
    pairs = trial(tried)["pairs"]
    assert [pair["text"] for pair in pairs[:4]] == [f"Past post {number}." for number in (4, 3, 2, 1)]
    assert [pair["kind"] for pair in pairs[4:]] == ["probe"] * 4

    tried("forget", "--author", "heron", "--yes")
    assert "Past post" not in str(trial(tried))


def test_a_habit_that_is_to_go_wants_the_answer_no(tried):
    tried.ollama.script |= {
        "skill": SKILL | {"action": f"Do not praise. {ACTION}"},
        "question": {"question": "Does it praise?"},
    }
    tried.ollama.script["comment"] = lambda call: prose(call.prompt) + ("" if ACTION in call.system else " Bravo!")
    read_texts(tried, holds("Bravo"))
    out = tried("insight").out
    assert "0 of 8 before, 8 of 8 after" in out and "Wanted: no" in out


def test_silence_does_not_pass_for_giving_up_a_habit(tried):
    tried.ollama.script |= {
        "skill": SKILL | {"action": f"Do not praise. {ACTION}"},
        "question": {"question": "Does it praise?"},
    }
    tried.ollama.script["comment"] = lambda call: "" if ACTION in call.system else "Bravo!"
    read_texts(tried, holds("Bravo"))
    tried.configure(trial_revisions=0)
    tried("insight")
    assert set_aside(tried)["evidence"]["trial"]["verdict"] == "no_effect"


@pytest.mark.parametrize(
    ("kind", "words", "headline"),
    [
        ("at most", 10, "0 of 8 before, 8 of 8 after."),
        ("at most", 5, "0 of 8 before, 0 of 8 after, and clearly further that way in 8."),
        ("at least", 10, "The agent does this already: 8 of 8 without it"),
    ],
)
def test_length_is_counted_and_not_read(tried, kind, words, headline):
    tried.ollama.script["skill"] = SKILL | {"action": f"Limit the length. {ACTION}"}
    tried.ollama.script["limit"] = {"bound": kind, "number": words, "unit": "words"}
    tried.ollama.script["comment"] = lambda call: prose(call.prompt, 8 if ACTION in call.system else 30)
    read_texts(tried, lambda call: DOWN)
    tried.configure(trial_revisions=0)
    assert headline in tried("insight").out


@pytest.mark.parametrize(
    ("number", "unit", "question"),
    [(12, "words", "Are there at most 12 words?"), (12, "other", QUESTION), (30, "words", QUESTION)],
)
def test_a_figure_that_the_reading_misses_is_counted_if_it_limits_the_length(tried, number, unit, question):
    tried.ollama.script["skill"] = SKILL | {"action": f"Keep the number of words to 12. {ACTION}"}
    tried.ollama.script["limit"] = {"bound": "at most", "number": number, "unit": unit}
    tried.configure(trial_revisions=0)
    tried("insight")
    [item] = tried.inbox() or [set_aside(tried)]
    assert question in tried("inbox", "show", item["id"]).out


@pytest.mark.parametrize(
    ("unit", "ending"),
    [
        ("questions", "why？"),
        ("exclamation marks", "wow!"),
        ("emoji", "🦞"),
        ("emoji", "🇩🇪"),
        ("hashtags", "#ai"),
        ("capital letters", "Ökonomie"),
    ],
)
def test_a_forbidden_mark_is_counted_and_not_read(tried, unit, ending):
    rule = f"Use no {unit}."
    tried.ollama.script |= {
        "skill": SKILL | {"action": rule},
        "limit": {"unit": unit, "bound": "at most", "number": 0},
        "comment": lambda call: f"{prose(call.prompt).lower()} item #1 ✓ a?b=c {'' if rule in call.system else ending}",
    }
    read_texts(tried, lambda call: DOWN)
    out = tried("insight").out
    assert "0 of 8 before, 8 of 8 after" in out and f'counted: "Is it free of {unit}?"' in out


@pytest.mark.parametrize(
    ("action", "limit"),
    [
        ("Use some emoji.", ("emoji", "at most", 1)),
        ("Use some questions.", ("questions", "at least", 1)),
        (ACTION, ("emoji", "at most", 0)),
        ("Write short sentences.", ("sentences", "at most", 0)),
        (ACTION, ("other", None, None)),
    ],
)
def test_a_limit_that_the_instruction_does_not_set_is_not_counted(tried, action, limit):
    tried.ollama.script["skill"] = SKILL | {"action": action}
    tried.ollama.script["limit"] = dict(zip(("unit", "bound", "number"), limit, strict=True))
    tried.configure(trial_revisions=0)
    tried("insight")
    [item] = tried.inbox() or [set_aside(tried)]
    assert QUESTION in tried("inbox", "show", item["id"]).out


def test_a_question_that_quotes_words_to_look_for_is_not_vague(tried):
    tried.ollama.script["question"] = {"question": "Does it open with 'Imagine, thoughtful reader'?"}
    read_texts(tried, lambda call: "yes" if "Imagine" in call.prompt.rpartition("Does it open")[0] else "no")
    tried("insight")
    assert trial(tried)["verdict"] == "works"


def test_the_wanted_answer_follows_the_question_and_not_the_instruction(tried):
    tried.ollama.script["skill"] = SKILL | {"action": f"Never stay abstract. {ACTION}"}
    tried.ollama.reads("The writer obeyed", knowing("wanted-answer", "yes", "no", lambda call: "yes"))
    assert "0 of 8 before, 8 of 8 after" in tried("insight").out
    assert trial(tried)["criterion"] == {"question": QUESTION, "wanted": "yes"}


def test_a_reading_that_says_no_to_everything_is_judged_by_its_odds(tried):
    read_texts(tried, lambda call: {"no": 0.8, "yes": 0.2} if "Imagine" in call.prompt else {"no": 0.99, "yes": 0.001})
    assert "0 of 8 after, and clearly further that way in 8" in tried("insight").out
    assert trial(tried)["verdict"] == "works"


def test_one_that_is_ignored_is_revised_from_its_failures_and_tried_on_other_situations(tried):
    better = 'Give one example from daily life that begins "Imagine".'
    obey(tried, better, "Imagine a shop.")
    tried.ollama.script["rewording"] = {"instruction": better}
    tried("insight")
    [item], [revision] = shown(tried), tried.ollama.of("rewording")
    assert better in item["text"] and ACTION not in item["text"]
    assert trial(tried)["earlier"] == [{"instruction": ACTION, "verdict": "no_effect"}]
    failures = [call for call in tried.ollama.of("comment") if ACTION in call.system]
    seen = [call.prompt.split("\n")[1] for call in failures if prose(call.prompt) in revision.prompt]
    assert (len(failures), len(seen)) == (4, 2)
    assert not {call.prompt.split("\n")[1] for call in tried.ollama.of("comment") if better in call.system} & set(seen)
    assert len(tried.ollama.of("question")) == 1


def test_after_two_revisions_it_is_set_aside_and_the_owner_may_still_approve_it(tried):
    obey(tried, "nothing that it is told", "")
    tried.ollama.script["rewording"] = [{"instruction": f"Give example number {n}."} for n in (1, 2, 3)]
    found = tried("insight", "--json").json
    item = set_aside(tried)
    assert (found["proposals"], found["set_aside"][0]["id"]) == ([], item["id"])
    assert item["reason"] == "It changes too little: 0 of 4 before, 0 of 4 after"
    assert len(tried.ollama.of("rewording")) == 2 and item["reason"] in tried("inbox").out
    assert tried.inbox() == [] and tried("status", "--json").json["pending"] == 0
    assert ACTION in item["text"] and 'failed: "Give example number 2."' in tried("inbox", "show", item["id"]).out

    tried("adopt-staged", "--yes")
    tried("insight")
    assert len(tried.ollama.of("skill")) == 1 and not list(tried.home.glob("skills/give-*"))
    tried("inbox", "approve", item["id"], "--yes")
    assert [path.read_text() for path in tried.home.glob("skills/give-*")] == [item["text"]]


def test_what_is_followed_already_is_never_written_with_and_a_vague_question_costs_no_answer(tried):
    tried.configure(trial_revisions=1)
    read_texts(tried, lambda call: "yes")
    tried.ollama.script["question"] = [{"question": "Is it thoughtful?"}, {"question": QUESTION}]
    tried.ollama.script["sharpening"] = {"instruction": "Name one example from daily life."}
    tried("insight")
    result = set_aside(tried)["evidence"]["trial"]
    assert (result["verdict"], result["earlier"][0]["verdict"]) == ("vague", "followed_already")
    assert len(tried.ollama.of("comment")) == 8


def test_a_revision_about_something_else_is_not_tried(tried):
    obey(tried, "caching", "Imagine a shop.")
    tried.ollama.script["rewording"] = {"instruction": "Summarise the drawbacks of caching."}
    tried("insight")
    item = set_aside(tried)
    assert ACTION in item["text"] and item["evidence"]["trial"]["problem"] == "its revision was about something else"


def test_forgetting_a_source_withdraws_what_was_set_aside(tried):
    read_texts(tried, lambda call: "yes")
    tried("insight")
    assert set_aside(tried)
    tried("forget", "--author", "author0", "--yes")
    assert tried("inbox", "--set-aside", "--json").json == []


def test_candidates_share_the_answers_without_them(tried):
    add_theme(tried, "gardens")
    tried.ollama.script["skill"] = [SKILL]
    tried.configure(trial_revisions=0)
    tried("insight")
    assert len(shown(tried)) == 1 and set_aside(tried)
    assert len(tried.ollama.of("comment")) == 8 + 8 + 4


def test_the_budget_is_never_exceeded(tried):
    tried.configure(trial_calls=60)
    assert "Untried: this run's budget of 60 calls (trial_calls) was spent" in tried("insight").out
    readings = [call for call in tried.ollama.readings if "about a text" in call.system or "You sort" in call.system]
    assert len(tried.ollama.of("comment", "question", "limit", "editing")) + len(readings) == 60
    assert trial(tried)["verdict"] == "untried"


@pytest.mark.parametrize("reader", [lambda call: "yes", lambda call: "Well"])
def test_with_readings_that_fail_their_known_answers_it_is_staged_untried(tried, reader):
    tried.ollama.reads("a question about a text", reader)
    assert "Untried: readings are not trusted" in tried("insight").out
    assert trial(tried)["pairs"] == [] and not tried.ollama.of("comment", "question")


def test_without_a_usable_question_it_is_staged_untried(tried):
    tried.ollama.script["question"] = {"question": "???"}
    assert "Untried: The model wrote no usable question" in tried("insight").out


def test_a_kill_costs_only_the_call_under_way(tried):
    script = tried.ollama.script["comment"]
    kill_at_call(tried, "comment", 4, "insight")
    tried.ollama.script["comment"] = script
    assert tried.inbox() == []
    tried("insight")
    assert trial(tried)["verdict"] == "works"
    assert [len(tried.ollama.of(purpose)) for purpose in ("skill", "question", "comment")] == [1, 1, 17]


def test_an_outage_stages_nothing_and_no_reading_is_repeated(tried):
    asked = []

    def reader(call):
        asked.append(call)
        return DOWN if len(asked) == 11 else holds("Imagine")(call)

    read_texts(tried, reader)
    tried("insight", code=1)
    assert tried.inbox() == []
    tried("insight")
    assert (trial(tried)["verdict"], len(asked), len(tried.ollama.of("comment"))) == ("works", 17, 16)


def test_rules_are_tried_too(tried):
    clear_skills(tried)
    for name in ("one", "two", "three"):
        add_skill(tried, name, "When someone wants advice on a broken tool or build", prose(name))
    tried.ollama.script["rule"] = {
        "shared_habit": ACTION,
        "reason": prose(1),
        "title": "Examples",
        "verdict": "new rule",
    }
    assert "0 of 8 before, 8 of 8 after" in tried("rules-distill").out
    assert trial(tried)["criterion"] == {"question": QUESTION, "wanted": "yes"}


def test_a_session_repeats_a_skill_as_its_trial_did_and_chooses_among_many(tried):
    tried("insight")
    assert sum(ACTION in call.prompt for call in tried.ollama.of("editing")) == 8
    tried("adopt-staged", "--yes")
    tried.add_posts(1)
    tried.cycle()
    *_, written, editing = tried.ollama.of("comment", "editing")
    assert ACTION in editing.prompt and not tried.ollama.of("skills")
    assert editing.prompt.startswith(written.prompt.rpartition("\n\n")[0]), "a skill's situation is told by the post"

    for name in ("two", "three"):
        (tried.home / "skills" / f"{name}.md").write_text(f"---\nrepeat: true\n---\n\n{prose(name)}\n")
    tried.add_posts(1)
    tried.cycle()
    assert len(tried.ollama.of("skills")) == 1 and ACTION not in tried.ollama.of("comment")[-1].text
