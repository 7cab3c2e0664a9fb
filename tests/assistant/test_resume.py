import json
import os
import signal

import pytest

from tests.assistant.driver import alive, call, wait_for
from tests.support.vendors import PROVIDERS, Answer, Fault

SLEEP = "echo $$ > new; mv new pid; exec sleep 600"


def assert_paired(sent):
    """Every call has its result before anything else is said, in each vendor's wire format."""
    waiting = []
    for message in sent.body["messages"]:
        blocks = message["content"] if isinstance(message["content"], list) else [message]
        for block in blocks:
            if block.get("role") == "tool" or "tool_use_id" in block:
                waiting.remove(block.get("tool_call_id") or block.get("tool_use_id"))
            elif block.get("type") == "tool_use":
                waiting.append(block["id"])
            else:
                assert not waiting
                waiting += [each.get("id") for each in block.get("tool_calls", ())]
    assert not waiting


def test_a_kill_in_mid_call_is_resumed_with_any_vendor(assistant):
    assistant.configure(allow=["bash"])
    calls = [("think", {"thought": "plan"}), ("bash", {"command": SLEEP}), ("bash", {"command": "touch never"})]
    assistant.script.append(Answer(calls=calls))
    with assistant.child("agent", "Tidy the shed.") as process:
        wait_for((assistant.cwd / "pid").exists)
        assert "another terminal" in assistant.run("chat", "--resume").err
        process.kill()
    os.kill(int((assistant.cwd / "pid").read_text()), signal.SIGKILL)
    [log] = (assistant.home / "sessions").glob("*.jsonl")
    log.write_bytes(log.read_bytes() + b'{"ts": "torn in mid wri')
    for provider in PROVIDERS:
        assistant.configure(assistant.provider(provider))
        ran = assistant.run("chat", "--resume", stdin="Go on.\n")
        assert ran.code == 0
        assert ("A tool call was interrupted" in ran.err) == (provider == next(iter(PROVIDERS)))
        assert_paired(sent := assistant.chats[-1])
        assert "Tidy the shed." in sent.text
        assert ["interrupted" in result for result in sent.results] == [False, True, True]
    assistant.script.append("[GOAL_COMPLETE]")
    assert assistant.run("agent", "--resume").code == 0
    assert not (assistant.cwd / "never").exists()


def test_a_polite_kill_ends_the_tool_too(assistant):
    assistant.configure(allow=["bash"])
    assistant.script.append(call("bash", command=SLEEP))
    with assistant.child("ask", "Go.") as process:
        wait_for((assistant.cwd / "pid").exists)
        process.terminate()
        assert process.wait() == 143
    assert not alive((assistant.cwd / "pid").read_text())


@pytest.mark.parametrize("lost", range(5))
def test_any_lost_line_leaves_a_valid_conversation(assistant, lost):
    assistant.configure(assistant.provider("openai-compatible"))
    assistant.use(call("think", thought="a"), call("think", thought="b"))
    [log] = (assistant.home / "sessions").glob("*.jsonl")
    lines = log.read_text().splitlines()
    lines[lost] = json.dumps({"type": "message", "role": 7})
    log.write_text("\n".join(lines))
    assert "Damaged" in assistant.run("ask", "--resume", "More.").err
    assert_paired(assistant.chats[-1])


def test_another_folders_conversation_is_not_resumed(assistant):
    assistant.run("ask", "alpha")
    assistant.cwd = assistant.write("other/a", "").parent
    assert "nothing to resume" in assistant.run("chat", "--resume", stdin="beta\n").err
    assert "alpha" not in assistant.chats[-1].text
    assert assistant.run("agent", "--resume").code == 2


def long_chat(assistant, turns):
    assistant.configure(assistant.provider("openai-compatible") + "model_limit = 5000")
    for turn in range(turns):
        assistant.script += [call("think", thought=f"thought-{turn}-"), "words " * 220]
    return assistant.run("chat", stdin="".join(f"turn-{turn}-\n" for turn in range(turns)))


def test_older_turns_are_summarised_and_the_last_four_kept(assistant):
    assert long_chat(assistant, 10).code == 0
    first = next(sent for sent in assistant.chats if "[Context Summary]\nThey talked." in sent.text)
    kept = [turn for turn in range(10) if f"turn-{turn}-" in first.text]
    assert kept == list(range(kept[0], kept[0] + 4))
    asked = next(sent for sent in assistant.asides if "Summarise" in sent.text)
    assert all(f"thought-{turn}-" in asked.text for turn in range(kept[0]))
    assert asked.body["max_tokens"] == pytest.approx(len(asked.text) / 3 / 5, rel=0.15)
    assistant.run("ask", "--resume", "More.")
    assert ("They talked." in assistant.chats[-1].text, "turn-0-" in assistant.chats[-1].text) == (True, False)
    for sent in assistant.chats:
        assert_paired(sent)


def test_a_failed_summary_drops_nothing(assistant):
    assistant.summary = Fault(400, "no")
    assert "summary failed" in long_chat(assistant, 10).err
    assert all("turn-0-" in sent.text for sent in assistant.chats)


def test_one_long_run_stays_in_the_window_and_keeps_its_goal(assistant):
    assistant.configure(assistant.provider("openai-compatible") + "model_limit = 4096")
    for number in range(12):
        assistant.write(str(number), f"{number} 文字\n" * 900)
        assistant.script.append(Answer(calls=[("read", {"path": str(number)})] * 3))
    assistant.script.append("[GOAL_COMPLETE]")
    assert assistant.run("agent", "Read the scrolls.").code == 0
    for sent in assistant.chats:
        assert_paired(sent)
        assert "Read the scrolls." in sent.text
        assert 2 * sent.text.count("文字") + sent.body["max_tokens"] < 4096
