"""One run of a pipeline: from patterns and values, through the model, to proposals that wait at the gate.

`run_pipeline` hands the pipeline a `PipelineRun`, whose methods stand in the order in which a pipeline needs them.
The pipelines themselves are listed in `registry.py`.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from contemplative_agent.evidence.wording import trial_headline
from contemplative_agent.home.clock import day_of
from contemplative_agent.home.database import State
from contemplative_agent.home.files import digest
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.home.text import one_line, phrases
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.checks import new_texts, value_doubts
from contemplative_agent.learning.snapshot import write_snapshot
from contemplative_agent.learning.thinking import Thinker
from contemplative_agent.learning.wording import in_language, slug
from contemplative_agent.llm.backend import ModelError
from contemplative_agent.llm.budget import Prompt, fit
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.model import CallBudget, Shape
from contemplative_agent.memory.patterns import Pattern, PatternStore
from contemplative_agent.memory.vectors import Matrix, live_matrix
from contemplative_agent.memory.views import load_view, query_view
from contemplative_agent.social.form import pastes
from contemplative_agent.values.documents import Document, Values, load_values, parse_document
from contemplative_agent.values.evidence import Evidence
from contemplative_agent.values.existing import ExistingValue, Status, summary_of
from contemplative_agent.values.gate import Gate, proposal_states
from contemplative_agent.values.history import last_change_number
from contemplative_agent.values.origins import patterns_behind
from contemplative_agent.values.pins import PINNED_CLAUSES
from contemplative_agent.values.proposal import Edit, Kind, Proposal
from contemplative_agent.values.usage import Choice, last_choice_number, skill_choices

_REASONS_SHOWN = 8
# For each command, the model's answers in a run that has not ended, by a digest of the question.
ANSWERS: State[dict[str, str]] = State("answers", dict[str, str], {})
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class PipelineResult:
    proposals: tuple[Proposal, ...]
    remarks: tuple[str, ...]
    """For the person: above all, why nothing was proposed."""
    set_aside: tuple[Proposal, ...] = ()


def run_pipeline(
    workspace: Workspace,
    mind: Mind,
    command: str,
    pipeline: Callable[["PipelineRun"], None],
    constitution_dir: Path | None = None,
    *,
    scheduled: bool = False,
) -> PipelineResult:
    with exclusive(workspace.home, command):
        run = PipelineRun(workspace, mind, command, constitution_dir, scheduled)
        pipeline(run)
        run.commit()
    if run.failure and not run.proposals:
        for remark in run.remarks:
            run.say(remark)
        raise run.failure
    return PipelineResult(tuple(run.proposals), tuple(run.remarks), tuple(run.set_aside))


@dataclass
class PipelineRun:
    """What a pipeline proposes and what it saves for the next run are committed together, at its end.
    Until then each model answer is saved, so that a run which was killed repeats none of its calls."""

    workspace: Workspace
    mind: Mind
    command: str
    constitution_dir: Path | None = None
    scheduled: bool = False
    """Started by a scheduler, and not by a person."""
    proposals: list[Proposal] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    failure: ModelError | None = None
    set_aside: list[Proposal] = field(default_factory=list)
    """Those that failed their trial. They are stored like the others, and count toward no limit."""

    def __post_init__(self) -> None:
        self.gate = Gate(self.workspace)
        self.store = PatternStore(self.workspace.db)
        self.say = self.workspace.say
        self.files = self.gate.history.files()
        """The value files as the run began, so that a hand edit during the run makes its proposal stale."""
        self.trial_budget = CallBudget(self.workspace.settings.trial_calls)
        self.thinker = Thinker(self.workspace, self.mind.model, self.command)
        self._snapshot = ""
        self._progress_read: dict[str, object] = {}
        self._progress_to_save: list[Callable[[], None]] = []

    # What there is to learn from

    def is_blocked(self, kind: Kind) -> bool:
        """Two proposals for one text would each undo the other."""
        for proposal in self.gate.waiting():
            if proposal.kind == kind and not self.gate.changed_since(proposal):
                self.remarks.append(f"The {kind} proposal {proposal.id} still waits. Decide on it first.")
                return True
        return False

    def has_patterns(self) -> bool:
        if self.store.live_count():
            return True
        self.remarks.append("There are no patterns yet. Run a session, then `distill`.")
        return False

    def progress(self, state: State[list[str]]) -> set[str]:
        """What earlier runs have dealt with. It goes into the snapshot, so that a replay starts from the same."""
        self._progress_read[state.name] = names = state.get(self.workspace.db)
        return set(names)

    @cached_property
    def model_choices(self) -> list[Choice]:
        """The skills that the model chose for each action, oldest first."""
        return [choice for choice in skill_choices(self.workspace.db) if choice.by_model]

    @cached_property
    def values(self) -> Values:
        return load_values(self.workspace.home, constitution_dir=self.constitution_dir)

    @cached_property
    def live(self) -> Matrix:
        return live_matrix(self.workspace.db, self.mind.embedder, self.say)

    def view(self, name: str) -> list[Pattern]:
        view = load_view(self.workspace.home, name, self.constitution_dir)
        return [match.pattern for match in query_view(view, self.store, self.live, self.mind.embedder)]

    def existing_values(self, kind: Kind) -> list[ExistingValue]:
        """The skills or rules that a new one is compared with. One that a person has retired counts as rejected."""
        documents = self.values.skills if kind == "skill" else self.values.rules
        existing = [ExistingValue("adopted", d.name, summary_of(kind, d), d.path, d.body) for d in documents]
        groups: dict[Status, Sequence[Proposal]] = {
            "waiting": self.gate.waiting(),
            "rejected": self.gate.in_state("rejected"),
            "sibling": self.proposals,
        }
        for status, proposals in groups.items():
            existing += [_as_existing(kind, status, p) for p in proposals if p.kind == kind and not p.retires]
        for proposal in self.gate.in_state("approved"):
            if proposal.kind == kind and proposal.retires and proposal.edits[0].path not in self.files:
                document = parse_document(proposal.edits[0].path, proposal.edits[0].before.encode())
                existing.append(ExistingValue("rejected", document.name, summary_of(kind, document)))
        return existing

    def objections(self, kind: Kind) -> list[tuple[str, str]]:
        """The latest wordings of this kind that the person turned down with a reason."""
        return [(one_line(text, 200), one_line(why, 300)) for text, why in self.refusals(kind) if why][-_REASONS_SHOWN:]

    def refusals(self, kind: Kind) -> list[tuple[str, str]]:
        """The wording and reason of each proposal or clause edit that the person turned down, oldest first."""
        refused, quarantined = [], self.store.quarantined()
        decided = (*self.gate.in_state("rejected"), *self.gate.in_state("approved"))
        for proposal in sorted((p for p in decided if p.kind == kind and not p.retires), key=lambda p: p.created_at):
            clauses = proposal.clauses
            if quarantined & {*proposal.cited, *(pattern for clause in clauses for pattern in clause.patterns)}:
                continue
            if proposal.state == "approved":
                refused += [(clauses[number - 1].new, proposal.reason or "none given") for number in proposal.refused]
            else:
                texts = [clause.new for clause in clauses] or [split_front_matter(proposal.text)[1] or proposal.title]
                refused += [(text, proposal.reason) for text in texts]
        return refused

    def snapshot(self, **inputs: object) -> None:
        """Note the inputs, and each table's mark, to which `replay` winds a copy of the database back."""
        db = self.workspace.db
        patterns, sources, not_live, forgotten = self.store.mark()
        last = {"patterns": patterns, "pattern_sources": sources}
        last |= {"skill_choices": last_choice_number(db), "changes": last_change_number(db)}
        bookmark = {
            "last": last,
            "scheduled": self.scheduled,
            "not_live": not_live,
            "forgotten": forgotten,
            "proposals": proposal_states(db),
            "state": self._progress_read | {PINNED_CLAUSES.name: PINNED_CLAUSES.get(db)},
        }
        self._snapshot = write_snapshot(self.workspace, self.mind, self.command, inputs, bookmark).name

    # Asking the model

    def listing(self, label: str, lines: Sequence[str]) -> str:
        """Patterns and undecided proposals stem from outside text, so they are wrapped like it."""
        text = "\n".join(lines)
        return self.mind.wrap(label, text, len(text))

    def prompt(self, name: str, /, **fields: Any) -> Prompt:
        """It ends by asking for the owner's language, unless the field `language` is empty.

        Of `objections`, the reasons are the person's own, while the wordings may have been lifted from a post.
        """
        prompts = self.mind.prompts
        language = fields.get("language", self.workspace.settings.language)
        numbered = list(enumerate(fields.get("objections", ()), 1))
        wordings = self.listing("Turned down", [f"{number}. {text}" for number, (text, _) in numbered])
        fields["objections"] = "\n".join([wordings, *(f"Reason for {number}: {why}" for number, (_, why) in numbered)])
        return Prompt(prompts.render("learner"), in_language(prompts, language, prompts.render(name, **fields)))

    def fitting(self, size: int, build: Callable[[int], Prompt], answer_tokens: int) -> tuple[int, Prompt]:
        """How many of `size` items fit the window, so that the evidence names only what the model saw."""
        sizes = [size >> halvings for halvings in range(size.bit_length())]
        forms = [replace(build(n), shed="" if n == size else f"items_to_{n}") for n in sizes]
        form, _ = fit(forms, answer_tokens, self.mind.model.backend.context_tokens())
        return sizes[forms.index(form)], form

    def saved_answer(self, purpose: str, about: object, make: Callable[[], str]) -> str:
        """`about` identifies the question, which the prompt cannot, since its nonces differ every time."""
        db, answers = self.workspace.db, ANSWERS.of(self.command)
        made_by = [self.mind.model.backend.name, self.mind.prompts.version(purpose), self.workspace.settings.language]
        key = digest(json.dumps([purpose, about, *made_by]))
        if key not in (saved := answers.get(db)):
            saved[key] = make()
            answers.put(db, saved)
        return saved[key]

    def ask(self, purpose: str, about: object, prompt: Prompt, shape: type[Shape], max_tokens: int) -> Shape:
        def make() -> str:
            answer = self.thinker.structured(purpose, prompt, shape, max_tokens) or self.mind.model.structured(
                purpose, [prompt], shape, max_tokens=max_tokens, temperature=0.4
            )
            return answer.model_dump_json()

        return shape.model_validate_json(self.saved_answer(purpose, [about, shape.model_json_schema()], make))

    # The results

    def copied(self, prompt: str, wording: str, patterns: Sequence[Pattern] = ()) -> str:
        """Why the wording is not the model's own work, or empty."""
        own = phrases(wording, 3)
        if 2 * len(own & phrases(self.mind.prompts.templates[prompt], 3)) > len(own):
            return "the model only repeated the example in its prompt."
        if any(pastes(wording, pattern.text) for pattern in patterns):
            return "the model pasted an observation, and drew nothing from it."
        return ""

    def skip(self, subject: str, reason: str, explanation: str) -> None:
        self.workspace.calls.record("decision", self.command, reason)
        self.remarks.append(f"{subject}: {explanation}")

    def fault(self, subject: str, error: ModelError) -> None:
        """One bad answer does not end a run, but a run with no proposal then counts as failed."""
        self.workspace.calls.record("fault", self.command, error.reason)
        self.remarks.append(f"{subject}: {error.cause} It is left for the next run.")
        self.failure = error

    def lineage(self, patterns: Sequence[Pattern]) -> Evidence:
        sources = self.store.sources([pattern.id for pattern in patterns])
        return {
            "patterns": [{"id": pattern.id, "text": pattern.text} for pattern in patterns],
            "episodes": sorted({source.episode for source in sources if source.episode}),
            "days": len({day_of(source.at) for source in sources}),
            "authors": sorted({source.author for source in sources if source.author}),
        }

    def new_path(self, folder: str, title: str) -> str:
        """`SLUG-YYYYMMDD.md`, clashing with no file and no other proposal."""
        undecided = (*self.gate.in_state("waiting"), *self.proposals, *self.set_aside)
        taken = {edit.path for proposal in undecided for edit in proposal.edits}
        stem = f"{folder}/{slug(title)}-{day_of(self.workspace.clock.now()).replace('-', '')}"
        path, number = f"{stem}.md", 1
        while path in taken or (self.workspace.home.root / path).exists():
            number += 1
            path = f"{stem}-{number}.md"
        return path

    def edit(self, path: str, text: str | None) -> Edit:
        return Edit.of(path, self.files.get(path), text)

    def propose(self, kind: Kind, title: str, edits: Sequence[Edit], evidence: Evidence, **more: Any) -> None:
        if pins := self.gate.pins.touched(edits):
            self.skip(title, "pinned", f'it would change the pinned clause "{one_line(pins[0])}"')
            return
        if doubts := value_doubts(self.mind, edits, more.get("clauses", ())):
            evidence = evidence | {"doubts": doubts}
        if traces := self.thinker.behind(new_texts(edits, more.get("clauses", ()))):
            evidence = evidence | {"thinking_traces": traces}
        now = self.workspace.clock.now()
        evidence = evidence | {"model": self.mind.model.backend.name, "snapshot": self._snapshot}
        proposal = Proposal(
            kind=kind, title=title, command=self.command, created_at=now, edits=tuple(edits), evidence=evidence, **more
        )
        if proposal.set_aside:
            self.set_aside.append(proposal)
            self.remarks.append(f"Set aside, as {proposal.id}: {title}. {trial_headline(evidence['trial'])}.")
        else:
            self.proposals.append(proposal)

    def save_progress(self, state: State[_Value], value: _Value) -> None:
        """For the next run. It is stored only together with this run's proposals."""
        self._progress_to_save.append(partial(state.put, self.workspace.db, value))

    def commit(self) -> None:
        with self.workspace.db.transaction():
            quarantined = self.store.quarantined()
            for group in (self.proposals, self.set_aside):
                for proposal in list(group):
                    if quarantined.intersection(patterns_behind(self.gate, proposal)):
                        group.remove(proposal)
                        self.skip(proposal.title, "forgotten", "one of its sources was forgotten during this run.")
                    else:
                        self.gate.stage(proposal)
            for save in self._progress_to_save:
                save()
            ANSWERS.of(self.command).put(self.workspace.db, {})
            self.thinker.clear()


def _as_existing(kind: Kind, status: Status, proposal: Proposal) -> ExistingValue:
    if proposal.text:
        document = parse_document(proposal.edits[0].path, proposal.text.encode())
    else:  # of a candidate that 2.x showed, only these two are on record
        document = Document("", "", proposal.evidence.get("name", ""), proposal.evidence.get("description", ""), "")
    return ExistingValue(status, document.name, summary_of(kind, document), document.path, document.body, proposal.id)
