"""Append-only JSON Lines, where each record holds the hash of the line before it."""

import codecs
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from contemplative_agent.home.database import Database
from contemplative_agent.home.files import digest, exact_codec, parse_json, read_bytes

HEAD = "head:"
MAX_LOG_BYTES = 256 << 20
_RECORD_START = re.compile(r'\{\s*"ts"\s*:')


def last_line(path: Path) -> bytes:
    """The last line that is not blank, whole or torn."""
    if not path.exists():
        return b""
    with path.open("rb") as file:
        if exact_codec(file.read(200)) != "utf-8":
            return next((line for _, line in reversed(numbered_lines(path))), b"")
        size, span = file.seek(0, os.SEEK_END), 1 << 14
        while True:
            file.seek(max(0, size - span))
            _, newline, line = file.read().rstrip().replace(b"\r", b"\n").rpartition(b"\n")
            if newline or span >= size:
                return (line if newline else line.removeprefix(codecs.BOM_UTF8)).strip()
            span *= 4


def append_line(path: Path, record: Mapping[str, object], *, durable: bool) -> bytes:
    """In the encoding that the file has, since a person may have saved it in another."""
    line = json.dumps(record, ensure_ascii=False).encode(errors="replace")
    with os.fdopen(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "a+b") as file:
        size, codec = file.seek(0, os.SEEK_END), exact_codec(os.pread(file.fileno(), 200, 0))
        end = "\n".encode(codec)
        torn = size % len(end) or (size and os.pread(file.fileno(), len(end), size - len(end)) != end)
        file.write((bytes(-size % len(end)) + end if torn else b"") + line.decode().encode(codec) + end)
        file.flush()
        if durable:
            os.fsync(file.fileno())
    return line


def append_chained(
    path: Path, record: Mapping[str, object], earlier: Path | None = None, db: Database | None = None
) -> None:
    """Append durably. The first record of a file links to the last line of `earlier`.
    No later line vouches for the last one, so `db` keeps its hash."""
    with FileLock(path.with_name(".append.lock"), mode=0o600):
        previous = last_line(path) or (last_line(earlier) if earlier else b"")
        link = (db and _vanished_head(path, db)) or (digest(previous) if previous else None)
        line = append_line(path, {**record, "prev": link}, durable=True)
    if db:
        db.put(HEAD + path.name, digest(line))


def _vanished_head(path: Path, db: Database) -> str | None:
    """The hash of the last record written, if it was changed or removed. Linking to it keeps the break visible."""
    head: str | None = db.get(HEAD + path.name)
    last = last_line(path)
    if not head or digest(last) == head or is_cut_short(last):
        return None
    return None if path.exists() and any(digest(line) == head for _, line in numbered_lines(path)) else head


def is_cut_short(line: bytes) -> bool:
    return bool(line) and not line.endswith(b'"}') and parse_record(line.decode(errors="replace")) is None


def numbered_lines(path: Path) -> list[tuple[int, bytes]]:
    """As they are hashed. Saving a log with another encoding or other line ends alters no record."""
    data = read_bytes(path, MAX_LOG_BYTES)
    if (codec := exact_codec(data)) != "utf-8":
        data = data.decode(codec, errors="replace").encode()
    lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def read_records(path: Path, on_damage: Callable[[int], None] = lambda line: None) -> Iterator[dict[str, Any]]:
    """Every whole record, also one glued onto a torn line. `on_damage` gets the numbers of bad lines."""
    for number, data in numbered_lines(path):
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
