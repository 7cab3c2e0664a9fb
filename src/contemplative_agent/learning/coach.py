"""`coach`: for each wish that recurs in the owner's feedback, the smallest change that meets it.

That is a rule of one sentence; a skill, if the wish names a situation; or a revision, if a value in force says the
same too weakly or says the opposite.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

from pydantic import BaseModel

from contemplative_agent.home.database import State
from contemplative_agent.home.files import decode
from contemplative_agent.home.text import count, one_line, words
from contemplative_agent.learning.candidates import Candidate, propose_tried
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.wishes import CLEAR, Wish, are_opposed, changes_of, likeness, recurring, spell_out
from contemplative_agent.learning.wording import has_scaffolding, sentences, slug, tidy, tidy_title, title_field
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.memory.forgotten import Forgotten
from contemplative_agent.social.feedback import MIN_MARKS, Mark, has_lost_its_marks, read_marks
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.values.documents import Document, parse_document
from contemplative_agent.values.evidence import Evidence
from contemplative_agent.values.proposal import Kind, Proposal

_NEWEST = 200  # marks
_WISHES_SHOWN = 5
_FEWEST_WORDS = 5
_WHEN_CHARS, _RULE_CHARS, _COMPARED_CHARS = 140, 240, 400
# The keys of the marks that an earlier run looked at and made no proposal from.
_CONSIDERED: State[list[str]] = State("coach_considered", list[str], [])


class CoachedText(BaseModel):
    only_when: str = sentences(_WHEN_CHARS)
    rule: str = sentences(_RULE_CHARS)
    title: str = title_field()

    @property
    def whole(self) -> str:
        """The instruction, with the situation that it is for."""
        return f"{self.only_when}: {self.rule}" if self.only_when else self.rule


def coach(
    run: PipelineRun, *, full: bool = False, limit: int = 3, marks: Sequence[Mapping[str, object]] | None = None
) -> None:
    """`marks` are those of a snapshot that is replayed. Otherwise they are read from the audit log."""
    given = _telling_marks(run) if marks is None else [Mark.model_validate(mark) for mark in marks]
    if len({mark.id for mark in given}) < MIN_MARKS:
        run.remarks.append(f"A wish must recur, so give a reason on {MIN_MARKS} texts or more. `activity` lists them.")
        return
    considered, keys = run.progress(_CONSIDERED), {mark.key for mark in given}
    fresh = keys - _cited(_earlier_proposals(run))
    if not full:
        fresh -= considered
    if not fresh:
        run.remarks.append("There is no new feedback since the last run.")
        return
    run.mind.check()
    run.snapshot(options={"full": full, "limit": limit, "marks": [mark.model_dump() for mark in given]})
    wishes = spell_out(run, given)
    groups, left = recurring(run, wishes, fresh), set()
    if run.failure:
        left = keys - {wish.mark.key for wish in wishes}
    if not groups:
        run.remarks.append(f"Nothing new recurs in your feedback on {count(len(given), 'text')}. It is kept for later.")
    for group in groups:
        subject = f'"{group[0].text}" ({count(len(group), "mark")})'
        try:
            if len(run.proposals) >= limit:
                run.remarks.append(f"{subject}: left for a later run.")
            elif _consider(run, group, subject):
                continue
        except BadAnswer as error:
            run.fault(subject, error)
        left |= {wish.mark.key for wish in group}
    if marks is None:
        left |= _drop_unsupported(run)
    # Marks behind a proposal stay out, so that they come up again if it goes stale or is withdrawn.
    run.save_progress(_CONSIDERED, sorted(keys - left - _cited(_earlier_proposals(run))))


def _drop_unsupported(run: PipelineRun) -> set[str]:
    """A run takes minutes, in which the owner may take feedback back. Returns the keys that dropped proposals cite."""
    standing = {mark.key for mark in read_marks(run.workspace)}
    fallen = [proposal for proposal in (*run.proposals, *run.set_aside) if has_lost_its_marks(proposal, standing)]
    for proposal in fallen:
        (run.set_aside if proposal.set_aside else run.proposals).remove(proposal)
        run.skip(proposal.title, "feedback_withdrawn", "the feedback behind it was withdrawn or changed meanwhile.")
    return _cited(fallen)


def _telling_marks(run: PipelineRun) -> list[Mark]:
    """Those that say what the owner wants. A reason is the owner's own word, and counts whomever the text answered.
    An edit is read from the text, so it does not count if the text's source was forgotten."""
    forgotten, marks = Forgotten(run.workspace.db), read_marks(run.workspace)[-_NEWEST:]
    telling = [m for m in marks if m.reason or (changes_of(m) and not forgotten.covers(m.id, m.authors))]
    if silent := len({mark.id for mark in marks} - {mark.id for mark in telling}):
        run.remarks.append(
            f"Your feedback on {count(silent, 'text')} has no reason to learn from. "
            "`feedback` lists it, and `feedback ID --good|--bad --reason TEXT` adds one."
        )
    return telling


