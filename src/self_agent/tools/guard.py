"""Paths that no tool may touch, whatever is allowed or confirmed."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from contemplative_agent.home.paths import expand
from self_agent.config import config_path

_VALUES = frozenset({"identity.md", "constitution"})
_STATE = frozenset(
    {"logs", "snapshots", "agent.db", "knowledge.json", "credentials.json", "rate_state.json", "commented_cache.json"}
)
_READABLE = _VALUES | {"rules", "skills", "prompts", "views"}
_DAY_LOG = re.compile(r"\d{4}-\d\d-\d\d\.jsonl", re.IGNORECASE)
_EPISODE = re.compile(rb'"ts":.*"type": ?"(session|activity|interaction|post|dialogue|insight)"')
_SOCIAL = "it holds a contemplative-agent home's social text or credentials"
_OWN = "it belongs to self-agent's own settings and memory"


def entries(folder: Path) -> list[str]:
    try:
        return [entry.name for entry in folder.iterdir()]
    except OSError:
        return []


def looks_like_home(folder: Path, listing: Callable[[Path], Iterable[str]] = entries) -> bool:
    """Any entry of a home may be absent, and many a project has one or two of these names for its own ends."""
    names = {name.lower() for name in listing(folder)}
    state = names & _STATE
    if names & _VALUES:
        return bool(state - {"logs"} or (state and names >= _VALUES) or _has_episodes(folder, listing))
    return len(state - {"logs", "snapshots"}) >= 3 or (len(state) >= 2 and _has_episodes(folder, listing))


def _has_episodes(folder: Path, listing: Callable[[Path], Iterable[str]]) -> bool:
    return any(_DAY_LOG.fullmatch(name) for name in listing(folder / "logs"))


def _is_episode_log(path: Path) -> bool:
    """Also a copy, or a log folder that was moved out of its home."""
    if _DAY_LOG.fullmatch(path.name) and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            return bool(_EPISODE.search(file.read(2000)))
    return False


def _key(path: object) -> str:
    """For prefix tests, without regard to letter case, as on macOS."""
    return f"{path}/".lower()


class PathGuard:
    def __init__(self, own_home: Path, cwd: Path, environ: Mapping[str, str], values: Path | None = None) -> None:
        named = (environ.get("MOLTBOOK_HOME", "").strip(), "~/.config/moltbook", str(values or ""))
        self._homes = {(cwd / expand(name, environ)).resolve() for name in named if name}
        self._own, self._config = _key(own_home.resolve()), _key(config_path(own_home).resolve())
        self._exempt = (_key(cwd),) if _key(cwd) != self._own and _key(cwd).startswith(self._own) else ()
        self._linked = [  # what a known home keeps elsewhere
            (_key(os.path.realpath(home / name)), name.lower() in _READABLE)
            for home in self._homes
            for name in entries(home)
            if (home / name).is_symlink()
        ]

    def refusal(self, path: Path, *, writing: bool = False) -> str:
        return self.sweep(writing=writing)(path)

    def sweep(
        self, *, writing: bool = False, listing: Callable[[Path], Iterable[str]] = entries
    ) -> Callable[[Path], str]:
        """`refusal` for many paths: each folder is examined once."""
        real = cache(os.path.realpath)

        @cache
        def is_home(folder: str) -> bool:
            return Path(folder) in self._homes or looks_like_home(Path(folder), listing)

        @cache
        def readable(path: str) -> tuple[bool, ...]:
            """One answer for each home that the path lies in."""
            folder, name = os.path.split(path)
            if not name:
                return ()
            if is_home(folder):
                return (*readable(folder), name.lower() in _READABLE)
            return readable(folder)

        def check(path: str) -> str:
            key = _key(path)
            in_skill = not writing and re.match(r"skills/(?![^/]*\.md/)[^/]+/", key.removeprefix(self._own))
            if key == self._config or (key.startswith(self._own) and not (key.startswith(self._exempt) or in_skill)):
                return _OWN
            answers = [*readable(path), *(shown for target, shown in self._linked if key.startswith(target))]
            if not all(answers) or (key.endswith(".jsonl/") and _is_episode_log(Path(path))):
                return _SOCIAL
            return "a contemplative-agent home changes only through its own gate" if writing and answers else ""

        def refusal(path: Path) -> str:
            folder, name = os.path.split(text := str(path))
            plain = name != ".." and not os.path.islink(text)  # noqa: PTH114 - it raises for no name, however long
            target = f"{real(folder).rstrip('/')}/{name}" if plain else real(text)
            return next(filter(None, map(check, {os.path.normpath(text), target})), "")

        return refusal
