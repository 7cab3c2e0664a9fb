"""The gate: proposals wait here until a person decides."""

from collections.abc import Collection

from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.values.history import History
from contemplative_agent.values.proposal import Edit, Proposal


class StaleProposal(AgentError):
    reason = "stale_proposal"


class Gate:
    """`source` says how a decision was made, for the audit log: prompt, yes-flag or command."""

    def __init__(self, workspace: Workspace) -> None:
        self._db = workspace.db
        self._audit = workspace.audit
        self.history = History(workspace)

    def stage(self, proposal: Proposal) -> None:
        with self._db.transaction():
            self._db.run(
                "INSERT INTO proposals VALUES (?, ?, ?)",
                proposal.id,
                proposal.state,
                proposal.model_dump_json(),
            )
            self._log("staged", proposal.command, proposal)

    def in_state(self, state: str) -> list[Proposal]:
        """Oldest first."""
        stored = self._db.column("SELECT proposal FROM proposals WHERE state = ? ORDER BY rowid", state)
        return [Proposal.model_validate_json(text) for text in stored]

    def waiting(self) -> list[Proposal]:
        return self.in_state("waiting")

    def find(self, proposal_id: str) -> Proposal | None:
        stored = self._db.value("SELECT proposal FROM proposals WHERE id = ?", proposal_id)
        return Proposal.model_validate_json(stored) if stored else None

    def changed_since(self, proposal: Proposal) -> list[str]:
        """The files that are no longer what the proposal was made against."""
        return [edit.path for edit in proposal.edits if not edit.fits(self.history.current(edit.path))]

    def approve(self, proposal_id: str, source: str, only: Collection[int] | None = None, reason: str = "") -> str:
        """Make the proposed bytes live, or `only` these clause edits, counted from 1. Returns the change's id."""
        with self.history.changing():
            proposal = self._undecided(proposal_id)
            if changed := self.changed_since(proposal):
                raise StaleProposal(
                    f"{', '.join(changed)} changed after {proposal.id} was made, so approving would undo that edit.",
                    f"Both texts are kept. Reject the proposal and run `{proposal.command}` again.",
                )
            if only is not None:
                proposal = self._narrowed(proposal, only)
            self._save(proposal.model_copy(update={"state": "approved", "reason": reason or proposal.reason}))
            return self.history.record({edit.path: edit.data for edit in proposal.edits}, source, proposal.id)

    def _narrowed(self, proposal: Proposal, only: Collection[int]) -> Proposal:
        numbers = range(1, len(proposal.clauses) + 1)
        if not numbers:
            raise UsageError(f"{proposal.id} is not made of clause edits.", "Approve it whole, without --clauses.")
        if not only or not set(only) <= set(numbers):
            raise UsageError(f"{proposal.id} has clause edits 1 to {len(numbers)}.", "Name one or more of them.")
        accepted = [proposal.clauses[number - 1] for number in numbers if number in only]
        paths = dict.fromkeys(clause.path for clause in accepted)
        edits = tuple(Edit.amending(path, self.history.current(path) or b"", accepted) for path in paths)
        return proposal.model_copy(update={"edits": edits, "refused": tuple(n for n in numbers if n not in only)})

    def reject(self, proposal_id: str, source: str, reason: str = "") -> None:
        """Clearing away a stale proposal, with no reason given, is no judgment of it."""
        stale = not reason and self.changed_since(self._undecided(proposal_id))
        self._close(proposal_id, "withdrawn" if stale else "rejected", source, reason)

    def withdraw(self, proposal_id: str, source: str, reason: str) -> None:
        """Take a proposal back without a person's judgment of it."""
        self._close(proposal_id, "withdrawn", source, reason)

    def _close(self, proposal_id: str, state: str, source: str, reason: str) -> None:
        with self._db.transaction():
            proposal = self._undecided(proposal_id).model_copy(update={"state": state, "reason": reason})
            self._save(proposal)
            self._log(state, source, proposal)

    def _undecided(self, proposal_id: str) -> Proposal:
        proposal = self.find(proposal_id)
        if proposal is None or proposal.state != "waiting":
            raise not_waiting(proposal_id, proposal.state if proposal else None)
        return proposal

    def _save(self, proposal: Proposal) -> None:
        update = "UPDATE proposals SET state = ?, proposal = ? WHERE id = ?"
        self._db.run(update, proposal.state, proposal.model_dump_json(), proposal.id)

    def _log(self, decision: str, source: str, proposal: Proposal) -> None:
        files = {edit.path: digest(edit.data) if edit.data else None for edit in proposal.edits}
        self._audit.record(decision, source, cause=proposal.id, files=files, reason=proposal.reason)


def not_waiting(item_id: str, state: str | None) -> UsageError:
    cause = f"{item_id} no longer waits: it is {state}." if state else f"There is no {item_id} in the inbox."
    return UsageError(cause, "`contemplative-agent inbox` lists what waits.")
