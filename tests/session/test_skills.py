"""Which skills reach the prompt, and the record of that choice."""

import re
import time

import pytest

from tests.support.learned import kill_at_call
from tests.support.ollama import DOWN, prose

SUBJECTS = ("tides", "bees", "kilns", "chess")


@pytest.fixture
def skilled(agent):
    for path in (agent.home / "skills").glob("*.md"):
        path.unlink()
    for name in SUBJECTS:
        text = f"---\nname: {name}\ndescription: {name} {name}\n---\nSKILL-{name}. {'Take care. ' * 8}"
        (agent.home / "skills" / f"{name}.md").write_text(text)
    agent.configure(skill_shortlist=2, skills_per_action=1)
    agent.sandbox.add_post("heron", "Of tides", "Do bees feel tides, or tides bees, or tides tides?")
    agent.ollama.script["skills"] = {"skills": ["bees"]}
    return agent


def outcome(agent):
    """The skills in the comment's prompt, and the logged mode and choice."""
    agent.cycle()
    [call] = agent.ollama.of("comment")
    [logged] = [r for r in agent.records("calls-*") if r["name"] == "skills" and "chosen" in r]
    return {name for name in SUBJECTS if f"SKILL-{name}" in call.system}, logged["outcome"], set(logged["chosen"])


def test_all_skills_go_in_while_they_fit(skilled):
    assert outcome(skilled) == (set(SUBJECTS), "all", set(SUBJECTS))
    assert skilled.ollama.of("skills") == []
    assert len({call.system for call in skilled.ollama.calls}) == 1


def test_past_the_budget_the_model_picks_from_an_enum(skilled):
    skilled.configure(skill_budget_tokens=80)
    assert outcome(skilled) == ({"bees"}, "chosen", {"bees"})
    [call] = skilled.ollama.of("skills")
    assert call.body["format"]["properties"]["skills"]["items"]["enum"] == ["tides", "bees"]


def test_a_pick_outside_the_enum_falls_back_to_retrieval(skilled):
    skilled.configure(skill_budget_tokens=80)
    skilled.ollama.script["skills"] = {"skills": ["chess"]}
    assert outcome(skilled) == ({"tides"}, "retrieved", {"tides"})


def test_shadow_mode_chooses_and_logs_but_injects_all(skilled):
    skilled.configure(skill_selection="shadow", skill_budget_tokens=80)
    assert outcome(skilled) == (set(SUBJECTS), "shadow", {"bees"})


@pytest.fixture
def crowded(skilled):
    """Posts on tides, kilns, tides and chess, with room in the shortlist for four skills and in a prompt for one."""
    skilled.configure(skill_budget_tokens=80, skill_shortlist=4)
    for number in range(6):
        (skilled.home / "skills" / f"a{number}.md").write_text(f"---\ndescription: filler{number}\n---\nNothing.")
    for number, name in enumerate(("kilns", "tides", "chess")):
        skilled.sandbox.add_post(f"author{number}", f"Of {name}", f"{name} {name} {name} {name}, number {number}.")
    skilled.ollama.script["skills"] = lambda call: {"skills": [re.search(r"Of (\w+)", call.prompt)[1]]}
    return skilled


def subjects(agent):
    """Of each comment's prompt: the skill in it, and what the post is about."""
    calls = agent.ollama.of("comment")
    return [(re.search(r"SKILL-(\w+)", call.system)[1], re.search(r"Of (\w+)", call.prompt)[1]) for call in calls]


def test_a_group_shares_one_shortlist_and_is_written_with_like_skills_together(crowded):
    crowded.cycle()
    assert [call.purpose for call in crowded.ollama.of("skills", "note")] == ["skills"] * 4 + ["note"] * 4
    assert len({call.prompt.partition("up to outside-")[0] for call in crowded.ollama.of("skills")}) == 1
    assert subjects(crowded) == [(name, name) for name in ("tides", "tides", "chess", "kilns")]


def test_each_post_of_a_group_is_offered_its_nearest_skill_though_one_shortlist_cannot_hold_all(crowded):
    crowded.configure(skill_shortlist=2)
    crowded.cycle()
    assert [call.purpose for call in crowded.ollama.of("skills", "comment")] == ["skills"] * 4 + ["comment"] * 4
    assert len({call.prompt.partition("up to outside-")[0] for call in crowded.ollama.of("skills")}) == 2
    assert subjects(crowded) == [(name, name) for name in ("tides", "tides", "chess", "kilns")]


def test_a_skill_that_drafts_share_stands_first_in_their_prompts(crowded):
    crowded.configure(skill_budget_tokens=90, skills_per_action=2)
    crowded.ollama.script["skills"] = [{"skills": [name, "tides"]} for name in ("chess", "kilns", "chess", "kilns")]
    crowded.cycle()
    skills = [re.findall(r"SKILL-(\w+)", call.system) for call in crowded.ollama.of("comment")]
    assert skills == [["tides", "chess"]] * 2 + [["tides", "kilns"]] * 2


def test_a_slow_model_does_not_spend_the_whole_session_on_writing_a_group(crowded):
    def slowly(call):
        crowded.clock.sleep(200)
        return prose(call.prompt)

    crowded.ollama.script["comment"] = slowly
    crowded("run", "--auto", "--no-pacing", "--session", 9)
    assert (len(crowded.ollama.of("comment")), len(crowded.comments("verified"))) == (3, 2)


@pytest.mark.parametrize(("setting", "mode"), [("comments_per_day", "--auto"), ("inbox_drafts", "--approve")])
def test_no_skills_are_picked_for_a_comment_that_has_no_room(crowded, setting, mode):
    crowded.configure(**{setting: 2})
    crowded.cycle(mode=mode)
    assert len(crowded.ollama.of("skills")) == len(crowded.ollama.of("comment")) == 2


def test_a_kill_in_a_group_costs_one_pick(crowded):
    crowded.ollama.script["skills"] = None
    kill_at_call(crowded, "skills", 3, "run", "--once", "--no-pacing", "--auto")
    crowded.clock.time = time.time()
    crowded.cycle()
    assert (len(crowded.ollama.of("skills")), len(crowded.comments("verified"))) == (5, 4)


def test_a_failed_pick_costs_the_group_no_comment(crowded):
    crowded.ollama.script["skills"] = [None, DOWN]
    assert crowded.cycle().json["faults"] == {"model_unavailable": 1}
    assert (len(crowded.ollama.of("skills")), len(crowded.comments("verified"))) == (5, 4)
