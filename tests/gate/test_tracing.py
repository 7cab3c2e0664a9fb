import re

import pytest

from contemplative_agent.memory.patterns import PatternStore, Source
from tests.support.console import stage
from tests.support.learned import add_skill, add_theme, clear_skills, shown


def last_snapshot(agent):
    return agent("replay", "--json").json[0]


def without_nonces(call):
    return re.sub(r"\b[0-9a-f]{16}\b", "", call.text)


def test_why_leads_from_a_file_to_its_episodes_and_from_an_episode_to_its_values(agent):
    agent.add_posts(1, author="heron")
    agent.cycle()
    agent("distill")
    agent("distill-identity", "--fresh")
    [proposal], [episode] = agent.inbox(), agent.episodes("comment")
    agent("adopt-staged", "--yes")

    traced = agent("why", agent.home / "identity.md", "--json").json
    assert [(change["source"], change["cause"]) for change in traced["changes"]] == [("yes-flag", proposal["id"])]
    assert [(e["id"], e["author"]) for e in traced["lineage"]["episodes"]] == [(episode["id"], "heron")]

    values = {value["path"]: value for value in agent("why", episode["id"], "--json").json["values"]}
    assert values.keys() == episode["data"]["values"].keys()
    assert values["identity.md"]["change"] == agent("history", "--json").json[-1]["id"]
    assert [path for path, value in values.items() if not value["current"]] == ["identity.md"]
    assert "(changed since)" in agent("why", episode["id"]).out


def test_why_leaves_out_a_change_that_was_taken_back(agent, identity):
    agent("adopt-staged", "--yes")
    agent("revert", agent("history", "--json").json[0]["id"], "--yes")
    traced = agent("why", "identity", "--json").json
    assert (traced["patterns"], traced["changes"][-1]["source"]) == ([], "init")
    agent("why", "../../etc/passwd", code=2)


def test_one_thread_is_flagged_though_its_authors_differ(agent, teach):
    for author in ("heron", "otter", "plover"):
        teach(author, "I noticed that short questions about gardens draw longer answers.", post_id="post-7")
    agent("distill-identity", "--fresh")
    assert shown(agent)[0]["evidence"]["lineage"]["warnings"] == [
        "One thread, post-7, supplies most of it: 3 of 3 episodes.",
        "It has thin support: 1 day and 3 known authors, where 3 days and 3 authors are wanted.",
    ]


@pytest.mark.parametrize(
    ("command", "purpose"),
    [
        ("insight", "skill"),
        ("distill-identity", "habit"),
        ("distill-identity --fresh", "identity"),
        ("amend-constitution", "amendment"),
    ],
)
def test_a_replay_asks_what_the_run_asked_whatever_changed_since(agent, constitution, command, purpose):
    patterns = add_theme(agent, "tide")
    agent(*command.split())
    asked, snapshot = [without_nonces(call) for call in agent.ollama.of(purpose)], last_snapshot(agent)
    agent("inbox", "reject", agent.inbox()[0]["id"], "--reason", "Too vague", "--yes")
    add_theme(agent, "kiln", 5)
    agent("forget", "--pattern", patterns[0], "--yes")
    constitution.write_text("- Obey.\n")
    (agent.home / "prompts" / "learner.md").write_text("Changed since.")
    history, audit = agent("history", "--json").json, agent.records("audit.jsonl")

    assert len(agent("replay", snapshot, "--json").json["proposals"]) == 1
    assert [without_nonces(call) for call in agent.ollama.of(purpose)] == asked * 2
    assert (agent.inbox(), last_snapshot(agent)) == ([], snapshot)
    assert (agent("history", "--json").json, agent.records("audit.jsonl")) == (history, audit)
    agent("verify")


def test_a_replay_of_distill_stores_nothing(agent, teach):
    teach("heron", "I noticed that short questions about gardens draw longer answers.")
    agent.ollama.script["distill"] = {"observations": ["I found that kettles and ladders never mix in an orchard."]}
    assert "kettles and ladders" in agent("replay", agent.home / "snapshots" / last_snapshot(agent)).out
    assert agent("status", "--json").json["patterns"] == 1
    agent("replay", "insight_1999", code=2)


def test_a_replay_of_a_stocktake_sees_the_files_of_that_day(agent):
    clear_skills(agent)
    for name in ("one", "two"):
        add_skill(agent, name, "Ask first", "Ask a short question before you offer any advice.")
    agent("skill-stocktake")
    agent("adopt-staged", "--yes")
    assert "Retire skill" in agent("replay", last_snapshot(agent)).out


def test_a_pipeline_can_rehearse_what_it_proposes(agent):
    add_theme(agent, "tide")
    agent("distill-identity", "--fresh", "--stage", "--rehearse")
    assert shown(agent)[0]["evidence"]["rehearsal"]["situations"]
    assert agent.sent() == []


def test_why_leaves_out_episodes_that_came_after_the_approval(agent, teach):
    lesson = "I noticed that short questions about gardens draw longer answers."
    teach("mallory", lesson)
    agent("distill-identity", "--fresh")
    agent("adopt-staged", "--yes")
    agent.clock.sleep(60)
    teach("heron", lesson)
    assert agent("why", "identity.md", "--json").json["lineage"]["authors"] == [{"name": "mallory", "share": 1}]


def test_a_rule_shows_the_patterns_of_its_skills(agent):
    patterns = add_theme(agent, "tide")
    agent("insight")
    [skill] = shown(agent)
    agent("adopt-staged", "--yes")
    with agent.workspace() as workspace:
        workspace.db.run("UPDATE changes SET at = 0")  # `stage` dates its proposals at 1
    stage(agent, "Mind the tide.", "rules/tide.md", "rule", skills=skill["evidence"]["files"])
    assert {pattern["id"] for pattern in shown(agent)[0]["evidence"]["patterns"]} == set(patterns)


def test_invisible_characters_in_a_proposal_are_pointed_out(agent):
    hidden = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")
    assert "adds 4 invisible characters" in agent("inbox", "show", stage(agent, f"I am kind.{hidden}")).out


def test_days_are_those_of_the_episodes_counted(agent):
    [pattern] = add_theme(agent, "tide", 1)
    with agent.workspace() as workspace:
        PatternStore(workspace.db).reinforce(pattern, [Source("", "", "", 1)])
    found = agent("why", pattern, "--json").json["lineage"]
    assert (found["episode_count"], found["days"]) == (1, 1)
