"""`forget`: take what was learned from a source out of use, and put it back."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches

from contemplative_agent.home.database import State
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.steering import bare_name, plain
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Workspace, new_id
from contemplative_agent.memory.distilled import PASSED_OVER, RESUME_FROM, move_back
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.forgotten import Forgetting, Forgotten, SourceKind
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.social.steering import Steer
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.origins import patterns_behind, values_resting_on
from contemplative_agent.values.proposal import Proposal

WITHDRAWN = "It rests on a source that was forgotten."
# The proposals that `forget` withdrew, which `undo` may bring back.
_WITHDRAWN_IDS: State[list[str]] = State("withdrawn_by_forget", list[str], [])
# Homes of the first release have no such list, and mark those proposals with this reason instead. Never reword it.
_RELEASED_MARK = "It rests on a source that was forgotten."


@dataclass(frozen=True)
class Effect:
    id: str
    patterns: int
    """Quarantined, or on undoing released."""
    restored: int
    """Live again because their successor was quarantined, or on undoing closed again."""
    proposals: list[str]
    """Withdrawn, or on undoing waiting again."""
    values: list[str]
    remark: str = ""


def forget(workspace: Workspace, kind: SourceKind, name: str, source: str | None) -> Effect:
    """Without a `source` for the decision, it only says what would happen."""
    db, gate, store = workspace.db, Gate(workspace), PatternStore(workspace.db)
    name, remark = _resolve(workspace, kind, name)
    with exclusive(workspace.home, "distill"), db.transaction():
        forgotten = Forgotten(db)
        earlier = next((e for e in forgotten.all if (e.kind, e.name.casefold()) == (kind, name.casefold())), None)
        if earlier:
            remark = f"That {kind} was forgotten before, as {earlier.id}."
        entry = earlier or Forgetting(new_id("f"), workspace.clock.now(), kind, name)
        before, reopened = store.quarantined(), forgotten.reopened()
        if not earlier:
            forgotten.add(entry)
        gone, tainted = store.quarantined(), forgotten.built_on([entry])
        built = [] if earlier else [p.id for p in gate.in_state("waiting") if _rests_on(gate, p, tainted, forgotten)]
        restored, values = len(forgotten.reopened() - reopened), values_resting_on(gate, tainted)
        if source is None or earlier:
            db.connection.rollback()
        else:
            for proposal in built:
                gate.withdraw(proposal, source, WITHDRAWN)
            _WITHDRAWN_IDS.put(db, _WITHDRAWN_IDS.get(db) + built)
            workspace.audit.record("forgot", source, cause=entry.id, kind=kind, name=name, patterns=len(gone - before))
    if source and kind == "author":  # the record of the forgetting is itself a mute
        if not workspace.steering().mutes_author(name):
            Steer(workspace, source).mute("author", name)
        Steer(workspace, source).hold_back()
    return Effect(entry.id, len(gone - before), restored, built, values, remark)


def _rests_on(gate: Gate, proposal: Proposal, tainted: Callable[[list[str]], bool], forgotten: Forgotten) -> bool:
    """Through its patterns, or through an edited draft whose wording the coach read."""
    edits = [mark for mark in proposal.evidence.get("owner_marks", ()) if mark["authors"]]
    return tainted(patterns_behind(gate, proposal)) or any(forgotten.covers(e["id"], e["authors"]) for e in edits)


def _resolve(workspace: Workspace, kind: SourceKind, name: str) -> tuple[str, str]:
    """An author may be forgotten before anything is learned from them. An episode or a pattern must exist."""
    store, name = PatternStore(workspace.db), name.strip()
    if kind == "author":
        authors = {form(author): author for form in (plain, str.casefold) for author in store.authors()}
        if known := authors.get(name.casefold()) or authors.get(plain(name)):
            return known, ""
        if not (name := bare_name(name)):
            raise UsageError("The author's name is empty.", "Give it as `why` or `inbox show` prints it.")
        remark = f"No pattern comes from {one_line(name)} so far."
        if near := get_close_matches(plain(name), authors, 1):
            remark += f" Did you mean {authors[near[0]]}?"
        return name, remark
    if kind == "pattern" and store.has(name.lower()):
        return name.lower(), ""
    if kind == "episode" and name:
        if store.learned_from(name):
            return name, ""
        if episode := EpisodeLog(workspace).find(name):
            return episode.id, ""
    raise UsageError(f"There is no {kind} {one_line(name)}.", "`why FILE` and `inbox show ID` give the ids.")


def undo(workspace: Workspace, forgetting: str, source: str) -> Effect:
    db, gate, store = workspace.db, Gate(workspace), PatternStore(workspace.db)
    with exclusive(workspace.home, "distill"), db.transaction():
        forgotten = Forgotten(db)
        name = forgetting.strip().casefold()
        names = {name, name.removeprefix("@")}
        entry = next((e for e in forgotten.all if names & {e.id, e.name.casefold()}), None)
        if entry is None:
            raise UsageError(f"Nothing is forgotten as {one_line(forgetting)}.", "`forget --list` gives the ids.")
        before, reopened = store.quarantined(), forgotten.reopened()
        forgotten.remove(entry)
        gone, tainted = store.quarantined(), forgotten.built_on(forgotten.all)
        listed = set(_WITHDRAWN_IDS.get(db))
        withdrawn = [p for p in gate.in_state("withdrawn") if p.id in listed or p.reason == _RELEASED_MARK]
        back = [proposal for proposal in withdrawn if not _rests_on(gate, proposal, tainted, forgotten)]
        for proposal in back:
            gate.reinstate(proposal, source)
        _WITHDRAWN_IDS.put(db, sorted(listed - {proposal.id for proposal in back}))
        if day := PASSED_OVER.get(db):  # the next distill goes back for the episodes that it left out
            move_back(db, RESUME_FROM, day)
        workspace.audit.record("unforgot", source, cause=entry.id)
    if entry.kind == "author":  # the mute has ended, now that the record is in the audit log
        Steer(workspace, source).release("author")
    return Effect(entry.id, len(before - gone), len(reopened - forgotten.reopened()), [p.id for p in back], [])
