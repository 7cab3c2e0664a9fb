"""`distill`: episodes become patterns, one at a time, committed as it goes. It never sees the values."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, compress
from pathlib import Path

from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.home.database import State
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.observations import PROMPT, Layout, Observation, Observer
from contemplative_agent.learning.snapshot import write_snapshot
from contemplative_agent.llm.backend import BadAnswer, BreakerOpen, ModelError, ModelUnavailable
from contemplative_agent.llm.mind import Mind
from contemplative_agent.memory.dedup import REPEAT, VARIANT, Filer
from contemplative_agent.memory.distilled import (
    DONE,
    DONE_BY_2X,
    GAVE_UP,
    PASSED_OVER,
    RESUME_FROM,
    RETRY,
    DistilledEpisodes,
    move_back,
)
from contemplative_agent.memory.episodes import Episode, EpisodeLog
from contemplative_agent.memory.exchanges import Exchange, exchanges_of
from contemplative_agent.memory.forgotten import Forgotten
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source
from contemplative_agent.memory.vectors import live_matrix

ATTEMPTS = 3
# The size of each day's log file at the last complete run.
_SIZES: State[dict[str, int] | None] = State("distilled_sizes", dict[str, int], None)
# The observations that were written last and are not checked yet, by episode, so that a kill does not cost the call.
_UNCHECKED: State[dict[str, list[Observation]]] = State("distill_unchecked", dict[str, list[Observation]], {})
_MUTED: State[list[str]] = State("distill_muted", list[str], [])  # the authors who were muted at the last run


@dataclass
class DistillReport:
    episodes: int = 0
    already_done: int = 0
    given_up: int = 0
    forgotten: int = 0
    damaged_lines: int = 0
    patterns: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    preview: list[str] = field(default_factory=list)
    problem: AgentError | None = None
    small_talk: int = 0
    unchecked: int = 0
    """Observations that were kept without one of the readings."""
    muted: int = 0


class Distiller:
    def __init__(self, workspace: Workspace, mind: Mind) -> None:
        self._workspace = workspace
        self._db = workspace.db
        self._mind = mind
        self._log = EpisodeLog(workspace)
        self._store = PatternStore(workspace.db)
        self._distilled = DistilledEpisodes(workspace.db)
        self._observer = Observer(mind, workspace.settings.language)
        self._report = DistillReport()
        self._made_by = (mind.model.backend.name, mind.prompts.version(PROMPT))
        self._gave_up = ":".join((GAVE_UP, *self._made_by))

    def run(self, days: int | None = None, files: Sequence[Path] = (), *, dry_run: bool = False) -> DistillReport:
        """Distill `files`; or the last `days` UTC dates and any missed since the last run; or else everything."""
        with exclusive(self._workspace.home, "distill"):
            self._log.damaged.clear()
            self._go_back_for_unmuted()
            if files:
                waiting = self._waiting_in_files(files)
                return self.preview(waiting) if dry_run else self._learn_all(waiting)
            today = day_of(self._workspace.clock.now())
            sizes = {path: path.stat().st_size for path in self._log.files()}
            since = self._first_day(list(sizes), days) if days else ""
            waiting = self._waiting(self._episodes_since(since, sizes), named=False)
            if dry_run:
                return self.preview(waiting)
            RESUME_FROM.put(self._db, since)
            self._learn_all(waiting)
            if not self._report.faults:
                RESUME_FROM.put(self._db, today)
                _SIZES.put(self._db, {path.name: size for path, size in sizes.items()})
        return self._report

    def preview(self, exchanges: list[Exchange]) -> DistillReport:
        """Observe, and store nothing."""
        self._each(exchanges, lambda exchange: self._report.preview.extend(self._observe(exchange, save=False)))
        return self._report

    def _go_back_for_unmuted(self) -> None:
        muted, before = [mute.name for mute in self._workspace.steering().muted("author")], _MUTED.get(self._db)
        if set(before) - set(muted) and (day := PASSED_OVER.get(self._db)):
            move_back(self._db, RESUME_FROM, day)
        if muted != before:
            _MUTED.put(self._db, muted)

    def _first_day(self, files: list[Path], days: int) -> str:
        window = day_of(self._workspace.clock.now() - (days - 1) * DAY)
        if (missed := RESUME_FROM.get(self._db)) is None:  # never run: go back to this program's first session
            missed = next((day_of(episode.at) for episode in self._log.read(files) if episode.native), window)
        return min(window, missed)

    def _episodes_since(self, since: str, sizes: dict[Path, int]) -> Iterable[Episode]:
        """Also those of earlier days whose files have grown since the last complete run, as when a clock was wrong."""
        grown = []
        if (before := _SIZES.get(self._db)) is not None:
            grown = [path for path, size in sizes.items() if path.name < since and before.get(path.name) != size]
        late = (episode for episode in self._log.read(grown) if episode.native)
        return chain(late, self._log.read([path for path in sizes if path.name >= since]))

    def _waiting_in_files(self, files: Sequence[Path]) -> list[Exchange]:
        waiting = self._waiting(self._log.read(list(files)), named=True)
        if self._log.damaged and not waiting and not self._report.already_done:
            path, _ = min(self._log.damaged)
            raise UsageError(f"{path} holds no episode that can be read.", "Give a file of JSON lines from logs/.")
        return waiting

    def _waiting(self, episodes: Iterable[Episode], *, named: bool) -> list[Exchange]:
        """Earlier failures come last, so that they cannot hold up the rest.

        That 2.x distilled an episode which no pattern cites is only assumed, so one in a `named` file is distilled.
        """
        waiting, forgotten = {}, Forgotten(self._db)
        for exchange in exchanges_of(episodes):
            outcome, attempts = self._distilled.outcome(exchange.id)
            if outcome == DONE or (outcome == DONE_BY_2X and (not named or self._store.learned_from(exchange.id))):
                self._report.already_done += 1
            elif forgotten.covers(exchange.id, (source.author for source in exchange.sources)):
                self._report.forgotten += 1
                move_back(self._db, PASSED_OVER, day_of(exchange.sources[0].at))
            elif self._is_muted(exchange.sources):
                self._report.muted += 1
                move_back(self._db, PASSED_OVER, day_of(exchange.sources[0].at))
            elif outcome == self._gave_up and not named:
                self._report.given_up += 1
            else:
                waiting[exchange.id] = (attempts, exchange)
        self._report.damaged_lines = len(self._log.damaged)
        return [exchange for _, exchange in sorted(waiting.values(), key=lambda pair: pair[0])]

    def _is_muted(self, sources: Iterable[Source]) -> bool:
        return self._workspace.steering().mutes_author(*(source.author for source in sources))

    def _learn_all(self, waiting: list[Exchange]) -> DistillReport:
        """Patterns that an earlier run observed and could not file come first."""
        workspace, embedder = self._workspace, self._mind.embedder
        unfiled = self._distilled.with_unfiled_patterns()
        if not waiting and not unfiled:
            return self._report
        self._mind.check()
        inputs = {"episodes": [exchange.id for exchange in waiting], "repeat": REPEAT, "variant": VARIANT}
        write_snapshot(workspace, self._mind, "distill", inputs, bookmark={})
        filer = Filer(self._store, embedder, live_matrix(self._db, embedder, workspace.say))
        for episode in unfiled:
            try:
                self._file(filer, episode)
            except ModelUnavailable as error:
                self._outage(error)
        self._each(waiting, partial(self._learn, filer))
        return self._report

    def _each(self, waiting: list[Exchange], step: Callable[[Exchange], None]) -> None:
        """One bad episode does not stop the others, but a model that is down does."""
        report, bad = self._report, None
        for number, exchange in enumerate(waiting, 1):
            self._workspace.say(f"Distilling episode {number} of {len(waiting)}")
            try:
                step(exchange)
            except BadAnswer as error:
                self._fault(error)
                self._workspace.say(error.cause)
                bad = error
            except ModelUnavailable as error:
                self._outage(error)
                if isinstance(error, BreakerOpen):
                    break
        if report.problem is None and report.faults.total() > report.episodes:
            report.problem = bad

    def _learn(self, filer: Filer, exchange: Exchange) -> None:
        """The observations are committed before they are embedded, so that no later failure costs the call."""
        try:
            texts = self._observe(exchange, save=True)
        except BreakerOpen:
            raise
        except ModelError as error:
            self._note_attempt(exchange, error)
            raise
        now = self._workspace.clock.now()
        patterns = [Pattern(digest(f"{exchange.id}|{text}")[:12], text, *self._made_by, now) for text in texts]
        self._distilled.record_done(exchange.id, now, [(pattern, exchange.sources) for pattern in patterns])
        _UNCHECKED.put(self._db, {})
        self._file(filer, exchange.id)

    def _observe(self, exchange: Exchange, *, save: bool) -> list[str]:
        observer, report = self._observer, self._report
        layout = observer.lay_out(exchange)
        if observer.is_small_talk(layout):
            report.episodes += 1
            report.small_talk += 1
            self._workspace.calls.record("decision", "observation", "small_talk", target=exchange.id)
            return []
        observations = self._saved_observations(layout) if save else observer.write(layout)
        flaws = {observation.text: observer.flaw(layout, observation) for observation in observations}
        report.episodes += 1
        for reason in filter(None, flaws.values()):
            report.dropped[reason] += 1
            self._workspace.calls.record("decision", "observation", reason, target=exchange.id)
        kept = [text for text, reason in flaws.items() if not reason]
        if kept and not observer.checks_fully:
            report.unchecked += len(kept)
        return kept

    def _saved_observations(self, layout: Layout) -> list[Observation]:
        episode = layout.exchange.id
        if episode not in (saved := _UNCHECKED.get(self._db)):
            saved = {episode: self._observer.write(layout)}
            _UNCHECKED.put(self._db, saved)
        return saved[episode]

    def _file(self, filer: Filer, episode: str) -> None:
        if not (batch := self._distilled.unfiled_patterns(episode)):
            return
        forgotten, embedder = Forgotten(self._db), self._mind.embedder
        sources = [source for _, sources in batch for source in sources]
        if forgotten.covers(episode, (source.author for source in sources)) or self._is_muted(sources):
            return  # it stays unfiled, in case the forgetting or the mute is undone
        vectors = embedder.embed([pattern.text for pattern, _ in batch])
        if barred := forgotten.barred_wordings():
            cosines = vectors @ embedder.remembered(barred).T
            fresh = cosines.max(axis=1) < embedder.cosine_for(REPEAT)
            self._report.dropped.update("forgotten" for keep in fresh if not keep)
            batch, vectors = list(compress(batch, fresh)), vectors[fresh]
        with self._db.transaction():
            outcomes = filer.file(batch, vectors)
            self._distilled.record_filed(episode)
        self._report.patterns.update(outcomes)
        self._workspace.calls.record("decision", "dedup", "filed", target=episode, outcomes=outcomes)

    def _note_attempt(self, exchange: Exchange, error: ModelError) -> None:
        """After three runs a bad answer sets an episode aside, until the model or the prompt changes.
        An outage never does."""
        _, earlier = self._distilled.outcome(exchange.id)
        outcome = RETRY
        if isinstance(error, BadAnswer) and earlier + 1 >= ATTEMPTS:
            outcome = self._gave_up
            self._report.given_up += 1
        self._distilled.record_failure(exchange.id, self._workspace.clock.now(), outcome, earlier + 1)

    def _outage(self, error: ModelUnavailable) -> None:
        self._fault(error)
        self._report.problem = AgentError(str(error), "Then run distill again: it carries on where it stopped.")

    def _fault(self, error: ModelError) -> None:
        self._report.faults[error.reason] += 1
        self._workspace.calls.record("fault", "distill", error.reason)
