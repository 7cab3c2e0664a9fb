"""Skips, faults and model cost, added up from the call logs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from contemplative_agent.home.journal import read_records

_COSTS = {"prompt_tokens": "prompt_tokens", "output_tokens": "output_tokens", "model_seconds": "seconds"}
_KEYS = ("model_calls", *_COSTS)
# Decisions that record how something was done, not that it was left undone.
_NO_SKIP_STEPS = ("skills", "shortlist", "novelty", "rewrite", "outside_text", "dedup", "challenge")
_NO_SKIP_OUTCOMES = ("done", "ok", "read", "invalid_answer", "works")
Cost = dict[str, float]


@dataclass
class Calls:
    skips: Counter[tuple[str, str]] = field(default_factory=Counter)
    faults: Counter[tuple[str, str]] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)
    costs: dict[str, list[Cost]] = field(default_factory=lambda: defaultdict(list))
    publications: int = 0
    """Those in the call logs, so that a day whose cost is not known does not lower the average."""

    def total(self) -> Cost:
        return _sum(cost for costs in self.costs.values() for cost in costs)

    def summary(self) -> dict[str, Any]:
        purposes: list[dict[str, Any]] = [
            {"purpose": name, **_sum(costs), "failed": self.failed[name]} for name, costs in self.costs.items()
        ]
        reasons = {
            kind: [{"step": step, "reason": reason, "count": n} for (step, reason), n in counter.most_common()]
            for kind, counter in (("skips", self.skips), ("faults", self.faults))
        }
        cost = {
            "purposes": sorted(purposes, key=lambda row: (-row["model_seconds"], -row["model_calls"])),
            "total": self.total() | {"failed": self.failed.total()},
            "publications": self.publications,
            "per_publication": _sum([self.total()], self.publications) if self.publications else None,
        }
        return {**reasons, "cost": cost}


def read_calls(files: Iterable[Path]) -> Calls:
    calls = Calls()
    for record in (record for path in files if path.is_file() for record in read_records(path)):
        kind, name, outcome = (str(record.get(key)) for key in ("kind", "name", "outcome"))
        if kind == "model":
            calls.costs[name].append({"model_calls": 1} | {k: _amount(record.get(f)) for k, f in _COSTS.items()})
            calls.failed[name] += outcome != "ok"
        elif kind == "fault":
            calls.faults[name, outcome] += 1
        elif kind == "decision" and outcome == "done":
            calls.publications += name in ("comment", "reply", "post")
        elif kind == "decision" and name not in _NO_SKIP_STEPS and outcome not in _NO_SKIP_OUTCOMES:
            calls.skips[name, outcome] += 1
    return calls


def _amount(value: object) -> float:
    return value if isinstance(value, int | float) and 0 <= value < 1e12 else 0


def _sum(costs: Iterable[Mapping[str, float]], over: int = 1) -> Cost:
    total: Cost = dict.fromkeys(_KEYS, 0)
    for cost in costs:
        total = {key: total[key] + cost[key] for key in _KEYS}
    return {key: round(value / over if over > 1 else value, 2) for key, value in total.items()}
