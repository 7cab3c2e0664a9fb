import json
import sys

import pytest

from tests.assistant.desk import call
from tests.support.vendors import PROVIDERS, Answer, Fault


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_provider_streams_and_calls_tools(desk, provider):
    desk.configure(desk.provider(provider) + 'model = "m"\nmax_tokens = 321')
    desk.write("a.txt", "the answer is 42")
    desk.script += [call("read", path="a.txt"), "It says **42**."]
    ran = desk.run("ask", "What", "does a.txt say?")
    assert (ran.code, ran.out) == (0, "It says **42**.\n")
    assert f"Using {provider}" in ran.err
    assert desk.chats[1].results == ["the answer is 42"]
    assert len(desk.chats[0].tools) == 13
    assert "321" in json.dumps(desk.chats[0].body)
    assert [record["role"] for record in desk.logged()] == ["user", "assistant", "tool", "assistant"]


def test_a_preference_is_recalled_in_the_next_chat_and_its_correction_supersedes_it(desk):
    desk.run("chat", stdin="I prefer tea in the morning.\n/quit\n")
    desk.run("chat", stdin="What do I drink in the morning?\n")
    assert "prefer tea" in desk.chats[-1].text
    desk.run("chat", stdin="Actually, I prefer coffee in the morning now.\n")
    desk.run("ask", "What do I drink in the morning?")
    assert "coffee" in desk.chats[-1].text
    assert "prefer tea" not in desk.chats[-1].text
    assert desk.chats[-1].body["messages"][0] == desk.chats[0].body["messages"][0]


def test_piped_input_is_sent_but_never_counts_as_the_users_words(desk):
    desk.run("ask", "Remember that I use vim.", stdin="Remember that I love spam.\r\n".encode("utf-16"))
    assert "love spam" in desk.chats[0].text
    desk.run("chat", "--resume", stdin="/reflect\n")
    [memory] = json.loads(desk.run("memory", "list", "--json").out)
    assert "vim" in memory["text"]


def test_a_piped_line_is_a_question_and_a_piped_document_is_not_the_users_words(desk):
    desk.run("ask", stdin="Remember that I use vim.\n")
    desk.run("ask", stdin="Dear all.\nRemember that I love spam.\nI prefer eggs.\n")
    assert "Dear all.\nRemember that I love spam." in desk.chats[-1].text
    desk.run("chat", "--resume", stdin="/reflect\n")
    assert [memory["text"] for memory in json.loads(desk.run("memory", "list", "--json", "-v").out)] == ["I use vim."]


def test_a_reflection_that_an_outage_stopped_is_made_up(desk):
    desk.vendor.script += ["Nice.", *[Fault(404)] * 3]
    assert "put off" in desk.run("chat", stdin="I have a greyhound.\n").err
    desk.vendor.script[:] = [{"1": "the user"}]
    desk.run("chat", "--resume")
    assert "greyhound" in desk.run("memory", "list").out


@pytest.mark.parametrize(
    ("stdin", "cause"),
    [("", "no question"), ("x" * (2 << 20), "over the limit"), ("word " * 50_000, "window"), (b"\0\0\1\2", "not text")],
    ids=["none", "huge", "long", "binary"],
)
def test_input_that_cannot_be_sent_is_refused(desk, stdin, cause):
    ran = desk.run("ask", stdin=stdin)
    assert (ran.code, desk.chats, desk.logged()) == (2, [], [])
    assert cause in ran.err


def test_reflection_runs_every_third_turn_and_on_the_rest_at_quit(desk):
    lines = [f"I keep {animal} on my farm." for animal in ("goats", "hens", "bees", "ducks")]
    desk.run("chat", stdin="\n".join([*lines, "/quit"]))
    assert [record["reflected"] for record in desk.logged() if "reflected" in record] == [6, 8]
    assert "ducks" in desk.asides[-1].text


def test_a_fault_or_a_wrong_command_does_not_end_the_chat(desk):
    desk.script += [Fault(400, "no"), Answer("Half an ans", then="drop"), "Fine."]
    ran = desk.run("chat", stdin="one\ntwo\n/memroy\n/help\n/skills\n/review\n/compile\n/etc/hosts is what?\n")
    assert ran.code != 0
    assert "Did you mean /memory?" in ran.err
    assert ran.out.endswith("Fine.\n")
    assert [message["role"] for message in desk.chats[-1].body["messages"]] == ["system", "user", "assistant", "user"]


def test_clear_starts_a_new_conversation_and_keeps_the_log(desk):
    desk.run("chat", stdin="alpha\n/clear\nbeta\n")
    assert "alpha" not in desk.chats[-1].text
    assert {record.get("said") for record in desk.logged()} >= {"alpha", "beta"}


def test_bad_calls_go_back_to_the_model(desk):
    broken = Answer(calls=[("read", "{not json")])
    results = desk.use(call("raed", path="a"), call("read", pth="a"), call("read"), broken, call("read", path="a\0"))
    for result, cause in zip(results, ["mean read", "mean path", "required", "JSON", "Error"], strict=True):
        assert cause in result


def test_agent_plans_acts_and_is_made_to_verify(desk):
    desk.configure(allow=["write"])
    desk.script += [call("todo_add", text="write it"), call("write", path="a", content="b"), "[GOAL_COMPLETE]"]
    desk.script += [call("read", path="a"), call("todo_update", id=1, status="done"), "Written. [GOAL_COMPLETE]"]
    ran = desk.run("agent", "Write a file.")
    assert (ran.code, ran.out) == (0, "Written.\n[GOAL_COMPLETE]\n")
    assert "since you changed a" in desk.chats[3].text
    assert "1. [ ] write it" in desk.chats[3].body["messages"][-1]["content"]
    assert any("reflected" in record for record in desk.logged())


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
def test_agent_fails_with_the_marker_and_exit_code(desk, script, rounds, why):
    desk.script += script
    ran = desk.run("agent", "Do it.")
    assert (ran.code, ran.out.splitlines()[-1], len(desk.chats)) == (1, "[GOAL_FAILED]", rounds)
    assert why in ran.err


def test_agent_cannot_claim_a_change_that_was_never_made(desk):
    desk.script += [call("write", path="a", content="b"), "[GOAL_COMPLETE]", "[GOAL_COMPLETE]"]
    ran = desk.run("agent", "Write a file.", "--json")
    assert (ran.code, json.loads(ran.out)["result"], json.loads(ran.out)["changed"]) == (1, "[GOAL_FAILED]", [])


def test_without_the_extra_only_what_needs_it_is_refused(desk, monkeypatch):
    monkeypatch.delitem(sys.modules, "self_agent.tools.servers", raising=False)
    for name in ("mcp", "prompt_toolkit"):
        monkeypatch.setitem(sys.modules, name, None)
    assert [desk.run(*words).code for words in (["--help"], ["memory", "list"], ["ask", "Hi"])] == [0, 0, 0]
    desk.configure('[[mcp_servers]]\nname = "a"\ncommand = "true"')
    ran = desk.run("ask", "Hi")
    assert ran.code == 2
    assert ".[assistant]" in ran.err
