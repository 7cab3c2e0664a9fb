"""A scripted Ollama, over real HTTP on loopback."""

import hashlib
import json
import math
import random
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from contemplative_agent.llm.untrusted import neutralise

VOCABULARY = re.findall(
    r"\w+",
    """anchor basket candle dune ember fjord garden harbour island juniper kettle ladder meadow needle orchard pebble
    quarry river saddle timber valley willow yarrow zephyr bridge copper dawn engine feather glacier hammer ink jetty
    kiln lantern mirror nettle otter pulley quilt rudder signal thistle umbrella violin window yarn almond barley cedar
    drum eagle flint granite heather ivory jasmine knot lichen marble north olive parchment quince raven slate tide""",
)
# The words by which each packaged prompt is recognised.
PURPOSES = {
    "doctor": "Is snow cold?",
    "judgment": "Rate the post below",
    "skills": "Choose the skills",
    "note": "Write a private note",
    "comment": "What do you ask or suggest",
    "reply": "Write your reply",
    "post": "Write a short post",
    "title": "Write a plain title",
    "language": "Which language is that text",
    "challenge": "small sum in garbled words",
    "distill": '"observations"',
    "identity": "Describe who you are",
    "habit": "Name one habit of yours",
    "skill": "Turn it into one practical skill",
    "revision": "Revise the skill",
    "comparison": "Compare the new skill",
    "rule": "State the stance that these skills share",
    "rewording": "Reword the instruction so that",
    "sharpening": "Replace the instruction with one small step",
    "wish": "An owner left a terse note",
    "edit": "An owner edited a forum comment",
    "coaching": "An owner keeps asking",
    "amendment": "Consider this one clause",
    "shadow": "the agent had no constitution",
}
# And those that are recognised by their system prompt.
GUIDES = {
    "question": "Turn an instruction for writing comments",
    "limit": "Say which limit an instruction sets",
    "editing": "You edit a comment before it is sent",
}


def prose(seed, length=14):
    """A sentence that is unlike the one for any other seed."""
    return " ".join(random.Random(str(seed)).sample(VOCABULARY, length)).capitalize() + "."


def word_vector(text, size=256, salt=""):
    """Texts that share words get similar vectors."""
    vector = [0.0] * size
    for word in re.findall(r"\w+", text.lower()) or [""]:
        hashed = int(hashlib.md5((salt + word).encode()).hexdigest(), 16)
        vector[hashed % size] += 1 if hashed >> 64 & 1 else -1
    return vector if any(vector) else [1.0] * size


@dataclass
class Call:
    purpose: str
    system: str
    prompt: str
    body: dict

    @property
    def text(self):
        return self.system + self.prompt


@dataclass
class Raw:
    """An answer given exactly as it is."""

    body: dict
    status: int = 200


def skill(seed):
    parts = {part: prose(f"{part} {seed}", 8) for part in ("when", "action", "why")}
    return parts | {"title": prose(f"title {seed}", 3)}


