"""The call log (what the program did) and the audit log (what a person decided)."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from contemplative_agent.home.clock import Clock, day_of, iso
from contemplative_agent.home.files import digest
from contemplative_agent.home.journal import append_chained, append_line
from contemplative_agent.home.paths import Home

_IDENTIFIER = re.compile(r"[\w.:/@-]{0,160}", re.ASCII)  # other scripts write whole sentences without a space


def _without_prose(value: object) -> object:
    """Numbers and identifiers pass. Anything that could be a sentence becomes its hash."""
    if isinstance(value, list | tuple):
        return [_without_prose(item) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return text if _IDENTIFIER.fullmatch(text) else f"sha256:{digest(text)[:16]}"


@dataclass(frozen=True)
class CallLog:
    """Every model call, request and heuristic decision, in one format and without outside text."""

    home: Home
    clock: Clock
    run_id: str
    echo: Callable[[str], None] | None = None

    def record(self, kind: str, name: str, outcome: str, **details: object) -> None:
        now = self.clock.now()
        fields = {"kind": kind, "name": name, "outcome": outcome, **details}
        fields = {key: _without_prose(value) for key, value in fields.items()}
        record = {"ts": iso(now, "milliseconds"), "run_id": self.run_id, **fields}
        append_line(self.home.logs / f"calls-{day_of(now)}.jsonl", record, durable=False)
        if self.echo:
            self.echo(" ".join(f"{key}={value}" for key, value in fields.items()))


@dataclass(frozen=True)
class AuditLog:
    home: Home
    clock: Clock
    run_id: str

    def record(self, decision: str, source: str, **details: object) -> None:
        record = {"ts": iso(self.clock.now()), "run_id": self.run_id, "decision": decision, "source": source}
        append_chained(self.home.logs / "audit.jsonl", record | details)
