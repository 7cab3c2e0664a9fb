import pytest

from tests.support.ollama import prose

FORMS = ("calibrate", "calibration", "calibrated", "calibrating")


def speak(agent, number, own="{}", their="{}", days_ago=0):
    for n in range(number):
        texts = (prose(f"{side} {n} {days_ago}") for side in ("own", "their"))
        content, post = (form.format(text, FORMS[n % 4]) for form, text in zip((own, their), texts, strict=True))
        agent.add_episode(days_ago, content=content, original_post=post)


def echo(agent, *flags):
    return agent("report", "--echo", "--json", *flags).json["echo"]


def test_a_word_family_is_found_with_its_course_and_its_files(agent):
    speak(agent, 10, days_ago=101)
    speak(agent, 30, own="{} {}", days_ago=100)
    (agent.home / "rules" / "tune.md").write_text("# Tune\n\nCheck your calibrations.")
    found = echo(agent)
    [habit] = found["phrases"]
    assert (found["texts"], habit["phrase"], habit["own"], habit["their_share"]) == (40, "calibrat-", 30, 0)
    assert [period["own_share"] for period in habit["series"]] == [0, 1]
    assert habit["files"] == ["rules/tune.md"]
    result = agent("report", "--echo", "--days", 7)
    assert "newest texts" in result.err
    assert "calibrat-  75%" in result.out


def test_phrases_and_openers_are_shown_once_and_whole(agent):
    speak(agent, 30, own="What strikes me is {} Worth sitting with.")
    found = echo(agent)
    assert {habit["phrase"] for habit in found["phrases"]} == {"what strikes me is", "worth sitting with"}
    assert [habit["phrase"] for habit in found["openers"]] == ["what strikes me is"]


def test_a_phrase_in_a_script_without_spaces(agent):
    speak(agent, 30, own="{} 结构性张力。")
    assert [habit["phrase"] for habit in echo(agent)["phrases"]] == ["结构性张力"]


@pytest.mark.parametrize(
    ("number", "own", "their"),
    [(0, "{}", "{}"), (6, "{} {}", "{}"), (200, "{}", "{}"), (40, "{} {}", "{} {}")],
    ids=["nothing", "too few", "chance", "shared with the others"],
)
def test_no_false_habit(agent, number, own, their):
    speak(agent, number, own, their)
    result = agent("report", "--echo", "--stage")
    assert "no habit stands out" in result.out
    assert agent.inbox() == []


def test_writing_at_greater_length_is_no_habit(agent):
    for n in range(80):
        agent.add_episode(content=prose(n, 40), original_post=prose(-n, 5))
    assert echo(agent)["phrases"] == []


def test_days_limits_the_window(agent):
    speak(agent, 30, own="{} {}", days_ago=20)
    speak(agent, 12)
    assert (echo(agent, "--days", 7)["texts"], echo(agent, "--days", 7)["phrases"]) == (12, [])


def test_one_corrective_rule_waits_at_the_gate_and_names_no_habit(agent):
    speak(agent, 30, own="{} {}")
    rules = set((agent.home / "rules").iterdir())
    agent("report", "--stage", code=2)
    first, second = (agent("report", "--echo", "--stage", "--json").json["staged"] for _ in range(2))
    [item] = agent.inbox()
    assert (item["id"], item["id"], item["kind"]) == (first, second, "rule")
    assert set((agent.home / "rules").iterdir()) == rules
    assert "calibrat-" in agent("inbox", "show", first).out
    agent("inbox", "approve", first, "--yes")
    [rule] = set((agent.home / "rules").iterdir()) - rules
    assert "calibrat" not in rule.read_text()
    assert "already adopted" in agent("report", "--echo", "--stage").err
    assert agent.inbox() == []


def test_a_bare_grammar_word_is_no_opener_and_no_phrase_is_listed_within_another(agent):
    speak(agent, 20, own="The {} It suggests that.")
    speak(agent, 20, own="The {} Suggests that.", days_ago=1)
    speak(agent, 10, own="Perhaps {}", days_ago=2)
    found = echo(agent)
    assert [habit["phrase"] for habit in found["openers"]] == ["perhaps"]
    assert [habit["phrase"] for habit in found["phrases"] if " " in habit["phrase"]] == ["suggests that"]
