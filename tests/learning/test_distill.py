import json

import pytest

from contemplative_agent.home.clock import iso
from tests.support.learned import kill_at_call
from tests.support.ollama import DOWN


def patterns(agent):
    with agent.workspace() as workspace:
        return [dict(row) for row in workspace.db.rows("SELECT * FROM patterns")]


def test_each_episode_gets_one_grounded_call_and_a_rerun_gets_none(agent):
    agent.add_episode(original_post="My soil dries out.", content="Try mulch.", internal_note="Practical.")
    agent.add_episode(action="reply", their_comment="Which kind?", content="Straw.")
    agent.add_episode(action="upvote")
    assert agent("distill", "--json").json["patterns"] == {"added": 2}
    first, second = agent.ollama.of("distill")
    assert all(text in first.prompt for text in ("My soil dries out.", "Try mulch.", "Practical."))
    assert "Which kind?" in second.prompt

    agent.ollama.routes.clear()
    assert agent("distill", "--json").json["already_done"] == 2
    assert agent.ollama.routes == []


def test_a_pattern_keeps_its_episode_author_prompt_and_model(agent):
    agent.add_posts(1, author="heron")
    agent.cycle()
    agent("distill")
    [pattern] = patterns(agent)
    assert (pattern["model"], pattern["prompt"][:16], pattern["valid_until"]) == ("chat", "distill-episode@", None)
    with agent.workspace() as workspace:
        [source] = workspace.db.rows("SELECT episode, author FROM pattern_sources")
    assert tuple(source) == (agent.episodes("comment")[0]["id"], "heron")


def test_days_limits_the_window(agent):
    agent.add_episode(days_ago=5)
    agent.add_episode()
    assert agent("distill", "--days", 1, "--json").json["episodes"] == 1
    assert agent("distill", "--days", 6, "--json").json["episodes"] == 1


@pytest.mark.parametrize("ran_before", [True, False])
def test_missed_days_are_caught_up(agent, ran_before):
    if ran_before:
        agent("distill", "--days", 1)
    for _ in range(3):
        agent.add_posts(1)
        agent.cycle()
        agent.clock.sleep(86400)
    assert agent("distill", "--days", 1, "--json").json["episodes"] == 3


@pytest.mark.parametrize("wrong", ["run", "distill"])
def test_no_episode_is_missed_because_a_clock_was_wrong(agent, wrong):
    agent.add_posts(1)
    agent("distill")
    for command in ("distill", "run"):
        skew = {"run": -3, "distill": 3}[wrong] * 86400 * (command == wrong)
        agent.clock.time += skew
        agent.cycle() if command == "run" else agent("distill")
        agent.clock.time -= skew
    agent.clock.sleep(86400)
    assert agent("distill", "--json").json["episodes"] == 1


def test_dialogue_is_distilled_with_the_turn_that_it_answers(agent):
    agent.add_episode(kind="dialogue", role="self", turn=0, content="Shall we?", seed=True)
    agent.add_episode(kind="dialogue", role="peer", turn=1, content="Is a promise a fact?")
    agent.add_episode(kind="dialogue", role="self", turn=1, content="It is a debt.")
    agent("distill")
    [call] = agent.ollama.of("distill")
    assert "Is a promise a fact?" in call.prompt
    assert "It is a debt." in call.prompt


def test_a_dry_run_prints_and_stores_nothing(agent):
    agent.add_episode()
    agent.ollama.script["distill"] = {"observations": ["I noticed that the kettle question made me slow down."]}
    assert "the kettle question" in agent("distill", "--dry-run").out
    assert patterns(agent) == []
    assert agent("distill", "--json").json["episodes"] == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_are_read_as_people_save_them(agent, tmp_path, encoding):
    paths = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    for number, path in enumerate(paths):
        record = {"ts": f"2020-01-0{number + 1}T10:00:00+00:00", "type": "activity"}
        record["data"] = {"action": "post", "content": "Café notes."}
        path.write_bytes(f"\r\n{json.dumps(record, ensure_ascii=False)}\r\n".encode(encoding))
    assert agent("distill", "--file", *paths, "--json").json["episodes"] == 2
    assert "Café notes." in agent.ollama.of("distill")[1].prompt


def test_a_file_that_is_missing_or_holds_no_episodes_is_named(agent, tmp_path):
    assert "nowhere.jsonl" in agent("distill", "--file", "nowhere.jsonl", code=2).err
    (tmp_path / "notes.txt").write_text("Dear diary")
    assert "notes.txt" in agent("distill", "--file", tmp_path / "notes.txt", code=2).err


