"""What an opening does once the database has caught up with the ledger, and where the ledger does not tell all.

The first release wrote no ledger, and one can be lost or damaged. Then the episodes tell what was published, the audit
log tells what was pinned, forgotten and rejected, and the platform is asked about the rest before each write.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path
from typing import Any, get_args

from contemplative_agent.home.clock import DAY, parse_time
from contemplative_agent.home.files import digest
from contemplative_agent.home.journal import LAST_HASH, last_line, parse_record, stream_lines
from contemplative_agent.home.ledger import LEDGER
from contemplative_agent.home.logged_database import CAUGHT_UP, LAST_CATCH_UP, CatchUp
from contemplative_agent.home.logs import AUDIT_COMPARED, unknown_decision
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.legacy.actions import action_of
from contemplative_agent.memory.episodes import EPISODES_COMPARED, Episode, EpisodeLog
from contemplative_agent.memory.forgotten import Forgetting, Forgotten, SourceKind
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.social.outbox import UNSENT, Entry, Outbox
from contemplative_agent.social.restore_guard import mark_restored
from contemplative_agent.social.seen import Follows
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.pins import PINNED_CLAUSES

_FAILED_CHALLENGES = ("challenge_failed", "challenge_expired", "challenge_unsolved", "challenge_lost", "no_challenge")
_GUARDED = "Since the logs may not tell all, each thread is read before it is answered."
_WRITTEN_AT = re.compile(rb'\{"ts": "([^"]+)"')  # also of a torn line


@dataclass
class _Unseen:
    """What the episodes tell that the database did not see written."""

    earliest: float = math.inf
    published: int = 0
    """How many told of something that the outbox did not hold as published."""
    failed: int = 0
    """Challenges."""
    streak: int = 0
    """At most so many of them failed after the last published text."""


def recover(workspace: Workspace) -> None:
    db = workspace.db
    with db.transaction():
        done = CAUGHT_UP.get(db)
        partial = bool(done and not done.complete)
        if newest := EpisodeLog(workspace).unknown_newest():
            EPISODES_COMPARED.put(db, newest)
        if newest := unknown_decision(workspace.home, db):
            AUDIT_COMPARED.put(db, newest)
        unseen, twin = _take_episodes(workspace), bool(done and done.found == "twin")
        unknown, published = unseen.earliest < math.inf, unseen.published
        # More failures than the outbox holds show that the ledger is an older one too.
        untold = unseen.failed > Outbox(workspace).count_failed(_FAILED_CHALLENGES, unseen.earliest - DAY)
        _raise_streak(workspace, unseen.streak if partial or untold else 0, merged=twin)
        guarded = bool(published or untold or twin or (partial and unknown) or (done and done.damaged))
        if guarded:
            mark_restored(db, workspace.clock.now())
        decisions = _records_after(workspace.home.logs / "audit.jsonl", LAST_HASH.of("audit.jsonl").get(db))
        if partial or (done and done.found == "unlogged"):
            _take_decisions(workspace, decisions)
            taken = published
        else:
            taken = (
                published
                + (unseen.failed if untold else 0)
                + _take_decisions(workspace, _later_than_ledger(workspace, decisions))
            )
        if done:
            Forgotten(db).settle()
            CAUGHT_UP.clear(db)
            LAST_CATCH_UP.put(db, replace(done, run_id=workspace.run_id))
    if notice := _described(done or CatchUp("behind", 0), taken, had_logs=unknown):
        workspace.say(f"{notice} {_GUARDED}" if guarded else notice)


def _described(done: CatchUp, taken: int, *, had_logs: bool) -> str:
    if done.found == "missing" and (done.taken or had_logs):
        lost = "Patterns come back with `distill`" if done.complete else "Patterns, proposals and history are gone"
        return (
            "This home had no agent.db to go by, so one was built from the logs. "
            f"{lost}. A backup's agent.db has them too, and may simply be put in its place."
        )
    if done.found == "twin":
        return "agent.db and the logs came from two copies of this home, and were merged. Run only one of the two."
    if done.found == "ahead":
        return f"logs/{LEDGER} had lost records, which were written again from agent.db. `verify` checks the rest."
    if done.taken or taken:
        return f"agent.db was behind the logs, and has caught up with {count(done.taken + taken, 'record')}."
    return ""


def _take_episodes(workspace: Workspace) -> _Unseen:
    unseen = _Unseen()
    for episode in _unseen_episodes(workspace):
        unseen.earliest = min(unseen.earliest, episode.at)
        if episode.type == "activity":
            unseen.published += _take_publication(workspace, episode)
            unseen.streak = 0 if episode.is_own_text else unseen.streak
        elif episode.type == "session" and isinstance(faults := episode.data.get("faults"), dict):
            failed = sum(n for reason, n in faults.items() if reason in _FAILED_CHALLENGES and isinstance(n, int))
            unseen.failed, unseen.streak = unseen.failed + failed, unseen.streak + failed
    return unseen


def _raise_streak(workspace: Workspace, failed: int, *, merged: bool) -> None:
    """A merge keeps the streak of one twin, while the platform has counted the failures of both."""
    health, outbox = AccountHealth(workspace), Outbox(workspace)
    if merged:
        last = outbox.last_publication()
        failed = max(failed, outbox.count_failed(_FAILED_CHALLENGES, (last.sent_at or 0) if last else 0))
    for number in range(health.streak, min(failed, 100)):
        health.join_streak(f"unknown-{number}")


def _unseen_episodes(workspace: Workspace) -> Iterator[Episode]:
    log, heads = EpisodeLog(workspace), LAST_HASH.members(workspace.db)
    for path in log.files():
        if (head := heads.get(path.name)) is None:
            yield from (episode for episode in log.read([path]) if episode.native)
        elif digest(last_line(path)) != head:
            later = {str(record.get("id")) for record in _records_after(path, head)}
            yield from (episode for episode in log.read([path]) if episode.id in later)


def _take_publication(workspace: Workspace, episode: Episode) -> bool:
    outbox = Outbox(workspace)
    if outbox.state_of_entry(episode.id) == "published":
        return False
    if not (act := action_of(episode)):
        return False
    (key, action), entry = act, outbox.find(episode.id) or outbox.with_key(act[0])
    sent: dict[str, Any] = {"state": "published", "sent_at": episode.at, "remote_id": episode.text("remote_id")}
    if entry is None:
        outbox.add(Entry(id=episode.id, key=key, action=action, created_at=episode.at, **sent))
    elif entry.state == "published":
        return False
    else:
        outbox.update(entry, **sent)
    if action.kind == "follow":
        Follows(workspace.db).add(action.author, episode.at)
    elif action.kind == "unfollow":
        Follows(workspace.db).remove(action.author)
    return True


def _later_than_ledger(workspace: Workspace, records: Iterable[dict[str, Any]]) -> Iterable[dict[str, Any]]:
    """From the first one on that is newer than the ledger's last line, as when an older ledger was put in place."""
    written = _WRITTEN_AT.match(last_line(workspace.home.logs / LEDGER))
    if not written or (end := parse_time(written[1].decode(errors="replace"))) is None:
        return ()
    return dropwhile(lambda record: (parse_time(record.get("ts")) or 0) <= end, records)


