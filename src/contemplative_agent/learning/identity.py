"""`distill-identity`: a sentence or two for the identity, from the patterns of the self_reflection view.

The model never sees the present identity: asked to revise a text, it barely changes it. Code places what it writes.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from pydantic import Field, create_model

from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import count, split_sentences, words
from contemplative_agent.learning.checks import checked_wording
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.support import evidence_for, thinness, waits_for_support
from contemplative_agent.learning.wording import one_of, sentences, tidy, usable
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.untrusted import neutralise
from contemplative_agent.memory.patterns import Pattern
from contemplative_agent.social.form import without_label
from contemplative_agent.values.clauses import Clause, ClauseEdit, exact_text, split_clauses
from contemplative_agent.values.proposal import Edit

MAX_EDITS = 2
# On the embedder's reference scale. From VARIANT, a sentence replaces one that the agent added earlier.
VARIANT, RESTATES = 0.80, 0.90
_LOOKS = 3
_SHOWN = 6
_SENTENCE_CHARS = 240
_PROMPT = "distill-identity"
_ANSWER_TOKENS = 400


def propose_identity(run: PipelineRun, *, fresh: bool = False) -> None:
    """With `fresh`, or where there is no identity to keep, a whole new text."""
    if run.is_blocked("identity") or not run.has_patterns():
        return
    run.mind.check()
    if not (patterns := run.view("self_reflection")):
        run.remarks.append("No pattern passes the view self_reflection. Lower its threshold, or wait for more.")
        return
    if waits_for_support(run, "Identity", patterns):
        return
    if fresh or run.workspace.home.identity.name not in run.files:
        _propose_fresh(run, patterns)
    else:
        _propose_edits(run, patterns)


def _propose_edits(run: PipelineRun, patterns: Sequence[Pattern]) -> None:
    approved = [p for p in run.gate.in_state("approved") if p.kind == "identity" and p.clauses]
    used = {pattern for proposal in approved for pattern in proposal.cited}
    if not (unused := [pattern for pattern in patterns if pattern.id not in used]):
        run.remarks.append("Every pattern in the view self_reflection has gone into the identity. Wait for more.")
        return
    run.snapshot(options={"fresh": False}, patterns=[{"id": pattern.id, "text": pattern.text} for pattern in unused])
    agents_own = {clause.new for proposal in approved for clause in proposal.clauses}
    identity, _ = exact_text(run.files[run.workspace.home.identity.name])
    said = [sentence for clause in split_clauses(identity) for sentence in split_sentences(clause.text)]
    edits: list[ClauseEdit] = []
    for number, group in enumerate(_groups(run, unused), 1):
        subject = f"Group {number} ({count(len(group), 'pattern')})"
        if waits_for_support(run, subject, group):
            continue
        run.say(f"{subject}: looking for a habit")
        try:
            sentence, cited = _write_sentence(run, group)
        except BadAnswer as error:
            run.fault(subject, error)
            continue
        if words(sentence) in (words(text) for text, _ in run.refusals("identity")):
            run.skip(subject, "rejected_before", "you have turned down this very wording.")
        elif copied := run.copied("identity-sentence", sentence, group):
            run.skip(subject, "copied", copied)
        elif (edit := _placed(run, sentence, cited, said, agents_own, edits)) is None:
            run.skip(subject, "restates", "its sentence adds nothing new.")
        elif not waits_for_support(run, subject, cited):
            edits.append(edit)
        if len(edits) == MAX_EDITS:
            break
    if edits:
        path, title = edits[0].path, f"{count(len(edits), 'sentence')} for the identity"
        amended = Edit.amending(path, run.files[path], edits)
        run.propose("identity", title, [amended], evidence_for(run, edits, said), clauses=tuple(edits))


def _groups(run: PipelineRun, patterns: Sequence[Pattern]) -> Iterator[list[Pattern]]:
    """The view's best pattern with those most like it, then the same among the rest."""
    vectors = run.mind.embedder.embed([pattern.text for pattern in patterns])
    left = list(range(len(patterns)))
    for _ in range(_LOOKS):
        if not left:
            return
        likeness = vectors @ vectors[left[0]]
        group = sorted(left, key=likeness.__getitem__, reverse=True)[:_SHOWN]
        yield [patterns[row] for row in group]
        left = [row for row in left if row not in group]