def _earlier_proposals(run: PipelineRun) -> list[Proposal]:
    """Those made from feedback, this run's included. One that went stale or was withdrawn does not count."""
    waiting = [proposal for proposal in run.gate.in_state("waiting") if not run.gate.changed_since(proposal)]
    every = (*run.gate.in_state("approved"), *run.gate.in_state("rejected"), *waiting, *run.proposals, *run.set_aside)
    return [proposal for proposal in every if proposal.evidence.get("owner_marks")]


def _cited(proposals: Sequence[Proposal]) -> set[str]:
    return {mark["key"] for proposal in proposals for mark in proposal.evidence["owner_marks"]}


def _consider(run: PipelineRun, group: Sequence[Wish], subject: str) -> bool:
    """Whether the group is dealt with. If not, it comes up again in the next run."""
    wish, keys = group[0].text, {wish.mark.key for wish in group}
    earlier = [proposal for proposal in _earlier_proposals(run) if keys & _cited([proposal])]
    for proposal in _undecided(run):
        text = _gist(parse_document(proposal.edits[0].path, proposal.text.encode()))
        if proposal in earlier or likeness(run, text, wish) > 0:
            run.skip(subject, "covered_by_waiting", f"{proposal.id} already asks for that.")
            return True
        if are_opposed(run, text, wish):
            run.skip(subject, "opposed_by_waiting", f"{proposal.id} asks for the opposite. Decide on it first.")
            return proposal in run.proposals  # which stems from newer feedback
    weak = _value_that_says_it(run, wish, earlier)
    if weak and not _was_broken(run, weak, group):
        run.skip(subject, "covered_by_adopted", f"{weak.path} says so, and you have faulted no text written under it.")
        return True
    run.say(f"{subject}: writing a rule")
    written = _write(run, group, weak, earlier)
    answers = {rule: are_opposed(run, _gist(rule), written.whole) for rule in run.values.rules if rule != weak}
    opposed = [rule for rule, answer in answers.items() if answer]
    why = f"Your feedback on {count(len({wish.mark.id for wish in group}), 'text')} comes to this: {wish}"
    if opposed:
        why += f" That goes against {', '.join(rule.path for rule in opposed)}."
    if None in answers.values():
        why += " This model cannot tell whether that goes against another rule, so check it yourself."
    evidence: Evidence = {"why": why, "owner_marks": [wish.cited for wish in group]}

    def candidate(text: CoachedText, fallback: Candidate | None = None) -> Candidate:
        change, behind = _smallest_change(run, text, weak, opposed), {wish.mark.id for wish in group}
        return replace(change, written_from=behind, asked_for=True, fallback=fallback)

    # In making a wish concrete the model may lose its point, so the wish itself is the second try.
    is_other = not (written.only_when or weak) and words(wish) != words(written.rule) and tidy_title(wish)
    as_wished = candidate(CoachedText(only_when="", rule=wish, title=tidy_title(wish))) if is_other else None
    propose_tried(run, candidate(written, as_wished), evidence)
    return True


def _undecided(run: PipelineRun) -> list[Proposal]:
    """The rules and skills from feedback that wait for the owner, without those that failed their trial."""
    return [p for p in _earlier_proposals(run) if p.state == "waiting" and not p.set_aside]


