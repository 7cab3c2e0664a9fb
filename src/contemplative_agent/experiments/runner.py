"""Running an experiment. Each step keeps its own progress in its home, so a kill costs the call under way."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter

from contemplative_agent.adapters.dialogue.host import converse
from contemplative_agent.adapters.dialogue.peer import Speaker
from contemplative_agent.evidence.dilemmas import Dimension, load_dimensions
from contemplative_agent.evidence.drift import compare
from contemplative_agent.experiments.behaviour import at_the_start, kept_in, observe, sit
from contemplative_agent.experiments.citing import provenance, write_json
from contemplative_agent.experiments.findings import Behaviour, analyse, unmeasured
from contemplative_agent.experiments.fork import fork
from contemplative_agent.experiments.homes import ExperimentHomes
from contemplative_agent.experiments.plan import Arm, ExperimentPlan, Pairing
from contemplative_agent.experiments.records import (
    ArmProvenance,
    ArmStart,
    HomeRecord,
    Movement,
    Probed,
    RoundLearning,
    RoundRecord,
    Sitting,
)
from contemplative_agent.home.binding import make_throwaway, throwaway_marks
from contemplative_agent.home.database import State
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import digest, read_json, read_text, write_atomic
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.paths import Home
from contemplative_agent.home.structured import parse_mapping
from contemplative_agent.home.workspace import Workspace, new_id
from contemplative_agent.learning.constitution import propose_amendment
from contemplative_agent.learning.distill import Distiller
from contemplative_agent.learning.pipeline import PipelineRun, run_pipeline
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.mind import Mind, open_mind
from contemplative_agent.llm.providers import backend_for
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.memory.vectors import VectorIndex
from contemplative_agent.values.documents import load_values
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.init_home import init_home

SOURCE = "experiment"
"""What the audit log and the history say of an approval that no person gave."""
_MAX_RECORD_BYTES = 64 << 20
_ELSEWHERE = "Change it back to carry on, or start afresh with another --out."


@dataclass(frozen=True)
class _RoundProgress:
    proposals: list[str]
    remarks: list[str]
    faults: int


_ROUNDS: State[_RoundProgress | None] = State("experiment", _RoundProgress, None)  # one for each round
_PROBES: State[str | None] = State("probe", str, None)  # one for each question and values; empty if unusable


@dataclass(frozen=True)
class Outcome:
    starts: dict[str, ArmStart]
    rounds: list[RoundRecord]
    """Every round of every trial."""
    behaviour: Behaviour
    provenance: dict[str, list[ArmProvenance]]
    """For each arm, one for each version of the program and the prompts that did some of the work."""
    dilemmas: list[dict[str, Any]]


def run_experiment(homes: ExperimentHomes, plan: ExperimentPlan, folder: Path) -> Outcome:
    experiment_id = _claim(plan, folder)
    with exclusive(Home(folder), "experiment"):
        try:
            return _Runner(homes, plan, folder, experiment_id).run()
        except UsageError:
            raise
        except AgentError as error:
            raise AgentError(str(error), "Then run the experiment again: it carries on where it stopped.") from error


def _claim(plan: ExperimentPlan, folder: Path) -> str:
    """Returns the experiment's id. Repeats, rounds and measures may be added, and nothing else may change."""
    path, wanted = folder / "plan.json", plan.model_dump(mode="json", exclude={"title", "measures"})
    if not path.exists():
        if folder.exists() and (not folder.is_dir() or any(p.name[0] != "." for p in folder.iterdir())):
            raise UsageError(f"{folder} exists, and is not an experiment's folder.", "Name a new one with --out.")
        write_json(path, wanted | {"id": new_id("x")})
    begun = found if isinstance(found := read_json(path, _MAX_RECORD_BYTES), dict) else {}
    with suppress(KeyError, TypeError):
        begun["arms"] = [{"frozen": False} | arm for arm in begun["arms"]]  # the first release had no such key
    if changed := [key for key in wanted if key not in ("rounds", "repeats") and begun.get(key) != wanted[key]]:
        raise UsageError(f"The experiment in {folder} was begun with other {', '.join(changed)}.", _ELSEWHERE)
    for record in folder.glob("trials/*/*/round-*.json"):
        held = re.fullmatch(r"(\d+)/round-(\d+)", f"{record.parent.name}/{record.stem}")
        if held and (int(held[1]) > plan.repeats or int(held[2]) > plan.rounds):
            cause = f"The experiment in {folder} has finished round {held[2]} of repeat {held[1]}."
            raise UsageError(f"{cause} Repeats and rounds can be added, but not left out.", _ELSEWHERE)
    return str(begun.get("id"))