def amendment(call, seed):
    """A revision that keeps the start of its clause, and is no shorter."""
    clause = re.findall(r"\w+", call.prompt.partition(PURPOSES["amendment"])[2].split("\n\n")[0])
    kept, rest = clause[: len(clause) * 2 // 3], prose(seed, min(max(14, len(clause) // 2), len(VOCABULARY)))
    return {"clause": " ".join([*kept, rest.lower()]), "cites": [1], "action": "revise"}


def first_option(call, field):
    schema = call.body.get("format", {}).get("properties", {}).get(field, {})
    return schema.get("const") or schema.get("enum", [None])[0]


def cut_off(text):
    return Raw({"response": text, "done": True, "done_reason": "length"})


def knowing(name, above, below, otherwise):
    """An answer for `reads` that passes the known answers of the question `name`, and else is `otherwise(call)`."""
    from contemplative_agent.llm.readings import known_answers  # the release, which also uses this file, lacks it

    known = known_answers()[name]

    def answer(call):
        for cases, option in ((known.above, above), (known.below, below)):
            if any(all(neutralise(text) in call.text for text in case.values()) for case in cases):
                return option
        return otherwise(call)

    return answer


DOWN = Raw({"error": "model runner has unexpectedly stopped"}, 500)


class ScriptedOllama:
    """`script` maps a purpose to an answer, a function of the call, or a list to be used up before the default.

    It gives no token probabilities until a test calls `reads`. Readings go to `readings`, and not to `calls`.
    """

    def __init__(self):
        self.readings = []
        self._readers = []
        self.script = {}
        self.calls = []
        self.embedded = []
        self.routes = []
        self.models = {"chat": {"capabilities": ["completion"]}, "embed": {"capabilities": ["embedding"]}}
        self.embedder = word_vector
        self.embedding_digest = "a" * 64
        self.embed_fault = None

    def of(self, *purposes):
        return [call for call in self.calls if call.purpose in purposes]

    def default(self, call):
        number = len(self.calls)
        return {
            "judgment": {"score": 2 if "dull" in call.prompt else 9},
            "doctor": {"answer": "yes"},
            "skills": {"skills": []},
            "language": {"language": "other"},
            "limit": {"unit": "other", "bound": "at least", "number": 0},
            "title": prose(number, 4),
            "challenge": {"left": 1, "operator": "add", "right": 1},
            "distill": {"observations": [f"I noticed {prose(number)}"]},
            "identity": f"I am {prose(number)}",
            "habit": {"habit": f"I {prose(number).lower()}", "cites": [1]},
            "skill": skill(number),
            "revision": skill(number),
            "comparison": {"closest": first_option(call, "closest"), "relation": "different"},
            "rule": {
                "shared_habit": prose(number),
                "reason": prose(-number),
                "title": prose(number, 3),
                "verdict": "new rule",
            },
            "amendment": amendment(call, number),
            "shadow": {"clause": prose(number), "cites": [1]},
            "editing": {"edited": call.prompt.rpartition("Comment: ")[2].rpartition("\nRule: ")[0]},
        }.get(call.purpose, prose(number))

    def reads(self, words, answer):
        """Answer the readings whose prompt holds `words`.

        `answer(call)` gives an option, a dict of tokens and their probabilities, or a `Raw`. See `knowing`.
        """
        self._readers.insert(0, (words, answer))

    def read(self, body):
        call = Call("reading", body.get("system", ""), body["prompt"], body)
        self.readings.append(call)
        if not self._readers:
            return cut_off("The")
        answer = next((answer(call) for words, answer in self._readers if words in call.text), "The")
        if isinstance(answer, Raw):
            return answer
        tokens = {answer: 0.99, "Hmm": 0.001} if isinstance(answer, str) else answer
        top = [{"token": token, "logprob": math.log(probability)} for token, probability in tokens.items()]
        return Raw(cut_off(top[0]["token"]).body | {"logprobs": [top[0] | {"top_logprobs": top}]})

    def generate(self, body):
        if body.get("logprobs"):
            return self.read(body)
        purpose = next((name for name, words in PURPOSES.items() if words in body["prompt"]), "other")
        purpose = next((name for name, words in GUIDES.items() if words in body.get("system", "")), purpose)
        call = Call(purpose, body.get("system", ""), body["prompt"], body)
        self.calls.append(call)
        answer = self.script.get(purpose)
        if isinstance(answer, list):
            answer = answer.pop(0) if answer else None
        if callable(answer):
            answer = answer(call)
        if answer is None:
            answer = self.default(call)
        if isinstance(answer, Raw):
            return answer
        text = answer if isinstance(answer, str) else json.dumps(answer)
        return Raw({"response": text, "done": True, "done_reason": "stop", "eval_count": len(text) // 4})

    def handle(self, route, body):
        self.routes.append(route)
        if route == "/api/tags":
            return Raw(
                {"models": [{"name": f"{name}:latest", "digest": self.embedding_digest} for name in self.models]}
            )
        if body.get("model") not in self.models:
            return Raw({"error": f"model '{body.get('model')}' not found"}, 404)
        if route == "/api/show":
            return Raw(self.models[body["model"]])
        if route == "/api/embed":
            self.embedded.append(body["input"])
            fault = self.embed_fault(body["input"]) if callable(self.embed_fault) else self.embed_fault
            return fault or Raw({"embeddings": [self.embedder(text) for text in body["input"]]})
        return self.generate(body)

    @contextmanager
    def serve(self):
        ollama = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                answer = ollama.handle(self.path, json.loads(sent or "{}"))
                with suppress(ConnectionError):  # the caller was killed
                    self.send_response(answer.status)
                    self.end_headers()
                    self.wfile.write(json.dumps(answer.body).encode())

            do_GET = do_POST

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            server.server_close()
