"""Which skills reach the prompt, and the record of that choice."""

import pytest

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
