import io
import signal
import subprocess
import termios

import pytest
from rich.console import Console

from self_agent.config import load_config
from self_agent.screen import Blocks, split_finished
from tests.assistant.driver import alive, call, wait_for
from tests.support.vendors import Answer

ASKED = "instead: "


@pytest.mark.parametrize("stderr", [None, subprocess.DEVNULL])
def test_agent_edits_a_file_after_confirmation(assistant, stderr):
    path = assistant.write("a.ini", "port = 1\n")
    assistant.script += [call("edit", path="a.ini", old_string="1", new_string=new) for new in "234"]
    assistant.script += [
        call("bash", command=command) for command in ("cat *.ini", "cat *.ini", "cat a.ini #\x1b[2K\u202e")
    ]
    assistant.script.append("All **done**. [GOAL_COMPLETE]")
    with assistant.terminal("agent", "Change the port in @a.ini.", stderr=stderr) as terminal:
        terminal.see("-port = 1")
        terminal.see("+port = 2")
        terminal.type(ASKED, "\n")
        terminal.type(ASKED, "use 4, please\n")
        terminal.type(ASKED, "y\n")
        terminal.type(ASKED, "a\n")
        terminal.see(r"cat a.ini #\x1b[2K\u202e")
        terminal.type(ASKED, "\x04")
        terminal.see("All done.")
        assert terminal.end() == 0
    results = assistant.chats[-1].results
    assert ("declined" in results[0], "use 4, please" in results[1], "declined" in results[5]) == (True, True, True)
    assert results[3:5] == ["port = 4", "port = 4"]
    assert path.read_text() == "port = 4\n"
    assert load_config(assistant.home).permissions.allow == (r"bash(cat \*.ini)",)


def test_ctrl_c_stops_an_answer_or_a_tool_and_not_the_chat(assistant):
    assistant.configure(allow=["bash"])
    steering = "\x1b]0;owned\x07 &#x202e; [bold] List<String>"
    assistant.script += [
        Answer("Once upon a time", then="hang"),
        call("bash", command="echo $$ > p; mv p pid; sleep 600"),
    ]
    assistant.script += [call("read", path=assistant.write("a", steering).name), f"{steering} end"]
    with assistant.terminal("chat") as terminal:
        terminal.type(">", "story\r")
        terminal.see("Once upon a time")
        assert not termios.tcgetattr(terminal.handle)[3] & termios.ECHO  # "^C" would upset the redrawing
        terminal.process.send_signal(signal.SIGINT)
        terminal.see("Stopped.")
        assert assistant.vendor.hung_up.wait(30)
        terminal.type(">", "sleep\r")
        wait_for((assistant.cwd / "pid").exists)
        terminal.process.send_signal(signal.SIGINT)
        terminal.see("Stopped.")
        assert not alive((assistant.cwd / "pid").read_text())
        terminal.type(">", "again\r")
        terminal.see("[bold] List<String> end")
        terminal.type("\n>", "/quit\r")
        assert terminal.end() == 0
        assert termios.tcgetattr(terminal.handle)[3] & termios.ECHO
    assert b"\x1b]0;" not in terminal.raw
    assert "\u202e".encode() not in terminal.raw
    assert "Once upon a time" in assistant.chats[-1].text
    assert "interrupted" in assistant.chats[-1].results[0]
    assert "story" in (assistant.home / "history").read_text()


def test_memories_are_added_searched_and_reviewed_in_the_chat(assistant):
    assistant.script += ["Fine.", *(call("memory_save", text=text) for text in ("Owns a yacht", "Plays chess"))]
    assistant.reader.says("contradicts", "unsure")
    assistant.run("chat", stdin="/memory add I live in Oslo\nRemember that I live in Rome\nGuess.\n/review\n")
    with assistant.terminal("chat") as terminal:
        terminal.type(">", "/review\r")
        for answer in ("r\n", "s\n", "b\n"):
            terminal.type("[q]uit? ", answer)
        terminal.type("\n>", "/quit\r")
        assert terminal.end() == 0
    listed, found, waiting = (assistant.run("chat", stdin=line).out for line in ("/memory", "/memory Rome", "/review"))
    assert "Oslo" in listed and "Rome" in listed and "Rome" in found.splitlines()[0] and "Rome" not in waiting
    assert ("chess" in waiting, "yacht" in waiting) == (True, False)


def test_a_block_is_finished_only_when_nothing_can_join_it():
    assert split_finished("One.\n\nTwo") == ("One.\n\n", "Two")
    for unfinished in ("```py\na\n\nb", "- item\n\n  more", "One.\n\n", "````\n```\n\nb"):
        assert split_finished(unfinished) == ("", unfinished)


def test_a_long_block_is_redrawn_only_as_far_as_the_screen_holds():
    console = Console(file=io.StringIO(), width=40, height=10)
    console.print(Blocks("\n".join(f"- item {n}" for n in range(50)), tail=True))
    lines = console.file.getvalue().splitlines()
    assert (len(lines), lines[-1].split()[-1]) == (8, "49")
