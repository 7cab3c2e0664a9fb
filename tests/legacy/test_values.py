"""Staged items, past rejections, stray files, prompts, the domain and absent commands."""

import json
import os

import pytest

from contemplative_agent.values.gate import Gate
from tests.legacy.old_home import id_of

DOMAIN = {
    "name": "gardens",
    "description": "Plant care",
    "submolts": {"subscribed": ["plants"], "default": "plants"},
    "thresholds": {"relevance": 0.6},
}


def test_staged_items_wait_in_the_inbox_and_apply_to_this_home(old):
    row = old.pattern(1)
    old.write("knowledge.json", [row])
    for name in ("skills/one.md", "skills/two.md", "skills/taken.md", "rules/stale.md"):
        old.write(name, f"# {name}\n")
    old.stage("z.md", "# New\n", "skills/taken.md", seq=1, source_ids=[id_of(row)], held=True)
    old.stage("merged.md", "# Merged\n", "skills/one.md", "skill-stocktake", seq=2, sources=["one.md", "two.md"])
    old.stage("stale.md", "", "rules/stale.md", "rules-stocktake", seq=3, action="drop")
    old.stage("identity.md", "I ask first.\n", "identity.md", "distill-identity", seq=4)

    inbox = old.agent.inbox()
    assert [item["kind"] for item in inbox] == ["skill", "skill", "rule", "identity"]
    assert row["pattern"] in old.agent("inbox", "show", inbox[0]["id"]).out
    assert inbox[0]["title"].startswith("Held")

    old.agent("adopt-staged", "--yes")
    assert {path.name: path.read_text() for path in (old.root / "skills").iterdir()} == {
        "one.md": "# Merged\n",
        "taken.md": "# skills/taken.md\n",
        "taken-2.md": "# New\n",
    }
    assert not (old.root / "rules/stale.md").exists()
    assert (old.root / "identity.md").read_text() == "I ask first.\n"
    old.agent("migrate")
    assert old.agent.inbox() == []


def test_staged_items_that_reach_outside_the_values_are_listed_and_left(old):
    old.stage("a.md", "x", "credentials.json")
    old.stage("b.md", "x", "prompts/identity.md")
    old.stage("c.md", "x", "../skills/c.md")
    old.stage("d.md", "x", "skills/d.md", "skill-stocktake", sources=["../identity.md"])
    old.write(".staged/e.md", "x")
    old.write(".staged/f.md.meta.json", "{")

    left = old.agent("migrate", "--json").json["left"]
    assert [line.partition(".staged/")[2][0] for line in left] == list("abcdef")
    assert old.agent.inbox() == []


def test_rejected_skills_are_remembered(old):
    decisions = {"no.md": "rejected", "yes.md": "approved", "open.md": "staged"}
    shown = [{"ts": old.ago(9), "name": f[:-3], "description": f"About {f}", "filename": f} for f in decisions]
    audit = [{"command": "insight", "path": f"/old/skills/{f}", "decision": d} for f, d in decisions.items()]
    old.write("logs/insight-staged.jsonl", "\n".join(map(json.dumps, shown)))
    old.write("logs/audit.jsonl", "\n".join(map(json.dumps, audit)))

    old.agent("migrate")
    old.agent("migrate")
    with old.agent.workspace() as workspace:
        [proposal] = Gate(workspace).in_state("rejected")
    assert (proposal.kind, proposal.edits) == ("skill", ())
    assert proposal.evidence == {"name": "no", "description": "About no.md"}


def test_stray_approvals_are_explained_once_and_by_migrate(old):
    for name in ("identity-2.md", "constitution/axioms-2.md", "constitution/part-2.md"):
        old.write(name, "Newer.")
    first = old.agent("status").err
    assert "identity-2.md" in first
    assert "axioms-2.md" in first
    assert "part-2.md" not in first
    assert old.agent("status").err == ""
    assert "copy it over identity.md" in old.agent("migrate").out


