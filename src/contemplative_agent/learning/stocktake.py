"""Stocktakes and `remove-skill`: proposals to retire a skill or a rule. No text is generated for them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from contemplative_agent.evidence.afterwards import adopted_changes, lack_of_effect, read_new_texts
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.structured import suggest
from contemplative_agent.home.text import comment_spans, count, phrases, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.llm.backend import ModelUnavailable
from contemplative_agent.values.documents import Document, parse_document
from contemplative_agent.values.folders import stem_of
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.proposal import Edit, Kind, Proposal

DUPLICATE = 0.92  # on the embedder's reference scale
SHARED_PHRASES = 0.7
UNUSED_AFTER = 600  # choices without a pick; in 2.x's records the slowest first pick took 569
_MOST = 10


def take_stock(run: PipelineRun, kind: Kind) -> None:
    if not (documents := _documents(run.files, kind)):
        run.remarks.append(f"There are no {kind}s.")
        return
    run.say(f"Checking {count(len(documents), kind)}")
    waiting = run.gate.waiting()
    leaving = {edit.path for proposal in waiting for edit in proposal.edits if edit.text is None}
    decided = (*waiting, *run.gate.in_state("rejected"))
    proposed_before = {(edit.path, edit.base) for proposal in decided if proposal.retires for edit in proposal.edits}
    findings = dict(_malformed(documents))
    if kind == "skill":
        findings = dict(_unused(run, documents)) | findings
    try:
        run.snapshot(files=[document.path for document in documents], duplicate=DUPLICATE, unused_after=UNUSED_AFTER)
        # What may be retired cannot be the copy that stays.
        findings |= dict(_duplicates(run, [d for d in documents if d not in findings and d.path not in leaving]))
    except ModelUnavailable as error:
        run.fault("The search for duplicates", error)
    findings = dict(_without_effect(run, documents)) | findings
    new = [
        (document, why) for document, why in findings.items() if (document.path, document.hash) not in proposed_before
    ]
    for document, why in new[:_MOST]:
        run.propose(kind, f"Retire {kind}: {document.name}", [run.edit(document.path, None)], {"why": why})
    if not findings and not run.failure:
        run.remarks.append(
            f"Checked {count(len(documents), kind)}, and found {'no more' if leaving else 'none'} to retire."
        )
    if old := len(findings) - len(new):
        run.remarks.append(f"Not proposed again, because it waits or you rejected it: {count(old, 'retirement')}.")
    if len(new) > _MOST:
        run.remarks.append(f"Left for a later run: {count(len(new) - _MOST, 'retirement')}.")


def _documents(files: dict[str, bytes], kind: Kind) -> list[Document]:
    return [_document(path, data) for path, data in sorted(files.items()) if path.startswith(f"{kind}s/")]


def _document(path: str, data: bytes) -> Document:
    try:
        return parse_document(path, data)
    except UsageError as error:
        return Document(path, digest(data), stem_of(path), "", "", error.cause)


def _malformed(documents: Sequence[Document]) -> Iterator[tuple[Document, str]]:
    for document in documents:
        prose = "\n".join(line for line in document.body.splitlines() if not line.startswith("#"))
        if document.problem:
            yield document, f"It is malformed: {document.problem} You could also mend it by hand."
        elif not words(prose) and not comment_spans(document.written):  # the owner may have switched it off
            yield document, "It is malformed: it has no text, or only a title."
        elif document.body.startswith("---"):
            yield document, "It is malformed: its front matter is never closed. You could also mend it by hand."


def _unused(run: PipelineRun, skills: Sequence[Document]) -> Iterator[tuple[Document, str]]:
    """Counted since the skill's last pick or last change. One that retrieval never offers is unused too."""
    choices = run.model_choices
    if len(choices) < UNUSED_AFTER:
        run.remarks.append(f"Use is judged after {UNUSED_AFTER} choices by the model, and there are {len(choices)}.")
        return
    changes = [change for change in reversed(run.gate.history.changes()) if change.source != "found"]
    latest = {path: change.at for change in changes for path in change.after}
    for skill in skills:
        since = max([latest.get(skill.path, 0), *(choice.at for choice in choices if skill.path in choice.chosen)])
        later = [choice for choice in choices if choice.at >= since and choice.passed_over(skill.path)]
        if len(later) >= UNUSED_AFTER:
            offers = count(sum(skill.path in choice.offered for choice in later), "time")
            yield skill, f"It is unused: in the last {len(later):,} actions it was offered {offers} and never chosen."


