"""One scripted model server on loopback that speaks Ollama, OpenAI's two routes and Anthropic's messages.

    with ScriptedVendor().serve() as vendor:
        vendor.script += [Answer(calls=[("read", {"path": "a.txt"})]), "It says hello."]
        backend = open_backend("anthropic", base_url=vendor.base_url("anthropic"), api_key=KEY)
        ...
        assert vendor.sent[-1].results == ["hello"]

Each generation takes the next entry of `script`, and `default` when that is empty. An entry is a text, a dict (sent
as JSON text), an `Answer`, a `Fault`, or a function of the `Sent` request that returns one of these.
"""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.ollama import word_vector

PROVIDERS = ("ollama", "openai-compatible", "anthropic", "openai", "deepseek")
KEY = "stand-in-key-0123456789"
PROMPT_TOKENS, OUTPUT_TOKENS = 30, 7


@dataclass
class Answer:
    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a name and arguments. Arguments given as a text are sent as they are, so they can be broken."""
    cut_off: bool = False
    thinking: str = ""
    then: str = "end"
    """What follows the text of a stream: "end", "drop" (no ending), "error" (an error event) or "hang"."""


@dataclass
class Fault:
    status: int
    message: str = "scripted fault"
    raw: bytes | None = None
    """The whole body, in place of the dialect's error."""
    headers: dict = field(default_factory=dict)


HANG = Fault(0)
"""No answer at all, until the client hangs up."""
USE_RESPONSES = Fault(400, "Function tools with reasoning_effort are not supported here. Use /v1/responses.")
GARBAGE = Fault(200, raw=b"<html>\nnot a model\n</html>")


def overflow(sent):
    """A script entry: the prompt is too long, in the server's own words."""
    words = {
        "ollama": "the input length exceeds the context length",
        "openai": "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.",
        "responses": "Your input exceeds the context window of this model.",
        "anthropic": "prompt is too long: 201000 tokens > 200000 maximum",
    }
    return Fault(400, words[sent.dialect])


@dataclass
class Sent:
    dialect: str
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """All that the model would read, but for the tools."""
        parts = ("system", "prompt", "messages", "instructions", "input" if self.dialect == "responses" else "")
        return "\n".join(_strings([self.body.get(part) for part in parts]))

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def results(self):
        """The tools' results, in order."""
        if self.dialect == "responses":
            return [item["output"] for item in self.body["input"] if "output" in item]
        messages = self.body.get("messages", [])
        blocks = [block for m in messages if isinstance(m["content"], list) for block in m["content"]]
        return [part["content"] for part in messages + blocks if part.get("role") == "tool" or "tool_use_id" in part]

    @property
    def schema(self):
        body = self.body
        wrapped = body.get("response_format", {}).get("json_schema") or body.get("output_config", {}).get("format")
        return body.get("format") or (wrapped or body.get("text", {}).get("format", {})).get("schema")


def _strings(value):
    if isinstance(value, dict):
        value = [part for name, part in value.items() if name not in ("role", "type", "cache_control")]
    if isinstance(value, list):
        return [text for part in value for text in _strings(part)]
    return [value] if isinstance(value, str) else []


def _pieces(text):
    return [text[i : i + 5] for i in range(0, len(text), 5)]


def _json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _error(dialect, message):
    if dialect == "ollama":
        return {"error": message}
    return {"error": {"type": "api_error", "message": message}} | ({"type": "error"} if dialect == "anthropic" else {})


# Each dialect gives the whole answer, the events that carry its content, and the events that end it.
def _ollama(answer, ids):
    def chunk(**message):
        return {"message": {"role": "assistant", "content": ""} | message, "done": False}

    calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in answer.calls]
    end = {"done": True, "done_reason": "length" if answer.cut_off else "stop"}
    end |= {"prompt_eval_count": PROMPT_TOKENS, "eval_count": OUTPUT_TOKENS}
    events = [chunk(thinking=piece) for piece in _pieces(answer.thinking)]
    events += [chunk(content=piece) for piece in _pieces(answer.text)] + [chunk(tool_calls=[call]) for call in calls]
    return chunk(content=answer.text, tool_calls=calls) | end | {"response": answer.text}, events, [chunk() | end]