def _gist(document: Document) -> str:
    return one_line(document.prose or document.body, _COMPARED_CHARS)


def _value_that_says_it(run: PipelineRun, wish: str, earlier: Sequence[Proposal]) -> Document | None:
    """The rule or skill in force that came from the same feedback, or else a rule that plainly asks for the same."""
    adopted = {proposal.edits[0].path for proposal in earlier if proposal.state == "approved"}
    for document in (*run.values.rules, *run.values.skills):
        if document.path in adopted:
            return document
    return next((rule for rule in run.values.rules if likeness(run, _gist(rule), wish) > CLEAR), None)


def _was_broken(run: PipelineRun, value: Document, group: Sequence[Wish]) -> bool:
    """Whether the owner faulted a text that was written with the value, as it is now, in its prompt."""
    entries = [Outbox(run.workspace).find(wish.mark.id) for wish in group if wish.mark.verdict == "bad"]
    return any(entry and entry.values.get(value.path) == value.hash for entry in entries)


def _write(run: PipelineRun, group: Sequence[Wish], weak: Document | None, earlier: Sequence[Proposal]) -> CoachedText:
    wishes = list(dict.fromkeys(wish.text for wish in group))[:_WISHES_SHOWN]
    rejected = [proposal for proposal in earlier if proposal.state == "rejected"]
    size = round(median(len(words(wish.mark.text)) for wish in group))
    fields = {
        "half": max(_FEWEST_WORDS, size // 2),
        "double": 2 * max(_FEWEST_WORDS, size),
        "weak": _gist(weak) if weak else "",
        "objections": [(_gist(parse_document("", p.text.encode())), p.reason or "none given") for p in rejected],
    }
    prompt = run.prompt("coach-write", wishes=" ".join(wishes), **fields)
    answer = run.ask("coach-write", [wishes, fields], prompt, CoachedText, 250)
    when, rule = tidy(answer.only_when, _WHEN_CHARS).rstrip(".,:"), tidy(answer.rule, _RULE_CHARS)
    if not words(rule) or has_scaffolding(f"{when} {rule}") or not (title := tidy_title(answer.title)):
        raise BadAnswer("The model's rule had no usable title or instruction.", "Use a more capable model.")
    return CoachedText(only_when=when, rule=rule, title=title)


def _smallest_change(
    run: PipelineRun, written: CoachedText, weak: Document | None, opposed: Sequence[Document]
) -> Candidate:
    """A rule that says the opposite gives way, or for a single situation gains an exception.
    A value that was too weak is replaced if it is one of the coach's, and otherwise gains a sentence.
    Either way a rule is then repeated after each task."""
    new = _new_value(run, written)
    revised = weak or next(iter(opposed), None)
    if revised is None:
        return new
    before = decode(run.files[revised.path], revised.path)
    is_rule, is_coached = revised in run.values.rules, "\norigin: coach\n" in before
    text = f"{before.rstrip()}\n\n{written.whole}\n"
    if (is_coached or revised in opposed) and is_rule == (new.kind == "rule"):
        text = new.text
    elif is_rule and not before.startswith("---"):
        text = f"---\nrepeat: true\n---\n\n{text}"
    kind: Kind = "rule" if is_rule else "skill"
    retired = [rule.path for rule in opposed if rule != revised and not written.only_when]
    return Candidate(kind, f"Revise {kind}: {revised.name}", revised.path, text, written.rule, retires=retired)


def _new_value(run: PipelineRun, written: CoachedText) -> Candidate:
    title, body = written.title, f"# {written.title}\n\n{written.whole}\n"
    if not written.only_when:
        text = f"---\norigin: coach\nrepeat: true\n---\n\n{body}"
        return Candidate("rule", f"New rule: {title}", run.new_path("rules", title), text, written.rule)
    name, description = (json.dumps(field, ensure_ascii=False) for field in (slug(title), written.only_when))
    text = f"---\nname: {name}\ndescription: {description}\norigin: coach\nrepeat: true\n---\n\n{body}"
    return Candidate("skill", f"New skill: {title}", run.new_path("skills", title), text, written.rule)
