"""What every backend does, whoever is at the other end."""

import socket
import traceback

import pytest

from contemplative_agent.home.errors import UsageError
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable, Reply, Request
from contemplative_agent.llm.chat import ChatRequest, Message, ToolSpec
from tests.support.vendors import GARBAGE, HANG, KEY, PROVIDERS, Answer, Fault, overflow

pytestmark = pytest.mark.parametrize("provider", [*PROVIDERS, "responses"])

READ = ToolSpec("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
ASKED = Message("user", "What is in a.txt?")
TEXT = "Tides turn,\u2028潮も。\n\ndata: still text"


def generate(backend):
    return backend.generate(Request("Be brief.", "Why tides?", 77, 0.5))


def chat(backend, *messages, on_text=lambda piece: None):
    return backend.chat(ChatRequest("Be brief.", [ASKED, *messages], [READ], 77), on_text)


either_way = pytest.mark.parametrize("ask", [generate, chat])


def test_text_comes_with_its_counts_and_no_tools_are_offered(provider, connect, vendor):
    backend = connect(provider)
    assert not vendor.requests
    vendor.script.append(Answer(TEXT, thinking="Not for the reader."))
    assert generate(backend) == Reply(TEXT, True, 30, 7)
    [sent] = vendor.sent
    assert sent.text == "Be brief.\nWhy tides?"
    assert sent.body["model"] == backend.name == "served"
    assert "tools" not in sent.body
    limits = {"ollama": "num_predict", "openai": "max_completion_tokens", "responses": "max_output_tokens"}
    limit = sent.body.get("options", sent.body)[limits.get(provider, "max_tokens")]
    assert limit == 77 + 4096 * (provider == "responses")
    assert [value for value in sent.headers.values() if KEY in value] in ([KEY], [f"Bearer {KEY}"])


def test_a_schema_reaches_the_model(provider, connect, vendor):
    schema = {"type": "object", "properties": {"score": {"type": "integer", "maximum": 10}}, "required": ["score"]}
    vendor.script.append({"score": 7})
    assert connect(provider).generate(Request("", "Rate it.", 20, 0, schema)).text == '{"score": 7}'
    [sent] = vendor.sent
    if provider == "deepseek":
        assert sent.body["response_format"] == {"type": "json_object"}
        assert '"maximum": 10' in sent.text
    elif provider == "anthropic":
        assert sent.schema["additionalProperties"] is False
        assert sent.schema["properties"]["score"] == {"type": "integer", "description": "{maximum: 10}"}
    else:
        assert sent.schema == schema


def test_text_streams_in_pieces(provider, connect, vendor):
    vendor.script.append(Answer(TEXT, thinking="Not for the reader."))
    pieces = []
    reply = chat(connect(provider), on_text=pieces.append)
    assert len(pieces) > 3
    assert "".join(pieces) == reply.message.text == TEXT
    assert (reply.finished, reply.prompt_tokens, reply.output_tokens) == (True, 30, 7)


def test_tool_calls_are_put_together_and_their_results_go_back(provider, connect, vendor):
    calls = [("read", {"path": 'a "é".txt'}), ("read", {})]
    vendor.script.append(Answer("Looking.", calls))
    backend = connect(provider)
    reply = chat(backend)
    first, second = reply.message.calls
    assert [(call.name, call.arguments) for call in (first, second)] == calls
    assert reply.finished and first.id != second.id
    chat(backend, reply.message, Message("tool", "one", answers=first.id), Message("tool", "two", answers=second.id))
    sent = vendor.sent[-1]
    assert (sent.tools, sent.results) == (["read"], ["one", "two"])
    assert sent.text.count(first.id) == (0 if provider == "ollama" else 2)
    if provider == "anthropic":
        assert [message["role"] for message in sent.body["messages"]] == ["user", "assistant", "user"]


@pytest.mark.parametrize("arguments", ['{"path": "a', "[1]"])
def test_broken_arguments_are_marked(provider, connect, vendor, arguments):
    vendor.script.append(Answer(calls=[("read", arguments)]))
    assert [call.arguments for call in chat(connect(provider)).message.calls] == [None]


@either_way
def test_a_cut_off_answer_is_not_finished(provider, connect, vendor, ask):
    vendor.script.append(Answer("Tides are", cut_off=True))
    assert ask(connect(provider)).finished is False


@either_way
def test_an_overflow_blames_the_input(provider, connect, vendor, ask):
    vendor.script.append(overflow)
    with pytest.raises(BadAnswer) as caught:
        ask(connect(provider))
    assert caught.value.reason == "over_budget"


@either_way
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (Fault(401, f"Incorrect API key provided: {KEY[:12]}***"), "model_key_refused"),
        (Fault(404), "model_missing"),
        (Fault(429, headers={"Retry-After": "0"}), "model_rate_limited"),
        (Fault(500, f"\x1b[2Jcannot log {KEY}"), "model_unavailable"),
        (Fault(500, "no memory for this context size"), "model_unavailable"),
        (Fault(503, raw=b"<html>Bad gateway</html>"), "model_unavailable"),
        (Fault(307, headers={"Location": "/v1/messages"}), "model_unavailable"),
        (GARBAGE, "model_unavailable"),
        (Fault(200, raw=b""), "model_unavailable"),
        (Fault(200, raw=b"[" * 100_000), "model_unavailable"),
    ],
    ids=["401", "404", "429", "500", "memory", "503", "redirect", "garbage", "nothing", "nested"],
)
def test_a_fault_has_a_reason_and_a_cure_shows_no_key_and_is_not_retried(provider, connect, vendor, ask, fault, reason):
    vendor.script.append(fault)
    with pytest.raises(ModelUnavailable) as caught:
        ask(connect(provider))
    shown = "".join(traceback.format_exception(caught.value))
    assert (caught.value.reason, len(vendor.sent)) == (reason, 1)
    assert caught.value.cure and KEY[:12] not in shown and "\x1b" not in shown