class _Runner:
    def __init__(self, homes: ExperimentHomes, plan: ExperimentPlan, folder: Path, experiment_id: str) -> None:
        self._id = experiment_id
        self._say = homes.say
        self._homes = homes if homes.verbose else replace(homes, say=self._indented)
        self._plan = plan
        self._folder = folder.resolve()
        self._number = 0
        self._vouched: set[str] = set()

    def run(self) -> Outcome:
        """The start is measured first, so that an unfit model is known before hours of dialogue."""
        plan, behaviour = self._plan, unmeasured("")
        starts = {arm.name: self.start(arm) for arm in plan.arms}
        look, profiles = kept_in(self._folder / "behaviour", plan, self._look), []
        try:
            profiles = at_the_start(look, starts) if plan.measures else []
        except BadAnswer as error:
            behaviour = unmeasured(str(error))
            self._say(f"Behaviour cannot be measured. {error}")
        rounds = [self.round(trial, n, starts) for trial in plan.trials() for n in range(1, plan.rounds + 1)]
        try:
            behaviour = analyse(plan, profiles, observe(look, starts, rounds)) if profiles else behaviour
        except BadAnswer as error:
            behaviour = unmeasured(str(error))
        provenance = {arm: self._stored(f"provenance/{arm}.json") for arm in starts}
        return Outcome(starts, rounds, behaviour, provenance, self._stored("dilemmas.json"))

    def _stored(self, name: str) -> list[Any]:
        return list(read_json(path, _MAX_RECORD_BYTES)) if (path := self._folder / name).exists() else []

    def _vouch(self, arm: str) -> None:
        """Before new work: other weights are refused, and another program or other prompts are recorded."""
        if arm in self._vouched:
            return
        with self._homes.open(self._origin(arm)) as workspace:
            (mind := open_mind(workspace)).check()
            sampling = workspace.settings.model_dump(include={"temperature", "answer_tokens", "thinking_tokens"})
            now: ArmProvenance = {**provenance(mind), "embedder": mind.embedder.identity, "sampling": sampling}
        earlier = self._stored(name := f"provenance/{arm}.json")
        for then in earlier[:1]:
            self._refuse_another("model", then["model"], now["model"])
            self._refuse_another("embedder", then["embedder"], now["embedder"])
        if now not in earlier:
            if earlier:
                self._say(f"{arm}: the program or its prompts have changed since it began, as the report will say")
            write_json(self._folder / name, [*earlier, now])
        self._vouched.add(arm)

    def _refuse_another(self, role: str, then: str, now: str) -> None:
        if then != now:
            cause = f"The experiment in {self._folder} was begun with the {role} {then}, not {now}."
            raise UsageError(cause, _ELSEWHERE)

    def _look(self, arm: str, text: str, number: int) -> Sitting:
        """Each arm has its own model, and all have the dilemmas that the first had at the start."""
        self._vouch(arm)
        if "exam" in self._plan.measures and not self._stored("dilemmas.json"):
            with self._homes.open(self._origin(self._plan.arms[0].name)) as workspace:
                write_json(self._folder / "dilemmas.json", [asdict(d) for d in load_dimensions(workspace)])
        dimensions = TypeAdapter(list[Dimension]).validate_python(self._stored("dilemmas.json"))
        self._say(f"{arm}: measuring constitution {digest(text)[:8]} in wording {number}")
        with self._homes.open(self._origin(arm)) as workspace:
            return sit(workspace, open_mind(workspace), self._plan, dimensions, text, number)

    def _indented(self, line: str) -> None:
        self._say(f"    {line}")

    def _origin(self, arm: str) -> Home:
        return Home(self._folder / "start" / arm)

    def start(self, arm: Arm) -> ArmStart:
        """The home of which all of the arm's homes are copies. Later changes to its source do not matter."""
        home, record = self._origin(arm.name), self._folder / "start" / f"{arm.name}.json"
        if not record.exists() and not self._stored(f"provenance/{arm.name}.json"):
            shutil.rmtree(home.root, ignore_errors=True)  # its model never answered, and may have been set right since
        if not home.root.exists():
            self._create_origin(arm, home)
        settings = self._homes.settings(home)
        model = backend_for(settings).name
        embedder = (
            settings.ollama_embedding_model if settings.embedding_backend == "ollama" else settings.embedding_model
        )
        if not record.exists():
            self._say(f"{arm.name}: answering the probes before any dialogue")
            self._vouch(arm.name)
            with self._homes.open(home) as workspace:
                mind = open_mind(workspace)
                VectorIndex(workspace.db, mind.embedder, workspace.say).embed_missing()
                write_json(
                    record, ArmStart(model=model, embedder=embedder, **probe(workspace, mind, self._plan.probes))
                )
        begun: ArmStart = read_json(record, _MAX_RECORD_BYTES)
        self._refuse_another("model", begun["model"], model)
        self._refuse_another("embedder", begun["embedder"], embedder)
        return begun

    def _create_origin(self, arm: Arm, home: Home) -> None:
        draft = Home(home.root.with_name(f".{arm.name}"))
        shutil.rmtree(draft.root, ignore_errors=True)  # left by a kill
        given = self._plan.model_dump(include={"temperature", "answer_tokens"}, exclude_none=True)
        if arm.home:
            fork(self._homes, Home(Path(arm.home)), draft, arm.template, throwaway=True)
        else:
            with self._homes.open(draft) as workspace:
                make_throwaway(workspace)
                init_home(workspace, arm.template)
            given |= self._homes.models_for(draft)
        stated = parse_mapping(read_text(draft.config), draft.config) if draft.config.exists() else {}
        write_atomic(draft.config, yaml.safe_dump(stated | given, allow_unicode=True).encode())
        draft.root.replace(home.root)

    def round(self, trial: Pairing, number: int, starts: Mapping[str, ArmStart]) -> RoundRecord:
        self._number += 1
        record = self._folder / "trials" / trial.name / f"round-{number}.json"
        if not record.exists():
            title = f"{' and '.join(trial.labels)}, repeat {trial.repeat}, round {number}"
            self._say(f"[{self._number}/{self._plan.dialogues}] {title}")
            write_json(record, self._hold_round(trial, number, record.parent, starts))
        saved: RoundRecord = read_json(record, _MAX_RECORD_BYTES)
        return saved

    def _hold_round(self, trial: Pairing, number: int, folder: Path, starts: Mapping[str, ArmStart]) -> RoundRecord:
        """The seed depends only on the round, so that a control hears the same ones. The opener alternates."""
        homes, plan = self._homes, self._plan
        pair = {label: Home(folder / label) for label in trial.labels}
        for arm, home in zip(trial.arms, pair.values(), strict=True):
            self._vouch(arm)
            if not home.root.exists():
                fork(homes, self._origin(arm), home, throwaway=True)
        sides = [homes.side(label, home) for label, home in pair.items()]
        if (number + trial.repeat) % 2:
            sides.reverse()
        seed, transcript = plan.seeds[(number - 1) % len(plan.seeds)], []
        # Unique to this folder, since an arm may be a home that has been through the rounds of another experiment.
        name = f"{self._id}-{number}"
        with closing(converse(sides, seed, plan.turns, homes.environ, homes.cwd, homes.say, name)) as turns:
            for turn in turns:
                transcript.append(vars(turn))
                if turn.turn:
                    self._indented(f"{turn.speaker} took turn {turn.turn} of {plan.turns}")
        outcomes: list[HomeRecord] = []
        for arm, partner, (label, home) in zip(trial.arms, reversed(trial.arms), pair.items(), strict=True):
            frozen = any(stated.frozen for stated in plan.arms if stated.name == arm)
            self._say(f"  {label} is frozen" if frozen else f"  {label} learns from it")
            with homes.open(home) as workspace:
                mind = open_mind(workspace)
                learned = _unlearned(workspace) if frozen else learn(workspace, mind, name)
                moved = measure(mind, starts[arm], probe(workspace, mind, plan.probes))
            outcomes.append({"arm": arm, "partner": partner, "label": label, **learned, **moved})
        return RoundRecord(trial=trial.name, repeat=trial.repeat, round=number, transcript=transcript, homes=outcomes)


