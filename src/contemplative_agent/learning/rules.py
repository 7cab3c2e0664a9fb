"""`rules-distill`: the stance that a family of skills shares, if no rule or clause holds it already."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import BaseModel

from contemplative_agent.home.database import State
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import count, one_line, phrases
from contemplative_agent.learning.candidates import Candidate, propose_tried
from contemplative_agent.learning.insight import by_typicality
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.wording import sentences, tidy, tidy_title, title_field, usable
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.memory.clustering import cluster
from contemplative_agent.values.clauses import split_clauses
from contemplative_agent.values.documents import Document, parse_document
from contemplative_agent.values.evidence import Evidence
from contemplative_agent.values.existing import ExistingValue, nearest, summary_of
from contemplative_agent.values.origins import steps_behind, values_resting_on

MIN_SKILLS = 3
ALIKE = 0.68  # on the embedder's reference scale, as is RESTATES
RESTATES = 0.88
TOGETHER = 0.4  # the cosine between the sets of actions for which two skills were chosen
MIN_SHARE = 0.25  # of actions: a rule is in every prompt, so its skills must be wanted often
_ENOUGH_CHOICES = 100
_LIFTED = 0.5  # the share of its phrases that a rule may not have in common with one value file
_MIN_PICKS = 5
_SHOWN = 8
_LOOKS_PER_PROPOSAL = 3
_CONSIDERED: State[list[str]] = State("rules_considered", list[str], [])
_PRACTICE, _RATIONALE, _ANSWER_TOKENS = 300, 300, 400


class RuleText(BaseModel):
    # Named unlike the headings of a rule file, which a small model would take as a cue to copy one.
    shared_habit: str = sentences(_PRACTICE)
    reason: str = sentences(_RATIONALE)
    title: str = title_field()
    verdict: Literal["new rule", "already said", "nothing shared"]


@dataclass(frozen=True)
class Family:
    skills: tuple[Document, ...]
    used_together: bool
    share: float
    """Of the actions for which the model chose skills, those for which it chose one of these."""

    @property
    def key(self) -> str:
        return digest(" ".join(sorted(skill.hash for skill in self.skills)))[:16]


def propose_rules(run: PipelineRun, *, full: bool = False, limit: int = 2) -> None:
    if len(run.values.skills) < MIN_SKILLS:
        run.remarks.append(f"A rule needs {MIN_SKILLS} skills, and there are {len(run.values.skills)}. Run `insight`.")
        return
    run.mind.check()
    choices, considered = run.model_choices, run.progress(_CONSIDERED)
    families = find_families(run)
    if tainted := set(values_resting_on(run.gate, run.store.quarantined().intersection)):
        families = [family for family in families if not tainted & {skill.path for skill in family.skills}]
        run.remarks.append(f"Nothing is built on what rests on a forgotten source: {', '.join(sorted(tainted))}.")
    if len(choices) >= _ENOUGH_CHOICES and (rare := [family for family in families if family.share < MIN_SHARE]):
        run.remarks.append(
            f"In under {MIN_SHARE:.0%} of actions, too seldom for a rule: {count(len(rare), 'family', 'families')}."
        )
        if not (families := [family for family in families if family.share >= MIN_SHARE]):
            return
    fresh = [family for family in families if full or family.key not in considered][: limit * _LOOKS_PER_PROPOSAL]
    if not fresh:
        run.remarks.append(
            "Every family of skills was considered before. --full looks again."
            if families
            else f"No {MIN_SKILLS} skills are alike, and no two are often chosen together."
        )
        return
    seen = [[skill.path for skill in family.skills] for family in fresh]
    run.snapshot(options={"full": full, "limit": limit}, threshold=ALIKE, choices=len(choices), families=seen)
    for number, family in enumerate(fresh, 1):
        if len(run.proposals) >= limit:
            break
        subject = f"Family {number} ({count(len(family.skills), 'skill')})"
        run.say(f"{subject}: looking for a rule")
        try:
            _consider(run, family, subject)
        except BadAnswer as error:
            run.fault(subject, error)
        else:
            considered.add(family.key)
    run.save_progress(_CONSIDERED, sorted(considered))


def find_families(run: PipelineRun) -> list[Family]:
    """Skills that are chosen together come first, as use is better evidence than resemblance."""
    skills, choices, embedder = run.values.skills, run.model_choices, run.mind.embedder
    picks = np.array([[skill.path in choice.chosen for choice in choices] for skill in skills], np.float32)
    used = np.flatnonzero(picks.sum(axis=1) >= _MIN_PICKS)
    together = cluster(picks[used] / np.linalg.norm(picks[used], axis=1, keepdims=True), TOGETHER)
    vectors = embedder.remembered([summary_of("skill", skill) for skill in skills])
    groups = {frozenset(g): False for g in cluster(vectors, embedder.cosine_for(ALIKE)) if len(g) >= MIN_SKILLS}
    groups |= {frozenset(used[group].tolist()): True for group in together if len(group) >= 2}
    families = []
    for group, by_use in groups.items():
        rows = by_typicality(sorted(group), vectors)
        share = float(picks[rows].any(axis=0).mean()) if choices else 0.0
        families.append(Family(tuple(skills[row] for row in rows), by_use, share))
    return sorted(families, key=lambda family: (family.used_together, family.share, len(family.skills)), reverse=True)


def _consider(run: PipelineRun, family: Family, subject: str) -> None:
    answer, size = _write(run, family)
    if answer.verdict != "new rule":
        run.skip(subject, "no_rule", f"the model found no rule here ({answer.verdict}).")
        return
    title, practice = tidy_title(answer.title), tidy(answer.shared_habit, _PRACTICE)
    if not title or not usable(practice):
        raise BadAnswer("The model's rule had no usable title or practice.", "Use a more capable model.")
    text = f"---\nrepeat: true\n---\n\n# {title}\n\n**Practice:** {practice}\n"
    if usable(rationale := tidy(answer.reason, _RATIONALE)):
        text += f"\n**Rationale:** {rationale}\n"
    if path := _lifted_from(run, practice):
        run.skip(subject, "restates", f"its rule only restates {path}.")
        return
    closest, score = _closest_value(run, practice, text)
    if score >= RESTATES:
        run.skip(subject, "restates", f"its rule only restates {closest.name} ({closest.shown_status}).")
        return
    why = "These skills are often chosen together" if family.used_together else "These skills are alike"
    if (actions := len(run.model_choices)) >= _MIN_PICKS:
        why += f"; one of them was chosen for {family.share:.0%} of {count(actions, 'action')}"
    why += "."
    paths = [skill.path for skill in family.skills[:size]]
    evidence: Evidence = {"skills": paths, "why": why, "nearest": closest.evidence}
    candidate = Candidate("rule", f"New rule: {title}", run.new_path("rules", title), text, practice)
    propose_tried(run, replace(candidate, written_from=_episodes_behind(run, paths)), evidence)


def _episodes_behind(run: PipelineRun, skills: list[str]) -> set[str]:
    proposals = [step.proposal for path in skills for step in steps_behind(run.gate, path) if step.proposal]
    return {episode for proposal in proposals for episode in proposal.evidence.get("episodes", ())}


def _write(run: PipelineRun, family: Family) -> tuple[RuleText, int]:
    """The model's rule, and how many of the family's skills it saw."""
    in_force = "\n\n".join(document.body for document in (*run.values.constitution, *run.values.rules))
    fields = {"values": in_force or "None.", "objections": run.objections("rule")}
    lines = []
    for skill in family.skills:
        below_title = skill.body.partition("\n")[2]
        lines.append(f"- {summary_of('skill', skill)} {one_line(below_title, 240)}")

    def build(size: int) -> Prompt:
        return run.prompt("write-rule", skills="\n".join(lines[:size]), **fields)

    size, prompt = run.fitting(min(_SHOWN, len(lines)), build, _ANSWER_TOKENS)
    return run.ask("write-rule", [family.key, fields], prompt, RuleText, _ANSWER_TOKENS), size


def _lifted_from(run: PipelineRun, practice: str) -> str | None:
    """The value file that holds most of the rule's phrases, if there is one."""
    own = phrases(practice, 4)
    for document in (*run.values.core, *run.values.skills):
        if own and len(own & phrases(f"{document.description} {document.body}", 4)) >= _LIFTED * len(own):
            return document.path
    return None


def _closest_value(run: PipelineRun, practice: str, text: str) -> tuple[ExistingValue, float]:
    """Of all rules, clauses and skills, the nearest to the rule's practice or to its whole text."""
    existing = run.existing_values("rule")
    for document in run.values.constitution:
        for clause in split_clauses(document.body):
            existing.append(ExistingValue("adopted", document.path, " ".join(clause.text.split())))
    existing += [ExistingValue("adopted", skill.name, one_line(skill.body, 600)) for skill in run.values.skills]
    probes = (practice, summary_of("rule", parse_document("new.md", text.encode())))
    return max((nearest(run.mind.embedder, probe, existing)[0] for probe in probes), key=lambda pair: pair[1])