@either_way
def test_a_busy_server_is_asked_again_if_that_is_wanted_but_not_for_ever(provider, connect, vendor, ask):
    busy = [Fault(status, headers={"Retry-After": "0"}) for status in (503, 429, 529)]
    backend = connect(provider, retries=2)
    vendor.script += [*busy[:2], "At last.", *busy, Fault(429, headers={"retry-after": "3600"}), Fault(401)]
    assert ask(backend).finished
    assert vendor.sent[0].body == vendor.sent[2].body
    for said, sent in (("529", 6), ("429", 7), ("401", 8)):
        with pytest.raises(ModelUnavailable, match=said):
            ask(backend)
        assert len(vendor.sent) == sent


def test_json_of_another_shape_is_no_answer(provider, connect, vendor):
    vendor.script.append(Fault(200, raw=b'{"choices": [7], "message": 7, "content": 7, "delta": [], "usage": 7}'))
    with pytest.raises(ModelUnavailable):
        chat(connect(provider))


@pytest.mark.parametrize(("ask", "answer"), [(generate, HANG), (chat, Answer("Tides", then="hang"))])
def test_silence_times_out(provider, connect, vendor, ask, answer):
    vendor.script.append(answer)
    with pytest.raises(ModelUnavailable, match="timed out"):
        ask(connect(provider, timeout=0.3))


@pytest.mark.parametrize(("then", "words"), [("drop", "broke off"), ("error", "overloaded")])
def test_a_stream_that_dies_is_a_fault_and_makes_no_call(provider, connect, vendor, then, words):
    vendor.script.append(Answer("Tides", [("read", {"path": "a"})], then=then))
    with pytest.raises(ModelUnavailable, match=words):
        chat(connect(provider))


def test_ctrl_c_hangs_up_and_the_backend_stays_usable(provider, connect, vendor):
    def interrupt(piece):
        raise KeyboardInterrupt

    vendor.script.append(Answer("Tides", then="hang"))
    backend = connect(provider)
    with pytest.raises(KeyboardInterrupt):
        chat(backend, on_text=interrupt)
    assert vendor.hung_up.wait(30)
    assert chat(backend).message.text == "Done."


def test_a_server_that_is_down_is_named(provider, connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ModelUnavailable, match=url):
            generate(connect(provider, base_url=url))


def test_a_key_that_cannot_be_a_header_is_refused_unquoted(provider, connect, vendor):
    with pytest.raises(UsageError) as caught:
        generate(connect(provider, api_key=f"{KEY}\nX-More: é"))
    assert KEY not in str(caught.value) and not vendor.requests


def test_half_a_surrogate_pair_in_a_prompt_is_sent(provider, connect, vendor):
    assert chat(connect(provider), Message("assistant", "Which?"), Message("user", "caf\udce9.txt")).finished
    assert "caf" in vendor.sent[0].text
