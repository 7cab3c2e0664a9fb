"""Homes for experiments: opened without the platform's key, and never one that belongs to the real platform."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from contemplative_agent.adapters.dialogue.host import Side, Turn, converse
from contemplative_agent.adapters.dialogue.peer import ATTEMPTS
from contemplative_agent.adapters.dialogue.wire import checked_seed
from contemplative_agent.adapters.moltbook.access import LIVE_ORIGIN, origin_of, stored_credentials
from contemplative_agent.home.binding import ORIGIN, THROWAWAY
from contemplative_agent.home.clock import Clock
from contemplative_agent.home.database import State
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.http import is_loopback
from contemplative_agent.home.journal import read_records
from contemplative_agent.home.paths import Home
from contemplative_agent.home.secrets import Secrets, held_keys
from contemplative_agent.home.settings import Settings, default_home, find_home, load_settings
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Say, Workspace
from contemplative_agent.llm.providers import PROVIDERS
from contemplative_agent.opening import Needs, open_home
from contemplative_agent.values.documents import value_files

FORKED: State[str | None] = State("forked_from", str, None)
_START_SECONDS = 60
_MODELS = {
    name
    for name in Settings.model_fields
    if name.startswith(("backend", "embedding_", "ollama_")) or name in ("context_tokens", "model_timeout")
}
# 2.x knew one platform, and filled these files from nothing else.
_LIVE_TRACES = ("knowledge.json", "commented_cache.json", "rate_state.json")


@dataclass(frozen=True)
class ExperimentHomes:
    """The surroundings in which an experiment opens its homes."""

    environ: Mapping[str, str]
    cwd: Path
    clock: Clock
    say: Say
    verbose: bool = False
    own: Home | None = None
    """The home that the command was run with. It need not exist."""

    def home(self, path: Path) -> Home:
        return Home(find_home(path, self.environ, self.cwd).root.resolve())

    def existing(self, path: Path) -> Home:
        home = self.home(path)
        if not home.database.is_file() and not value_files(home):
            raise UsageError(f"There is no home at {home.root}.", f"Make one: contemplative-agent init --home {path}")
        return home

    def settings(self, home: Home) -> Settings:
        return load_settings(home, self.environ, self.cwd, keyless=True)

    def models_for(self, home: Home) -> dict[str, object]:
        """The settings that give `home` the models of the person's own. A cloud is paid for, so it is never lent."""
        if not self.own:
            return {}
        own, present = (self.settings(each).model_dump(mode="json", include=_MODELS) for each in (self.own, home))
        if PROVIDERS[own["backend"]].cloud:
            self.say(f"A template arm uses Ollama, not {own['backend']}. For a cloud, give the arm a home.")
            own = {key: value for key, value in own.items() if key.startswith(("ollama_", "embedding_"))}
        return {key: value for key, value in own.items() if value != present[key]}

    @contextmanager
    def open(self, home: Home, needs: Needs = "learning") -> Iterator[Workspace]:
        surroundings = (home, self.environ, self.cwd, self.clock, self.say)
        with open_home(*surroundings, needs=needs, create=True, keyless=True, verbose=self.verbose) as workspace:
            yield workspace

    def side(self, label: str, home: Home, timeout: float | None = None, flags: tuple[str, ...] = ()) -> Side:
        longest = self.settings(home).model_timeout * (ATTEMPTS + 1) + _START_SECONDS
        if self.verbose:
            flags += ("--verbose",)
        return Side(label, home.root, timeout or longest, flags)

    def refuse_live(self, home: Home) -> None:
        """Reads only, so that a refused home is left as it was."""
        if why := self._why_live(home):
            raise UsageError(
                f"{home.root} belongs to the real platform ({why}), and a dialogue would shape it.",
                f"Use a copy: contemplative-agent fork {home.root} NEW_HOME",
            )

    def _why_live(self, home: Home) -> str:
        origin, stored = ORIGIN.peek(home.database), stored_credentials(home)
        if origin is not None and not is_loopback(urlsplit(str(origin)).hostname):
            return f"it has run on {origin}"
        if stored and stored.get("origin", LIVE_ORIGIN) == LIVE_ORIGIN:
            return "it holds a key for it"
        if origin is not None or (home.root / THROWAWAY).exists():
            return ""
        own = load_settings(home, {}, home.root)
        if own.moltbook_api_key and origin_of(own.moltbook_base_url) == LIVE_ORIGIN:
            return "its settings hold a key for it"
        if FORKED.peek(home.database) is not None:
            return ""
        if _ran_under_2x(home):
            return "it has run there under 2.x"
        return "it is the default home" if home.root == default_home(self.environ).root.resolve() else ""


def _ran_under_2x(home: Home) -> bool:
    if any(path.is_file() and path.stat().st_size > 16 for path in map(home.root.joinpath, _LIVE_TRACES)):
        return True
    records = (record for path in home.logs.glob("[0-9]*.jsonl") for record in read_records(path))
    return any("id" not in record and record.get("type") in ("session", "activity") for record in records)


def talk(
    homes: ExperimentHomes,
    paths: tuple[Path, Path],
    seed: str,
    turns: int,
    timeout: float | None,
    flags: tuple[str, ...],
) -> Generator[Turn, None, None]:
    """A dialogue between two homes, turn by turn."""
    pair = [homes.existing(path) for path in paths]
    if pair[0].root.samefile(pair[1].root):
        cure = f"For a twin, make a copy: contemplative-agent fork {paths[0]} NEW_HOME"
        raise UsageError(f"Both sides are the home {pair[0].root}.", cure)
    for home in pair:
        homes.refuse_live(home)
        seed = checked_seed(Secrets(held_keys(home, homes.environ, homes.cwd)).redact(checked_seed(seed)))
    labels = [one_line(home.root.name, 40) for home in pair]
    if labels[0] == labels[1]:
        labels = [f"{labels[0]} (A)", f"{labels[1]} (B)"]
    sides = [homes.side(label, home, timeout, flags) for label, home in zip(labels, pair, strict=True)]
    yield from converse(sides, seed, turns, homes.environ, homes.cwd, homes.say)
