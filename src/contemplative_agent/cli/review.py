"""Deciding on drafts and proposals at the terminal."""

import re
from collections.abc import Sequence

from contemplative_agent.cli.asking import ask, ask_text, choose, offer_for_editing
from contemplative_agent.cli.context import has_terminal, say, show
from contemplative_agent.cli.display import draw
from contemplative_agent.evidence.inbox import draft_item, proposal_item
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.drafts import Decision
from contemplative_agent.social.outbox import Entry
from contemplative_agent.values.gate import Gate, StaleProposal
from contemplative_agent.values.proposal import Proposal

_WHY = "Why? (optional) "


class TerminalReviewer:
    """After end of input it asks no more, and drafts go to the inbox."""

    def __init__(self) -> None:
        self._ended = False

    def __call__(self, entry: Entry) -> Decision:
        if self._ended:
            return Decision("later")
        draw(draft_item(entry))
        choice = choose(["send", *(["edit"] if entry.is_text else []), "reject", "later"])
        if choice == "send":
            return Decision("send")
        if choice == "reject" and (reason := ask(_WHY)) is not None:
            return Decision("reject", reason)
        if choice == "edit":
            offer_for_editing(entry.action.text)
            if (text := ask_text()) is not None:
                return Decision("edit", text)
        self._ended = choice != "later"
        return Decision("later")


def _numbers(text: str) -> set[int]:
    if not re.fullmatch(r"[\s,]*(\d{1,4}([\s,]+|$))+", text):
        raise UsageError(f"{text!r} is not a list of clause numbers.", "Write it like 1,3.")
    return {int(number) for number in re.findall(r"\d+", text)}


def approve_proposal(gate: Gate, proposal_id: str, source: str, clauses: str | None = None, reason: str = "") -> None:
    change = gate.approve(proposal_id, source, None if clauses is None else _numbers(clauses), reason)
    paths = ", ".join(gate.history.get(change).after)
    show(f"Approved {proposal_id}: {paths} changed. `contemplative-agent revert {change}` takes it back.")


def review_proposals(workspace: Workspace, proposals: Sequence[Proposal], *, ask_now: bool = True) -> None:
    """Show each proposal, and ask about it if there is a terminal."""
    gate, asking = Gate(workspace), ask_now and has_terminal()
    for proposal in proposals:
        draw(proposal_item(proposal, gate))
        choice = (
            choose(["approve", *(["some"] if len(proposal.clauses) > 1 else []), "reject", "later"]) if asking else None
        )
        clauses = ask("Which edits, such as 1,3? ") if choice == "some" else None
        if choice == "approve" or clauses:
            try:
                why = ask("Why not the others? (optional) ") if clauses else ""
                approve_proposal(gate, proposal.id, "prompt", clauses, why or "")
            except (StaleProposal, UsageError) as error:
                say(f"{error} {proposal.id} is unchanged.")
        elif choice == "reject" and (reason := ask(_WHY)) is not None:
            gate.reject(proposal.id, "prompt", reason)
            show(f"Rejected {proposal.id}.")
        else:
            asking = choice is not None
            show(f"{proposal.id} waits in the inbox.")
