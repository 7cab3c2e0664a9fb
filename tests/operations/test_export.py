"""`export` and `export --soul`."""

import json
import re
import shutil

from markdown_it import MarkdownIt

from tests.legacy.old_home import OldHome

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
        *("identity.md", "constitution", "rules", "skills", "views", "reports"),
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


def test_a_2x_data_repository_is_brought_up_to_date_and_keeps_what_is_its_own(make_agent):
    old = OldHome(agent := make_agent(init=False))
    old.write("knowledge.json", rows := [old.pattern(1)])
    old.write("reports/comment-reports/comment-report-2026-07-01.md", "**Post:** see https://theirs.example\n")
    for name in ("kept", "retired", "diverged"):
        old.write(f"skills/{name}.md", f"# {name}\n")
    out = shutil.copytree(agent.home, agent.home.with_name("data"), ignore=shutil.ignore_patterns("logs", "*.yaml"))
    (out / "knowledge.json").write_text(json.dumps([{"pattern": rows[0]["pattern"]}]))
    (out / "README.md").write_text("[Mine](https://mine.example)")
    (out / "skills" / "diverged.md").write_text("Only here.")
    before = published(out)
    agent("status")
    old.write("identity.md", "I tend two gardens.\n")
    (agent.home / "skills" / "retired.md").unlink()
    old.write("knowledge.json", [*rows, old.pattern(2)])

    done, after = agent("export", out, "--json").json, published(out)
    assert {name for name in before if after[name] != before[name]} == {"identity.md", "knowledge.json"}
    assert after["identity.md"] == "I tend two gardens.\n" and len(json.loads(after["knowledge.json"])) == 2
    assert set(done["left_alone"]) == {"skills/diverged.md", "skills/retired.md"}
    again = agent("export", out).out
    assert "0 written now" in again and "skills/diverged.md" in again and published(out) == after


def test_a_knowledge_file_with_patterns_that_the_home_lacks_is_not_replaced(agent):
    (out := agent.home.with_name("data")).mkdir()
    (out / "knowledge.json").write_text(theirs := '[{"pattern": "Known only here."}]')
    assert "knowledge.json" in agent("export", out, "--json").json["left_alone"]
    assert published(out)["knowledge.json"] == theirs


def test_what_the_owner_changed_or_linked_in_the_folder_stays_and_is_named(agent):
    out, elsewhere = agent.home.with_name("out"), agent.home.with_name("elsewhere")
    agent("export", out)
    skill, rule = (next((agent.home / folder).iterdir()).relative_to(agent.home) for folder in ("skills", "rules"))
    (out / skill).write_text("Annotated.")
    (out / "constitution").rename(elsewhere)
    (out / "constitution").symlink_to(elsewhere)
    (out / "identity.md").unlink()
    (out / "identity.md").symlink_to(agent.home / "identity.md")
    (out / rule).write_text("Annotated too.")
    (agent.home / skill).unlink()
    for path in (agent.home / "identity.md", agent.home / rule, *agent.home.glob("constitution/*.md")):
        path.write_text(text := f"My key is {agent.env['MOLTBOOK_API_KEY']}\n")
    before = published(elsewhere)
    done = agent("export", out, "--json").json
    assert set(done["left_alone"]) == {str(skill), str(rule), "identity.md", "constitution/contemplative.md"}
    assert published(elsewhere) == before and (agent.home / "identity.md").read_text() == text
    assert ((out / skill).read_text(), (out / rule).read_text()) == ("Annotated.", "Annotated too.")


def test_the_owners_own_links_stay_live_and_whatever_is_left_out_is_named(agent):
    out, reports = agent.home.with_name("out"), agent.home / "reports"
    rule = next((agent.home / "rules").iterdir())
    agent("export", out)
    agent.add_episode(original_post="Visit https://bad.example/win now", internal_note="I doubt this very much.")
    reports.mkdir()
    mine = "See [my notes](https://mine.example/a) and ![a chart](chart.png).\n"
    (reports / "week.md").write_text(f"{mine}It said https://bad.example/win.\nI doubt this very much.\n")
    (reports / "digests").mkdir()
    (reports / "digests" / "digest-1.md").write_text("For the owner.")
    (reports / "chart.png").write_bytes(b"\x89PNG")
    (reports / "keys.md").symlink_to(agent.home / "config.yaml")
    for path in (reports / "shift-jis.md", rule):
        path.write_bytes("日本語".encode("shift-jis"))
    done, files = agent("export", out, "--json").json, published(out)
    assert files["reports/week.md"].startswith(mine) and "bad.example" not in files["reports/week.md"]
    lacking = {"reports/chart.png", "reports/keys.md", "reports/shift-jis.md", "reports/digests/", "logs/"}
    assert set(done["left_out"]) >= lacking | {f"rules/{rule.name}", "1 line of reports/week.md"}
    assert not [name for name in files if name.startswith(tuple(lacking))] and f"rules/{rule.name}" in files
    assert all(name in agent("export", out).out for name in ("reports/chart.png", "logs/"))


def test_an_export_of_the_first_release_and_one_that_was_killed_are_carried_on(agent):
    out = agent.home.with_name("out")
    names = agent("export", out, "--json").json["files"]
    (out / ".exported.json").write_text(json.dumps([*names, "skills/gone.md"]))
    for name in ("identity.md", "skills/gone.md", ".exporting/0"):
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_text("As it was then.")
    done = agent("export", out, "--json").json
    assert (done["written"], done["removed"]) == (["identity.md"], ["skills/gone.md"])
    assert set(published(out)) == {*names, ".exported.json"}
