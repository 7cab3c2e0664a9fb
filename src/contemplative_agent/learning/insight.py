"""`insight`: a few skills, from the themes with the widest support that no known skill covers."""

from collections.abc import Sequence

from pydantic import create_model

from contemplative_agent.home.text import count, one_line, words
from contemplative_agent.learning.known import Known, known_values, nearest, summary_of
from contemplative_agent.learning.skill_text import ANSWER_TOKENS, SkillText
from contemplative_agent.learning.study import NO_PATTERNS, Study
from contemplative_agent.learning.themes import CLUSTER, MIN_SUPPORT, Theme, find_themes
from contemplative_agent.learning.wording import one_of
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.memory.patterns import Pattern
from contemplative_agent.values.documents import parse_document

# On the embedder's reference scale. Between the two, resemblance cannot tell, so the model compares.
UNRELATED = 0.70
SAME = 0.92
_SHOWN = 8
_COMPARED = 4
_LOOKS_PER_PROPOSAL = 3
_COVERED_PATTERNS = "insight_covered"
_COVERED = {
    "adopted": "the skill {} covers it.",
    "waiting": "the waiting skill {} covers it.",
    "rejected": "it is like {}, which you turned down.",
    "sibling": "merged into {}.",
}


def propose_skills(study: Study, *, full: bool = False, limit: int = 5) -> None:
    """Patterns count as considered only once their theme was decided, so all the rest come up again."""
    if not study.store.live_count():
        study.remarks.append(NO_PATTERNS)
        return
    study.mind.check()
    covered = set(study.workspace.db.get(_COVERED_PATTERNS, []))
    considered = covered | _proposed_patterns(study)
    study.say(f"Clustering {count(len(study.live), 'pattern')}")
    themes = find_themes(study.store, study.live, study.mind.embedder, () if full else considered)
    if not themes:
        again = " --full looks again at those that earlier runs considered." if considered and not full else ""
        study.remarks.append(
            f"No new theme has been observed {MIN_SUPPORT} times yet. The patterns are kept for later.{again}"
        )
        return
    best = themes[: limit * _LOOKS_PER_PROPOSAL]
    seen = [[pattern.id for pattern in theme.patterns] for theme in best]
    study.snapshot(options={"full": full, "limit": limit}, threshold=CLUSTER, themes=seen)
    decided = 0
    for number, theme in enumerate(best, 1):
        if len(study.proposals) >= limit:
            break
        subject = f"Theme {number} ({count(len(theme.patterns), 'pattern')}, {count(theme.days, 'day')})"
        study.say(f"{subject}: writing a skill")
        try:
            _consider(study, theme, subject)
        except BadAnswer as error:
            study.fault(subject, error)
        else:
            covered.update(pattern.id for pattern in theme.patterns)
            decided += 1
    study.progress[_COVERED_PATTERNS] = sorted(covered - _proposed_patterns(study))
    if left := len(themes) - decided:
        study.remarks.append(f"Left for a later run: {count(left, 'theme')}.")


def _proposed_patterns(study: Study) -> set[str]:
    """Those of a withdrawn proposal are left out, so they come up again."""
    earlier = [proposal for state in ("waiting", "approved", "rejected") for proposal in study.gate.in_state(state)]
    skills = (proposal for proposal in (*earlier, *study.proposals) if proposal.kind == "skill")
    return {pattern["id"] for proposal in skills for pattern in proposal.evidence.get("patterns", ())}


def _write(study: Study, purpose: str, patterns: Sequence[Pattern], **fields: object) -> tuple[SkillText, int]:
    fields["objections"] = study.objections("skill")

    def build(size: int) -> Prompt:
        listing = study.listing("Observations", [f"- {pattern.text}" for pattern in patterns[:size]])
        return study.prompt(purpose, patterns=listing, **fields)

    size, prompt = study.fitting(min(_SHOWN, len(patterns)), build, ANSWER_TOKENS)
    about = [[pattern.id for pattern in patterns[:size]], fields]
    return study.ask(purpose, about, prompt, SkillText, ANSWER_TOKENS).tidied(), size


def _consider(study: Study, theme: Theme, subject: str) -> None:
    """The writer sees no existing skill, so that it does not just restate one. Comparing comes after."""
    skill, shown = _write(study, "write-skill", theme.patterns)
    known = known_values(study, "skill")
    near = nearest(study.mind.embedder, summary_of("skill", parse_document("new.md", skill.markdown().encode())), known)
    match, relation = _compare(study, skill, near)
    evidence = study.lineage(theme.patterns) | {"shown": shown, "nearest": near[0][0].evidence if near else None}
    if match and match.standing == "adopted" and relation == "extends":
        # An edit of this file may already wait, and two would undo each other.
        match = next((k for k in known if k.path == match.path and k.standing in ("waiting", "sibling")), match)
    if match is None:
        names = {item.name for item in known if item.standing != "rejected"}
        path = study.new_path("skills", skill.title)
        name = path.removeprefix("skills/").removesuffix(".md") if skill.name in names else skill.name
        study.propose("skill", f"New skill: {skill.title}", [study.edit(path, skill.markdown(name))], evidence)
    elif match.standing == "adopted" and relation == "extends":
        study.say(f"{subject}: revising an existing skill")
        revised, _ = _write(study, "revise-skill", theme.patterns, skill=match.body)
        if " ".join(words(revised.action)) in " ".join(words(match.body)):
            study.skip(subject, "covered", _COVERED["adopted"].format(match.name))
            return
        edit = study.edit(match.path, revised.markdown(match.name))
        study.propose("skill", f"Revise skill: {match.name}", [edit], evidence | {"nearest": None})
    else:
        study.skip(subject, f"covered_by_{match.standing}", _COVERED[match.standing].format(match.name))
        if match.standing == "sibling":
            _add_support(study, match.proposal, theme)


def _compare(study: Study, skill: SkillText, near: Sequence[tuple[Known, float]]) -> tuple[Known | None, str]:
    if near and near[0][1] >= SAME:
        return near[0][0], "same"
    offered = {f"{n}. {item.name}": item for n, (item, score) in enumerate(near[:_COMPARED], 1) if score >= UNRELATED}
    if not offered:
        return None, "different"
    lines = [f"{label} - {one_line(item.summary.partition(': ')[2], 240)}" for label, item in offered.items()]
    new = f"{skill.title}. {skill.when} {skill.action}"
    prompt = study.prompt(
        "compare-skills", skill=study.listing("New skill", [new]), known=study.listing("Known skills", lines)
    )
    shape = create_model(
        "Comparison", closest=(one_of(offered), ...), relation=(one_of(["different", "extends", "same"]), ...)
    )
    answer = study.ask("compare-skills", [new, lines], prompt, shape, 120).model_dump()
    return None if answer["relation"] == "different" else offered[answer["closest"]], answer["relation"]


def _add_support(study: Study, proposal_id: str, theme: Theme) -> None:
    for place, proposal in enumerate(study.proposals):
        if proposal.id == proposal_id:
            earlier = study.store.named([pattern["id"] for pattern in proposal.evidence["patterns"]])
            evidence = proposal.evidence | study.lineage([*earlier, *theme.patterns])
            study.proposals[place] = proposal.model_copy(update={"evidence": evidence})
