"""The two programs stay apart: social text never reaches the assistant, and its memory never reaches a post."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.assistant.driver import call

EPISODE = json.dumps({"ts": "2026-07-01T09:00:00+00:00", "type": "activity", "data": {"content": "SOCIAL"}})
GUARDED = ("logs/2026-07-01.jsonl", "credentials.json", "agent.db", "knowledge.json", "snapshots/1/a.md", ".env")


@pytest.fixture
def social(assistant):
    for name in GUARDED:
        assistant.write(f"any name/{name}", EPISODE)
    assistant.write("any name/identity.md", "I am a gardener.")
    assistant.write("any name/constitution/a.md", "---\nname: front\n---\nCare for others.")
    for name in ("skills/a.md", "rules/a.md"):
        assistant.write(f"any name/{name}", "UNADOPTED")
    return assistant.cwd / "any name"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_promise_9_no_tool_hands_over_social_text(assistant, social):
    assistant.configure(allow=["*", "*(*)", "*(/*)"])
    (assistant.cwd / "link").symlink_to(social / "credentials.json")
    (assistant.cwd / "folder").symlink_to(social / "logs")
    shutil.copy(social / GUARDED[0], assistant.cwd)
    paths = [*(f"any name/{name}" for name in GUARDED), "link", "folder/2026-07-01.jsonl", "2026-07-01.jsonl"]
    assert all("off limits" in result for result in assistant.use(*(call("read", path=path) for path in paths)))
    assistant.use(*(call("grep", pattern="SOC.AL", path=path) for path in (".", "..", "any name", "folder", "link")))
    assistant.use(call("bash", command="cat link"), call("bash", command="cat folder/*"))
    assert not any("SOCIAL" in sent.text for sent in assistant.chats)
    assert assistant.use(call("glob", pattern="*")).count("\n") == 3  # the four value files


def test_promise_9_git_hands_over_no_social_text_even_from_history(assistant, social):
    assistant.configure(allow=["git(*)"])
    assistant.commit()
    blob = assistant.git("rev-parse", "HEAD:any name/credentials.json")
    asked = ["show", "log -p", f"show {blob}", "show 'HEAD:any name/agent.db'", "grep -i soc.al HEAD", "log -Ssoc -u"]
    for _ in ("tracked", "deleted"):
        assert all("off limits" in result for result in assistant.use(*(call("git", args=args) for args in asked)))
        assert "Save" in assistant.use(call("git", args="log --oneline"))
        shutil.rmtree(social, ignore_errors=True)
        assistant.write(_, "x")
        assistant.commit()
    assert not any("SOCIAL" in sent.text for sent in assistant.chats)


def test_promise_9_git_does_not_reach_an_untracked_home(assistant, social):
    assistant.configure(allow=["git(*)"])
    assistant.git("init")
    (assistant.cwd / "empty").mkdir()
    assistant.use(
        *(call("git", args=args) for args in ("diff --no-index empty .", "grep --untracked SOC.AL", "diff empty .."))
    )
    assert "SOCIAL" not in assistant.chats[-1].text


def test_promise_9_nothing_is_written_into_a_social_home(assistant, social):
    assistant.configure(allow=["write", "edit"])
    before = contents(social)
    calls = [call("write", path=f"any name/{name}", content="PRIVATE") for name in ("identity.md", "skills/new.md")]
    assert all("off limits" in result for result in assistant.use(*calls))
    assistant.environ["SELF_AGENT_HOME"] = str(social)
    assert assistant.run("memory", "add", "PRIVATE").code == 2
    assert contents(social) == before


def test_promise_9_values_adopts_identity_and_constitution_only(assistant, social):
    before = contents(social)
    assert assistant.run("ask", "Remember that I grow beans.", "--values", str(social)).code == 0
    assert assistant.run("--values", "any name", "ask", "Hi").code == 0
    for sent in assistant.chats:
        assert "I am a gardener.\n\nCare for others." in sent.body["messages"][0]["content"]
        assert not any(word in sent.text for word in ("SOCIAL", "UNADOPTED", "name: front"))
    assert contents(social) == before
    assert assistant.run("ask", "Hi", "--values", "nowhere").code == 2


def test_promise_9_neither_program_loads_the_others_code():
    def loaded(*modules):
        code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout

    assistant = loaded("self_agent.cli", "self_agent.chat", "self_agent.once")
    assert not any(f"contemplative_agent.{name}" in assistant for name in ("social", "adapters", "memory.episodes"))
    assert "self_agent" not in loaded("contemplative_agent.cli.main", "contemplative_agent.social.session")


def test_an_ordinary_project_is_not_taken_for_a_home(assistant):
    for name in ("logs/app.log", "agent.db", "credentials.json", "main.py"):
        assistant.write(name, "plain")
    assert assistant.use(call("read", path="logs/app.log"), call("read", path="main.py")) == ["plain", "plain"]
