"""The manual against the product: its commands run, its links lead somewhere, and its names exist."""

import importlib
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.assistant.driver import Assistant
from tests.support.examinee import sit_exams
from tests.support.learned import add_theme
from tests.support.vendors import ScriptedVendor

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "llms.txt", *sorted(ROOT.glob("docs/*.md")), ROOT / "scripts" / "README.md"]
PROGRAM = r"(?m)^(?:\$ |git diff \| )?((?:contemplative-agent|self-agent) .*)"
# These serve until stopped, or take long. They have tests of their own, and here only their flags are checked.
NOT_RUN = {"console", "sandbox", "experiment"}


def blocks(page, language):
    return re.findall(rf"(?ms)^```(?:{language})\n(.*?)^```", page.read_text())


def commands(page):
    lines = [line for block in blocks(page, "sh|console") for line in re.findall(PROGRAM, block)]
    return [shlex.split(re.sub(r" \[.*\]", "", line), comments=True) for line in lines]


def real_id(agent, word):
    """For the id of a draft or proposal in an example, that of such an item in this inbox. Other words stay."""
    if not re.fullmatch(r"[dp]-[0-9a-f]{10}", word):
        return word
    return next(item["id"] for item in agent.inbox() if item["id"][0] == word[0])


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_of_a_page_run_in_their_order(page, agent, tmp_path):
    (agent.home / "views" / "constitutional.md").write_text("Anything at all.")
    for topic in ("honest questions", "suffering of others", "bias and rules"):
        add_theme(agent, topic)
    agent("amend-constitution")
    if page.name in ("README.md", "rehearsal.md", "experiments.md"):
        sit_exams(agent.ollama)
    agent.add_posts(1)
    agent("backup", tmp_path / "backup.tar.gz")
    filled = {
        "ID": agent.inbox()[0]["id"],
        "NAME": "heron",
        "FILE": tmp_path / "backup.tar.gz",
        "/mnt/usb": tmp_path / "usb",
        "~/.config/moltbook": agent.home,
        **dict.fromkeys(("OLD.md", "NEW.md"), agent.home / "identity.md"),
    }
    with ScriptedVendor().serve() as vendor:
        (tmp_path / "assistant").mkdir()
        assistant = Assistant(tmp_path / "assistant", vendor)
        for program, *words in commands(page):
            if program == "self-agent":
                assistant.script = ["[GOAL_COMPLETE]"] * 3
                ran = assistant.run(*words)
                assert ran.code == 0, ran.err
                continue
            agent.clock.sleep(1)
            if "register" in words:
                del agent.env["MOLTBOOK_API_KEY"]
            added = {"install-schedule": ["--print"], **{name: ["--help"] for name in NOT_RUN}}.get(words[0], [])
            if "approve" in words:
                added.append("--yes")  # where a person would answer at the terminal
            agent(*(filled.get(word) or real_id(agent, word) for word in words), *added)


def test_the_page_of_commands_is_up_to_date():
    generator = runpy.run_path(str(ROOT / "scripts" / "commands_page.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "Run: python scripts/commands_page.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text())
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", sorted({*ROOT.glob("docs/*.md")} - {ROOT / "docs/glossary.md"}), ids=lambda p: p.name)
def test_a_page_gives_an_example_before_its_rules(page):
    opening, fence, _ = page.read_text().partition("\n```")
    assert fence and "\n|" not in opening and len(opening.split()) < 120


def test_the_readme_lists_every_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_the_public_names_exist_and_their_example_runs(agent):
    page = ROOT / "docs" / "python-api.md"
    rows = re.findall(r"(?m)^\| `([\w.]+)` \| (.*?) \|", page.read_text())
    assert len(rows) > 10
    for module, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            assert hasattr(importlib.import_module(f"contemplative_agent.{module}"), name)
    [example] = blocks(page, "python")
    subprocess.run([sys.executable, "-c", example], env={"PATH": os.defpath, **agent.env}, cwd=agent.home, check=True)
    assert [item["title"] for item in agent.inbox()] == ["Ask first"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_modules_that_a_page_names_exist(page):
    paths = re.findall(r"`(\w+/[\w/]+\.py)`", page.read_text())
    folders = (ROOT, ROOT / "src", ROOT / "src" / "contemplative_agent")
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []


def test_the_layers_are_those_that_are_enforced():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    section = (ROOT / "docs" / "architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
    listed = [cell.replace("`", "").replace(",", " |") for cell in re.findall(r"(?m)^\| (`.*?) \|", section)]
    assert listed == contracts[0]["layers"]


def apply_hunk(path, hunk):
    lines = hunk.splitlines(keepends=True)
    before = "".join(line[1:] for line in lines if line[0] != "+")
    after = "".join(line[1:] for line in lines if line[0] != "-")
    text = path.read_text()
    assert text.count(before) == 1, hunk
    path.write_text(text.replace(before, after))


def test_the_contributors_examples_pass_their_tests_in_a_copy_of_the_source(tmp_path):
    for folder in ("src", "config", "tests/support"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path / "tests")
    page = ROOT / "docs" / "contributing.md"
    for block in blocks(page, "python"):
        name, code = block.removeprefix("# ").split("\n", 1)
        with (tmp_path / name).open("a") as file:
            file.write(code)
    for block in blocks(page, "diff"):
        name, hunks = block.removeprefix("# ").split("\n", 1)
        for hunk in hunks.split("@@\n"):
            apply_hunk(tmp_path / name, hunk)
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "src")}
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'runs'}", "tests"]
    ended = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert ended.returncode == 0 and "4 passed" in ended.stdout, ended.stdout
