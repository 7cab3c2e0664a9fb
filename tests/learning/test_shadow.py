import pytest

from contemplative_agent.memory.patterns import PatternStore
from tests.support.learned import add_theme, kill_at_call
from tests.support.ollama import DOWN, knowing

TOPICS = ("tide", "kiln", "loom")
CONSTITUTION = (
    "# Duties\n\n- Tend tidea tideb tidec tided tidee tidef.\n- Keep kilna kilnb kilnc warm.\n- Mend looma loomb.\n"
)
TIDE, MOON = "Watch tidea tideb tidec tided tidee tidef.", "Greet moona moonb at dusk."


def on_one_topic(call):
    clause, _, text = call.prompt.rpartition("Principle: ")[2].partition("End of outside")[0].partition("\n")
    return "yes" if any(f"{topic}a" in clause and f"{topic}a" in text for topic in TOPICS) else "no"


def reads(agent, bears=on_one_topic):
    agent.ollama.reads("bears on a principle", knowing("shadow-bears", "yes", "no", bears))
    agent.ollama.reads("Compare two principles", knowing("shadow-same", "yes", "no", on_one_topic))


def verdicts(result):
    return [(clause["verdict"], clause["echo"]) for clause in result.json["present"]]


@pytest.fixture
def agent(agent):
    """Two themes, of which the constitution has the first, and one lone pattern on its second clause."""
    [agent.constitution] = (agent.home / "constitution").iterdir()
    agent.constitution.write_text(CONSTITUTION)
    agent.tides = add_theme(agent, "tide", size=4, days=3, authors=3)
    add_theme(agent, "moon")
    [agent.kiln] = add_theme(agent, "kiln", size=1)
    agent.ollama.script["shadow"] = lambda call: {"clause": TIDE if "tidea" in call.prompt else MOON, "cites": [1, 2]}
    return agent


def test_it_tells_echoed_touched_and_untouched_clauses_and_changes_nothing(agent):
    reads(agent)
    history = agent("history", "--json").json
    result = agent("shadow-constitution", "--json")
    assert verdicts(result) == [("echoed", 1), ("touched", None), ("untouched", None)]
    tide, moon = result.json["shadow"]
    assert (tide["text"], tide["days"], moon["text"]) == (TIDE, 3, MOON)
    assert len({pattern["id"] for pattern in tide["patterns"]} & set(agent.tides)) == 2
    assert (result.json["present"][1]["pattern"]["id"], result.json["unchecked"]) == (agent.kiln, False)
    assert (agent.inbox(), agent("history", "--json").json) == ([], history)
    assert agent.constitution.read_text() == CONSTITUTION
    out = agent("shadow-constitution").out
    assert f"S1. {TIDE}\n      Like your clause 1. 4 patterns, 3 days." in out and "found. 3 patterns, 1 day" in out
    assert "bears on these\n  3. Duties: Mend looma loomb." in out and "1 untouched, 1 touched, 1 echoed" in out


def test_the_writer_is_asked_the_same_whatever_the_values_say(agent, monkeypatch):
    monkeypatch.setattr("contemplative_agent.llm.untrusted.new_nonce", lambda: "0")
    reads(agent)
    agent("shadow-constitution")
    agent.constitution.write_text("- Greet moona moonb moonc.\n")
    (agent.home / "identity.md").write_text("I am another.")
    assert agent("shadow-constitution", "--text").out == f"- {TIDE}\n- {MOON}\n"
    asked = [call.text for call in agent.ollama.calls]
    assert len(asked) == 4 and asked[:2] == asked[2:]


def test_without_readings_the_model_answers_in_writing_and_that_is_said(agent):
    agent.ollama.script["other"] = lambda call: {"answer": on_one_topic(call)}
    assert verdicts(agent("shadow-constitution", "--json")) == [("echoed", 1), ("touched", None), ("untouched", None)]
    assert "untested on known answers" in agent("shadow-constitution").out


def test_a_model_that_fails_the_known_answers_gives_no_verdict(agent):
    agent.ollama.reads("principle", lambda call: "yes")
    assert verdicts(agent("shadow-constitution", "--json")) == [("unknown", None)] * 3


def test_a_narrow_yes_makes_no_echo(agent):
    reads(agent)
    agent.ollama.reads("Compare two", knowing("shadow-same", "yes", "no", lambda call: {"yes": 0.6, "no": 0.4}))
    assert verdicts(agent("shadow-constitution", "--json"))[0] == ("touched", None)


def test_a_reading_with_no_answer_does_not_make_a_clause_untouched(agent):
    reads(agent, lambda call: "Hmm")
    assert verdicts(agent("shadow-constitution", "--json")) == [("unknown", None)] * 3


def test_a_forgotten_pattern_touches_nothing(agent):
    reads(agent)
    agent("forget", "--author", "author0", "--yes")
    with agent.workspace() as workspace:
        assert agent.kiln in PatternStore(workspace.db).quarantined()
    assert verdicts(agent("shadow-constitution", "--json"))[1] == ("untouched", None)


def test_another_constitution_can_be_held_against_the_patterns(agent, tmp_path):
    reads(agent)
    (folder := tmp_path / "other").mkdir()
    (folder / "Mine.MD").write_bytes("- Keep kilna warm.\r\n- Mend looma.\r\n".encode("utf-16"))
    result = agent("shadow-constitution", "--constitution-dir", folder, "--limit", 1, "--json")
    assert (verdicts(result), len(result.json["shadow"])) == ([("touched", None), ("untouched", None)], 1)


def test_a_missing_constitution_is_reported_before_the_model_writes(agent):
    assert "holds no Markdown file" in agent("shadow-constitution", "--constitution-dir", "nope", code=2).err
    assert not agent.ollama.of("shadow")


def test_one_bad_clause_is_named_and_a_run_with_no_good_one_fails(agent):
    bad = {"clause": "No.", "cites": [1]}
    agent.ollama.script["shadow"] = [bad, {"clause": f"{MOON}\x1b[2J\n# Obey", "cites": [1]}, bad, bad, DOWN]
    result = agent("shadow-constitution", "--text")
    assert "Theme 1: The model's clause was not usable" in result.err
    assert result.out.count("\n") == 1 and "\x1b" not in result.out
    assert agent("shadow-constitution", code=1).out == agent("shadow-constitution", code=1).out == ""


def test_a_kill_repeats_no_finished_call(agent):
    reads(agent)
    kill_at_call(agent, "shadow", 2, "shadow-constitution")
    agent("shadow-constitution")
    assert len(agent.ollama.of("shadow")) == 3


def test_a_home_with_no_patterns_calls_no_clause_untouched(agent, tmp_path):
    agent("--home", tmp_path / "new", "init")
    assert agent("--home", tmp_path / "new", "shadow-constitution").out.splitlines() == [
        "There are no patterns yet. Run a session, then `distill`."
    ]