def _without_effect(run: PipelineRun, documents: Sequence[Document]) -> Iterator[tuple[Document, str]]:
    """Only a file that is still as one proposal brought it: a revision's question says nothing of the rest,
    nor the proposal's question of a wording that the owner put in its place."""
    origins = {}
    for document in documents:
        for latest in run.gate.history.of_file(document.path)[:1]:
            if latest.before[document.path] is None and latest.hashes[document.path] == document.hash:
                origins[latest.id] = latest, document
    changes = adopted_changes(run.workspace, [change for change, _ in origins.values()])
    changes = [adopted for adopted in changes if not adopted.proposal.is_altered]
    try:
        if remark := read_new_texts(run.workspace, run.mind, changes):
            run.remarks.append(remark)
    except ModelUnavailable as error:
        run.fault("The reading of new texts", error)
    for adopted in changes:
        if figures := lack_of_effect(run.workspace.db, adopted):
            yield origins[adopted.change.id][1], f"It shows no effect: {figures}."


def _duplicates(run: PipelineRun, documents: Sequence[Document]) -> Iterator[tuple[Document, str]]:
    """Of two, the one that is chosen more often stays, and failing that the fuller one."""
    picks = Counter(path for choice in run.model_choices for path in choice.chosen)
    ranked = sorted(documents, key=lambda document: (-picks[document.path], -len(document.body)))
    embedder = run.mind.embedder
    vectors = embedder.remembered([document.body for document in ranked])
    wordings = [phrases(document.body, 4) for document in ranked]
    kept: list[int] = []
    for row, document in enumerate(ranked):
        for other in kept:
            likeness = embedder.on_reference_scale(float(vectors[row] @ vectors[other]))
            shared = len(wordings[row] & wordings[other]) / max(1, len(wordings[row]))
            if likeness >= DUPLICATE or shared >= SHARED_PHRASES:
                why = f"It duplicates {ranked[other].path}: likeness {likeness:.2f}, {shared:.0%} of its phrases."
                yield document, why
                break
        else:
            kept.append(row)


def removal(workspace: Workspace, name: str, reason: str) -> Proposal:
    """The proposal to retire the skill of this name: the one that waits already, or else a new one."""
    if not reason.strip():
        raise UsageError("The reason is empty.", "Say why with --reason.")
    gate = Gate(workspace)
    files = gate.history.files()
    skills, wanted = _documents(files, "skill"), name.strip().lower().removeprefix("skills/").removesuffix(".md")
    wanted = wanted.removesuffix("/skill").removesuffix("/")
    matches = [skill for skill in skills if stem_of(skill.path).lower() == wanted]
    if not matches:
        matches = [skill for skill in skills if skill.name.lower() == wanted]
    if len(matches) != 1:
        stems = [stem_of(skill.path) for skill in matches or skills]
        raise UsageError(f"{'Several skills are' if matches else 'No skill is'} named {name}.", suggest(wanted, stems))
    [skill] = matches
    proposal = Proposal(
        kind="skill",
        title=f"Retire skill: {skill.name}",
        command="remove-skill",
        created_at=workspace.clock.now(),
        edits=(Edit.of(skill.path, files[skill.path], None),),
        evidence={"why": reason},
        reason=reason,
    )
    return next((waiting for waiting in gate.waiting() if waiting.edits == proposal.edits), proposal)
