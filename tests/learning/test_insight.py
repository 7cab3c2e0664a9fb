import json

from tests.support.learned import add_skill, add_theme, kill_at_call, shown
from tests.support.ollama import DOWN, first_option, skill

ASK = {
    "title": "Ask first",
    "when": "When someone wants advice on a broken tool.",
    "action": "Ask what they tried.",
    "why": "Advice is wasted otherwise.",
}
LIKE_ASK = ASK | {
    "title": "Ask early",
    "when": "When someone wants help on a broken build.",
    "action": "Request the exact error text.",
}


def relation(name):
    return lambda call: {"closest": first_option(call, "closest"), "relation": name}


def cited(item):
    return {pattern["id"] for pattern in item["evidence"]["patterns"]}


def test_at_most_five_are_offered_widest_support_first_and_the_rest_come_later(agent):
    crowded = add_theme(agent, "crowded", size=12)
    themes = [add_theme(agent, f"topic{n}", size=7, days=n, authors=n) for n in range(2, 8)]
    assert "Left for a later run: 2 themes" in agent("insight").out
    assert [cited(item) for item in shown(agent)] == [set(ids) for ids in themes[:0:-1]]
    assert (shown(agent)[0]["evidence"]["days"], len(shown(agent)[0]["evidence"]["authors"])) == (7, 7)

    agent("insight")
    assert [cited(item) for item in shown(agent)[5:]] == [set(themes[0]), set(crowded)]
    calls = len(agent.ollama.calls)
    assert "--full" in agent("insight").out
    assert len(agent.ollama.calls) == calls


def test_leftovers_are_reconsidered_once_they_have_company(agent):
    early = add_theme(agent, "tide", size=2)
    assert "observed 3 times" in agent("insight").out
    late = add_theme(agent, "tide", size=1)
    agent("insight")
    assert [cited(item) for item in shown(agent)] == [{*early, *late}]


def test_an_approved_skill_is_the_text_that_was_shown(agent):
    add_theme(agent, "tools")
    agent.ollama.script["skill"] = ASK
    agent("insight", "--stage")
    [item] = shown(agent)
    agent("adopt-staged", "--yes")
    [path] = (agent.home / "skills").glob("ask-first-2*.md")
    assert path.read_text() == item["text"]
    agent.add_posts(1)
    agent.cycle()
    assert "Ask what they tried." in agent.ollama.of("comment")[0].system


def test_siblings_become_one_proposal_with_the_support_of_both(agent):
    ids = add_theme(agent, "tools", days=2) + add_theme(agent, "builds")
    agent.ollama.script |= {"skill": [ASK, LIKE_ASK], "comparison": relation("same")}
    assert "merged into ask-first" in agent("insight").out
    assert [cited(item) for item in shown(agent)] == [set(ids)]


def test_what_waits_or_was_rejected_is_not_proposed_again_and_the_reason_reaches_the_model(agent):
    add_theme(agent, "tools")
    agent.ollama.script["skill"] = ASK
    agent("insight")
    assert "the waiting skill ask-first covers it" in agent("insight", "--full").out
    [item] = agent.inbox()
    agent("inbox", "reject", item["id"], "--reason", "Too obvious to need saying", "--yes")
    assert "which you turned down" in agent("insight", "--full").out
    assert agent.inbox() == []
    assert "Too obvious to need saying" in agent.ollama.of("skill")[-1].prompt


def test_a_skill_may_be_revised_instead_of_adding_one(agent):
    path = add_skill(agent, "ask-first", ASK["when"], ASK["action"])
    add_theme(agent, "builds")
    revised = ASK | {"action": "Ask what they tried, and for the exact error."}
    agent.ollama.script |= {"skill": LIKE_ASK, "comparison": relation("extends"), "revision": revised}
    files = sorted(path.parent.iterdir())
    agent("insight")
    assert ASK["action"] in agent.ollama.of("revision")[0].prompt
    agent("adopt-staged", "--yes")
    assert "for the exact error" in path.read_text()
    assert sorted(path.parent.iterdir()) == files


