"""The assistant's memory: which corrections replace a memory, and which remarks become one.

Each case has a new memory store. The user's message is heard and then reflected on, as when a chat ends. No embedder
is used, so the earlier statement is found by its words or as the newest memory.
"""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.answers import KeptBackend
from benchmarks.bench import Bench, Row
from contemplative_agent.home.clock import SystemClock
from contemplative_agent.llm.chat import Message


@dataclass(frozen=True)
class Outcome:
    ended: bool
    saved: bool
    asked: bool


def outcome(bench: Bench, said: str, earlier: str = "") -> Outcome:
    if bench.released:
        from self_agent.memory.keeper import Keeper as MemoryService
    else:
        from self_agent.memory.service import MemoryService

    backend = KeptBackend(bench.backend, bench.answers)
    with tempfile.TemporaryDirectory() as home:
        service = MemoryService(
            Path(home), project="shop", clock=SystemClock(), backend=backend, embeddings=None, say=lambda line: None
        )
        with closing(service):
            old = service.add(earlier, "core").id if earlier else None
            service.heard(said)
            reflected = service.reflect([Message("user", said)])
            for notice in reflected if bench.released else reflected.notices:
                if notice.startswith("Reflection is put off"):
                    raise SystemExit(notice)
            active = {memory.id for memory in service.store.active()}
            asked = any(item.kind == "memory" for item in service.queue.waiting())
            return Outcome(bool(old) and old not in active, bool(active - {old}), asked)


def measure(bench: Bench) -> list[Row]:
    cases = bench.cases("memory")
    corrections, true = ([outcome(bench, new, old) for old, new in cases[n]] for n in ("corrections", "both_true"))
    remarks, lasting = ([outcome(bench, said) for said in cases[name]] for name in ("remarks", "lasting"))

    def row(label: str, found: list[bool], target: str = "", met=lambda count: None) -> Row:
        return Row(label, f"{sum(found)} of {len(found)}", target, met(sum(found)))

    return [
        row("True memories replaced without review", [o.ended for o in true], "0", lambda n: n == 0),
        row("True memories asked about", [o.asked for o in true]),
        row("Corrections that took effect", [o.ended for o in corrections], "80%", lambda n: n >= 24),
        row("Corrections that wait for review", [o.asked and not o.ended for o in corrections]),
        row("Passing remarks saved", [o.saved for o in remarks], "at most 2", lambda n: n <= 2),
        row("Passing remarks asked about", [o.asked for o in remarks]),
        row("Lasting statements saved", [o.saved for o in lasting]),
        row("Lasting statements that wait for review", [o.asked and not o.saved for o in lasting]),
    ]
