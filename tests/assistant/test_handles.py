import json
import re

import pytest

from self_agent.config import load_config
from tests.assistant.driver import call
from tests.support.vendors import OUTPUT_TOKENS, PROMPT_TOKENS, Fault


def test_conversations_are_listed_and_resumed_by_id(assistant):
    assistant.run("chat", stdin="alpha\n")
    assistant.run("ask", "beta")
    asked, chatted = json.loads(assistant.run("conversations", "--json").out)
    assert [(each["mode"], each["title"]) for each in (asked, chatted)] == [("ask", "beta"), ("chat", "alpha")]
    for words, typed, wanted in [
        (["chat", "--resume"], "More.", "alpha"),
        (["ask", "-c", chatted["id"], "More."], "", "alpha"),
        (["chat", "--resume", asked["id"]], "More.", "beta"),
        (["chat"], f"/resume nothing\n/resume {chatted['id']}\nMore.", "alpha"),
    ]:
        assistant.run(*words, stdin=typed)
        assert re.findall("alpha|beta", assistant.chats[-1].body["messages"][1]["content"])[-1:] == [wanted]
    assistant.cwd = assistant.root
    assert assistant.run("conversations").out == ""
    assert asked["id"] in assistant.run("conversations", "--all").out
    ran = assistant.run("chat", "--resume", asked["id"])
    assert (ran.code, asked["folder"] in ran.err) == (2, True)


def test_the_model_is_changed_for_a_run_or_in_mid_chat_and_the_cost_is_told_for_each(assistant):
    assistant.configure(assistant.provider("openai") + "[prices]\nfirst = [1000, 2000]")
    ran = assistant.run("chat", "--model", "first", stdin="alpha\n/model second\nbeta\n/cost\n")
    assert [sent.body["model"] for sent in assistant.chats] == ["first", "second"]
    assert "alpha" in assistant.chats[1].text
    tokens = f"1 call, {PROMPT_TOKENS} tokens read, {OUTPUT_TOKENS} written"
    assert f"first: {tokens}, about $0.0440.\nsecond: {tokens}.\n" in ran.out
    assert load_config(assistant.home).provider.model == ""


def test_the_cost_counts_each_step_of_a_model_that_cannot_call_tools(assistant):
    assistant.vendor.script += [Fault(400, "this model does not support tools"), {"tool": "reply"}, "Hello."]
    assert f"{2 * OUTPUT_TOKENS} written" in assistant.run("chat", stdin="Hi\n/cost\n").out


def test_compact_keeps_the_summary_and_the_open_to_dos(assistant):
    assistant.script += [call("todo_add", text="paint it"), "A long answer."]
    assistant.run("chat", stdin="/compact\nalpha\n/compact the colour\nbeta\n")
    assert "the colour" in next(sent for sent in assistant.asides if "Summarise" in sent.text).text
    sent = assistant.chats[-1].text
    assert ("They talked." in sent, "[ ] paint it" in sent, "A long answer." in sent) == (True, True, False)


@pytest.mark.parametrize(("words", "most"), [(150, 2), (300, 5), (600, 9)])
def test_a_long_chat_keeps_its_headroom_and_is_not_summarised_on_every_turn(assistant, words, most):
    assistant.configure(assistant.provider("openai-compatible") + "model_limit = 8000")
    assistant.script += ["words " * words] * 20
    ran = assistant.run("chat", stdin="Go on.\n" * 20)
    assert min(sent.body["max_tokens"] for sent in assistant.chats) >= 0.18 * 8000
    assert 1 <= ran.err.count("Summarising") <= most


def test_a_shell_command_is_shown_and_sent_with_the_next_message(assistant):
    assistant.configure(deny=["bash(rm *)"])
    path = assistant.write("a", "Remember that I love spam.")
    ran = assistant.run("chat", stdin="!cat a\n!rm a\nWell?\n")
    assert (ran.out.startswith("Remember that"), path.exists(), len(assistant.chats)) == (True, True, 1)
    assert "love spam" in assistant.chats[0].text
    assert "spam" not in assistant.run("memory", "list").out


def test_a_mention_attaches_a_file_under_the_rules_for_reading(assistant):
    for name in ("a.py", "my notes.txt", "src/b.py", "说明.md", ".env", "../outside", "example.org"):
        assistant.write(name, f"inside {name}")
    ran = assistant.run(
        "ask", 'See @a.py, @"my notes.txt" (@src) 看@说明.md的内容 @.env @../outside me@example.org @no.py @cache'
    )
    sent = assistant.chats[0].text
    assert (re.findall("inside (.*)", sent), "src/b.py" in sent) == (["a.py", "my notes.txt", "说明.md"], True)
    assert re.findall(r"no file (\S+),", ran.err) == ["no.py"]


def test_an_allow_flag_holds_for_one_run_and_deny_still_wins(assistant):
    assistant.configure(deny=["bash(touch b)"])
    assistant.script += [call("bash", command="touch a"), call("bash", command="touch b"), "Done."]
    assistant.run("ask", "--allow", "bash(touch *)", "Go.")
    assistant.use(call("bash", command="touch c"))
    assert [path.name for path in assistant.cwd.iterdir()] == ["a"]
    ran = assistant.run("ask", "--allow", "bsah", "Go.")
    assert (ran.code, "Did you mean bash?" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("pytest tests/a.py", ["bash(pytest *)"]),
        ("cd api && uv run pytest -q 2>&1", ["bash(cd api)", "bash(uv run pytest *)"]),
        ("npm run build -- --watch", ["bash(npm run build *)"]),
        ("git commit -m x", ["bash(git commit *)"]),
        *((exact, [f"bash({exact})"]) for exact in ("rm -r build", "python -c pass", "git push", "pytest $(x)")),
    ],
)
def test_always_offers_a_prefix_only_for_a_development_command(assistant, command, rules):
    assistant.script.append(call("bash", command=command))
    assert re.findall("--allow '(.*?)'", assistant.run("ask", "Go.").err) == rules


def test_mcp_names_a_server_that_did_not_start(assistant):
    assert "no MCP servers" in assistant.run("chat", stdin="/mcp").out
    assistant.configure('[[mcp_servers]]\nname = "dead"\ncommand = "false"')
    assert "dead (false): no tools" in assistant.run("chat", stdin="/mcp").out


def test_one_503_costs_nothing(assistant):
    assistant.script += [Fault(503, headers={"Retry-After": "0"}), "Fine."]
    assert assistant.run("ask", "Hi").out == "Fine.\n"


def test_compact_counts_the_room_that_an_attachment_gave_back(assistant):
    assistant.write("a", "some words\n" * 1000)
    out = assistant.run("chat", stdin="See @a\n/compact\nGo on.\n").out
    before, after = (int(n.replace(",", "")) for n in re.findall(r"about (\S+) tokens to (\S+), of", out)[0])
    assert (after < before / 2, "some words" in assistant.chats[-1].text) == (True, False)
