"""Append-only JSON Lines, where each record holds the hash of the line before it."""

import codecs
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from contemplative_agent.home.database import Database, State
from contemplative_agent.home.files import UnreadableFile, digest, exact_codec, parse_json, read_bytes

LAST_HASH = State("head", str, "")
"""For each log, by its file name: the hash of the last record, which no later line vouches for."""
MAX_LOG_BYTES = 256 << 20
MAX_LINE_BYTES = 64 << 20
_RECORD_START = re.compile(r'\{\s*"ts"\s*:')


def append_chained(
    path: Path, record: Mapping[str, object], earlier: Path | None = None, db: Database | None = None
) -> None:
    """Append durably. The first record of a file links to the last line of `earlier`."""
    last_hash = LAST_HASH.of(path.name)
    with FileLock(path.with_name(".append.lock"), mode=0o600):
        link = _link(path, earlier, last_hash.get(db) if db else "")
        line = append_line(path, {**record, "prev": link}, durable=True)
    if db:
        last_hash.put(db, digest(line))


def _link(path: Path, earlier: Path | None, written: str) -> str | None:
    """The hash that the next record follows.

    If the record last `written` was changed or removed, it is still that one's, which keeps the break visible.
    """
    previous = last_line(path)
    if written and digest(previous) != written and not is_cut_short(previous):
        lines = numbered_lines(path) if path.exists() else []
        if all(digest(line) != written for _, line in lines):
            return written
    if not previous and earlier:
        previous = last_line(earlier)
    return digest(previous) if previous else None


def append_line(path: Path, record: Mapping[str, object], *, durable: bool, escaped: bool = False) -> bytes:
    """In the encoding that the file has, since a person may have saved it in another."""
    line = json.dumps(record, ensure_ascii=escaped).encode(errors="replace")
    with os.fdopen(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "a+b") as file:
        size, codec = file.seek(0, os.SEEK_END), _codec(os.pread(file.fileno(), 4, 0))
        end = "\n".encode(codec)
        data = line.decode().encode(codec) + end
        if size % len(end) or (size and os.pread(file.fileno(), len(end), size - len(end)) != end):
            data = bytes(-size % len(end)) + end + data  # end the torn line first
        file.write(data)
        file.flush()
        if durable:
            os.fsync(file.fileno())
    return line


def last_line(path: Path) -> bytes:
    """The last line that is not blank, whole or torn."""
    if not path.exists():
        return b""
    with path.open("rb") as file:
        if _codec(file.read(4)) != "utf-8":
            return next((line for _, line in reversed(numbered_lines(path))), b"")
        size, span = file.seek(0, os.SEEK_END), 1 << 14
        while True:
            file.seek(max(0, size - span))
            _, newline, line = file.read().rstrip().replace(b"\r", b"\n").rpartition(b"\n")
            if newline or span >= size:
                return (line if newline else line.removeprefix(codecs.BOM_UTF8)).strip()
            if span >= MAX_LINE_BYTES:
                raise _long_line(path)
            span *= 4


def _long_line(path: Path) -> UnreadableFile:
    problem = f"has a line that is larger than the limit of {MAX_LINE_BYTES:,} bytes"
    return UnreadableFile(path, problem, "Take that line out, or put back the file from a backup.")


def _codec(start: bytes) -> str:
    """Of a log that begins so. Zero bytes there are what a power cut left of its first write."""
    return "utf-8" if start.startswith(bytes(4)) else exact_codec(start)


def is_cut_short(line: bytes) -> bool:
    return bool(line) and not line.endswith(b'"}') and parse_record(line.decode(errors="replace")) is None


def numbered_lines(path: Path) -> list[tuple[int, bytes]]:
    """As they are hashed. Saving a log with another encoding or other line ends alters no record."""
    data = read_bytes(path, MAX_LOG_BYTES)
    if (codec := _codec(data)) != "utf-8":
        data = data.decode(codec, errors="replace").encode()
    lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def stream_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """As `numbered_lines`, for a log of any size. One that does not exist has none."""
    if not path.exists():
        return
    with path.open("rb") as file:
        codec = _codec(file.read(4))
    with path.open(encoding=codec, errors="replace") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES), ""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise _long_line(path)
            if data := line.removeprefix("\ufeff").encode().strip():
                yield number, data


def read_records(
    path: Path, on_damage: Callable[[int], None] = lambda line: None, *, holding: re.Pattern[bytes] | None = None
) -> Iterator[dict[str, Any]]:
    """Every whole record, also one glued onto a torn line. `on_damage` gets the numbers of bad lines.
    `holding` spares the parsing of lines in which it is not found."""
    for number, data in numbered_lines(path):
        if holding and not holding.search(data):
            continue
        if (record := parse_record(line := data.decode(errors="replace"))) is not None:
            yield record
            continue
        on_damage(number)
        starts = [match.start() for match in _RECORD_START.finditer(line)]
        # A power cut can leave zero bytes where a write was under way.
        pieces = (line[start:end].rstrip("\0") for start, end in zip(starts, [*starts[1:], None], strict=False))
        yield from (record for record in map(parse_record, pieces) if record is not None)


def parse_record(text: str) -> dict[str, Any] | None:
    try:
        record = parse_json(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
