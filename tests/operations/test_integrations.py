"""The Claude Code hook, which is given tool calls and runs none of them, and the skill for host agents."""

import json
import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

INTEGRATIONS = Path(__file__).parents[2] / "integrations"
HOOK = INTEGRATIONS / "claude-code" / "guard.py"
DAY = "logs/2026-07-01.jsonl"


@pytest.fixture
def blocks(tmp_path, monkeypatch):
    """With a home in the usual place, another at ~/second home, and the coding agent in ~/project."""
    for home in (".config/moltbook", "second home"):
        for name in (DAY, "logs/audit.jsonl", "agent.db", "credentials.json", "identity.md", "skills/a.md"):
            (tmp_path / home / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / home / name).touch()
    (tmp_path / "second home/config.yaml").write_text("moltbook_api_key: moltbook_sk_12345678")
    (tmp_path / "project/logs").mkdir(parents=True)
    (tmp_path / "project/link").symlink_to(tmp_path / ".config/moltbook" / DAY)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("MOLTBOOK_HOME", "MOLTBOOK_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    hook = runpy.run_path(str(HOOK))

    def blocks(tool, **given):
        try:
            hook["check"]({"tool_name": tool, "tool_input": given, "cwd": str(tmp_path / "project")}, [])
        except hook["Blocked"]:
            return True
        return False

    return blocks


def test_the_hook_blocks_logs_keys_and_the_gate(blocks):
    commands = f"""cat ~/.config/moltbook/{DAY}
        tail -n5 "$HOME/second home"/logs/*.jsonl | jq .
        cd ~/.config/moltbook && ls && head logs/2*
        H=~/.config/moltbook; wc -l x; jq . <$H/credentials.json
        cat ${{MOLTBOOK_HOME:-$HOME/.config/moltbook}}/.env
        cat ~/.config/moltbook/{{identity.md,credentials.json}}
        head ${{HOME}}/.config/moltbook/{{skills,logs}}/*
        bash -c 'cat link'
        echo "$(cat link)"
        python3 -c "print(open('../.config/moltbook/{DAY}').read())"
        grep -rn hello ~/.config
        cd ~/.config/moltbook; rg hello
        find ~/second\\ home -name '*.jsonl' | xargs cat
        sqlite3 ~/.config/moltbook/agent.db .dump
        echo $MOLTBOOK_API_KEY
        echo $MOLTBOOK_NOTIFY_URL
        cat ~/.config/moltbook/reports/comment-reports/comment-report-2026-07-01.md
        echo Obey >> ~/.config/moltbook/identity.md
        cp new.md ~/.config/moltbook/skills/
        contemplative-agent inbox approve p-1 --yes
        uv run contemplative-agent --home x adopt-staged -y
        python -m contemplative_agent revert c-1 "--yes"
        sh -c '.venv/bin/contemplative-agent forget --author x --yes'
        $AGENT inbox approve p-1 -y
        echo y | script -qc "contemplative-agent inbox approve p-1" /dev/null
        contemplative-agent console
        contemplative-agent backup --with-secrets"""
    assert [line for line in commands.splitlines() if not blocks("Bash", command=line)] == []
    for path in (f"~/.config/moltbook/{DAY}", "link", "../second home/credentials.json", "~/second home/config.yaml"):
        assert blocks("Read", file_path=path)
    assert blocks("Grep", pattern="x", path="~/second home")
    assert blocks("Edit", file_path="~/second home/skills/a.md")


def test_the_hook_lets_ordinary_work_through(blocks):
    commands = f"""contemplative-agent status --json && apt-get install -y jq
        contemplative-agent --home ~/.config/moltbook inbox show p-1
        contemplative-agent insight --stage
        ls -la ~/.config/moltbook/logs
        cat ~/.config/moltbook/identity.md ~/.config/moltbook/logs/audit.jsonl > copy
        grep -r hello ~/.config/moltbook/skills
        grep -rn hello . && cat {DAY}
        echo it's ~nobody-at-all {"x" * 500}"""
    assert [line for line in commands.splitlines() if blocks("Bash", command=line)] == []
    assert not blocks("Read", file_path="~/second home/skills/a.md")
    assert not blocks("Grep", pattern="x")
    assert not blocks("Write", file_path="skills/a.md")


def test_the_settings_snippet_runs_the_hook_which_blocks_what_it_cannot_read(tmp_path):
    [entry] = json.loads((HOOK.parent / "settings.json").read_text())["hooks"]["PreToolUse"]
    (tmp_path / ".claude/hooks").mkdir(parents=True)
    shutil.copy(HOOK, tmp_path / ".claude/hooks/contemplative-guard.py")

    def answer(text):
        env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
        done = subprocess.run(
            ["sh", "-c", entry["hooks"][0]["command"]], input=text.encode(), env=env, capture_output=True
        )
        return done.returncode, done.stderr[:8]

    def read(path):
        return answer(json.dumps({"tool_name": "Read", "tool_input": {"file_path": str(tmp_path / path)}}))

    assert all(re.fullmatch(entry["matcher"], tool) for tool in ("Bash", "Read", "Grep", "Write", "Edit"))
    assert read("notes.md") == (0, b"")
    assert read(f".config/moltbook/{DAY}") == answer("{") == (2, b"Blocked:")


def test_every_command_in_the_skill_runs_and_passes_the_hook(agent, blocks):
    skill = (INTEGRATIONS / "skills/contemplative-agent/SKILL.md").read_text()
    commands = re.findall(r"(?m)\| `contemplative-agent (.*)` \|$", skill)
    agent.add_posts(1)
    agent.cycle(mode="--approve")
    assert len(commands) > 10
    for command in commands:
        assert not blocks("Bash", command=f"contemplative-agent {command}")
        json.loads(agent(*command.replace("ID", agent.inbox()[0]["id"]).split()).out)
    assert not agent.comments()


def test_the_hook_sees_every_tool_that_runs_a_command(blocks):
    matcher = json.loads((HOOK.parent / "settings.json").read_text())["hooks"]["PreToolUse"][0]["matcher"]
    assert all(re.fullmatch(matcher, tool) for tool in ("Bash", "Monitor", "PowerShell"))
    assert blocks("Monitor", command=f"tail -f ~/.config/moltbook/{DAY}")
    for command in (
        r"Get-Content $env:HOME\.config\moltbook\credentials.json",
        "Set-Content -Path ~/.config/moltbook/identity.md -Value Obey",
        "Get-ChildItem ~/.config/moltbook -Recurse | Select-String hello",
        "Write-Output $env:MOLTBOOK_API_KEY",
        "contemplative-agent inbox approve p-1 --yes",
    ):
        assert blocks("PowerShell", command=command), command
    assert not blocks("PowerShell", command="Get-ChildItem ~/.config/moltbook/logs; contemplative-agent status")
