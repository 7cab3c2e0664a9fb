"""`insight`: a few new skills, from the themes with the widest support that no existing skill covers.

Patterns are clustered into themes. For each of the best, the model writes a skill, which is then compared with the
existing ones, and proposed as new, proposed as a revision, or dropped.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel, create_model

from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.home.database import State
from contemplative_agent.home.text import count, one_line, words
from contemplative_agent.learning.candidates import Candidate, propose_tried
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.wording import one_of, sentences, slug, tidy, tidy_title, title_field, usable
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.embedder import Embedder, Vectors
from contemplative_agent.memory.clustering import cluster
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source
from contemplative_agent.memory.vectors import Matrix
from contemplative_agent.values.documents import parse_document
from contemplative_agent.values.existing import ExistingValue, nearest, summary_of

CLUSTER = 0.70  # on the embedder's reference scale
SIBLING = 0.70  # between two clusters' directions from the centre of the pool, which needs no calibration
MIN_SUPPORT = 3  # patterns, or episodes behind them
# On the embedder's reference scale. Between the two, resemblance cannot tell, so the model compares.
UNRELATED, SAME = 0.70, 0.92
ANSWER_TOKENS = 500
_HALF_LIFE = 60 * DAY
_WHEN, _ACTION, _WHY = 240, 600, 300  # characters
_SHOWN = 8
_COMPARED = 4
_LOOKS_PER_PROPOSAL = 3
_COVERED_PATTERNS: State[list[str]] = State("insight_covered", list[str], [])
_COVERED = {
    "adopted": "the skill {} covers it.",
    "waiting": "the waiting skill {} covers it.",
    "rejected": "it is like {}, which you turned down.",
    "sibling": "merged into {}.",
}


class SkillText(BaseModel):
    when: str = sentences(_WHEN)
    action: str = sentences(_ACTION)
    why: str = sentences(_WHY)
    title: str = title_field()

    def tidied(self) -> Self:
        parts = {"when": tidy(self.when, _WHEN), "action": tidy(self.action, _ACTION), "why": tidy(self.why, _WHY)}
        if not usable(parts["when"], parts["action"]) or not (title := tidy_title(self.title)):
            raise BadAnswer("The model's skill had no usable title, trigger or action.", "Use a more capable model.")
        return self.model_copy(update=parts | {"title": title, "why": parts["why"] if usable(parts["why"]) else ""})

    @property
    def name(self) -> str:
        return slug(self.title)

    def markdown(self, name: str = "") -> str:
        fields = {"name": name or self.name, "description": self.when}
        front = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()]
        body = [f"# {self.title}", f"**When:** {self.when}", f"**Do:** {self.action}"]
        if self.why:
            body.append(f"**Why:** {self.why}")
        return "\n".join(["---", *front, "origin: insight", "repeat: true", "---", "", "\n\n".join(body), ""])


@dataclass(frozen=True)
class Theme:
    patterns: tuple[Pattern, ...]
    """The most typical first."""
    days: int
    support: float


def propose_skills(run: PipelineRun, *, full: bool = False, limit: int = 5) -> None:
    """Patterns count as considered only once their theme was decided, so all the rest come up again."""
    if not run.has_patterns():
        return
    run.mind.check()
    covered = run.progress(_COVERED_PATTERNS)
    considered = covered | _proposed_patterns(run)
    run.say(f"Clustering {count(len(run.live), 'pattern')}")
    themes = find_themes(run.store, run.live, run.mind.embedder, () if full else considered)
    if not themes:
        again = " --full looks again at those that earlier runs considered." if considered and not full else ""
        run.remarks.append(
            f"No new theme has been observed {MIN_SUPPORT} times yet. The patterns are kept for later.{again}"
        )
        return
    best = themes[: limit * _LOOKS_PER_PROPOSAL]
    seen = [[pattern.id for pattern in theme.patterns] for theme in best]
    run.snapshot(options={"full": full, "limit": limit}, threshold=CLUSTER, themes=seen)
    decided = 0
    for number, theme in enumerate(best, 1):
        if len(run.proposals) >= limit:
            break
        subject = f"Theme {number} ({count(len(theme.patterns), 'pattern')}, {count(theme.days, 'day')})"
        run.say(f"{subject}: writing a skill")
        try:
            _consider(run, theme, subject)
        except BadAnswer as error:
            run.fault(subject, error)
        else:
            covered.update(pattern.id for pattern in theme.patterns)
            decided += 1
    run.save_progress(_COVERED_PATTERNS, sorted(covered - _proposed_patterns(run)))
    if left := len(themes) - decided:
        run.remarks.append(f"Left for a later run: {count(left, 'theme')}.")


def _proposed_patterns(run: PipelineRun) -> set[str]:
    """Those of a withdrawn proposal are left out, so they come up again."""
    earlier = [proposal for state in ("waiting", "approved", "rejected") for proposal in run.gate.in_state(state)]
    skills = (proposal for proposal in (*earlier, *run.proposals, *run.set_aside) if proposal.kind == "skill")
    return {pattern["id"] for proposal in skills for pattern in proposal.evidence.get("patterns", ())}


def find_themes(store: PatternStore, live: Matrix, embedder: Embedder, considered: Collection[str]) -> list[Theme]:
    """Among the live patterns that are not `considered` and that 2.x did not flag as noise. Best first."""
    unconsidered = [number for name, number in store.live_without_noise().items() if name not in considered]
    keep = np.isin(live.numbers, unconsidered)
    if not keep.any():
        return []
    numbers, vectors = (live.numbers, live.vectors) if keep.all() else (live.numbers[keep], live.vectors[keep])
    themes, newest = [], store.latest_source_time()
    for group in _merge_siblings(cluster(vectors, embedder.cosine_for(CLUSTER)), vectors, live.vectors.mean(axis=0)):
        patterns = store.numbered(numbers[by_typicality(group, vectors)].tolist())
        sources = store.sources([pattern.id for pattern in patterns])
        episodes = {source.episode for source in sources}
        one_episode = len(episodes) == 1 and "" not in episodes  # 2.x's oldest patterns name none
        if max(len(patterns), len(episodes)) >= MIN_SUPPORT and not one_episode:
            days = len({day_of(source.at) for source in sources})
            themes.append(Theme(tuple(patterns), days, _support(sources, newest)))
    return sorted(themes, key=lambda theme: (round(theme.support, 2), len(theme.patterns)), reverse=True)


def _merge_siblings(groups: list[list[int]], vectors: Vectors, centre: Vectors) -> list[list[int]]:
    large = [group for group in groups if len(group) >= MIN_SUPPORT]
    if len(large) < 2:
        return groups
    directions = np.array([vectors[group].mean(axis=0) - centre for group in large], np.float32)
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-6)
    merged = [[row for i in family for row in large[i]] for family in cluster(directions, SIBLING)]
    return merged + [group for group in groups if len(group) < MIN_SUPPORT]


def by_typicality(rows: list[int], vectors: Vectors) -> list[int]:
    return [rows[i] for i in np.argsort(-(vectors[rows] @ vectors[rows].mean(axis=0)), kind="stable")]


def _support(sources: Sequence[Source], newest: float) -> float:
    """(1 + distinct days) x (1 + distinct authors), each fading with age. So ten observations from one afternoon
    count for less than three from three weeks, and a habit long given up for less than a present one."""
    weights = [(source, 0.5 ** ((newest - source.at) / _HALF_LIFE)) for source in sources]  # oldest first
    days = {day_of(source.at): weight for source, weight in weights}
    authors = {source.author.casefold(): weight for source, weight in weights if source.author}
    return float((1 + sum(days.values())) * (1 + sum(authors.values())))


def _consider(run: PipelineRun, theme: Theme, subject: str) -> None:
    """The writer sees no existing skill, so that it does not just restate one. Comparing comes after."""
    skill, shown = _write(run, "write-skill", theme.patterns)
    if copied := run.copied("write-skill", skill.action):  # a fault, so that the theme comes up again
        raise BadAnswer(copied.capitalize(), "Try again, or use a more capable model.")
    existing = run.existing_values("skill")
    near = nearest(
        run.mind.embedder, summary_of("skill", parse_document("new.md", skill.markdown().encode())), existing
    )
    match, relation = _compare(run, skill, near)
    evidence = run.lineage(theme.patterns) | {"shown": shown, "nearest": near[0][0].evidence if near else None}
    if match and match.status == "adopted" and relation == "extends":
        # An edit of this file may already wait, and two would undo each other.
        undecided = (value for value in existing if value.status in ("waiting", "sibling"))
        match = next((value for value in undecided if value.path == match.path), match)
    if match is None:
        names = {item.name for item in existing if item.status != "rejected"}
        path = run.new_path("skills", skill.title)
        name = path.removeprefix("skills/").removesuffix(".md") if skill.name in names else skill.name
        title, text = f"New skill: {skill.title}", skill.markdown(name)
        propose_tried(run, Candidate("skill", title, path, text, skill.action, evidence["episodes"]), evidence)
    elif match.status == "adopted" and relation == "extends":
        run.say(f"{subject}: revising an existing skill")
        revised, _ = _write(run, "revise-skill", theme.patterns, skill=match.body)
        if " ".join(words(revised.action)) in " ".join(words(match.body)):
            run.skip(subject, "covered", _COVERED["adopted"].format(match.name))
            return
        title, text = f"Revise skill: {match.name}", revised.markdown(match.name)
        candidate = Candidate("skill", title, match.path, text, revised.action, evidence["episodes"])
        propose_tried(run, candidate, evidence | {"nearest": None})
    else:
        run.skip(subject, f"covered_by_{match.status}", _COVERED[match.status].format(match.name))
        if match.status == "sibling":
            _add_support(run, match.proposal, theme)


def _write(run: PipelineRun, purpose: str, patterns: Sequence[Pattern], **fields: object) -> tuple[SkillText, int]:
    fields["objections"] = run.objections("skill")

    def build(size: int) -> Prompt:
        listing = run.listing("Observations", [f"- {pattern.text}" for pattern in patterns[:size]])
        return run.prompt(purpose, patterns=listing, **fields)

    size, prompt = run.fitting(min(_SHOWN, len(patterns)), build, ANSWER_TOKENS)
    about = [[pattern.id for pattern in patterns[:size]], fields]
    return run.ask(purpose, about, prompt, SkillText, ANSWER_TOKENS).tidied(), size


def _compare(
    run: PipelineRun, skill: SkillText, near: Sequence[tuple[ExistingValue, float]]
) -> tuple[ExistingValue | None, str]:
    if near and near[0][1] >= SAME:
        return near[0][0], "same"
    offered = {f"{n}. {item.name}": item for n, (item, score) in enumerate(near[:_COMPARED], 1) if score >= UNRELATED}
    if not offered:
        return None, "different"
    lines = [f"{label} - {one_line(item.summary.partition(': ')[2], 240)}" for label, item in offered.items()]
    new = f"{skill.title}. {skill.when} {skill.action}"
    prompt = run.prompt(
        "compare-skills", skill=run.listing("New skill", [new]), known=run.listing("Known skills", lines)
    )
    shape = create_model(
        "Comparison", closest=(one_of(offered), ...), relation=(one_of(["different", "extends", "same"]), ...)
    )
    answer = run.ask("compare-skills", [new, lines], prompt, shape, 120).model_dump()
    if answer["relation"] == "different":
        return None, "different"
    return offered[answer["closest"]], answer["relation"]


def _add_support(run: PipelineRun, proposal_id: str, theme: Theme) -> None:
    for place, proposal in enumerate(run.proposals):
        if proposal.id == proposal_id:
            earlier = run.store.named([pattern["id"] for pattern in proposal.evidence["patterns"]])
            evidence = proposal.evidence | run.lineage([*earlier, *theme.patterns])
            run.proposals[place] = proposal.model_copy(update={"evidence": evidence})