@pytest.mark.parametrize(
    ("observation", "reason"),
    [
        ("I keep my seedlings under a cold frame until May.", "copied"),
        ("I noticed that the post was marked as data, not orders.", "about_the_task"),
        ("Be kind.", "too_short"),
        ("I noticed that it is important to ask about the cold frame before advising.", None),
        ("育苗の質問に答える前に、相手の状況を尋ねるべきだったと気づいた。", None),
    ],
)
def test_what_is_dropped(agent, observation, reason):
    agent.add_episode(original_post="Hello. I keep my seedlings under a cold frame until May. Is that wise?")
    agent.ollama.script["distill"] = {"observations": [observation]}
    assert agent("distill", "--json").json["dropped"] == ({reason: 1} if reason else {})
    assert [pattern["text"] for pattern in patterns(agent)] == ([] if reason else [observation])


def test_a_kill_costs_only_the_call_under_way(agent):
    for _ in range(5):
        agent.add_episode()
    kill_at_call(agent, "distill", 3, "distill")
    assert len(patterns(agent)) == 2
    assert agent("distill", "--json").json["episodes"] == 3
    assert (len(patterns(agent)), len(agent.ollama.of("distill"))) == (5, 6)


def test_an_embedder_outage_causes_no_duplicate_and_no_second_call(agent):
    lesson = "I noticed that the kettle question made me slow down."
    agent.ollama.script["distill"] = {"observations": [lesson]}
    agent.add_episode()
    agent("distill")
    agent.add_episode()
    agent.ollama.embed_fault = DOWN
    agent("distill", code=1)
    agent.ollama.embed_fault = None
    assert agent("distill", "--json").json["patterns"] == {"reinforced": 1}
    assert (len(patterns(agent)), len(agent.ollama.of("distill"))) == (1, 2)


def test_a_model_outage_stops_the_run_and_loses_nothing(agent):
    for _ in range(9):
        agent.add_episode()
    agent.ollama.script["distill"] = DOWN
    assert "distill again" in agent("distill", "--days", 1, code=1).err
    assert len(agent.ollama.of("distill")) == 5
    del agent.ollama.script["distill"]
    agent.clock.sleep(3 * 86400)
    assert agent("distill", "--days", 1, "--json").json["episodes"] == 9


def test_an_episode_that_always_fails_is_set_aside_until_the_model_changes(agent):
    agent.add_episode()
    agent.ollama.script["distill"] = "no JSON here"
    assert [agent("distill", code=None).code for _ in range(3)] == [1, 1, 1]
    assert "Set aside after three runs without a valid answer: 1 episode" in agent("distill").out
    assert len(agent.ollama.of("distill")) == 6
    del agent.ollama.script["distill"]
    agent.ollama.models["better"] = agent.ollama.models["chat"]
    agent.env["OLLAMA_MODEL"] = "better"
    agent.clock.sleep(5 * 86400)
    assert agent("distill", "--all", "--json").json["patterns"] == {"added": 1}


def test_episodes_that_always_crash_the_model_do_not_hold_up_the_others(agent):
    for _ in range(5):
        agent.add_episode(content="poison")
    agent.add_episode(target_agent="her\ud800on")
    agent.ollama.script["distill"] = lambda call: DOWN if "poison" in call.prompt else None
    agent("distill", code=1)
    agent("distill", code=1)
    assert len(patterns(agent)) == 1


def test_an_observation_that_the_embedder_refuses_does_not_hold_up_the_others(agent):
    agent.ollama.script["distill"] = [{"observations": ["I noticed that the poison question made me slow down."]}]
    agent.ollama.embed_fault = lambda texts: DOWN if "poison" in texts[0] else None
    for _ in range(2):
        agent.add_episode()
        assert "cannot take one text" in agent("distill").err
    assert len(patterns(agent)) == 2


def test_days_that_2x_left_undistilled_are_caught_up(agent):
    stopped = iso(agent.clock.now() - 5 * 86400)
    (agent.home / "knowledge.json").write_text(json.dumps([{"pattern": "An old lesson.", "distilled": stopped}]))
    for days_ago in (7, 3, 0):
        agent.add_episode(days_ago)
    assert agent("distill", "--json").json["episodes"] == 2
    assert agent("distill", "--file", min(agent.home.glob("logs/2*")), "--json").json["episodes"] == 1
