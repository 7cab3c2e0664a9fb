"""A model's answers, kept on disk as they arrive, so that a rerun asks only what changed and a kill loses nothing."""

import json
import re
import threading
from collections import Counter
from dataclasses import asdict, dataclass, fields
from hashlib import sha256
from pathlib import Path

from contemplative_agent.llm.backend import Reply, Request

NONCE = re.compile(r"(?<=outside-)[0-9a-f]{8,}")


class Answers:
    """One model's file, with a line of JSON for each answer."""

    def __init__(self, folder: Path, model: str):
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / (re.sub(r"[^\w.-]", "_", model) + ".jsonl")
        self._lock = threading.Lock()
        self._kept = {}
        self._asking = {}
        self.asked = 0
        self._path.touch()
        for line in self._path.read_bytes().splitlines():
            try:
                row = json.loads(line)
            except ValueError:  # blank, or torn by a kill
                continue
            self._kept[row["key"]] = row["answer"]

    def get(self, key: str, ask):
        """The kept answer, or else that of `ask()`, which must be plain JSON data. Threads share one asking."""
        with self._asking.setdefault(key, threading.Lock()):
            if key not in self._kept:
                answer = ask()
                with self._lock, self._path.open("a", encoding="utf-8") as file:
                    file.write("\n" + json.dumps({"key": key, "answer": answer}))
                    self._kept[key] = answer
                    self.asked += 1
        return self._kept[key]


@dataclass(frozen=True)
class Call:
    system: str
    prompt: str
    prompt_tokens: int
    output_tokens: int


class KeptBackend:
    """Asks `backend` only what `answers` lacks. A request that is repeated here gets a sample of its own."""

    def __init__(self, backend, answers: Answers, sample: int = 0):
        self.name = backend.name
        self.calls: list[Call] = []
        self._backend = backend
        self._answers = answers
        self._sample = sample
        self._repeats = Counter()

    def context_tokens(self) -> int:
        return self._backend.context_tokens()

    def generate(self, request: Request) -> Reply:
        key = self._key(asdict(request), sampled=request.temperature > 0)
        return self._reply(key, request, self._backend.generate)

    def identity(self) -> str:
        return self._backend.identity() if hasattr(self._backend, "read") else self.name

    def read(self, request: Request) -> Reply:
        if not hasattr(self._backend, "read"):
            return Reply("", finished=True)
        return self._reply(self._key(asdict(request) | {"reading": True}, sampled=False), request, self._backend.read)

    def _reply(self, key: str, request: Request, ask) -> Reply:
        kept = self._answers.get(key, lambda: asdict(ask(request)))
        reply = Reply(**{field.name: kept.get(field.name) for field in fields(Reply)})  # the release has fewer
        self.calls.append(Call(request.system, request.prompt, reply.prompt_tokens or 0, reply.output_tokens or 0))
        return reply

    def _key(self, request: dict, *, sampled: bool) -> str:
        """Empty fields are left out, so that a new optional field makes no answer stale."""
        stated = json.dumps({name: value for name, value in request.items() if value}, sort_keys=True)
        key = sha256(NONCE.sub("", stated).encode()).hexdigest()[:24]
        if not sampled:
            return key
        self._repeats[key] += 1
        return f"{key}:{self._sample}:{self._repeats[key]}"
