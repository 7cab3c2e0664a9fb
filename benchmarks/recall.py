"""Measure the assistant's memory: recall@10 on LoCoMo, and the time of a search over 50,000 memories.

Recall: each conversation gets a home of its own, and each turn's text is added as `memory add` does, with no date, id
or other label. Each question goes through the search behind `memory search`. The figure is the mean share of a
question's evidence turns among the top 10. The ranking's weights were chosen on the conversations in TUNED_ON, and the
others are reported apart. "Shuffled" adds the turns in a random order, which shows what is owed to neighbours.
The last two rows part the questions by whether their evidence has one of their rarer words: where it has, words alone
find it, and an embedder has little to add. It needs an Ollama with the embedder that OLLAMA_EMBEDDING_MODEL names.

Speed: the memories are random pairs of half turns, with random vectors. The queries are the real questions, and their
embedding costs nothing here. The first search, which loads the index, is timed apart.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, compress
from pathlib import Path
from typing import Any
from unittest.mock import Mock

import numpy as np

from contemplative_agent.home.clock import SystemClock
from contemplative_agent.llm.backend import EmbeddingBackend
from contemplative_agent.memory.search import stems
from self_agent.config import ProviderSettings
from self_agent.memory.service import MemoryService
from self_agent.provider import open_local_embeddings

TUNED_ON = ("26", "41", "43")
TARGET_RECALL, TARGET_MS = 0.70, 100


class Cached:
    """The real embedder, asked once for each text."""

    def __init__(self, backend: EmbeddingBackend) -> None:
        self.identity, self._embed = backend.identity, backend.embed
        self._known: dict[tuple[str, bool], list[float]] = {}

    def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        if new := [text for text in texts if (text, query) not in self._known]:
            self._known.update(zip(((text, query) for text in new), self._embed(new, query=query), strict=True))
        return [self._known[text, query] for text in texts]


class Random:
    def __init__(self, dimensions: int) -> None:
        self._dimensions, self._random = dimensions, np.random.default_rng(0)

    def identity(self) -> str:
        return "random"

    def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        return list(self._random.standard_normal((len(texts), self._dimensions), np.float32))


def _watch(line: str) -> None:
    if not line.startswith("Embedding memories"):
        raise SystemExit(line)  # a search that fell back to words would be measured under the wrong name


@contextmanager
def filled(texts: Sequence[str], embeddings: EmbeddingBackend | None) -> Iterator[tuple[MemoryService, list[str]]]:
    """In one transaction and without the audit log, only to be quick."""
    with tempfile.TemporaryDirectory() as home:
        service = MemoryService(
            Path(home), project="", clock=SystemClock(), backend=None, embeddings=embeddings, say=_watch
        )
        with closing(service):
            service.store.audit = Mock(record=lambda *_, **__: None)
            with service.store.db.transaction():
                ids = [service.store.add(text, "general", "user", "command").id for text in texts]
                service.index.catch_up(None)
            yield service, ids


def recall(conversation: dict[str, Any], embeddings: EmbeddingBackend | None, shuffled: bool) -> list[float]:
    turns = conversation["turns"]
    turns = random.Random(0).sample(turns, len(turns)) if shuffled else turns
    with filled([turn["text"] for turn in turns], embeddings) as (service, ids):
        turn_of = dict(zip(ids, (turn["id"] for turn in turns), strict=True))
        shares = []
        for question in conversation["questions"]:
            found = {turn_of[hit.memory.id] for hit in service.find(question["question"], 10, patient=True)}
            shares.append(len(found & set(question["evidence"])) / len(set(question["evidence"])))
    return shares


def shares_a_word(conversation: dict[str, Any]) -> list[bool]:
    """For each question, whether its evidence has a word of it that under a twentieth of the turns have."""
    turns, questions = conversation["turns"], conversation["questions"]
    held = dict(zip((turn["id"] for turn in turns), map(set, stems([turn["text"] for turn in turns])), strict=True))
    uses = Counter(stem for found in held.values() for stem in found)
    return [
        any(20 * uses[stem] < len(turns) and stem in held.get(turn, ()) for stem in asked for turn in one["evidence"])
        for one, asked in zip(questions, stems([one["question"] for one in questions]), strict=True)
    ]


def report_recall(conversations: list[dict[str, Any]]) -> bool:
    embeddings = Cached(open_local_embeddings(ProviderSettings(), os.environ))
    for conversation in conversations:  # in batches, which is quicker than one search at a time
        questions = [question["question"].strip() for question in conversation["questions"]]
        for start in range(0, len(questions), 32):
            embeddings.embed(questions[start : start + 32], query=True)
    names = [conversation["conversation"] for conversation in conversations]
    groups = {"All": names, "Tuned on": TUNED_ON, "Held out": set(names) - set(TUNED_ON)} | {n: [n] for n in names}
    methods = {"Product": (embeddings, False), "Shuffled": (embeddings, True), "No embedder": (None, False)}
    shares = {name: [recall(c, *method) for c in conversations] for name, method in methods.items()}
    print(f"Recall@10 with {embeddings.identity()}\n\n| Conversations | Questions | {' | '.join(methods)} |")
    print("|---" * (2 + len(methods)) + "|")
    asked = [(c["conversation"], worded) for c in conversations for worded in shares_a_word(c)]
    rows = {label: [name in members for name, _ in asked] for label, members in groups.items()}
    rows |= {"A word in common": [worded for _, worded in asked], "None": [not worded for _, worded in asked]}
    for label, chosen in rows.items():
        pooled = [list(compress(chain(*runs), chosen)) for runs in shares.values()]
        if pooled[0]:
            print(f"| {label} | {len(pooled[0])} | {' | '.join(f'{statistics.mean(p):.3f}' for p in pooled)} |")
    return statistics.mean(share for run in shares["Product"] for share in run) >= TARGET_RECALL


def report_speed(conversations: list[dict[str, Any]], size: int, dimensions: int) -> bool:
    chance = random.Random(0)
    turns = [turn["text"].split() for conversation in conversations for turn in conversation["turns"]]
    pairs = (chance.sample(turns, 2) for _ in range(size))
    texts = [" ".join([*a[: len(a) // 2 + 1], *b[len(b) // 2 :], str(n)]) for n, (a, b) in enumerate(pairs)]
    questions = [question["question"] for conversation in conversations for question in conversation["questions"]]
    wall, cpu = [], []
    with filled(texts, Random(dimensions)) as (service, ids):
        for question in chance.choices(questions, k=201):
            began = time.perf_counter(), time.process_time()
            service.find(question, 10, patient=True)
            wall.append(1000 * (time.perf_counter() - began[0]))
            cpu.append(1000 * (time.process_time() - began[1]))
    print(f"\nSearch over {len(set(ids)):,} memories of {dimensions} dimensions: the first took {wall[0]:.0f} ms")
    for name, times in (("Wall", wall[1:]), ("CPU", cpu[1:])):
        median, high = np.percentile(times, (50, 95))
        print(f"{name}: median {median:.0f} ms, 95th percentile {high:.0f} ms, slowest {max(times):.0f} ms")
    return bool(np.percentile(wall[1:], 95) < TARGET_MS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds locomo.jsonl, or such a file")
    parser.add_argument("--only", choices=("recall", "speed"))
    parser.add_argument("--memories", type=int, default=50_000)
    parser.add_argument("--dimensions", type=int, default=384)
    options = parser.parse_args()
    if not (file := options.data / "locomo.jsonl" if options.data.is_dir() else options.data).is_file():
        parser.error(f"there is no {file}")
    conversations = [json.loads(line) for line in file.read_text("utf-8-sig").split("\n") if line.strip()]
    met = {}
    if options.only != "speed":
        met[f"recall@10 of at least {TARGET_RECALL}"] = report_recall(conversations)
    if options.only != "recall":
        met[f"95% of searches under {TARGET_MS} ms"] = report_speed(conversations, options.memories, options.dimensions)
    print("", *(f"{'Met' if ok else 'MISSED'}: {target}" for target, ok in met.items()), sep="\n")
    return 0 if all(met.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
