"""Adding an allow rule to `config.toml`, with the rest of the file left as it is."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_bytes, write_atomic
from self_agent.config import config_path, parse_config
from self_agent.tools.files import TextFile


def save_rule(home: Path, rule: str) -> None:
    path = config_path(home)
    with FileLock(home / ".config.lock", mode=0o600):
        file = TextFile.of(read_bytes(path) if path.exists() else b"")
        before = parse_config(file.text, path)
        wanted = sorted([*before.permissions.allow, rule])
        for text in _insertions(file, json.dumps(rule, ensure_ascii=False)):
            try:
                after = parse_config(text, path)
            except UsageError:
                continue
            if sorted(after.permissions.allow) == wanted:
                write_atomic(path, file.encode(text))
                return
    raise UsageError(f"The rule could not be added to {path}.", f"Add {rule} to allow under [permissions].")


def _insertions(file: TextFile, entry: str) -> Iterator[str]:
    """Texts with `entry` put where the allow list may be. Parsing them tells which one is right."""
    text = file.text
    places = (
        (r"""(?i)\ballow["']?\s*=\s*\[(?=[ \t]*[\r\n])""", f"\n    {entry},"),
        (r"""(?i)\ballow["']?\s*=\s*\[(?=\s*\])""", entry),
        (r"""(?i)\ballow["']?\s*=\s*\[""", f"{entry}, "),
        (r"(?im)^[ \t]*\[\s*permissions\s*\][^\r\n]*", f"\nallow = [{entry}]"),
        (r"\Z", "\n" * bool(text) + f"[permissions]\nallow = [{entry}]\n"),
        (r"\A", f"permissions.allow = [{entry}]\n"),
    )
    for place, addition in places:
        for found in re.finditer(place, text):
            yield text[: found.end()] + file.in_style(addition) + text[found.end() :]
    for found in re.finditer(r"""(?i)\ballow\s*=\s*("[^"\n]*"|'[^'\n]*')""", text):
        yield f"{text[: found.start(1)]}[{entry}, {found[1]}]{text[found.end() :]}"
