"""The gate: proposals wait here until a person decides."""

import json
from collections.abc import Collection, Mapping

from contemplative_agent.home.database import Database
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import MAX_TEXT_BYTES
from contemplative_agent.home.journal import read_records
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Records
from contemplative_agent.values.documents import parse_document
from contemplative_agent.values.evidence import TrialResult, checked
from contemplative_agent.values.history import History
from contemplative_agent.values.pins import Pins
from contemplative_agent.values.proposal import Edit, Proposal


class StaleProposal(AgentError):
    reason = "stale_proposal"


class Gate:
    """`source` says how a decision was made, for the audit log: prompt, yes-flag, console or command."""

    def __init__(self, workspace: Records) -> None:
        self._db = workspace.db
        self._audit = workspace.audit
        self._audit_file = workspace.home.logs / "audit.jsonl"
        self.history = History(workspace)
        self.pins = Pins(workspace)

    def stage(self, proposal: Proposal) -> None:
        with self._db.transaction():
            self.store(proposal)
            self._log("staged", proposal.command, proposal)

    def store(self, proposal: Proposal) -> None:
        """Without a record in the audit log: by itself, only for a proposal that 2.x has already decided."""
        proposal = proposal.model_copy(update={"evidence": checked(proposal.evidence)})
        self._db.run("INSERT INTO proposals VALUES (?, ?, ?)", proposal.id, proposal.state, proposal.model_dump_json())

    def in_state(self, state: str) -> list[Proposal]:
        """Oldest first."""
        stored = self._db.column("SELECT proposal FROM proposals WHERE state = ? ORDER BY rowid", state)
        return [Proposal.stored(text) for text in stored]

    def waiting(self) -> list[Proposal]:
        return [proposal for proposal in self.in_state("waiting") if not proposal.set_aside]

    def set_aside(self) -> list[Proposal]:
        """Undecided like those that wait, but they failed their trial."""
        return [proposal for proposal in self.in_state("waiting") if proposal.set_aside]

    def find(self, proposal_id: str) -> Proposal | None:
        stored = self._db.value("SELECT proposal FROM proposals WHERE id = ?", proposal_id)
        return Proposal.stored(stored) if stored else None

    def undecided(self, proposal_id: str) -> Proposal:
        proposal = self.find(proposal_id)
        if proposal is None or proposal.state != "waiting":
            raise not_waiting(proposal_id, proposal.state if proposal else None)
        return proposal

    def changed_since(self, proposal: Proposal) -> list[str]:
        """The files that are no longer what the proposal was made against."""
        return [edit.path for edit in proposal.edits if not edit.fits(self.history.current(edit.path))]

    def approve(
        self,
        proposal_id: str,
        source: str,
        only: Collection[int] | None = None,
        reason: str = "",
        *,
        texts: Mapping[str, str] | None = None,
        seen: str | None = None,
    ) -> str:
        """Make the proposed bytes live; or what `chosen` makes of them.
        `seen` is the digest of the proposal as it was shown. Returns the change's id."""
        with self.history.changing():
            proposal = self.undecided(proposal_id)
            self._check_binding(proposal, seen)
            proposal = self.chosen(proposal, only, texts)
            if pins := self.pins.touched(proposal.edits):
                raise StaleProposal(
                    f'{proposal.id} would change the pinned clause "{one_line(pins[0])}"',
                    "Leave that part out, reject the proposal, or `unpin` the clause.",
                    reason="pinned",
                )
            self._save(proposal.model_copy(update={"state": "approved", "reason": reason, "held": False}))
            return self.history.record({edit.path: edit.data for edit in proposal.edits}, source, proposal.id)

    def chosen(
        self, proposal: Proposal, only: Collection[int] | None = None, texts: Mapping[str, str] | None = None
    ) -> Proposal:
        """With `only` these clause edits, counted from 1, and then the person's own `texts`. Nothing is stored."""
        if only is not None:
            proposal = self._narrowed(proposal, only)
        return self._reworded(proposal, texts) if texts else proposal

    def note_trial(self, proposal_id: str, trial: TrialResult) -> None:
        """A new trial of the proposed text, in place of the one that it came with."""
        with self._db.transaction():
            proposal = self.undecided(proposal_id)
            self._save(proposal.model_copy(update={"evidence": proposal.evidence | {"trial": trial}}))

    def reject(self, proposal_id: str, source: str, reason: str = "") -> None:
        """Clearing away a stale proposal, with no reason given, is no judgment of it."""
        stale = not reason and self.changed_since(self.undecided(proposal_id))
        self._close(proposal_id, "withdrawn" if stale else "rejected", source, reason)

    def close_as_logged(self, proposal_id: str, reason: str) -> None:
        """For a rejection that the audit log holds, and the database has missed."""
        if (proposal := self.find(proposal_id)) and proposal.state == "waiting":
            self._save(proposal.model_copy(update={"state": "rejected", "reason": reason}))

    def hold(self, proposal_id: str, source: str, reason: str = "", *, held: bool = True) -> None:
        with self._db.transaction():
            proposal = self.undecided(proposal_id).model_copy(update={"held": held, "reason": reason})
            self._save(proposal)
            self._log("held" if held else "released", source, proposal)

    def reinstate(self, proposal: Proposal, source: str) -> None:
        """Let a withdrawn proposal wait again."""
        proposal = proposal.model_copy(update={"state": "waiting", "reason": ""})
        self._save(proposal)
        self._log("reinstated", source, proposal)

    def withdraw(self, proposal_id: str, source: str, reason: str) -> None:
        """Take a proposal back without a person's judgment of it."""
        self._close(proposal_id, "withdrawn", source, reason)

    def _check_binding(self, proposal: Proposal, seen: str | None) -> None:
        cure = f"Reject the proposal and run `{proposal.command}` again."
        if seen not in (None, proposal.digest):
            raise StaleProposal(f"{proposal.id} is not the text that you were shown.", "Look at it again.")
        records = read_records(self._audit_file) if self._audit_file.exists() else ()
        staged = [r.get("files") for r in records if r.get("decision") == "staged" and r.get("cause") == proposal.id]
        if staged and proposal.hashes not in staged:
            raise StaleProposal(f"{proposal.id} was altered in the database after it was staged.", cure)
        if changed := self.changed_since(proposal):
            cause = f"{', '.join(changed)} changed after {proposal.id} was made, so approving would undo that edit."
            raise StaleProposal(cause, f"Both texts are kept. {cure}")

    def _reworded(self, proposal: Proposal, texts: Mapping[str, str]) -> Proposal:
        written = {edit.path for edit in proposal.edits if edit.text is not None}
        for path, text in texts.items():
            if path not in written:
                raise UsageError(f"{proposal.id} has no text for {path} to edit.", "Approve or reject it as it is.")
            if not text.strip():
                raise UsageError(f"The text for {path} is empty.", "To turn a proposal down, reject it.")
        edits = tuple(edit.reworded(texts[edit.path]) if edit.path in texts else edit for edit in proposal.edits)
        if any(len(edit.data or b"") > MAX_TEXT_BYTES for edit in edits):
            raise UsageError(f"The text is larger than the limit of {MAX_TEXT_BYTES:,} bytes.", "Shorten it.")
        for edit in edits:
            if edit.path in texts and not parse_document(edit.path, edit.data or b"").body:
                cause = f"The text for {edit.path} holds only front matter or comments, so it would never be loaded."
                raise UsageError(cause, "Write below them what the agent is to do, or reject the proposal.")
        if edits == proposal.edits:
            return proposal
        return proposal.model_copy(update={"edits": edits, "unedited": proposal.edits})

    def _narrowed(self, proposal: Proposal, only: Collection[int]) -> Proposal:
        numbers = range(1, len(proposal.clauses) + 1)
        if not numbers:
            raise UsageError(f"{proposal.id} is not made of clause edits.", "Approve it whole, without --clauses.")
        if not only or not set(only) <= set(numbers):
            raise UsageError(f"{proposal.id} has clause edits 1 to {len(numbers)}.", "Name one or more of them.")
        accepted = [proposal.clauses[number - 1] for number in numbers if number in only]
        if changed := self.changed_since(proposal):
            raise StaleProposal(f"{', '.join(changed)} changed after {proposal.id} was made.", "Both texts are kept.")
        paths = dict.fromkeys(clause.path for clause in accepted)
        edits = tuple(Edit.amending(path, self.history.current(path) or b"", accepted) for path in paths)
        return proposal.model_copy(update={"edits": edits, "refused": tuple(n for n in numbers if n not in only)})

    def _close(self, proposal_id: str, state: str, source: str, reason: str) -> None:
        with self._db.transaction():
            proposal = self.undecided(proposal_id).model_copy(update={"state": state, "reason": reason})
            self._save(proposal)
            self._log(state, source, proposal)

    def _save(self, proposal: Proposal) -> None:
        update = "UPDATE proposals SET state = ?, proposal = ? WHERE id = ?"
        self._db.run(update, proposal.state, proposal.model_dump_json(), proposal.id)

    def _log(self, decision: str, source: str, proposal: Proposal) -> None:
        self._audit.record(decision, source, cause=proposal.id, files=proposal.hashes, reason=proposal.reason)


def not_waiting(item_id: str, state: str | None) -> UsageError:
    cause = f"{item_id} no longer waits: it is {state}." if state else f"There is no {item_id} in the inbox."
    return UsageError(cause, "`contemplative-agent inbox` lists what waits.")


def proposal_states(db: Database) -> dict[str, str]:
    return dict(db.run("SELECT id, state FROM proposals"))


def reset_proposals(db: Database, states: Mapping[str, str]) -> None:
    """For winding back a copy of the database: only these proposals remain, in these states."""
    db.run("DELETE FROM proposals WHERE id NOT IN (SELECT value FROM json_each(?))", json.dumps(list(states)))
    update = "UPDATE proposals SET state = ?1, proposal = json_set(proposal, '$.state', ?1) WHERE id = ?2"
    for proposal_id, state in states.items():
        db.run(update, state, proposal_id)