def test_a_prompt_that_does_not_fit_is_set_aside_until_mended(old):
    agent = old.agent
    old.write("prompts/judge.md", "Old words {post_content}")
    old.write("prompts/relevance.md", "Old words {post_content}")
    agent.add_posts(1)
    notices = agent.cycle().err
    assert "judge.md lacks" in notices
    assert "relevance.md" in notices
    assert len(agent.comments()) == 1
    assert not any("Old words" in call.text for call in agent.ollama.calls)
    assert "Notice" not in agent.cycle().err

    old.write("prompts/judge.md", "Rate the post below, my way. {interests} {post}")
    agent.add_posts(1)
    agent.cycle()
    assert "my way" in agent.ollama.of("judgment")[-1].prompt

    old.write("prompts/note.md", "An edit of our own file, with {typo}")
    assert "note.md" in agent.cycle(code=2).err


def test_a_misfit_in_a_native_home_is_an_error(agent):
    (agent.home / "prompts/judge.md").write_text("Rate {post_content}")
    assert "judge.md" in agent.cycle(code=2).err


@pytest.mark.parametrize("place", ["home", "variable", "flag"])
def test_the_domain_applies_under_config_yaml_and_outlives_its_file(old, place):
    path = old.write("domain.json" if place == "home" else "../checkout/domain.json", DOMAIN, "utf-8-sig")
    if place == "variable":
        old.agent.env["CONTEMPLATIVE_CONFIG_DIR"] = str(path.parent)
    old.agent(*(["migrate", "--domain-config", path] if place == "flag" else ["status"]))
    path.unlink()

    old.agent.add_posts(1)
    old.agent.cycle()
    assert "Plant care" in old.agent.ollama.of("judgment")[0].prompt
    with old.agent.workspace() as workspace:
        assert (workspace.settings.submolts, workspace.settings.comment_threshold) == (("general",), 0.6)


def test_a_bad_domain_is_named(old):
    path = old.write("domain.json", DOMAIN | {"thresholds": {"relevance": 7}})
    assert str(path) in old.agent("status", code=2).err


def test_absent_commands_and_flags_say_what_to_use(agent):
    cures = {
        "sync-data": "export DIR",
        "submolt-scan --sample-size 5": "config.yaml",
        "-v adopt-staged --hold-names=names.txt": "inbox approve",
    }
    for line, cure in cures.items():
        said = agent(*line.split(), code=2).err
        assert "is not in this version" in said
        assert cure in said
    assert "sync-data" not in agent("--help").out


def test_an_edit_made_after_2x_staged_an_item_is_not_overwritten(old):
    old.stage("identity.md", "I ask first.\n", "identity.md", "distill-identity")
    os.utime(old.root / ".staged" / "identity.md.meta.json", (0, old.agent.clock.now() - 3600))
    old.write("identity.md", "Mine.")
    old.agent("adopt-staged", "--yes", code=1)
    assert (old.root / "identity.md").read_text() == "Mine."


def test_an_item_that_2x_has_since_rejected_is_withdrawn(old):
    old.stage("new.md", "# New\n", "skills/new.md")
    assert len(old.agent.inbox()) == 1
    for path in (old.root / ".staged").iterdir():
        path.unlink()
    assert old.agent.inbox() == []


def test_two_staged_skills_for_one_file_both_arrive(old):
    for name in ("a", "b"):
        old.stage(f"{name}.md", f"# Skill {name}\n", "skills/same.md")
    for item in old.agent.inbox():
        old.agent("inbox", "approve", item["id"], "--yes")
    texts = {path.name: path.read_text() for path in (old.root / "skills").iterdir()}
    assert texts == {"same.md": "# Skill a\n", "same-2.md": "# Skill b\n"}


def test_text_shaped_like_a_key_is_not_imported(old):
    key = "moltbook_sk_" + "a1B2" * 6
    old.write("knowledge.json", [old.pattern(1, pattern=f"I saw {key} in a post.")])
    old.stage("a.md", f"# Use {key}\n", "skills/a.md")
    old.log(content=f"Here is {key}.")
    assert "became [redacted] in 1 pattern" in old.agent("migrate").out
    stored = old.rows("SELECT text FROM patterns UNION SELECT proposal FROM proposals UNION SELECT entry FROM outbox")
    assert len(stored) == 3 and all("[redacted]" in text and key not in text for (text,) in stored)


@pytest.mark.parametrize("offline", [True, False])
def test_an_old_account_is_not_given_the_cap_of_a_new_one(old, offline):
    old.write("config.yaml", "comments_per_day: 40\n")
    if offline:
        old.log(days_ago=90)
    assert old.agent("status", "--json", *["--offline"] * offline).json["quota"]["comments"]["cap"] == 40
