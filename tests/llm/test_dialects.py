"""Where servers differ."""

import json
from dataclasses import replace

import pytest

from contemplative_agent.home.errors import UsageError
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable, Request
from contemplative_agent.llm.chat import ChatRequest, Message, ToolSpec
from contemplative_agent.llm.providers import open_embeddings
from tests.support.vendors import USE_RESPONSES, Answer, Fault

ASK = Request("", "Hello.", 10, 0.5, stop=("\n",))
CHAT = ChatRequest("", [Message("user", "Read.")], [ToolSpec("read", "Read a file.", {"type": "object"})], 10)


@pytest.mark.parametrize(
    ("routes", "window"),
    [
        ({}, 16384),
        ({"/props": {"default_generation_settings": {"n_ctx": 2048}}}, 2048),
        ({"/v1/models": {"data": [{"id": "served", "max_model_len": 8192}]}}, 8192),
        ({"/v1/models": {"data": [{"id": "served", "max_model_len": 99999}]}}, 16384),
        ({"/api/show": {"model_info": {}}}, 4096),
        ({"/api/show": {"model_info": {}, "parameters": "num_ctx   6000"}}, 6000),
    ],
)
def test_a_local_server_s_own_window_is_respected(connect, vendor, routes, window):
    vendor.routes = routes
    assert connect("openai-compatible").context_tokens() == window


def test_the_only_model_needs_no_name_and_several_do(connect, vendor):
    vendor.routes["/v1/models"] = {"data": [{"id": "/models/one.gguf"}]}
    backend = connect("openai-compatible", model=None, base_url=vendor.url, api_key=None)
    backend.generate(ASK)
    assert (backend.name, vendor.sent[0].body["model"]) == ("one.gguf", "/models/one.gguf")
    assert "authorization" not in vendor.sent[0].headers
    vendor.routes["/v1/models"]["data"].append({"id": "two"})
    with pytest.raises(UsageError, match=r"Name one: .*'two'"):
        connect("openai-compatible", model=None).generate(ASK)


@pytest.mark.parametrize("model", ["big:cloud", "alias"])
def test_ollama_s_cloud_is_refused_on_its_v1_routes_too(connect, vendor, model):
    vendor.routes["/api/show"] = {"remote_host": "elsewhere"} if model == "alias" else {}
    with pytest.raises(UsageError, match="runs in the cloud"):
        connect("openai-compatible", model=model).generate(ASK)
    assert not vendor.sent


def test_a_parameter_that_a_model_refuses_is_dropped_for_good(connect, vendor):
    refused = ("reasoning_effort", "temperature", "stop")
    vendor.script += [Fault(400, f"Unsupported parameter: '{name}'") for name in refused]
    vendor.default = "A title\nand more"
    backend = connect("openai")
    assert backend.generate(ASK).text == backend.generate(ASK).text == "A title"
    assert len(vendor.sent) == 5 and not set(refused) & set(vendor.sent[-1].body)
    assert vendor.sent[-1].body["max_completion_tokens"] > 1000


@pytest.mark.parametrize("provider", ["ollama", "openai-compatible"])
@pytest.mark.parametrize(
    "refusal",
    [
        Fault(400, "cannot unmarshal object into Go struct field GenerateRequest.format of type string"),
        Fault(400, 'Either "json_schema" or "grammar" can be specified, but not both'),
        Fault(422, "Structured output is not available for this model"),
        Fault(500, "invalid JSON schema in format"),
    ],
)
def test_a_schema_that_is_refused_in_any_words_is_put_into_the_prompt(connect, vendor, provider, refusal):
    vendor.script += [refusal]
    vendor.default = "{}"
    backend, request = connect(provider), Request("", "Hello.", 10, 0, {"type": "object"})
    assert backend.generate(request).text == backend.generate(request).text == "{}"
    bodies = [sent.body for sent in vendor.sent]
    assert [bool(body.keys() & {"format", "response_format"}) for body in bodies] == [True, False, False]
    assert "fits this schema" in json.dumps(bodies[-1])


@pytest.mark.parametrize("provider", ["ollama", "openai-compatible"])
def test_a_crash_under_a_schema_is_an_outage_and_the_schema_stays(connect, vendor, provider):
    vendor.script += [Fault(500, "model runner has unexpectedly stopped, see the log for information")]
    with pytest.raises(ModelUnavailable):
        connect(provider).generate(Request("", "Hello.", 10, 0, {"type": "object"}))
    assert len(vendor.sent) == 1


def test_a_refusal_that_dropping_cannot_cure_ends(connect, vendor):
    vendor.default = Fault(400, "temperature")
    with pytest.raises(ModelUnavailable):
        connect("openai").generate(ASK)
    assert len(vendor.sent) == 2


def test_a_filtered_input_is_not_an_outage(connect, vendor):
    vendor.script.append(Fault(400, "Content Exists Risk"))
    with pytest.raises(BadAnswer):
        connect("deepseek").generate(ASK)


