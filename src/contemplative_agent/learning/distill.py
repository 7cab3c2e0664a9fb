"""Distill: one grounded call for each episode, once, committed as it goes. It never sees the values."""

from collections import Counter
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.files import digest
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.exchanges import Exchange, exchange_of
from contemplative_agent.learning.observations import Observations, flaw, tidy
from contemplative_agent.llm.backend import BadAnswer, BreakerOpen, ModelUnavailable
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.mind import Mind
from contemplative_agent.memory.dedup import Filer
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source
from contemplative_agent.memory.vectors import live_matrix

ATTEMPTS = 3
_PART_CHARS = (4000, 1500, 500)
_UNFILED = TypeAdapter(list[tuple[Pattern, tuple[Source, ...]]])


@dataclass
class DistillReport:
    episodes: int = 0
    already_done: int = 0
    damaged_lines: int = 0
    patterns: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    problem: AgentError | None = None


class Distiller:
    def __init__(self, workspace: Workspace, mind: Mind) -> None:
        self._workspace = workspace
        self._db = workspace.db
        self._mind = mind
        self._report = DistillReport()

    def run(self, days: int | None = None) -> DistillReport:
        """Distill the last `days` UTC dates, today included, or else every episode."""
        with exclusive(self._workspace.home, "distill"):
            log = EpisodeLog(self._workspace)
            since = day_of(self._workspace.clock.now() - (days - 1) * DAY) if days else ""
            waiting = self._waiting(log, since)
            self._report.damaged_lines = len(log.damaged)
            if waiting or self._db.value("SELECT 1 FROM distilled WHERE unfiled IS NOT NULL"):
                self._work(waiting)
        return self._report

    def _waiting(self, log: EpisodeLog, since: str) -> list[Exchange]:
        waiting = {}
        for exchange in filter(None, map(exchange_of, log.read(log.files(since)))):
            if self._db.value("SELECT 1 FROM distilled WHERE episode = ? AND outcome != 'retry'", exchange.id):
                self._report.already_done += 1
            else:
                waiting[exchange.id] = exchange
        return list(waiting.values())

    def _work(self, waiting: list[Exchange]) -> None:
        report, embedder = self._report, self._mind.embedder
        self._mind.check()
        filer = Filer(PatternStore(self._db), embedder, live_matrix(self._db, embedder, self._workspace.say))
        self._file(filer)
        for number, exchange in enumerate(waiting, 1):
            self._workspace.say(f"Distilling episode {number} of {len(waiting)}")
            try:
                self._observe(exchange)
                self._file(filer)
            except BadAnswer as error:
                self._fail(exchange, error)
                if not report.episodes and number == len(waiting):
                    report.problem = report.problem or error
            except ModelUnavailable as error:
                report.faults[error.reason] += 1
                report.problem = AgentError(str(error), "Run distill again: it carries on where it stopped.")
                if isinstance(error, BreakerOpen):
                    break

    def _observe(self, exchange: Exchange) -> None:
        """The answer is committed before it is embedded, so that no later failure costs the call."""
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
        now, kept = self._workspace.clock.now(), []
        for text in dict.fromkeys(map(tidy, answer.observations)):
            if reason := flaw(text):
                self._report.dropped[reason] += 1
                self._workspace.calls.record("decision", "observation", reason, target=exchange.id)
                continue
            made_by = (mind.model.backend.name, mind.prompts.version("distill-episode"))
            kept.append((Pattern(digest(f"{exchange.id}|{text}")[:12], text, *made_by, now), exchange.sources))
        unfiled = _UNFILED.dump_json(kept).decode() if kept else None
        self._db.run("INSERT OR REPLACE INTO distilled VALUES (?, ?, 'done', 0, ?)", exchange.id, now, unfiled)
        self._report.episodes += 1

    def _file(self, filer: Filer) -> None:
        for episode, unfiled in self._db.rows("SELECT episode, unfiled FROM distilled WHERE unfiled IS NOT NULL"):
            batch = _UNFILED.validate_json(unfiled)
            vectors = self._mind.embedder.embed([pattern.text for pattern, _ in batch])
            with self._db.transaction():
                outcomes = filer.file(batch, vectors)
                self._db.run("UPDATE distilled SET unfiled = NULL WHERE episode = ?", episode)
            self._report.patterns.update(outcomes)
            self._workspace.calls.record("decision", "dedup", "filed", target=episode, outcomes=outcomes)

    def _fail(self, exchange: Exchange, error: BadAnswer) -> None:
        self._report.faults[error.reason] += 1
        attempts = 1 + (self._db.value("SELECT attempts FROM distilled WHERE episode = ?", exchange.id) or 0)
        outcome = "retry" if attempts < ATTEMPTS else error.reason
        row = (exchange.id, self._workspace.clock.now(), outcome, attempts)
        self._db.run("INSERT OR REPLACE INTO distilled VALUES (?, ?, ?, ?, NULL)", *row)
        then = "It will be tried again." if outcome == "retry" else f"Given up after {count(attempts, 'run')}."
        self._workspace.say(f"{error.cause} {then}")
