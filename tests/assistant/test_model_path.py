"""A chat goes through the same budget, breaker and call log as every other call to a model."""

import json

import pytest

from contemplative_agent.home.logs import CallLog
from contemplative_agent.home.paths import Home
from contemplative_agent.llm.backend import BadAnswer, BreakerOpen, ModelUnavailable
from contemplative_agent.llm.breaker import FAILURES
from contemplative_agent.llm.chat import ChatRequest, Message
from contemplative_agent.llm.model import ChatModel
from contemplative_agent.llm.providers import open_backend
from tests.support.agent import FakeClock
from tests.support.vendors import Fault, ScriptedVendor


def logged(home):
    return "".join(path.read_text() for path in (home / "logs").glob("calls-*.jsonl"))


def chats(home):
    return [record for record in map(json.loads, logged(home).splitlines()) if record["name"] == "chat"]


def chat_model(home, url):
    Home(home).create()
    clock = FakeClock()
    return ChatModel(open_backend("ollama", base_url=url, context_tokens=1000), clock, CallLog(Home(home), clock, "r"))


def say(model, text):
    return model.chat("chat", ChatRequest("", [Message("user", text)], (), 5000), lambda piece: None)


def test_a_chat_turn_is_in_the_call_log_without_its_text(assistant):
    assistant.script.append("Marzipan")
    assert "Marzipan" in assistant.run("ask", "Nougat").out
    [record] = chats(assistant.home)
    assert (record["kind"], record["outcome"]) == ("model", "ok") and record["output_tokens"]
    assert "Nougat" not in logged(assistant.home) and "Marzipan" not in logged(assistant.home)


def test_a_dead_server_opens_the_breaker_of_a_chat(tmp_path):
    with ScriptedVendor().serve() as vendor:
        model = chat_model(tmp_path, vendor.url)
        model.backend.context_tokens()
    for _ in range(FAILURES):
        with pytest.raises(ModelUnavailable, match="does not answer"):
            say(model, "Hello.")
    with pytest.raises(BreakerOpen):
        say(model, "Hello.")
    assert [record["outcome"] for record in chats(tmp_path)] == ["model_unavailable"] * FAILURES


def test_a_chat_is_held_to_the_window(assistant):
    model = chat_model(assistant.home, assistant.vendor.url)
    say(model, "tide " * 300)
    with pytest.raises(BadAnswer, match="window holds 1,000"):
        say(model, "tide " * 600)
    [sent] = assistant.vendor.sent
    assert sent.body["options"]["num_predict"] < 500


def test_a_server_that_is_busy_once_is_asked_again(assistant):
    assistant.script += [Fault(503, "Loading model"), "Here now."]
    ran = assistant.run("ask", "Hi")
    assert (ran.code, ran.out.strip(), len(assistant.chats)) == (0, "Here now.", 2)