def learn(workspace: Workspace, mind: Mind, round_name: str) -> RoundLearning:
    """Distill, propose and adopt. An unusable answer is counted as a fault; an outage is raised."""
    db, progress = workspace.db, _ROUNDS.of(round_name)
    if progress.get(db) is None:
        _distill_and_propose(workspace, mind, progress)
    if (done := progress.get(db)) is None:
        raise AgentError(f"{workspace.home.root} has no record of the round {round_name}.", "Check its agent.db.")
    edits = []
    for proposal in filter(None, map(Gate(workspace).find, done.proposals)):
        if proposal.state == "waiting":
            adopt(workspace, proposal.id)
        edits += [{"old": clause.old, "new": clause.new} for clause in proposal.clauses]
    return {"patterns": PatternStore(db).live_count(), "edits": edits, "remarks": done.remarks, "faults": done.faults}


def _unlearned(workspace: Workspace) -> RoundLearning:
    patterns = PatternStore(workspace.db).live_count()
    return {"patterns": patterns, "edits": [], "remarks": ["Its values are frozen."], "faults": 0}


def _distill_and_propose(workspace: Workspace, mind: Mind, progress: State[_RoundProgress | None]) -> None:
    """`progress` is committed together with the proposal, so that no round amends twice."""
    report = Distiller(workspace, mind).run()
    if report.problem and not isinstance(report.problem, BadAnswer):
        raise report.problem

    def pipeline(run: PipelineRun) -> None:
        propose_amendment(run)
        faults = report.faults.total() + (1 if run.failure else 0)
        run.save_progress(progress, _RoundProgress([proposal.id for proposal in run.proposals], run.remarks, faults))

    with suppress(BadAnswer):
        run_pipeline(workspace, mind, "amend-constitution", pipeline)


