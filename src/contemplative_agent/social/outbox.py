"""The table `outbox`: every outward action, on disk from its first model call to its last state.

    drafting -> waiting -> ready -> sending -> pending -> verifying -> published
                                        `-> unknown <----------'

An entry's key names what it answers and is unique for ever, so nothing is answered twice.
"""

import json
from typing import Any, Literal, NamedTuple, get_args

from pydantic import BaseModel, ConfigDict

from contemplative_agent.home.clock import HOUR
from contemplative_agent.home.database import Database
from contemplative_agent.home.files import digest
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.set_back import SLACK, believed
from contemplative_agent.home.text import words
from contemplative_agent.home.workspace import Workspace, new_id
from contemplative_agent.social.platform import Action, Challenge, Kind

State = Literal[
    "drafting",  # the model is still writing it
    "waiting",  # in the inbox
    "ready",  # cleared to be sent
    "sending",  # the intent, recorded before the request
    "pending",  # stored, and its challenge is in hand
    "verifying",  # the one answer is on its way
    "unknown",  # only reading back can tell
    "published",  # for a vote or a follow: done
    "failed",
    "blocked",
    "rejected",
    "expired",
]
TEXT_KINDS = ("comment", "reply", "post")
UNSENT: tuple[State, ...] = ("drafting", "waiting", "ready")
UNSETTLED: tuple[State, ...] = ("sending", "pending", "verifying", "unknown")
_RECENT = "+kind IN ({}) AND (sent_at IS NOT NULL OR state IN ('waiting', 'ready')) ORDER BY rowid DESC LIMIT ?"


class Voice(BaseModel):
    """A text by someone else."""

    model_config = ConfigDict(frozen=True)

    author: str
    text: str
    complete: bool = True

    def without_keys(self, secrets: Secrets) -> "Voice":
        return self.model_copy(update={"text": secrets.redact(self.text)})


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    key: str
    action: Action
    created_at: float
    state: State = "drafting"
    reason: str = ""

    posts: tuple[Voice, ...] = ()
    """The post that it answers, or the seeds of an own post."""
    thread: tuple[Voice, ...] = ()
    """For a reply: the comments that lead to the one it answers, which comes last."""
    relevance: float | None = None
    subject: str = ""
    """For an own post that has no seeds: what the owner suggested."""

    skills: tuple[str, ...] | None = None
    note: str | None = None
    unedited: str = ""
    """The text between the call that writes it and the one that edits it to obey the repeated rules."""
    values: dict[str, str] = {}
    """The paths and hashes of the value files in the prompt that wrote it."""
    attempts: int = 0
    doubts: tuple[str, ...] = ()
    approved_at: float | None = None
    reopened_at: float | None = None
    """For one that came back from the queue: when its time to expire began."""
    expired_at: float | None = None
    """For a written one that grew stale: what the clock showed then."""
    edited: bool = False

    sent_at: float | None = None
    remote_id: str = ""
    challenge: Challenge | None = None

    @property
    def is_text(self) -> bool:
        return self.action.kind in TEXT_KINDS

    @property
    def waits_since(self) -> float:
        return self.approved_at or self.reopened_at or self.created_at

    @property
    def answers(self) -> str:
        """All the outside text behind it."""
        return "\n\n".join(voice.text for voice in (*self.posts, *self.thread))


def comment_key(post_id: str) -> str:
    return f"comment:{post_id}"


def reply_key(comment_id: str) -> str:
    return f"reply:{comment_id}"


def wording_key(post_id: str, author: str, comment: str) -> str:
    """For a reply from 2.x's log, which knows the comment answered only by its author and words."""
    wording = " ".join(words(f"{author} {comment}"))
    return f"answered:{post_id}:{digest(wording)[:16]}"


def _marks(values: tuple[str, ...]) -> str:
    return ", ".join("?" * len(values))


