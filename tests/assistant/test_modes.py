import json
import sys

import pytest
import typer

from self_agent.cli import build_app
from tests.assistant.driver import call
from tests.support.vendors import PROVIDERS, Answer, Fault


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_provider_streams_and_calls_tools(assistant, provider):
    assistant.configure(assistant.provider(provider) + 'model = "m"\nmax_tokens = 321')
    assistant.write("a.txt", "the answer is 42")
    assistant.script += [call("read", path="a.txt"), "It says **42**."]
    ran = assistant.run("ask", "What", "does a.txt say?")
    assert (ran.code, ran.out) == (0, "It says **42**.\n")
    assert f"Using {provider}" in ran.err
    assert assistant.chats[1].results == ["the answer is 42"]
    assert len(assistant.chats[0].tools) == 13
    assert "321" in json.dumps(assistant.chats[0].body)
    assert [record["role"] for record in assistant.logged()] == ["user", "assistant", "tool", "assistant"]


def test_a_preference_is_recalled_in_the_next_chat_and_its_correction_supersedes_it(assistant):
    assistant.reader.says("kind", "fact", "I prefer")
    assistant.reader.says("contradicts", "yes")
    assistant.run("chat", stdin="I prefer tea in the morning.\n/quit\n")
    assistant.run("chat", stdin="What do I drink in the morning?\n")
    assert "prefer tea" in assistant.chats[-1].text
    assistant.run("chat", stdin="Actually, I prefer coffee in the morning now.\n")
    assistant.run("ask", "What do I drink in the morning?")
    assert "coffee" in assistant.chats[-1].text
    assert "prefer tea" not in assistant.chats[-1].text
    assert assistant.chats[-1].body["messages"][0] == assistant.chats[0].body["messages"][0]


def test_piped_input_is_sent_but_never_counts_as_the_users_words(assistant):
    assistant.run("ask", "Remember that I use vim.", stdin="Remember that I love spam.\r\n".encode("utf-16"))
    assert "love spam" in assistant.chats[0].text
    assistant.run("chat", "--resume", stdin="/reflect\n")
    [memory] = json.loads(assistant.run("memory", "list", "--json").out)
    assert "vim" in memory["text"]


def test_a_piped_line_is_a_question_and_a_piped_document_is_not_the_users_words(assistant):
    assistant.run("ask", stdin="Remember that I use vim.\n")
    assistant.run("ask", stdin="Dear all.\nRemember that I love spam.\nI prefer eggs.\n")
    assert "Dear all.\nRemember that I love spam." in assistant.chats[-1].text
    assistant.run("chat", "--resume", stdin="/reflect\n")
    assert [memory["text"] for memory in json.loads(assistant.run("memory", "list", "--json", "-v").out)] == [
        "I use vim."
    ]


def test_a_reflection_that_an_outage_stopped_is_made_up(assistant):
    assistant.vendor.script += ["Nice.", *[Fault(404)] * 3]
    assert "put off" in assistant.run("chat", stdin="I have a greyhound.\n").err
    assistant.vendor.script.clear()
    assistant.run("chat", "--resume")
    assert "greyhound" in assistant.run("memory", "list", "--zone", "core").out


@pytest.mark.parametrize(
    ("stdin", "cause"),
    [("", "no question"), ("x" * (2 << 20), "over the limit"), ("word " * 50_000, "window"), (b"\0\0\1\2", "not text")],
    ids=["none", "huge", "long", "binary"],
)
def test_input_that_cannot_be_sent_is_refused(assistant, stdin, cause):
    ran = assistant.run("ask", stdin=stdin)
    assert (ran.code, assistant.chats, assistant.logged()) == (2, [], [])
    assert cause in ran.err


def test_reflection_runs_every_third_turn_and_on_the_rest_at_quit(assistant):
    lines = [f"I keep {animal} on my farm." for animal in ("goats", "hens", "bees", "ducks")]
    assistant.run("chat", stdin="\n".join([*lines, "/quit"]))
    assert [record["reflected"] for record in assistant.logged() if "reflected" in record] == [6, 8]
    assert "ducks" in assistant.asides[-1].text


