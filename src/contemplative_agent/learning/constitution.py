"""`amend-constitution`: edits to the few clauses that experience bears on most, each citing its patterns."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic import ConfigDict, Field, create_model

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.text import count, words
from contemplative_agent.learning.checks import checked_wording
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.support import evidence_for, waits_for_support
from contemplative_agent.learning.wording import one_of, sentences, tidy, usable
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.memory.patterns import Pattern
from contemplative_agent.values.clauses import Clause, ClauseEdit, exact_text, split_clauses
from contemplative_agent.values.proposal import Edit

MIN_PATTERNS = 3
MAX_EDITS = 3
_LOOKS = 6
_SHOWN = 6
_LESSON_CHARS, _CLAUSE_CHARS, _ANSWER_TOKENS = 200, 800, 450
_KEPT_LENGTH = 0.9  # the share of a clause's words below which a revision counts as shortening it
_MOST_REPLACED = 2 / 3  # of its distinct words


def propose_amendment(run: PipelineRun) -> None:
    if run.is_blocked("constitution"):
        return
    paths = [document.path for document in run.values.constitution]
    if any(path not in run.files for path in paths):
        raise UsageError("Only the constitution inside the home can be amended.", "Leave out --constitution-dir.")
    clauses = [(path, clause) for path in paths for clause in split_clauses(exact_text(run.files[path])[0])]
    if not clauses:
        run.remarks.append("The constitution has no clause to amend. Write one in constitution/.")
        return
    patterns = []
    if run.store.live_count() >= MIN_PATTERNS:
        run.mind.check()
        patterns = run.view("constitutional")
    if len(patterns) < MIN_PATTERNS:
        run.remarks.append(f"An amendment needs {MIN_PATTERNS} patterns in the view constitutional, and it has fewer.")
        return
    run.snapshot(patterns=[{"id": pattern.id, "text": pattern.text} for pattern in patterns])
    edits: list[ClauseEdit] = []
    ranked = _by_clause(run, [clause for _, clause in clauses], patterns)
    if pinned := [place for place, _ in ranked if run.gate.pins.holds(clauses[place][1].text)]:
        run.skip(f"Clause {', '.join(str(place + 1) for place in sorted(pinned))}", "pinned", "pinned, so left alone.")
    unpinned = [(place, bearing) for place, bearing in ranked if place not in pinned]
    for place, bearing in unpinned[:_LOOKS]:
        if len(edits) >= MAX_EDITS:
            break
        subject = f"Clause {place + 1} ({count(len(bearing), 'pattern')})"
        if waits_for_support(run, subject, bearing[:_SHOWN]):
            continue
        run.say(f"{subject}: weighing an edit")
        try:
            edit = _weigh(run, *clauses[place], bearing)
        except BadAnswer as error:
            run.fault(subject, error)
            continue
        said = [clause.text for _, clause in clauses] + [earlier.new for earlier in edits]
        if edit is None:
            run.skip(subject, "kept", "the model would keep it as it is.")
        elif words(edit.new) in map(words, said):
            run.skip(subject, "restates", "the new wording repeats a clause.")
        elif words(edit.new) in (words(text) for text, _ in run.refusals("constitution")):
            run.skip(subject, "rejected_before", "you have turned down this very wording.")
        elif run.gate.pins.touched([Edit.amending(edit.path, run.files[edit.path], [edit])]):
            run.skip(subject, "pinned", "the edit would change what a pinned clause says.")
        elif len(words(edit.new)) < _KEPT_LENGTH * len(words(edit.old)):
            run.skip(subject, "shortens", "the new wording is shorter, so it may have dropped something.")
        elif len(set(words(edit.old)) - set(words(edit.new))) > _MOST_REPLACED * len(set(words(edit.old))):
            run.skip(subject, "replaces", "the new wording keeps too little of the clause to be a revision of it.")
        elif copied := run.copied("amend-clause", edit.new, bearing):
            run.skip(subject, "copied", copied)
        elif not waits_for_support(run, subject, run.store.named(edit.patterns)):
            edits.append(edit)
    if edits:
        edits.sort(key=lambda edit: (edit.path, edit.start))
        files = [Edit.amending(path, run.files[path], edits) for path in dict.fromkeys(e.path for e in edits)]
        title = f"An amendment of {count(len(edits), 'clause edit')}"
        evidence = evidence_for(run, edits, [clause.text for _, clause in clauses])
        run.propose("constitution", title, files, evidence, clauses=tuple(edits))


def _by_clause(
    run: PipelineRun, clauses: Sequence[Clause], patterns: Sequence[Pattern]
) -> list[tuple[int, list[Pattern]]]:
    """Each pattern goes to the clause that it is nearest to. The clause with the most comes first."""
    embedder = run.mind.embedder
    cosines = embedder.embed([p.text for p in patterns]) @ embedder.remembered([c.text for c in clauses]).T
    bearing = defaultdict(list)
    for row in (-cosines.max(axis=1)).argsort(kind="stable"):
        bearing[int(cosines[row].argmax())].append(patterns[row])
    return sorted(bearing.items(), key=lambda pair: (-len(pair[1]), pair[0]))


def _weigh(run: PipelineRun, path: str, clause: Clause, patterns: Sequence[Pattern]) -> ClauseEdit | None:
    """The model's revision of the clause, or a clause to add after it. None if it would keep it as it is."""
    whole = "\n\n".join(document.body for document in run.values.constitution)
    fields = {
        "constitution": whole,
        "clause": " ".join(clause.text.split()),
        "objections": run.objections("constitution"),
    }

    def build(size: int) -> Prompt:
        lines = [f"{number}. {pattern.text}" for number, pattern in enumerate(patterns[:size], 1)]
        return run.prompt("amend-clause", language="", patterns=run.listing("Observations", lines), **fields)

    size, prompt = run.fitting(min(_SHOWN, len(patterns)), build, _ANSWER_TOKENS)
    number: Any = one_of(range(1, size + 1))
    shape = create_model(
        "Amendment",
        __config__=ConfigDict(json_schema_extra={"required": ["lesson", "action", "clause", "cites"]}),
        lesson=(str, Field("", json_schema_extra={"maxLength": _LESSON_CHARS})),
        action=(one_of(["add", "revise", "keep"]), ...),
        clause=(str, sentences(_CLAUSE_CHARS)),
        cites=(list[number], Field(min_length=1, max_length=_SHOWN)),
    )
    about = [[pattern.id for pattern in patterns[:size]], fields]
    answer = run.ask("amend-clause", about, prompt, shape, _ANSWER_TOKENS).model_dump()
    if answer["action"] == "keep":
        return None
    written = answer["lesson"] if answer["action"] == "add" and answer["lesson"] else answer["clause"]
    new = checked_wording(run.mind, tidy(written, _CLAUSE_CHARS)).lstrip("#-*+> ")
    if not usable(new):
        raise BadAnswer("The model's clause was not usable.", "Use a more capable model.")
    if clause.text[0] + clause.text[-1] in ('""', "“”"):  # keep the constitution's way of quoting its clauses
        new = clause.text[0] + new.strip('"“”') + clause.text[-1]
    repeats_clause = " ".join(words(clause.text)) in " ".join(words(new))
    return ClauseEdit(
        path=path,
        start=clause.start,
        end=clause.end,
        lead=clause.lead,
        old=clause.text if answer["action"] == "revise" or repeats_clause else "",
        new=new,
        patterns=tuple(patterns[number - 1].id for number in sorted(set(answer["cites"]))),
    )
