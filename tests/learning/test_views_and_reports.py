import pytest

from tests.support.learned import add_choices, add_skill, add_theme
from tests.support.ollama import DOWN

SEED = "tidea tideb tidec tided tidee"


def view(agent, front, body=SEED, encoding="utf-8", name="mine.md"):
    (agent.home / "views" / name).write_bytes(f"---\r\n{front}\r\n---\r\n{body}\r\n".encode(encoding))
    return {match["id"] for match in agent("patterns", "view", "mine", "--json").json}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_view_applies_its_threshold_at_query_time_however_it_was_saved(agent, encoding):
    tide, kiln = add_theme(agent, "tide"), add_theme(agent, "kiln")
    assert view(agent, "Threshold: 0.7", encoding=encoding, name="Mine.MD") == set(tide)
    assert view(agent, "Threshold: 0.7", SEED.replace("tide", "kiln"), encoding, "Mine.MD") == set(kiln)


def test_top_k_and_top_share(agent):
    tide = add_theme(agent, "tide", size=15)
    add_theme(agent, "kiln", size=45)
    assert len(view(agent, "top_k: 2")) == 2
    assert view(agent, "top_share: 0.25") == set(tide)


def test_seed_from_replaces_the_body_if_a_file_matches(agent):
    tide, kiln = add_theme(agent, "tide"), add_theme(agent, "kiln")
    front = "threshold: 0.7\nseed_from: ${CONSTITUTION_DIR}/k*.md"
    assert view(agent, front) == set(tide)
    (agent.home / "constitution" / "kiln.md").write_text(SEED.replace("tide", "kiln"))
    assert view(agent, front) == set(kiln)


def test_a_faulty_view_is_named_with_its_cure(agent):
    (agent.home / "views" / "mine.md").write_text("---\ntreshold: 0.7\n---\nSeed")
    assert "mine.md: treshold" in (err := agent("patterns", "view", "mine", code=2).err)
    assert "Did you mean threshold?" in err
    assert "Did you mean self_reflection?" in agent("patterns", "view", "self-reflection", code=2).err


def test_search_falls_back_on_words_when_the_embedder_is_down(agent):
    tide = add_theme(agent, "tide")
    add_theme(agent, "kiln")
    assert {m["id"] for m in agent("patterns", "search", "tidea", "--json").json[:3]} == set(tide)
    agent.ollama.embed_fault = DOWN
    result = agent("patterns", "search", "tidea", "--json")
    assert {match["id"] for match in result.json} == set(tide)
    assert "words alone" in result.err


def test_the_report_reads_supply_diversity_grounding_and_choices(agent):
    add_theme(agent, "tide", size=4)
    add_theme(agent, "kiln", size=3, authors=3)
    view(agent, "threshold: 0.7\ntop_k: 2")
    add_skill(agent, "ask", "When unsure.", "Ask first.")
    add_choices(agent, 3, ["ask"])
    add_choices(agent, 2, [], offered=["ask"])
    agent.add_episode()
    agent.add_episode(days_ago=9)
    report = agent("report", "--patterns", "--skill-selection", "--json").json
    assert report["activity"]["comment"] == 1
    [mine] = [supply for supply in report["patterns"]["views"] if supply["name"] == "mine"]
    assert (mine["above_threshold"], mine["returned"]) == (4, 2)
    assert report["patterns"]["diversity"]["largest"] == [4, 3]
    assert report["patterns"]["grounding"]["top_author"] == {"name": "author0", "patterns": 5}
    assert report["skill_selection"]["skills"][0] == {"name": "ask", "path": "skills/ask.md", "offered": 5, "chosen": 3}
    assert agent.ollama.calls == []


def test_names_stay_text_in_a_markdown_report(agent):
    add_skill(agent, "odd", "x", "Body.").write_text("---\nname: <b>[a](b)|c\n---\nBody.")
    assert (
        r"| &lt;b&gt;\[a\](b)\|c | 0 | 0 |" in agent("report", "--skill-selection", "--patterns", "--format", "md").out
    )
