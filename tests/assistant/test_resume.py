import json
import os
import signal

import pytest

from tests.assistant.desk import alive, call, wait_for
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


def test_a_kill_in_mid_call_is_resumed_with_any_vendor(desk):
    desk.configure(allow=["bash"])
    calls = [("think", {"thought": "plan"}), ("bash", {"command": SLEEP}), ("bash", {"command": "touch never"})]
    desk.script.append(Answer(calls=calls))
    with desk.child("agent", "Tidy the shed.") as process:
        wait_for((desk.cwd / "pid").exists)
        assert "another terminal" in desk.run("chat", "--resume").err
        process.kill()
    os.kill(int((desk.cwd / "pid").read_text()), signal.SIGKILL)
    [log] = (desk.home / "sessions").glob("*.jsonl")
    log.write_bytes(log.read_bytes() + b'{"ts": "torn in mid wri')
    for provider in PROVIDERS:
        desk.configure(desk.provider(provider))
        assert desk.run("chat", "--resume", stdin="Go on.\n").code == 0
        assert_paired(sent := desk.chats[-1])
        assert "Tidy the shed." in sent.text
        assert ["interrupted" in result for result in sent.results] == [False, True, True]
    desk.script.append("[GOAL_COMPLETE]")
    assert desk.run("agent", "--resume").code == 0
    assert not (desk.cwd / "never").exists()


def test_a_polite_kill_ends_the_tool_too(desk):
    desk.configure(allow=["bash"])
    desk.script.append(call("bash", command=SLEEP))
    with desk.child("ask", "Go.") as process:
        wait_for((desk.cwd / "pid").exists)
        process.terminate()
        assert process.wait() == 143
    assert not alive((desk.cwd / "pid").read_text())


@pytest.mark.parametrize("lost", range(5))
def test_any_lost_line_leaves_a_valid_conversation(desk, lost):
    desk.configure(desk.provider("openai-compatible"))
    desk.use(call("think", thought="a"), call("think", thought="b"))
    [log] = (desk.home / "sessions").glob("*.jsonl")
    lines = log.read_text().splitlines()
    lines[lost] = json.dumps({"type": "message", "role": 7})
    log.write_text("\n".join(lines))
    assert "Damaged" in desk.run("ask", "--resume", "More.").err
    assert_paired(desk.chats[-1])


def test_another_folders_conversation_is_not_resumed(desk):
    desk.run("ask", "alpha")
    desk.cwd = desk.write("other/a", "").parent
    assert "nothing to resume" in desk.run("chat", "--resume", stdin="beta\n").err
    assert "alpha" not in desk.chats[-1].text
    assert desk.run("agent", "--resume").code == 2


def long_chat(desk, turns):
    desk.configure(desk.provider("openai-compatible") + "model_limit = 5000")
    for turn in range(turns):
        desk.script += [call("think", thought=f"thought-{turn}-"), "words " * 220]
    return desk.run("chat", stdin="".join(f"turn-{turn}-\n" for turn in range(turns)))


def test_older_turns_are_summarised_and_the_last_four_kept(desk):
    assert long_chat(desk, 10).code == 0
    first = next(sent for sent in desk.chats if "[Context Summary]\nThey talked." in sent.text)
    kept = [turn for turn in range(10) if f"turn-{turn}-" in first.text]
    assert kept == list(range(kept[0], kept[0] + 4))
    asked = next(sent for sent in desk.asides if "Summarise" in sent.text)
    assert all(f"thought-{turn}-" in asked.text for turn in range(kept[0]))
    assert asked.body["max_tokens"] == pytest.approx(len(asked.text) / 3 / 5, rel=0.15)
    desk.run("ask", "--resume", "More.")
    assert ("They talked." in desk.chats[-1].text, "turn-0-" in desk.chats[-1].text) == (True, False)
    for sent in desk.chats:
        assert_paired(sent)


def test_a_failed_summary_drops_nothing(desk):
    desk.summary = Fault(400, "no")
    assert "summary failed" in long_chat(desk, 10).err
    assert all("turn-0-" in sent.text for sent in desk.chats)


def test_one_long_run_stays_in_the_window_and_keeps_its_goal(desk):
    desk.configure(desk.provider("openai-compatible") + "model_limit = 4096")
    for number in range(12):
        desk.write(str(number), f"{number} 文字\n" * 900)
        desk.script.append(Answer(calls=[("read", {"path": str(number)})] * 3))
    desk.script.append("[GOAL_COMPLETE]")
    assert desk.run("agent", "Read the scrolls.").code == 0
    for sent in desk.chats:
        assert_paired(sent)
        assert "Read the scrolls." in sent.text
        assert 2 * sent.text.count("文字") + sent.body["max_tokens"] < 4096
