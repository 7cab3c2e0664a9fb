"""Distill: one grounded call for each episode, once, committed as it goes. It never sees the values."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter

from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.text import words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.snapshot import write_snapshot
from contemplative_agent.learning.wording import has_scaffolding, sentence_schema, tidy
from contemplative_agent.llm.backend import BadAnswer, BreakerOpen, ModelError, ModelUnavailable
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.mind import Mind
from contemplative_agent.memory.dedup import REPEAT, VARIANT, Filer
from contemplative_agent.memory.episodes import Episode, EpisodeLog
from contemplative_agent.memory.exchanges import Exchange, exchanges_of
from contemplative_agent.memory.forgotten import Forgotten
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source
from contemplative_agent.memory.vectors import live_matrix

MAX_CHARS = 400
_MIN_WORDS = 6
# Left to itself a small model copies the other party's sentences. A set opening makes it report instead.
_OPENING = "I noticed|I found|When I"
_ABOUT_THE_TASK = re.compile(
    r"a month from now|\b(no|nothing) (\w+ )?(observations?|to remember)\b|\bexchange taught (me )?nothing",
    re.IGNORECASE,
)
_MAXIM = re.compile(
    r"\b(is|are|it's) (\w+ )?(important|essential|crucial|vital|key|valuable|the key)\b"
    r"|\bthe (importance|value|power) of\b|\bmatters?\W*$|\b(always|everyone|we all|one should|we should)\b",
    re.IGNORECASE,
)
# Words that fit any conversation, by their first five letters.
_GENERIC = frozenset(
    word[:5]
    for word in words(
        """about agents always another anything approach being better between build clear communication community
        connection conversation could crucial deeper dialogue different discussion diverse doing each engage engagement
        essential every everyone exchange experience feel find found from good great grow growth have help helpful ideas
        importance important improve insight interaction interesting into keep kind lead learn learned learning lesson
        life listen make many matter matters meaningful mind minded more much myself need noticed observed open other
        others people perspective positive post power realised reflect remember respect respond share sharing should
        some something stay that their them there these they thing things think this thought through together topic
        trust truly trying understand valuable value very view views vital well were what when which while will with
        work would"""
    )
)


class Observations(BaseModel):
    # The bounds on an item are in the schema only: an answer that breaks them is tidied, not refused.
    observations: list[str] = Field(max_length=3, json_schema_extra={"items": sentence_schema(MAX_CHARS, _OPENING)})


def _particulars(text: str) -> set[str]:
    return {word[:5] for word in words(text) if len(word) > 3 or not word.isascii()} - _GENERIC


def flaw(observation: str, theirs: str, ours: str) -> str | None:
    """The reason code for dropping an observation about an exchange of these texts, if there is one."""
    if len(words(observation)) < _MIN_WORDS:
        return "too_short" if observation else "unfinished"
    if has_scaffolding(observation) or _ABOUT_THE_TASK.search(observation):
        return "about_the_task"
    if " ".join(words(observation)) in " ".join(words(theirs)):
        return "copied"
    particulars = _particulars(observation)
    grounded = particulars & _particulars(f"{theirs} {ours}")
    if not grounded and (len(particulars) < 2 or _MAXIM.search(observation)):
        return "platitude"
    return None


ATTEMPTS = 3
RESUME_FROM = "distill_from"  # the earliest day that may hold work left undone
PASSED_OVER = "distill_passed_over"  # the earliest day with an episode that was left out as forgotten
_SIZES = "distilled_sizes"
_PART_CHARS = (4000, 1500, 500)
_UNFILED = TypeAdapter(list[tuple[Pattern, tuple[Source, ...]]])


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


class Distiller:
    def __init__(self, workspace: Workspace, mind: Mind) -> None:
        self._workspace = workspace
        self._db = workspace.db
        self._mind = mind
        self._report = DistillReport()
        self._made_by = (mind.model.backend.name, mind.prompts.version("distill-episode"))
        self._gave_up = f"gave_up:{':'.join(self._made_by)}"

    def run(self, days: int | None = None, files: Sequence[Path] = (), *, dry_run: bool = False) -> DistillReport:
        """Distill `files`; or the last `days` UTC dates and any missed since the last run; or else everything."""
        with exclusive(self._workspace.home, "distill"):
            log, today = EpisodeLog(self._workspace), day_of(self._workspace.clock.now())
            since = self._first_day(log, days) if days else ""
            sizes = {path.name: path.stat().st_size for path in log.files()}
            episodes = (
                log.read(list(files)) if files else chain(self._strays(log, since, sizes), log.read(log.files(since)))
            )
            waiting = self._waiting(episodes, named=bool(files))
            self._report.damaged_lines = len(log.damaged)
            if files and log.damaged and not waiting and not self._report.already_done:
                path, _ = min(log.damaged)
                raise UsageError(f"{path} holds no episode that can be read.", "Give a file of JSON lines from logs/.")
            if dry_run:
                return self.preview(waiting)
            if not files:
                self._db.put(RESUME_FROM, since)
            if waiting or self._db.value("SELECT 1 FROM distilled WHERE unfiled IS NOT NULL"):
                self._work(waiting)
            if not files and not self._report.faults:
                self._db.put(RESUME_FROM, today)
                self._db.put(_SIZES, sizes)
        return self._report

    def preview(self, exchanges: list[Exchange]) -> DistillReport:
        """Observe, and store nothing."""
        self._each(exchanges, lambda exchange: self._report.preview.extend(self._observe(exchange)))
        return self._report

    def _first_day(self, log: EpisodeLog, days: int) -> str:
        window = day_of(self._workspace.clock.now() - (days - 1) * DAY)
        if (missed := self._db.get(RESUME_FROM)) is None:  # never run: go back to this program's first session
            missed = next((day_of(episode.at) for episode in log.read(log.files()) if episode.native), window)
        return min(window, str(missed))

    def _strays(self, log: EpisodeLog, since: str, sizes: dict[str, int]) -> Iterator[Episode]:
        """Those of earlier days whose files have grown since the last complete run, as when a clock was wrong."""
        known = self._db.get(_SIZES, sizes)
        grown = [path for path in log.files() if path.name < since and known.get(path.name) != sizes.get(path.name)]
        return (episode for episode in log.read(grown) if episode.native)

    def _waiting(self, episodes: Iterable[Episode], *, named: bool) -> list[Exchange]:
        """Earlier failures come last, so that they cannot hold up the rest."""
        waiting, forgotten = {}, Forgotten(self._db)
        for exchange in exchanges_of(episodes):
            rows = self._db.rows("SELECT outcome, attempts FROM distilled WHERE episode = ?", exchange.id)
            outcome, attempts = rows[0] if rows else ("", 0)
            if outcome == "done" or (outcome == "legacy" and (not named or self._is_cited(exchange))):
                self._report.already_done += 1
            elif forgotten.covers(exchange.id, (source.author for source in exchange.sources)):
                self._report.forgotten += 1
                day = day_of(exchange.sources[0].at)
                self._db.put(PASSED_OVER, min(day, self._db.get(PASSED_OVER, day)))
            elif outcome == self._gave_up and not named:
                self._report.given_up += 1
            else:
                waiting[exchange.id] = (attempts, exchange)
        return [exchange for _, exchange in sorted(waiting.values(), key=lambda pair: pair[0])]

    def _is_cited(self, exchange: Exchange) -> bool:
        """Of an episode that no pattern cites, it is only assumed that 2.x distilled it."""
        return bool(self._db.value("SELECT 1 FROM pattern_sources WHERE episode = ?", exchange.id))

    def _work(self, waiting: list[Exchange]) -> None:
        workspace, embedder = self._workspace, self._mind.embedder
        self._mind.check()
        episodes = [exchange.id for exchange in waiting]
        write_snapshot(workspace, self._mind, "distill", episodes=episodes, repeat=REPEAT, variant=VARIANT)
        filer = Filer(PatternStore(self._db), embedder, live_matrix(self._db, embedder, workspace.say))
        for episode in self._db.column("SELECT episode FROM distilled WHERE unfiled IS NOT NULL"):
            try:
                self._file(filer, episode)
            except ModelUnavailable as error:
                self._outage(error)

        def learn(exchange: Exchange) -> None:
            try:
                self._store(exchange, self._observe(exchange))
            except BreakerOpen:
                raise
            except ModelError as error:
                self._note_attempt(exchange, final=isinstance(error, BadAnswer))
                raise
            self._file(filer, exchange.id)

        self._each(waiting, learn)

    def _fault(self, error: ModelError) -> None:
        self._report.faults[error.reason] += 1
        self._workspace.calls.record("fault", "distill", error.reason)

    def _outage(self, error: ModelUnavailable) -> None:
        self._fault(error)
        self._report.problem = AgentError(str(error), "Then run distill again: it carries on where it stopped.")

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
        report.problem = report.problem or (bad if report.faults.total() > report.episodes else None)

    def _observe(self, exchange: Exchange) -> list[str]:
        mind = self._mind
        forms = [
            Prompt(
                mind.prompts.render("learner"),
                mind.prompts.render("distill-episode", episode=exchange.render(mind.wrap, limit)),
                shed="" if limit == _PART_CHARS[0] else f"parts_cut_to_{limit}",
            )
            for limit in _PART_CHARS
        ]
        answer = mind.model.structured("distill", forms, Observations, max_tokens=500, temperature=0.3)
        self._report.episodes += 1
        kept = []
        for text in dict.fromkeys(tidy(observation, MAX_CHARS) for observation in answer.observations):
            if reason := flaw(text, f"{exchange.post} {exchange.addressed}", f"{exchange.written} {exchange.note}"):
                self._report.dropped[reason] += 1
                self._workspace.calls.record("decision", "observation", reason, target=exchange.id)
            else:
                kept.append(text)
        return kept

    def _store(self, exchange: Exchange, texts: list[str]) -> None:
        """Committed before it is embedded, so that no later failure costs the call."""
        now = self._workspace.clock.now()
        kept = [
            (Pattern(digest(f"{exchange.id}|{text}")[:12], text, *self._made_by, now), exchange.sources)
            for text in texts
        ]
        unfiled = _UNFILED.dump_json(kept).decode() if kept else None
        self._db.run("INSERT OR REPLACE INTO distilled VALUES (?, ?, 'done', 0, ?)", exchange.id, now, unfiled)

    def _file(self, filer: Filer, episode: str) -> None:
        if not (unfiled := self._db.value("SELECT unfiled FROM distilled WHERE episode = ?", episode)):
            return
        batch, forgotten, embedder = _UNFILED.validate_json(unfiled), Forgotten(self._db), self._mind.embedder
        if forgotten.covers(episode, (source.author for source in batch[0][1])):
            return  # it stays unfiled, in case the forgetting is undone
        vectors = embedder.embed([pattern.text for pattern, _ in batch])
        if barred := PatternStore(self._db).named(list(forgotten.named("pattern"))):
            fresh = (vectors @ embedder.remembered([p.text for p in barred]).T).max(axis=1) < embedder.cosine_for(
                REPEAT
            )
            self._report.dropped.update(["forgotten"] * int((~fresh).sum()))
            batch, vectors = [item for item, keep in zip(batch, fresh, strict=True) if keep], vectors[fresh]
        with self._db.transaction():
            outcomes = filer.file(batch, vectors)
            self._db.run("UPDATE distilled SET unfiled = NULL WHERE episode = ?", episode)
        self._report.patterns.update(outcomes)
        self._workspace.calls.record("decision", "dedup", "filed", target=episode, outcomes=outcomes)

    def _note_attempt(self, exchange: Exchange, *, final: bool) -> None:
        """After three runs a bad answer sets an episode aside, until the model or the prompt changes.
        An outage never does."""
        attempts = 1 + (self._db.value("SELECT attempts FROM distilled WHERE episode = ?", exchange.id) or 0)
        outcome = self._gave_up if final and attempts >= ATTEMPTS else "retry"
        self._report.given_up += outcome != "retry"
        row = (exchange.id, self._workspace.clock.now(), outcome, attempts)
        self._db.run("INSERT OR REPLACE INTO distilled VALUES (?, ?, ?, ?, NULL)", *row)
