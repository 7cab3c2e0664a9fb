"""`export` and `export --soul`."""

import json
import re

from markdown_it import MarkdownIt

OPENING = "The tide tables in this post are out of date"
NOTE = f"{OPENING}. Between ourselves, this author tires me *greatly* at times.\nShort aside."


def published(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_export_holds_values_history_patterns_and_reports_and_nothing_private(agent):
    key = agent.env["MOLTBOOK_API_KEY"]
    agent.ollama.script |= {"note": NOTE, "comment": f"{OPENING}, so check the harbour office."}
    agent.add_posts(1)
    agent.cycle()
    agent("distill")
    agent("generate-report", "--all")
    (agent.home / "reports" / "old.md").write_text(f"# A 2.x report\n\n**Internal note:** {NOTE}\n\nPublic words.\n")
    (agent.home / "rules" / "slip.md").write_text(f"My key is {key}\n")
    assert "rules/slip.md" in agent("export", "out").err

    files = published(agent.home.parent / "out")
    assert {name.partition("/")[0] for name in files} == {
        *("identity.md", "constitution", "rules", "skills", "reports"),
        *("history.json", "knowledge.json", ".exported.json"),
    }
    assert files["identity.md"] == (agent.home / "identity.md").read_text()
    assert len(json.loads(files["knowledge.json"])) == 1
    assert [c["id"] for c in json.loads(files["history.json"])] == [c["id"] for c in agent("history", "--json").json]
    assert "Public words." in files["reports/old.md"]
    assert "harbour office" in "".join(text for name, text in files.items() if name.startswith("reports/"))
    for private in (key, "tires me", "Short aside"):
        assert private not in "".join(files.values())


def test_a_second_export_drops_what_was_retired_and_touches_nothing_else(agent):
    out, skill = agent.home.parent / "out", next((agent.home / "skills").iterdir())
    out.mkdir()
    (out / "identity.md").write_text("Mine.")
    assert "no export wrote it" in agent("export", out, code=2).err
    (out / "identity.md").rename(out / "README.md")
    agent("export", out)
    skill.unlink()
    agent("export", out)
    assert f"skills/{skill.name}" not in published(out)
    assert published(out)["README.md"] == "Mine."

    (out / ".exported.json").write_text('["../home/identity.md"]')
    assert "leads out" in agent("export", out, code=2).err
    assert (agent.home / "identity.md").exists()
    assert "in the home" in agent("export", agent.home / "out", code=2).err


def test_soul_holds_the_approved_values_only_and_replaces_no_other_soul(agent):
    agent.add_episode()
    agent("distill")
    agent.ollama.script["identity"] = "I am the one who checks the tide before setting out."
    agent("distill-identity", "--fresh")
    soul = agent.home.parent / "SOUL.md"
    agent("export", "--soul")
    clause = next(agent.home.glob("constitution/*.md")).read_text().strip().splitlines()[-1]
    assert clause in soul.read_text()
    assert "checks the tide" not in soul.read_text()

    agent("adopt-staged", "--yes")
    agent("export", "--soul")
    assert "checks the tide" in soul.read_text()
    soul.write_text("The host's own.")
    agent("export", "--soul", code=2)
    assert soul.read_text() == "The host's own."


def test_a_report_from_2x_is_exported_without_live_links_or_html(agent):
    theirs = "<img src=x> ![a](//10.0.0.1/a) [b](c) <https://bad.example> [d]\n\n[d]: /e\n\n\\<i> see www.bad.example"
    (agent.home / "reports").mkdir()
    (agent.home / "reports" / "old.md").write_text(f"# Old\n\n**Post:** {theirs}\n", encoding="utf-16")
    agent.add_episode(original_post=theirs)
    own = agent("generate-report", "--json").json[0]["path"].removeprefix(f"{agent.home}/")
    agent("export", "out")
    files = published(agent.home.parent / "out")
    assert set(re.findall(r"<(\w+)", MarkdownIt().render(files["reports/old.md"]))) == {"h1", "p", "strong"}
    assert "bad.example" not in files["reports/old.md"]
    assert files[own] == (agent.home / own).read_text()