def test_anthropic_gets_its_thoughts_back_and_nothing_that_it_refuses(connect, vendor):
    vendor.script += [
        Fault(400, "thinking.type: disabled is not supported"),
        Answer("", [("read", {})], thinking="Hm."),
    ]
    backend = connect("anthropic", base_url=f"{vendor.url}/v1/")
    said = backend.chat(CHAT, print).message
    history = [*CHAT.messages, said, Message("tool", "", answers=said.calls[0].id), Message("assistant", " ")]
    backend.chat(ChatRequest("", history, CHAT.tools, 10, 0.5), print)
    body = vendor.sent[-1].body
    assert (vendor.sent[-1].path, len(body["messages"])) == ("/v1/messages", 3)
    assert body["messages"][1]["content"][0] == {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
    assert not {"temperature", "system"} & set(body) and body["thinking"] == {"type": "between_tools"}


@pytest.mark.parametrize(
    ("model", "refused", "tried"),
    [
        (None, 0, ["between_tools"]),
        ("older", 0, ["disabled"]),
        ("newer", 1, ["disabled", "between_tools"]),
        ("always-thinks", 2, ["disabled", "between_tools", None]),
    ],
)
def test_anthropic_is_asked_for_the_least_thinking_that_the_model_takes(connect, vendor, model, refused, tried):
    vendor.script += [Fault(400, '"thinking.type" is not supported for this model')] * refused
    backend = connect("anthropic", model=model)
    backend.chat(CHAT, print)
    backend.chat(CHAT, print)
    assert [sent.body.get("thinking", {}).get("type") for sent in vendor.sent] == [*tried, tried[-1]]
    assert (vendor.sent[-1].body["max_tokens"] == 10) == (model == "older")


def after_two_thoughts(backend, vendor):
    vendor.script += [Answer("", [("read", {})], thinking=f"Thought {number}.") for number in (1, 2)]
    request = CHAT
    for _ in range(2):
        said = backend.chat(request, print).message
        request = replace(request, messages=[*request.messages, said, Message("tool", "x", answers=said.calls[0].id)])
    return request


@pytest.mark.parametrize(("change", "kept"), [("", 2), ("result", 1), ("question", 0), ("system", 0), ("tools", 0)])
def test_anthropic_gets_no_thought_back_once_anything_before_it_has_changed(connect, vendor, change, kept):
    request = after_two_thoughts(backend := connect("anthropic"), vendor)
    messages = list(request.messages)
    if place := {"question": 1, "result": 3}.get(change):
        messages[place - 1] = replace(messages[place - 1], text="Changed.")
    other = {"system": {"system": "Changed."}, "tools": {"tools": [replace(CHAT.tools[0], name="see")]}}
    backend.chat(replace(request, messages=messages, **other.get(change, {})), print)
    assert vendor.sent[-1].text.count("Thought") == kept


def test_a_thought_that_anthropic_refuses_all_the_same_is_dropped_and_the_setting_stays(connect, vendor):
    request = after_two_thoughts(backend := connect("anthropic", model=None), vendor)
    vendor.script.append(Fault(400, "messages.1.content.0: Invalid `signature` in `thinking` block"))
    assert backend.chat(request, print).message.text == backend.chat(request, print).message.text == "Done."
    assert [sent.text.count("Thought") for sent in vendor.sent[2:]] == [2, 0, 0]
    assert vendor.sent[-1].body["thinking"] == {"type": "between_tools"}


def test_an_openai_model_that_takes_no_tools_on_completions_gets_them_on_responses(connect, vendor):
    vendor.script += [Fault(400, "Unsupported value: 'reasoning_effort' does not support 'none'"), USE_RESPONSES]
    request = after_two_thoughts(backend := connect("openai"), vendor)
    backend.chat(request, print)
    assert [sent.dialect for sent in vendor.sent] == ["openai"] * 2 + ["responses"] * 3
    body = vendor.sent[-1].body
    assert body["store"] is False and not any("id" in item for item in body["input"])
    assert (body["tools"][0]["name"], body["tools"][0]["strict"]) == ("read", False)


@pytest.mark.parametrize(
    "event",
    [{"type": "error", "message": "It broke"}, {"response": {"status": "failed", "error": {"message": "It broke"}}}],
)
def test_a_failed_response_is_reported_in_the_vendor_s_words(connect, vendor, event):
    vendor.script.append(Fault(200, raw=f"data: {json.dumps(event)}\n\n".encode()))
    with pytest.raises(ModelUnavailable, match="mid-answer: It broke"):
        connect("responses").chat(CHAT, print)


@pytest.mark.parametrize("streamed", [True, False])
def test_calls_without_indexes_or_ids_and_a_server_that_does_not_stream(connect, vendor, streamed):
    calls = [{"function": {"name": "read", "arguments": {"path": name}}} for name in "ab"]
    choice = {"delta" if streamed else "message": {"tool_calls": calls}, "finish_reason": "stop"}
    raw = json.dumps({"choices": [choice]}, indent=None if streamed else 2)
    vendor.script.append(Fault(200, raw=(f": keep-alive\r\n\r\ndata:{raw}\r\n\r\n" if streamed else raw).encode()))
    first, second = connect("openai-compatible").chat(CHAT, print).message.calls
    assert (first.arguments, second.arguments) == ({"path": "a"}, {"path": "b"}) and first.id != second.id


@pytest.mark.parametrize("provider", ["ollama", "openai-compatible"])
def test_embeddings_need_no_home_and_keep_their_order(vendor, provider):
    embeddings = open_embeddings("nomic-embed-text", vendor.url, provider=provider)
    assert not vendor.requests
    expected = [vendor.embedder(f"search_query: {text}") for text in ("tide", "moon")]
    assert embeddings.embed(["tide", "moon"], query=True) == expected


def test_another_embedder_under_the_same_name_has_another_identity(vendor):
    def identity():
        return open_embeddings("embed", vendor.url, provider="openai-compatible").identity()

    before = identity()
    assert identity() == before
    vendor.embedder = lambda text: [1.0] + [0.0] * 255
    assert identity() != before
