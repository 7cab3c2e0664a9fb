"""Markdown in which outside text stays text, and report files that replace nothing but their own earlier selves."""

import html
import re
from itertools import count
from pathlib import Path

from contemplative_agent.home.files import any_case, digest, write_atomic
from contemplative_agent.home.text import inert

_DOMAIN_DOT = re.compile(r"(?<=[\w-])\.(?=(?!md\b)[^\W\d_]{2})|(?<=\bwww)\.(?=\w)", re.IGNORECASE)
_SEAL = "\nWritten by contemplative-agent, checksum "


def escaped(line: str) -> str:
    """One line without live Markdown, HTML or links. No bracket but those of `[.]` and `[:]` is left unescaped."""
    line = re.sub(r"[\\`*\[\]|~${]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]", r"\\\g<0>", inert(line).strip())
    return _unlinked(html.escape(line, False))


def defanged(markdown: str) -> str:
    """A report from elsewhere keeps its headings and emphasis, and loses its links, images and HTML."""
    return _unlinked(re.sub(r"(?<=\])(?=[(:])", r"\\", markdown).replace("<", "&lt;"))


def _unlinked(line: str) -> str:
    line = re.sub(r"(?<=://)[\w.@:-]+", lambda host: re.sub(r"\.(?=\w)", "[.]", host[0]), line)
    line = re.sub(r"(?i)http(?=s?://)", "hxxp", _DOMAIN_DOT.sub("[.]", line))
    return re.sub(r"(?i):(?=//)|(?:(?<=mailto)|(?<=script)):(?=\w)", "[:]", line)


def quoted(text: str) -> str:
    return "\n".join(f"> {escaped(line)}".rstrip() for line in inert(text).strip().split("\n"))


def _sealed(body: bytes) -> bytes:
    return body + f"{_SEAL}{digest(body)[:12]}\n".encode()


def save(path: Path, text: str) -> Path:
    """A file that 2.x wrote or a person edited stays, and the report goes beside it under a numbered name."""
    names = (any_case(path.with_stem(f"{path.stem}.{n}") if n > 1 else path) for n in count(1))
    target = next(name for name in names if not name.exists() or is_ours(name))
    write_atomic(target, _sealed(f"{text.rstrip()}\n".encode(errors="replace")))
    return target


def is_ours(path: Path) -> bool:
    data = path.read_bytes() if path.is_file() else b""
    return data == _sealed(data.rpartition(_SEAL.encode())[0])
