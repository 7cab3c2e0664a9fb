"""Reading files as people save them, and writing files so that a kill leaves the old or the new one."""

import codecs
import hashlib
import json
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from contemplative_agent.home.errors import UsageError

MAX_TEXT_BYTES = 1 << 20
MAX_JSON_DEPTH = 100
_HIGH_BYTES = "\0\1\2\3\4\5\6\x0e"  # in UTF-16, of the letters from Latin to Arabic, and of Thai
_UNMARKED = "holds zero bytes or control codes, so it is probably UTF-16 without a byte-order mark, or no text"
_UNMARKED_CURE = "Save it as UTF-8, or as UTF-16 with a byte-order mark."


class UnreadableFile(UsageError):
    """`what` completes a sentence that begins with the file's name, for a caller that names the file itself."""

    def __init__(self, source: object, what: str, cure: str, cause: str = "") -> None:
        super().__init__(cause or f"{source} {what}.", cure)
        self.what = what


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    return decode(read_bytes(path, limit), path)


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = b"" if size > limit else file.read(-1 if size else limit + 1)
    except OSError as error:
        cause, cure = f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions."
        raise UnreadableFile(path, f"cannot be read: {error.strerror}", cure, cause) from error
    if max(size, len(data)) > limit:
        raise UnreadableFile(path, f"is larger than the limit of {limit:,} bytes", "Shorten or split it.")
    return data


def decode(data: bytes, source: object) -> str:
    """Text with Unix line ends, from UTF-8, UTF-16 or UTF-32. Any other encoding is refused, and never guessed."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        if error.encoding == "utf-8" and b"\0" in data:
            raise UnreadableFile(source, _UNMARKED, _UNMARKED_CURE) from error
        cause = f"{source}, line {line}, is not UTF-8 or UTF-16."
        raise UnreadableFile(source, f"is not UTF-8 or UTF-16 (line {line})", "Save it as UTF-8.", cause) from error
    if sum(map(text.count, _HIGH_BYTES)) > len(text) / 4:
        raise UnreadableFile(source, _UNMARKED, _UNMARKED_CURE)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_loosely(data: bytes) -> str:
    """For showing or searching only: what cannot be read becomes a replacement character."""
    return data.decode(json.detect_encoding(data), errors="replace")


def decode_unless_binary(data: bytes) -> str | None:
    """As `decode_loosely`, but None for binary data, whose zero bytes can make it pass for UTF-16 or UTF-32."""
    text = decode_loosely(data)
    unmarked = json.detect_encoding(data).endswith(("-le", "-be"))
    if "\0" in text or (unmarked and (data.startswith(b"\0\0") or "\ufffd" in text)):
        return None
    return text


def exact_codec(data: bytes) -> str:
    """For writing a file back as it was: the name of its codec that neither drops a byte-order mark nor adds one."""
    codec = json.detect_encoding(data).removesuffix("-sig")
    if codec in ("utf-16", "utf-32"):
        codec += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    return codec


def parse_json(text: str) -> Any:
    """Raises RecursionError well before Python would, since what the parser just manages overflows the next reader."""
    level = [value := json.loads(text)]
    for _ in range(MAX_JSON_DEPTH + 1):
        if not (nests := [item for item in level if isinstance(item, dict | list)]):
            return value
        level = [item for nest in nests for item in (nest.values() if isinstance(nest, dict) else nest)]
    raise RecursionError


def read_json(path: Path, limit: int = MAX_TEXT_BYTES) -> Any:
    try:
        return parse_json(read_text(path, limit))
    except RecursionError as error:
        raise UsageError(f"{path} is nested too deeply.", f"Keep it within {MAX_JSON_DEPTH} levels.") from error
    except ValueError as error:
        raise UsageError(f"{path} is not valid JSON: {error}.", "Mend it or restore a good copy.") from error


def write_atomic(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Replace `path`, or the file it links to, durably and with mode 0600."""
    path = path.resolve()
    for missing in reversed([parent for parent in path.parents if not parent.is_dir()]):
        missing.mkdir(mode=0o700, exist_ok=True)  # `parents=True` would give only the last this mode
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".writing-")
    try:
        with os.fdopen(handle, "wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def markdown_files(folder: Path) -> list[Path]:
    """The visible Markdown files of a folder in name order, whatever the case of their ending."""
    if not folder.is_dir():
        return []
    names = sorted(name for name in names_in(folder) if name.lower().endswith(".md") and not name.startswith("."))
    return [path for name in names if (path := folder / name).is_file()]


def names_in(folder: Path) -> list[str]:
    """For a folder of thousands of files, where making a Path of each would take most of an opening's time."""
    return os.listdir(folder)  # noqa: PTH208


def any_case(path: Path) -> Path:
    """`path`, or the existing file whose name differs from it only in letter case."""
    if os.path.lexists(path) or not os.access(path.parent, os.R_OK | os.X_OK):
        return path
    return next((p for p in sorted(path.parent.iterdir()) if p.name.lower() == path.name.lower()), path)


def digest(data: bytes | str) -> str:
    return hashlib.sha256(data.encode(errors="replace") if isinstance(data, str) else data).hexdigest()