def _openai(answer, ids):
    def chunk(finish=None, **delta):
        return {"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    finish = "length" if answer.cut_off else "tool_calls" if answer.calls else "stop"
    usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    message = {"role": "assistant", "content": answer.text or None, "reasoning_content": answer.thinking}
    events = [chunk(role="assistant", content="")] + [chunk(reasoning_content=p) for p in _pieces(answer.thinking)]
    events += [chunk(content=piece) for piece in _pieces(answer.text)]
    for index, (name, arguments) in enumerate(answer.calls):
        call = {"id": f"call_{ids}_{index}", "type": "function"}
        message.setdefault("tool_calls", []).append(call | {"function": {"name": name, "arguments": _json(arguments)}})
        events.append(chunk(tool_calls=[call | {"index": index, "function": {"name": name, "arguments": ""}}]))
        events += [
            chunk(tool_calls=[{"index": index, "function": {"arguments": p}}]) for p in _pieces(_json(arguments))
        ]
    whole = {"object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": finish}]}
    return whole | {"usage": usage}, events, [chunk(finish), {"choices": [], "usage": usage}, "[DONE]"]


def _responses(answer, ids):
    output = [{"type": "reasoning", "id": f"rs_{ids}", "content": [{"text": answer.thinking}]}]
    output.append({"type": "message", "content": [{"type": "output_text", "text": answer.text}]})
    for index, (name, arguments) in enumerate(answer.calls):
        call = {"type": "function_call", "id": f"fc_{ids}_{index}", "call_id": f"call_{ids}_{index}"}
        output.append(call | {"name": name, "arguments": _json(arguments)})
    begun = {"object": "response", "status": "in_progress", "error": None, "output": []}
    status = "incomplete" if answer.cut_off else "completed"
    usage = {"input_tokens": PROMPT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    whole = begun | {"status": status, "output": output, "usage": usage}
    events = [{"type": "response.created", "response": begun}]
    events += [{"type": "response.reasoning_text.delta", "delta": piece} for piece in _pieces(answer.thinking)]
    events += [{"type": "response.output_text.delta", "delta": piece} for piece in _pieces(answer.text)]
    return whole, events, [{"type": f"response.{status}", "response": whole}]


def _anthropic(answer, ids):
    usage = {"input_tokens": PROMPT_TOKENS - 20, "cache_read_input_tokens": 20, "output_tokens": 1}
    message = {"type": "message", "role": "assistant", "content": [], "stop_reason": None, "usage": usage}
    events, content = [{"type": "message_start", "message": message}, {"type": "ping"}], []

    def block(whole, empty, kind, name, text, *more):
        at = {"index": len(content)}
        content.append(whole)
        deltas = [{"type": kind, name: piece} for piece in _pieces(text)] + list(more)
        events.append({"type": "content_block_start", "content_block": whole | empty} | at)
        events.extend({"type": "content_block_delta", "delta": delta} | at for delta in deltas)
        events.append({"type": "content_block_stop"} | at)

    if answer.thinking:
        whole = {"type": "thinking", "thinking": answer.thinking, "signature": "signed"}
        signature = {"type": "signature_delta", "signature": "signed"}
        block(whole, {"thinking": "", "signature": ""}, "thinking_delta", "thinking", answer.thinking, signature)
    if answer.text:
        block({"type": "text", "text": answer.text}, {"text": ""}, "text_delta", "text", answer.text)
    for index, (name, arguments) in enumerate(answer.calls):
        whole = {"type": "tool_use", "id": f"toolu_{ids}_{index}", "name": name, "input": arguments}
        block(whole, {"input": {}}, "input_json_delta", "partial_json", _json(arguments) if arguments else "")
    stop = {"stop_reason": "max_tokens" if answer.cut_off else "tool_use" if answer.calls else "end_turn"}
    written = {"output_tokens": OUTPUT_TOKENS}
    ending = [{"type": "message_delta", "delta": stop, "usage": written}, {"type": "message_stop"}]
    return message | stop | {"content": content, "usage": usage | written}, events, ending


def _framed(dialect, event):
    data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
    if dialect == "ollama":
        return f"{data}\n".encode()
    return ((f"event: {event['type']}\n" if dialect == "anthropic" else "") + f"data: {data}\n\n").encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        vendor, self.close_connection = self.server.vendor, True
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
        dialect = "ollama" if "/api/" in self.path else "anthropic" if self.path.endswith("/messages") else "openai"
        dialect = "responses" if self.path.endswith("/responses") else dialect
        sent = Sent(dialect, self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        vendor.requests.append(sent)
        with suppress(ConnectionError):
            if vendor.responses_only and self.path.endswith("/completions"):
                self.generate(vendor, sent, USE_RESPONSES)
            elif self.path.endswith(("/chat", "/generate", "/completions", "/messages", "/responses")):
                self.generate(vendor, sent, vendor.next_answer(sent))
            elif (found := vendor.look_up(sent)) is None:
                self.whole(404, b"404 page not found")
            else:
                self.generate(vendor, sent, found) if isinstance(found, Fault) else self.whole(200, found)

    do_GET = do_POST

    def generate(self, vendor, sent, answer):
        if answer is HANG:
            return self.hang()
        if isinstance(answer, Fault):
            body = _error(sent.dialect, answer.message) if answer.raw is None else answer.raw
            return self.whole(answer.status, body, answer.headers)
        speak = {"ollama": _ollama, "openai": _openai, "responses": _responses, "anthropic": _anthropic}[sent.dialect]
        whole, events, ending = speak(answer, len(vendor.sent))
        if not sent.body.get("stream", sent.dialect == "ollama"):
            return self.whole(200, whole)
        kind = "application/x-ndjson" if sent.dialect == "ollama" else "text/event-stream"
        self.start(200, {"Content-Type": kind, "Transfer-Encoding": "chunked"})
        for event in events + {"end": ending, "error": [_error(sent.dialect, "overloaded")]}.get(answer.then, []):
            data = _framed(sent.dialect, event)
            for half in (data[: len(data) // 2], data[len(data) // 2 :]):  # the network respects no line's end
                with suppress(ConnectionError):  # the client may hang up at the first piece
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(half), half))
        return self.hang() if answer.then == "hang" else self.wfile.write(b"0\r\n\r\n")

    def start(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()

    def whole(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.start(status, {"Content-Type": "application/json", "Content-Length": len(data)} | (headers or {}))
        self.wfile.write(data)

    def hang(self):
        self.server.vendor.hanging.set()
        with suppress(ConnectionError):
            self.rfile.read(1)
        self.server.vendor.hung_up.set()

    def log_message(self, *_):
        pass


class ScriptedVendor:
    def __init__(self):
        self.script = []
        self.default = "Done."
        self.sent = []
        """The requests for a generation."""
        self.requests = []
        """All requests, with look-ups and embeddings."""
        self.capabilities = ["completion", "tools", "embedding"]
        """What Ollama says of any model. Without "tools", the backend uses its fallback."""
        self.responses_only = False
        """Whether chat completions are refused, as by some of OpenAI's models."""
        self.routes = {}
        """Answers by path, a dict or a `Fault`, in place of the usual look-ups."""
        self.embedder = word_vector
        self.hanging, self.hung_up = threading.Event(), threading.Event()
        self.url = ""

    def base_url(self, provider):
        return self.url + ("/v1" if provider in ("openai", "openai-compatible") else "")

    def next_answer(self, sent):
        self.sent.append(sent)
        answer = self.script.pop(0) if self.script else self.default
        answer = answer(sent) if callable(answer) else answer
        return answer if isinstance(answer, Answer | Fault) else Answer(_json(answer))

    def look_up(self, sent):
        vectors = [self.embedder(text) for text in sent.body.get("input", [])]
        usual = {
            "/api/show": {"capabilities": self.capabilities},
            "/api/tags": {"models": []},
            "/api/embed": {"embeddings": vectors},
            "/v1/models": {"data": [{"id": "served"}]},
            "/v1/embeddings": {"data": [{"index": i, "embedding": v} for i, v in enumerate(vectors)][::-1]},
        }
        return (usual | self.routes).get(sent.path)

    @contextmanager
    def serve(self):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.vendor, self.url = self, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield self
        finally:
            server.shutdown()
            server.server_close()
