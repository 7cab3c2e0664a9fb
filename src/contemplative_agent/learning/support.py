"""How widely a change of identity or constitution is supported: one afternoon or one voice must not decide it."""

from collections.abc import Sequence

from contemplative_agent.home.text import count
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.principles import PrincipleReader
from contemplative_agent.memory.patterns import Pattern
from contemplative_agent.values.clauses import ClauseEdit
from contemplative_agent.values.evidence import Evidence

MIN_DAYS = 3
MIN_AUTHORS = 3


def thinness(run: PipelineRun, patterns: Sequence[Pattern]) -> str:
    """How the support falls short, in words that follow "It rests on". Empty if it is enough."""
    lineage = run.lineage(patterns)
    days, authors = lineage["days"], len({author.casefold() for author in lineage["authors"]})
    if days >= MIN_DAYS and authors >= MIN_AUTHORS:
        return ""
    found = f"{count(days, 'day')} and {count(authors, 'known author')}"
    return f"{found}, where {MIN_DAYS} days and {MIN_AUTHORS} authors are wanted."


def waits_for_support(run: PipelineRun, subject: str, patterns: Sequence[Pattern]) -> bool:
    """Whether this is a scheduled run that has too little to go on. If so, it says why."""
    if not run.scheduled or not (thin := thinness(run, patterns)):
        return False
    run.skip(subject, "thin_support", f"a scheduled run waits, since it rests on {thin}")
    return True


def evidence_for(run: PipelineRun, edits: Sequence[ClauseEdit], said: Sequence[str]) -> Evidence:
    """Each edit can be accepted alone, so each is measured alone. `said` is what the values say already."""
    thin_support = []
    for number, edit in enumerate(edits, 1):
        if thin := thinness(run, run.store.named(edit.patterns)):
            thin_support.append(f"Edit {number} has thin support: {thin}")
    cited = dict.fromkeys(pattern for edit in edits for pattern in edit.patterns)
    warnings = PrincipleReader(run).warnings(edits, said)
    return run.lineage(run.store.named(list(cited))) | {"thin_support": thin_support, "edit_warnings": warnings}