def test_a_fault_or_a_wrong_command_does_not_end_the_chat(assistant):
    assistant.script += [Fault(400, "no"), Answer("Half an ans", then="drop"), "Fine."]
    ran = assistant.run("chat", stdin="one\ntwo\n/memroy\n/help\n/skills\n/review\n/compile\n/etc/hosts is what?\n")
    assert ran.code != 0
    assert "Did you mean /memory?" in ran.err
    assert ran.out.endswith("Fine.\n")
    assert [message["role"] for message in assistant.chats[-1].body["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
    ]


def test_clear_starts_a_new_conversation_and_keeps_the_log(assistant):
    assistant.run("chat", stdin="alpha\n/clear\nbeta\n")
    assert "alpha" not in assistant.chats[-1].text
    assert {record.get("said") for record in assistant.logged()} >= {"alpha", "beta"}


def test_bad_calls_go_back_to_the_model(assistant):
    broken = Answer(calls=[("read", "{not json")])
    results = assistant.use(
        call("raed", path="a"), call("read", pth="a"), call("read"), broken, call("read", path="a\0")
    )
    for result, cause in zip(results, ["mean read", "mean path", "required", "JSON", "Error"], strict=True):
        assert cause in result


def test_agent_plans_acts_and_is_made_to_verify(assistant):
    assistant.configure(allow=["write"])
    assistant.script += [call("todo_add", text="write it"), call("write", path="a", content="b"), "[GOAL_COMPLETE]"]
    assistant.script += [call("read", path="a"), call("todo_update", id=1, status="done"), "Written. [GOAL_COMPLETE]"]
    ran = assistant.run("agent", "Write a file.")
    assert (ran.code, ran.out) == (0, "Written.\n[GOAL_COMPLETE]\n")
    assert "since you changed a" in assistant.chats[3].text
    assert "1. [ ] write it" in assistant.chats[3].body["messages"][-1]["content"]
    assert any("reflected" in record for record in assistant.logged())


@pytest.mark.parametrize(
    ("script", "rounds", "why"),
    [
        (["No way.\n[GOAL_FAILED]"], 1, "1 round"),
        (["I will end with [GOAL_COMPLETE] or [GOAL_FAILED]", "[GOAL_FAILED]"], 2, "2 rounds"),
        ([call("glob", pattern="*")] * 30, 5, "circles"),
        ([call("glob", pattern="a"), call("glob", pattern="b")] * 15, 6, "circles"),
        ([f"Thinking {n}." for n in range(30)], 5, "circles"),
        ([call("glob", pattern=f"{n}") for n in range(30)], 20, "limit of 20"),
        ([Fault(400, "refused")], 1, "--resume"),
    ],
)
def test_agent_fails_with_the_marker_and_exit_code(assistant, script, rounds, why):
    assistant.script += script
    ran = assistant.run("agent", "Do it.")
    assert (ran.code, ran.out.splitlines()[-1], len(assistant.chats)) == (1, "[GOAL_FAILED]", rounds)
    assert why in ran.err


def test_agent_cannot_claim_a_change_that_was_never_made(assistant):
    assistant.script += [call("write", path="a", content="b"), "[GOAL_COMPLETE]", "[GOAL_COMPLETE]"]
    ran = assistant.run("agent", "Write a file.", "--json")
    assert (ran.code, json.loads(ran.out)["result"], json.loads(ran.out)["changed"]) == (1, "[GOAL_FAILED]", [])


def test_without_the_extra_only_what_needs_it_is_refused(assistant, monkeypatch):
    monkeypatch.delitem(sys.modules, "self_agent.tools.servers", raising=False)
    for name in ("mcp", "prompt_toolkit"):
        monkeypatch.setitem(sys.modules, name, None)
    assert [assistant.run(*words).code for words in (["--help"], ["memory", "list"], ["ask", "Hi"])] == [0, 0, 0]
    assistant.configure('[[mcp_servers]]\nname = "a"\ncommand = "true"')
    ran = assistant.run("ask", "Hi")
    assert ran.code == 2
    assert ".[assistant]" in ran.err


@pytest.mark.parametrize("group", [(), ("memory",), ("skills",), ("review",)])
def test_help_lists_every_command_in_whole_sentences(assistant, group):
    command = typer.main.get_command(build_app())
    for name in group:
        command = command.commands[name]
    shown = " ".join(assistant.run(*group, "--help").out.split())
    for name, listed in command.commands.items():
        assert f"{name} {listed.help}" in shown


@pytest.mark.parametrize("dash", [" - ", " -- ", "—"])
def test_a_dash_after_remember_is_no_part_of_the_memory(assistant, dash):
    assert "Remembered in core: no emoji [" in assistant.run("ask", f"Remember{dash}no emoji").err
