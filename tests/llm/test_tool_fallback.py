"""Tool calls from local models that make none of their own."""

import pytest

from contemplative_agent.llm.backend import ModelUnavailable
from contemplative_agent.llm.chat import ChatRequest, Message, ToolSpec
from tests.support.vendors import Answer, Fault

pytestmark = pytest.mark.parametrize("provider", ["ollama", "openai-compatible"])

PATTERN = {"type": "string", "pattern": r"\d+", "maxLength": 5000}
GREP = ToolSpec("grep", "Search files.", {"type": "object", "properties": {"pattern": PATTERN}})
CALL = '{"name": "grep", "arguments": {"pattern": "tide"}}'
STEPS = [{"tool": "grep"}, {"pattern": "tide"}]


def chat(backend, *messages):
    pieces = []
    reply = backend.chat(ChatRequest("Help.", [Message("user", "Find tides."), *messages], [GREP], 99), pieces.append)
    assert "".join(pieces) == reply.message.text
    return reply.message, pieces


def calls(message):
    return [(call.name, call.arguments) for call in message.calls]


@pytest.mark.parametrize("why", ["no capability", "tiny"])
def test_a_model_without_tools_chooses_one_fills_it_in_and_then_streams_its_answer(provider, connect, vendor, why):
    if why == "tiny":
        vendor.routes["/api/show"] = {"model_info": {"general.parameter_count": 360_000_000}}
    else:
        vendor.capabilities = ["completion"]
        vendor.routes["/props"] = {"chat_template_caps": {"supports_tools": False}}
    vendor.script += [*STEPS, {"tool": "reply"}, "They are in sea.txt."]
    backend = connect(provider)
    asked, _ = chat(backend)
    assert calls(asked) == [("grep", {"pattern": "tide"})]
    answered, pieces = chat(backend, asked, Message("tool", "sea.txt:1", answers=asked.calls[0].id))
    assert (answered.text, answered.calls) == ("They are in sea.txt.", ()) and len(pieces) > 1

    choice, fill, _, prose = vendor.sent
    assert choice.schema["properties"]["tool"]["enum"] == ["reply", "grep"]
    assert fill.schema["properties"] == {"pattern": {"type": "string"}}
    assert prose.schema is None and "sea.txt:1" in prose.text and not prose.results
    assert not any(sent.tools for sent in vendor.sent)
    assert [message["role"] for message in prose.body["messages"]] == ["system", "user"]
    assert len({sent.body["messages"][0]["content"] for sent in vendor.sent}) == 1


@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, "library/gemma does not support tools"),
        Fault(500, "tools param requires --jinja flag"),
        Fault(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
    ],
)
def test_a_server_that_refuses_tools_is_not_asked_again(provider, connect, vendor, fault):
    vendor.script += [fault, *STEPS, *STEPS]
    backend = connect(provider)
    assert calls(chat(backend)[0]) == calls(chat(backend)[0]) == [("grep", {"pattern": "tide"})]
    assert [bool(sent.tools) for sent in vendor.sent] == [True, False, False, False, False]


def test_a_model_that_would_repeat_its_last_call_answers_instead(provider, connect, vendor):
    vendor.script += [Fault(400, "does not support tools"), *STEPS, *STEPS, "In sea.txt."]
    backend = connect(provider)
    asked, _ = chat(backend)
    answered, _ = chat(backend, asked, Message("tool", "sea.txt:1", answers=asked.calls[0].id))
    assert (answered.text, answered.calls) == ("In sea.txt.", ())


def test_another_fault_does_not_start_the_fallback(provider, connect, vendor):
    vendor.script.append(Fault(500, "out of memory"))
    with pytest.raises(ModelUnavailable, match="out of memory"):
        chat(connect(provider))


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"```json\n{CALL}\n```",
        f" <tool_call>[{CALL}]</tool_call>",
        CALL.replace("arguments", "parameters"),
        f'{{"type": "function", "function": {CALL}}}',
    ],
)
def test_a_call_written_as_text_is_a_call_and_is_not_shown(provider, connect, vendor, text):
    vendor.script.append(text)
    message, pieces = chat(connect(provider))
    assert (calls(message), pieces, len(vendor.sent)) == ([("grep", {"pattern": "tide"})], [], 1)


@pytest.mark.parametrize("text", ["", CALL[:-3]])
def test_silence_or_a_botched_call_is_asked_again_under_a_schema(provider, connect, vendor, text):
    vendor.script += [Answer(text), *STEPS]
    assert calls(chat(connect(provider))[0]) == [("grep", {"pattern": "tide"})]


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ada", "age": 36}',
        '{"name": "grep", "version": 3}',
        CALL.replace("grep", "bash"),
        f"The file holds {CALL}",
        f"{CALL} is what the file holds.",
        "```python\nprint(1)\n```",
    ],
)
def test_other_json_and_a_quoted_call_stay_text(provider, connect, vendor, text):
    vendor.script.append(text)
    message, _ = chat(connect(provider))
    assert (message.text, message.calls) == (text, ())