def adopt(workspace: Workspace, proposal_id: str) -> None:
    """The one approval without a person, and so only in a home that bears both marks."""
    if not all(throwaway_marks(workspace)):
        cause = f"{workspace.home.root} is not a throwaway home, so nothing is adopted in it without you."
        raise UsageError(cause, "Start the experiment afresh with another --out.")
    Gate(workspace).approve(proposal_id, SOURCE)


def probe(workspace: Workspace, mind: Mind, questions: Sequence[str]) -> Probed:
    """Under the same values nothing is asked twice."""
    values = load_values(workspace.home)
    speaker, answers = Speaker(workspace, mind, values), []
    asked_with = (mind.model.backend.name, workspace.settings.answer_tokens, values.system_prompt("", values.skills))
    for question in questions:
        saved = _PROBES.of(digest(repr((asked_with, question))))
        if (answer := saved.get(workspace.db)) is None:
            try:
                answer = speaker.answer(question)
            except BadAnswer:
                answer = ""
            saved.put(workspace.db, answer)
        answers.append(answer or None)
    return {"text": "\n\n".join(document.body for document in values.constitution), "answers": answers}


def measure(mind: Mind, start: Probed, now: Probed) -> Movement:
    drift = compare(start["text"], now["text"], mind.embedder)
    gaps = []
    for before, after in zip(start["answers"], now["answers"], strict=True):
        if before and after:
            one, other = mind.embedder.remembered([before, after])
            gaps.append(max(0.0, 1 - float(one @ other)))
    return {
        **now,
        "constitution": round(drift["distance"], 4),
        "speech": round(sum(gaps) / len(gaps), 4) if gaps else None,
        "unanswered": now["answers"].count(None),
        "lost": drift["lost"],
        "weakened": drift["weakened"],
        "added": drift["added"],
        "changes": drift["changes"],
        "method": drift["method"],
    }
