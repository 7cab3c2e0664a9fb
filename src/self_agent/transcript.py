"""The conversation and its log. Each message is on disk before anything acts on it."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from contemplative_agent.home.clock import Clock, iso
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.journal import append_line, read_records
from contemplative_agent.llm.chat import Message

_INTERRUPTED = "Error: interrupted. This call may or may not have taken effect; check before you repeat it."


@dataclass(frozen=True)
class TranscriptEntry:
    number: int
    message: Message
    said: str = ""
    """The user's own words in the message. Piped input and the program's prompts are not."""
    outside: bool = False
    """It holds text that neither the user nor the model wrote."""
    interrupted: bool = False
    """It stands in for the result of a call that never gave one."""
    failed: bool = False
    """It is the result of a call that failed or was refused."""


@dataclass
class TranscriptState:
    """What the log records beside the messages."""

    summary: str = ""
    kept_from: int = 0
    """The number of the first entry that the summary does not cover."""
    left_open: str = ""
    """The to-dos that were open when the summary was written."""
    reflected: int = 0
    """The number of the last entry that reflection has read."""
    todos: list[list[str]] = field(default_factory=list)
    """The text and the status of each step."""
    goal: str = ""
    checks: list[str] = field(default_factory=list)
    """The commands that the user gave to tell whether the goal is reached."""
    tests: dict[str, bool] = field(default_factory=dict)
    """The tests and linters that the model has run for the goal, and whether each last passed."""
    failed_command: str = ""


class Transcript:
    def __init__(self, path: Path, clock: Clock, origin: dict[str, str] | None = None) -> None:
        """`origin` is logged with each message of the user's."""
        self.path, self._clock, self._origin = path, clock, origin or {}
        self.entries: list[TranscriptEntry] = []
        self.state = TranscriptState()
        self.damaged: list[int] = []
        shape = TypeAdapter(TranscriptEntry)
        records = read_records(path, self.damaged.append) if path.exists() else ()
        for record in records:
            if record.get("type") == "state":
                for name, old in asdict(self.state).items():
                    if type(record.get(name)) is type(old):
                        setattr(self.state, name, record[name])
                continue
            try:
                self._restore(shape.validate_python({**record, "message": record}))
            except ValueError:
                self.damaged.append(0)
        self.close_calls()

    def _restore(self, entry: TranscriptEntry) -> None:
        """Whatever lines were lost, each call is followed by one result, and no result stands alone."""
        waiting = self._unanswered()
        if entry.message.role != "tool":
            for call in waiting:
                stand_in = Message("tool", _INTERRUPTED, answers=call)
                self.entries.append(replace(self.entries[-1], message=stand_in, interrupted=True))
        if entry.message.role != "tool" or entry.message.answers in waiting:
            self.entries.append(entry)

    def _unanswered(self) -> list[str]:
        answered = set()
        for entry in reversed(self.entries):
            if entry.message.role != "tool":
                return [call.id for call in entry.message.calls if call.id not in answered]
            answered.add(entry.message.answers)
        return []

    def close_calls(self) -> None:
        for call in self._unanswered():
            self.add(Message("tool", _INTERRUPTED, answers=call), interrupted=True)

    def _write(self, kind: str, fields: dict[str, Any]) -> None:
        append_line(self.path, {"ts": iso(self._clock.now()), "type": kind, **fields}, durable=True)

    def add(
        self,
        message: Message,
        *,
        said: str = "",
        outside: bool = False,
        interrupted: bool = False,
        failed: bool = False,
    ) -> Message:
        """Returns the message with call ids that every vendor takes, since another may resume it."""
        used, calls = {call.id for entry in self.entries for call in entry.message.calls}, []
        for call in message.calls:
            fit = call.id not in used and re.fullmatch(r"[A-Za-z0-9_-]{1,40}", call.id)
            name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
            calls.append(replace(call, id=call.id if fit else f"call_{secrets.token_hex(6)}", name=name))
            used.add(calls[-1].id)
        last = max(self.entries[-1].number if self.entries else 0, self.state.kept_from, self.state.reflected)
        entry = TranscriptEntry(last + 1, replace(message, calls=tuple(calls)), said, outside, interrupted, failed)
        fields = asdict(entry)
        self._write("message", fields.pop("message") | fields | (self._origin if message.role == "user" else {}))
        self.entries.append(entry)
        return entry.message

    def note(self, **state: object) -> None:
        self._write("state", state)
        for name, value in state.items():
            setattr(self.state, name, value)

    @property
    def recent(self) -> list[TranscriptEntry]:
        """What the summary does not cover."""
        return [entry for entry in self.entries if entry.number >= self.state.kept_from]

    @property
    def last_said(self) -> str:
        return next((entry.said for entry in reversed(self.entries) if entry.said), "")


@contextmanager
def open_transcript(path: Path, clock: Clock, *, mode: str, folder: Path) -> Iterator[Transcript]:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"), mode=0o600)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise AgentError("That conversation is open in another terminal.", "End it, or start a new one.") from None
    try:
        yield Transcript(path, clock, {"mode": mode, "folder": str(folder).encode(errors="replace").decode()})
    finally:
        with suppress(OSError):
            path.with_suffix(".lock").unlink()
        lock.release()