def _take_decisions(workspace: Workspace, records: Iterable[dict[str, Any]]) -> int:
    """Taking one twice changes nothing. Returns how many were of a kind that the database keeps."""
    db, outbox, gate, taken = workspace.db, Outbox(workspace), Gate(workspace), 0
    for record in records:
        match record:
            case {"decision": "pinned", "clause": str(clause)} if clause not in (pins := PINNED_CLAUSES.get(db)):
                PINNED_CLAUSES.put(db, [*pins, clause])
            case {"decision": "unpinned", "clause": str(clause)}:
                PINNED_CLAUSES.put(db, gate.pins.without(clause))
            case {"decision": "forgot", "cause": str(cause), "kind": kind, "name": str(name)}:
                forgotten = Forgotten(db)
                if kind in get_args(SourceKind) and all(entry.id != cause for entry in forgotten.all):
                    forgotten.add(Forgetting(cause, parse_time(record.get("ts")) or 0, kind, name))
            case {"decision": "unforgot", "cause": cause}:
                forgotten = Forgotten(db)
                for undone in [entry for entry in forgotten.all if entry.id == cause]:
                    forgotten.remove(undone)
            case {"decision": "rejected", "draft": str(draft)}:
                if (entry := outbox.find(draft)) and entry.state in UNSENT:
                    outbox.update(entry, state="rejected", reason=str(record.get("reason", "")))
            case {"decision": "rejected", "cause": str(cause)}:
                gate.close_as_logged(cause, str(record.get("reason", "")))
            case _:
                continue
        taken += 1
    return taken


def _records_after(path: Path, head: str) -> Iterator[dict[str, Any]]:
    """All of them, if the log does not hold `head`."""
    start = next((number for number, line in stream_lines(path) if digest(line) == head), 0)
    return filter(None, (parse_record(line.decode()) for number, line in stream_lines(path) if number > start))