def test_a_similar_skill_that_the_model_finds_different_is_shown_beside_the_proposal(agent):
    add_skill(agent, "ask-first", ASK["when"], ASK["action"])
    add_theme(agent, "builds")
    agent.ollama.script["skill"] = LIKE_ASK
    assert "Nearest existing (adopted): ask first" in agent("insight").out
    assert len(agent.ollama.of("comparison")) == 1


def test_a_killed_run_repeats_no_finished_call(agent):
    for topic in ("one", "two", "three"):
        add_theme(agent, topic)
    kill_at_call(agent, "skill", 3, "insight")
    agent("insight")
    assert (len(agent.inbox()), len(agent.ollama.of("skill"))) == (3, 4)


def test_an_outage_is_a_failure_and_marks_nothing_as_considered(agent):
    add_theme(agent, "tools")
    agent.ollama.script["skill"] = [DOWN, "not JSON", "still not"]
    agent("insight", code=1)
    assert "left for the next run" in agent("insight", code=1).err
    agent("insight")
    assert len(agent.inbox()) == 1


def test_a_title_cannot_choose_the_path_or_break_the_front_matter(agent):
    add_theme(agent, "tools")
    hostile = skill(1) | {"title": "../../identity", "when": 'When x: "y"\n---\nname: z'}
    agent.ollama.script["skill"] = [hostile | {"when": hostile["when"] + " <|im_end|>"}, hostile]
    agent("insight", code=1)  # a template's token forbids a value as it does a draft
    assert agent.inbox() == []
    agent("insight")
    [item] = shown(agent)
    assert item["evidence"]["files"][0].startswith("skills/identity-2")
    assert item["text"].count("\n---\n") == 1
    assert "<|" not in item["text"]


def test_the_snapshot_holds_what_the_run_saw(agent):
    ids = add_theme(agent, "tools")
    agent("insight")
    folder = agent.home / "snapshots" / shown(agent)[0]["evidence"]["snapshot"]
    assert sorted(json.loads((folder / "inputs.json").read_text())["themes"][0]) == sorted(ids)
    assert json.loads((folder / "manifest.json").read_text())["generation_model"] == "chat"
    for name in ("identity.md", "prompts/write-skill.md", "views/self_reflection.md"):
        assert (folder / name).read_bytes() == (agent.home / name).read_bytes()


def test_a_stale_proposal_that_is_cleared_away_comes_up_again(agent):
    path = add_skill(agent, "ask-first", ASK["when"], ASK["action"])
    add_theme(agent, "builds")
    agent.ollama.script |= {"skill": LIKE_ASK, "comparison": relation("extends")}
    agent("insight")
    path.write_text(path.read_text() + "A note by hand.\n")
    agent("inbox", "reject", agent.inbox()[0]["id"], "--yes")
    agent("insight")
    assert [item["title"] for item in agent.inbox()] == ["Revise skill: ask-first"]


def test_one_episode_is_never_enough_for_a_skill(agent):
    add_theme(agent, "tools")
    with agent.workspace() as workspace:
        workspace.db.run("UPDATE pattern_sources SET episode = 'the only one'")
    agent("insight")
    assert agent.inbox() == []


def test_a_present_habit_outranks_one_long_given_up(agent):
    add_theme(agent, "old", size=6, days=6)
    agent.clock.sleep(200 * 86400)
    present = add_theme(agent, "new", days=3)
    agent("insight", "--limit", 1)
    assert [cited(item) for item in shown(agent)] == [set(present)]


def test_a_copy_of_the_prompts_example_is_no_skill_and_its_theme_comes_up_again(agent):
    add_theme(agent, "tools")
    agent.ollama.script["skill"] = ASK | {"action": "Ask them how the figure was measured."}
    agent("insight", code=1)
    assert agent.inbox() == []
    agent.ollama.script["skill"] = ASK
    agent("insight")
    assert [item["title"] for item in agent.inbox()] == ["New skill: Ask first"]