def _write_sentence(run: PipelineRun, patterns: Sequence[Pattern]) -> tuple[str, list[Pattern]]:
    """One habit, and the patterns that the model cites for it."""
    objections = run.objections("identity")

    def build(size: int) -> Prompt:
        lines = [f"{number}. {pattern.text}" for number, pattern in enumerate(patterns[:size], 1)]
        return run.prompt("identity-sentence", patterns=run.listing("Observations", lines), objections=objections)

    size, prompt = run.fitting(len(patterns), build, _ANSWER_TOKENS)
    number: Any = one_of(range(1, size + 1))
    shape = create_model(
        "Habit", habit=(str, sentences(_SENTENCE_CHARS)), cites=(list[number], Field(min_length=1, max_length=_SHOWN))
    )
    about = [[pattern.id for pattern in patterns[:size]], objections]
    answer = run.ask("identity-sentence", about, prompt, shape, _ANSWER_TOKENS).model_dump()
    sentence = checked_wording(run.mind, without_label(tidy(answer["habit"], _SENTENCE_CHARS))).lstrip("#-*+> ")
    if not usable(sentence):
        raise BadAnswer("The model's sentence was not usable.", "Use a more capable model.")
    return sentence, [patterns[number - 1] for number in sorted(set(answer["cites"]))]


def _placed(
    run: PipelineRun,
    sentence: str,
    cited: Sequence[Pattern],
    said: Sequence[str],
    agents_own: set[str],
    earlier: Sequence[ClauseEdit],
) -> ClauseEdit | None:
    """In place of a like sentence that the agent added before, or else as a new paragraph. None if it is said already.

    So what the owner wrote, reworded or pinned keeps its bytes.
    """
    path = run.workspace.home.identity.name
    text, _ = exact_text(run.files[path])
    clauses = split_clauses(text)
    taken = {edit.old for edit in earlier}
    end = _place_for_new(text, clauses)
    edit = ClauseEdit(
        path=path, start=end, end=end, lead="\n\n", old="", new=sentence, patterns=tuple(p.id for p in cited)
    )
    if any(run.mind.embedder.likeness(sentence, other) >= RESTATES for other in said):
        return None
    if any(run.mind.embedder.likeness(sentence, other.new) >= VARIANT for other in earlier):
        return None
    for clause in clauses:
        may_change = clause.text in agents_own - taken and not run.gate.pins.holds(clause.text)
        if may_change and run.mind.embedder.likeness(sentence, clause.text) >= VARIANT:
            return edit.model_copy(update={"start": clause.start, "end": clause.end, "old": clause.text})
    return edit


def _place_for_new(text: str, clauses: Sequence[Clause]) -> int:
    """The end, or that of the opening if sections follow it: a heading such as "What I never do" would bind it."""
    opening = list(takewhile(lambda clause: clause.headings == clauses[0].headings, clauses))
    if len(opening) < len(clauses) and clauses[-1].headings[: len(clauses[0].headings)] == clauses[0].headings:
        return opening[-1].end
    return len(text.rstrip())


def _propose_fresh(run: PipelineRun, patterns: Sequence[Pattern]) -> None:
    objections = run.objections("identity")

    def build(size: int) -> Prompt:
        listing = run.listing("Observations", [f"- {pattern.text}" for pattern in patterns[:size]])
        return run.prompt(_PROMPT, patterns=listing, objections=objections)

    size, prompt = run.fitting(len(patterns), build, _ANSWER_TOKENS)
    evidence = run.lineage(patterns[:size])
    if thin := thinness(run, patterns[:size]):
        evidence["thin_support"] = [f"It has thin support: {thin}"]
    run.snapshot(options={"fresh": True}, patterns=evidence["patterns"], objections=objections)
    run.say(f"Writing an identity from {count(size, 'pattern')}")
    text = run.saved_answer(_PROMPT, [evidence["patterns"], objections], lambda: _write(run, prompt))
    edit = run.edit(run.workspace.home.identity.name, text + "\n")
    if words(edit.before) == words(text):
        run.remarks.append("The new identity is the same as the present one.")
    else:
        run.propose("identity", f"A new identity, from {count(size, 'pattern')}", [edit], evidence)


def _write(run: PipelineRun, prompt: Prompt, tries: int = 3) -> str:
    try:
        text = without_label(
            run.thinker.text(_PROMPT, prompt, _ANSWER_TOKENS)
            or run.mind.model.text(_PROMPT, [prompt], max_tokens=_ANSWER_TOKENS, temperature=0.6)
        )
        if not usable(checked_wording(run.mind, Secrets().redact(text))):
            raise BadAnswer("The model's answer was not a self-description.", "Try again, or use a larger model.")
    except BadAnswer:
        if tries == 1:
            raise
        return _write(run, prompt, tries - 1)
    return neutralise(Secrets().redact(text))
