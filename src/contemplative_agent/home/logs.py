"""The call log (what the program did) and the audit log (what a person decided)."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from contemplative_agent.home.clock import DAY, Clock, day_of, iso, parse_time
from contemplative_agent.home.database import Database, State
from contemplative_agent.home.files import digest, names_in
from contemplative_agent.home.journal import LAST_HASH, append_chained, append_line, last_line
from contemplative_agent.home.logged_database import LoggedDatabase
from contemplative_agent.home.paths import Home

_IDENTIFIER = re.compile(r"[\w.:/@-]{0,160}", re.ASCII)  # other scripts write whole sentences without a space
_DAYS_TO_BELIEVE = 3
_PASSING_LOG = re.compile(r"calls-(\d{4}-\d\d-\d\d)\.jsonl|job-[a-z-]+-(\d{4}-\d\d-\d\d)\.log")

AUDIT_COMPARED = State("audit_compared", str, "")


def unknown_decision(home: Home, db: Database) -> str | None:
    """The hash of the newest audit record, if the database neither saw it written nor has been compared with it."""
    if not (line := last_line(home.logs / "audit.jsonl")):
        return None
    newest = digest(line)
    return None if newest in (LAST_HASH.of("audit.jsonl").get(db), AUDIT_COMPARED.get(db)) else newest


def prune_logs(home: Home, now: float, days: int) -> None:
    """Delete the call logs and job logs from before the last `days` days. Episodes and the audit log stay."""
    matches = filter(None, map(_PASSING_LOG.fullmatch, names_in(home.logs)))
    today = day_of(now)
    earlier = {home.logs / match[0]: day for match in matches if (day := match[1] or match[2]) < today}
    if min(earlier.values(), default=today) >= day_of(max(0, now - days * DAY)):
        return
    # A clock that has leapt ahead is believed only once the agent has worked by it on several days.
    witness = sorted(set(earlier.values()))[-_DAYS_TO_BELIEVE:][0]
    with suppress(FileNotFoundError):  # another command is pruning
        written = max(path.lstat().st_mtime for path, day in earlier.items() if day == witness)
        oldest = day_of(max(0, min(now, max(written, parse_time(witness) or 0)) - days * DAY))
        for path in (path for path, day in earlier.items() if day < oldest):
            path.unlink(missing_ok=True)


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
        if not self.home.read_only:
            append_line(self.home.logs / f"calls-{day_of(now)}.jsonl", record, durable=False)
        if self.echo:
            self.echo(" ".join(f"{key}={value}" for key, value in fields.items()))


@dataclass(frozen=True)
class AuditLog:
    home: Home
    clock: Clock
    run_id: str
    db: Database | None = None
    """Keeps the hash of the last record, which no later one vouches for."""

    def record(self, decision: str, source: str, **details: object) -> None:
        record = {"ts": iso(self.clock.now()), "run_id": self.run_id, "decision": decision, "source": source}
        if isinstance(self.db, LoggedDatabase):
            self.db.audit(record | details)
        else:
            append_chained(self.home.logs / "audit.jsonl", record | details, db=self.db)
