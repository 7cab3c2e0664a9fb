"""An installed copy runs `demo` away from the checkout. These need a package index, and use the scripted model."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.coaching import BRIEF_RULE, learn_brevity

pytestmark = pytest.mark.live

ROOT = Path(__file__).resolve().parents[2]
GIT = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")


def run(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A repository that holds the working tree's package, committed or not."""
    copy = tmp_path / "source"
    for name in ("src", "config"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        run(*GIT, *command, cwd=copy)
    return copy


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo_from_another_folder(make_agent, source, tmp_path, origin):
    pip, programs = (sys.executable, "-m", "pip"), tmp_path / "venv/bin"
    requirement = f"git+{source.as_uri()}"
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        [requirement] = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    run(*pip, "--python", programs / "python", "install", "--no-compile", requirement)
    shutil.rmtree(source)

    agent = make_agent(init=False)
    learn_brevity(agent)
    elsewhere = {"cwd": agent.home.parent, "env": agent.env | {"TMPDIR": str(tmp_path)}}
    out = run(programs / "contemplative-agent", "demo", **elsewhere)
    [approve] = [line for line in out.splitlines() if " inbox approve " in line]
    assert str(programs) in approve
    run("/bin/sh", "-c", approve, **elsewhere)

    assert any(BRIEF_RULE in rule.read_text() for rule in tmp_path.glob("contemplative-demo-*/rules/*.md"))
