"""Append-only JSON Lines, where each record holds the hash of the line before it."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from contemplative_agent.home.files import digest, encoding_of, read_bytes

MAX_LOG_BYTES = 256 << 20
_RECORD_START = re.compile(r'\{\s*"ts"\s*:')


def last_line(path: Path) -> bytes:
    """The last line that is not blank, whole or torn."""
    if not path.exists():
        return b""
    with path.open("rb") as file:
        size, span = file.seek(0, os.SEEK_END), 1 << 14
        while True:
            file.seek(max(0, size - span))
            _, newline, line = file.read().rstrip().rpartition(b"\n")
            if newline or span >= size:
                return line.strip()
            span *= 4


def append_line(path: Path, record: Mapping[str, object], *, durable: bool) -> None:
    line = json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n"
    with os.fdopen(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "a+b") as file:
        size = file.seek(0, os.SEEK_END)
        torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" + line if torn else line)
        file.flush()
        if durable:
            os.fsync(file.fileno())


def append_chained(path: Path, record: Mapping[str, object], earlier: Path | None = None) -> None:
    """Append durably. The first record of a file links to the last line of `earlier`."""
    with FileLock(path.with_name(".append.lock"), mode=0o600):
        previous = last_line(path) or (last_line(earlier) if earlier else b"")
        append_line(path, {**record, "prev": digest(previous) if previous else None}, durable=True)


def read_records(path: Path, on_damage: Callable[[int], None] = lambda line: None) -> Iterator[dict[str, Any]]:
    """Every whole record, also one glued onto a torn line. `on_damage` gets the numbers of bad lines."""
    data = read_bytes(path, MAX_LOG_BYTES)
    for number, line in enumerate(data.decode(encoding_of(data), errors="replace").split("\n"), 1):
        if not line.strip():
            continue
        if (record := _parse(line)) is not None:
            yield record
            continue
        on_damage(number)
        starts = [match.start() for match in _RECORD_START.finditer(line)]
        # A power cut can leave zero bytes where a write was under way.
        pieces = (line[start:end].rstrip("\0") for start, end in zip(starts, [*starts[1:], None], strict=False))
        yield from (record for record in map(_parse, pieces) if record is not None)


def _parse(text: str) -> dict[str, Any] | None:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