class Outbox:
    def __init__(self, workspace: Workspace) -> None:
        self._db = workspace.db
        self._clock = workspace.clock
        self._lifetime = workspace.settings.draft_hours * HOUR

    def open(self, key: str, action: Action, **fields: Any) -> Entry:
        return self.add(Entry(id=new_id("d"), key=key, action=action, **{"created_at": self._clock.now(), **fields}))

    def add(self, entry: Entry) -> Entry:
        row = (
            entry.id,
            entry.key,
            entry.action.kind,
            entry.state,
            entry.action.author,
            entry.created_at,
            entry.sent_at,
        )
        self._db.run("INSERT INTO outbox VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row, entry.model_dump_json())
        return entry

    def update(self, entry: Entry, **changes: Any) -> Entry:
        return update_entry(self._db, entry, **changes)

    def find(self, entry_id: str) -> Entry | None:
        return next(iter(_select(self._db, "id = ?", entry_id)), None)

    def with_key(self, key: str) -> Entry | None:
        return next(iter(_select(self._db, "key = ?", key)), None)

    def count(self, state: State, kind: str | None = None) -> int:
        return int(
            self._db.value("SELECT count(*) FROM outbox WHERE state = ? AND kind = coalesce(?, kind)", state, kind)
        )

    def last_publication(self) -> Entry | None:
        newest = "kind = ? AND sent_at > 0 AND +state = 'published' ORDER BY sent_at DESC LIMIT 1"
        entries = [entry for kind in TEXT_KINDS for entry in _select(self._db, newest, kind)]
        return max(entries, key=lambda entry: (entry.sent_at, entry.action.kind), default=None)

    def count_failed(self, reasons: tuple[str, ...], since: float) -> int:
        """Of those sent since then."""
        where = f"state = 'failed' AND sent_at >= ? AND json_extract(entry, '$.reason') IN ({_marks(reasons)})"
        return int(self._db.value(f"SELECT count(*) FROM outbox WHERE {where}", since, *reasons))

    def state_of(self, key: str) -> State | None:
        state: State | None = self._db.value("SELECT state FROM outbox WHERE key = ?", key)
        return state

    def state_of_entry(self, entry_id: str) -> State | None:
        state: State | None = self._db.value("SELECT state FROM outbox WHERE id = ?", entry_id)
        return state

    def in_state(self, *states: State) -> list[Entry]:
        return entries_in_state(self._db, *states)

    def blocked_as(self, reason: str, since: float) -> list[Entry]:
        where = "state = 'blocked' AND created_at > ? AND json_extract(entry, '$.reason') = ?"
        return _select(self._db, where, since, reason)

    def authors(self) -> list[str]:
        return self._db.column("SELECT DISTINCT author FROM outbox")

    def replies_under(self, post_id: str, author: str) -> int:
        """To that author: those that were sent, or may yet be."""
        query = """
            SELECT count(*) FROM outbox WHERE author = ? AND kind = 'reply'
            AND json_extract(entry, '$.action.post_id') = ?
            AND +state NOT IN ('failed', 'blocked', 'rejected', 'expired')"""
        return int(self._db.value(query, author, post_id))

    def edited(self) -> list[Entry]:
        return _select(self._db, "json_extract(entry, '$.edited')")

    def recent_texts(self, limit: int, kinds: tuple[str, ...] = TEXT_KINDS) -> list[Entry]:
        """What the platform has seen or is about to see, newest first."""
        return _select(self._db, _RECENT.format(_marks(kinds)), *kinds, limit)

    def recent_wordings(self, limit: int) -> list[tuple[str, str]]:
        """The ids and texts of `recent_texts`, which are far quicker to load."""
        query = f"SELECT id, json_extract(entry, '$.action.text') FROM outbox WHERE {_RECENT}"
        return [(name, text) for name, text in self._db.run(query.format(_marks(TEXT_KINDS)), *TEXT_KINDS, limit)]

    def sent_times(self, kinds: tuple[str, ...], since: float, author: str | None = None) -> list[float]:
        query = f"SELECT sent_at FROM outbox WHERE kind IN ({_marks(kinds)}) AND sent_at > ?"
        times = self._db.column(f"{query} AND author = coalesce(?, author)", *kinds, since, author)
        return sorted(time for time in believed(self._db, self._clock.now(), times) if time > since)

    def last_opened(self, kinds: tuple[str, ...], author: str | None = None) -> float | None:
        where = f"kind IN ({_marks(kinds)})" + ("" if author is None else " AND author = ?")
        now, arguments = self._clock.now(), kinds if author is None else (*kinds, author)
        past = self._db.column(f"SELECT max(created_at) FROM outbox WHERE {where} AND created_at <= ?", *arguments, now)
        future = self._db.column(f"SELECT created_at FROM outbox WHERE {where} AND created_at > ?", *arguments, now)
        return max(believed(self._db, now, [*filter(None, past), *future]), default=None)

    def newest_time(self) -> float:
        """As recorded, by whatever clock."""
        queries = (f"SELECT max({time}) FROM outbox WHERE kind = ?" for time in ("created_at", "sent_at"))
        return max(float(self._db.value(query, kind) or 0) for query in queries for kind in get_args(Kind))

    def age(self, moment: float) -> float:
        """Seconds since one of an entry's times, also if the clock has been set back."""
        now = self._clock.now()
        return now - believed(self._db, now, [moment])[0]

    def has_answered(self, author: str) -> bool:
        query = "SELECT 1 FROM outbox WHERE author = ? AND +state = 'published' AND +kind IN ('comment', 'reply')"
        return bool(self._db.value(query, author))

    def remote_ids(self) -> frozenset[str]:
        """Of the last weeks' writes. Older texts are known by their author."""
        query = "SELECT json_extract(entry, '$.remote_id') FROM outbox WHERE +sent_at IS NOT NULL"
        return frozenset(filter(None, self._db.column(f"{query} ORDER BY rowid DESC LIMIT 1000")))

    def without_outcome(self, earliest: float, latest: float) -> list[str]:
        """The ids of the texts published in that time whose replies and votes are not yet read, newest first."""
        query = """
            SELECT id FROM outbox LEFT JOIN outcomes ON action = id
            WHERE kind IN ('comment', 'reply', 'post') AND sent_at BETWEEN ? AND ? AND +state = 'published'
            AND json_extract(entry, '$.remote_id') != '' AND action IS NULL ORDER BY sent_at DESC"""
        return self._db.column(query, earliest, latest)

    def not_sent(self, limit: int) -> list[Entry]:
        """The newest of those that ended unpublished without a person's rejection."""
        return _select(self._db, "state IN ('failed', 'blocked', 'expired') ORDER BY rowid DESC LIMIT ?", limit)

    def failed_after_approval(self) -> list[Entry]:
        """Not what grew stale, is to an author muted since, or was left to the source of a fork."""
        where = """state IN ('failed', 'blocked', 'expired') AND json_extract(entry, '$.approved_at')
                   AND json_extract(entry, '$.reason') NOT IN ('stale', 'muted_author', 'forked') ORDER BY rowid"""
        return _select(self._db, where)

    def deadline(self, entry: Entry) -> float:
        """When it expires, if it is still unsent. Approving it or taking it back starts the clock again."""
        return believed(self._db, self._clock.now(), [entry.waits_since])[0] + self._lifetime

    def expire(self) -> list[Entry]:
        """Close what has grown stale, and bring back what only a clock that was ahead made so."""
        now = self._clock.now()
        with self._db.transaction():
            self._bring_back(now)
            stale = [entry for entry in self.in_state(*UNSENT) if self.deadline(entry) < now]
            return [
                self.update(
                    entry, state="expired", reason="stale", expired_at=None if entry.state == "drafting" else now
                )
                for entry in stale
            ]

    def _bring_back(self, now: float) -> None:
        """To the inbox, even if it was approved: it may be the present clock that is wrong."""
        for entry in _select(self._db, "state = 'expired' AND json_extract(entry, '$.expired_at') > ?", now + SLACK):
            if entry.reason == "stale" and now - self._lifetime < (since := entry.waits_since) <= now + SLACK:
                self.update(entry, state="waiting", reason="", approved_at=None, reopened_at=since, expired_at=None)


def update_entry(db: Database, entry: Entry, **changes: Any) -> Entry:
    """This and `entries_in_state` also serve a database that is not an open home's, as during a restore."""
    entry = entry.model_copy(update=changes)
    row = (entry.state, entry.sent_at, entry.model_dump_json(), entry.id)
    db.run("UPDATE outbox SET state = ?, sent_at = ?, entry = ? WHERE id = ?", *row)
    return entry


def entries_in_state(db: Database, *states: State) -> list[Entry]:
    """Texts before votes and follows, and otherwise oldest first."""
    entries = _select(db, f"state IN ({_marks(states)}) ORDER BY rowid", *states)
    return sorted(entries, key=lambda entry: not entry.is_text)


class Publication(NamedTuple):
    value_paths: list[str]
    """The value files in the prompt that wrote it."""
    replies: int | None
    """None if its outcome has not been read, or it was gone by then."""
    votes: int | None


def publications_between(db: Database, start: float, end: float) -> list[Publication]:
    query = """
        SELECT json_extract(entry, '$.values'), replies, votes FROM outbox LEFT JOIN outcomes ON action = id
        WHERE kind IN ('comment', 'reply', 'post') AND sent_at >= ? AND sent_at < ? AND state = 'published'"""
    rows = db.rows(query, start, end)
    return [Publication(list(json.loads(values or "{}")), replies, votes) for values, replies, votes in rows]


def _select(db: Database, where: str, *parameters: object) -> list[Entry]:
    return [
        Entry.model_validate_json(text) for text in db.column(f"SELECT entry FROM outbox WHERE {where}", *parameters)
    ]
