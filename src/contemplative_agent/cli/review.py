"""The dialogues in which a person decides on drafts and proposals at the terminal."""

import contextlib
import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from contemplative_agent.cli.drawing import draw, quote
from contemplative_agent.evidence.diff import readable
from contemplative_agent.evidence.drift_reading import contradictions
from contemplative_agent.evidence.inbox import Item, draft_item, explained
from contemplative_agent.evidence.wording import pin_warnings
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import read_text, write_atomic
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.terminal import ask, confirmed, has_terminal, say, show
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.llm.mind import Mind, open_mind
from contemplative_agent.llm.providers import embeddings_for
from contemplative_agent.social.checks import Screen
from contemplative_agent.social.outbox import Entry
from contemplative_agent.social.review import Decision, Drafts
from contemplative_agent.social.steering import pause_notice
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
        choice = choose(["send", "edit", "reject", "later"] if entry.is_text else ["send", "reject", "later"])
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


def review_proposals(workspace: Workspace, proposals: Sequence[Proposal], *, ask_now: bool = True) -> None:
    """Show each proposal, and ask about it if there is a terminal."""
    asking = ask_now and has_terminal()
    embedder, mind = (embedder_of(workspace), mind_of(workspace)) if proposals else (None, None)
    for proposal in proposals:
        draw(item := explained(workspace, proposal, embedder, mind))
        choices = []
        if not item.evidence["changed_since"]:
            if not item.evidence["pinned"]:
                choices.append("approve")
            if not proposal.retires:
                choices.append("edit")
            if len(proposal.clauses) > 1:
                choices.append("some")
        while True:
            choice = choose([*choices, "reject", "hold", "later"]) if asking else None
            try:
                if not _decide(workspace, proposal, choice):
                    asking = choice is not None
                    show(f"{proposal.id} waits in the inbox.")
                break
            except (StaleProposal, UsageError) as error:  # such as a slip in the numbers: ask again
                say(str(error))


def _decide(workspace: Workspace, proposal: Proposal, choice: str | None) -> bool:
    gate = Gate(workspace)
    if choice == "edit":
        return edit_and_approve(workspace, proposal)
    if choice == "approve":
        approve_proposal(gate, proposal.id, "prompt", seen=proposal.digest)
    elif choice == "some" and (clauses := ask("Which edits, such as 1,3? ")):
        why = ask("Why not the others? (optional) ") or ""
        approve_proposal(gate, proposal.id, "prompt", clauses, why, seen=proposal.digest)
    elif choice == "reject" and (reason := ask(_WHY)) is not None:
        gate.reject(proposal.id, "prompt", reason)
        show(f"Rejected {proposal.id}.")
    elif choice == "hold" and (reason := ask(_WHY)) is not None:
        gate.hold(proposal.id, "prompt", reason)
        show(f"Holding {proposal.id}.")
    else:
        return False
    return True


def approve_draft(
    workspace: Workspace, item: Item, secrets: Secrets, text: str | None, title: str | None, *, edit: bool, yes: bool
) -> None:
    """As it is, or with the person's own `text` and `title`. With `edit` the text comes from their editor."""
    file, drafts = workspace.home.root / "editing" / f"{item.id}.md", Drafts(workspace)
    if edit:
        text = edit_file(file, item.text, os.environ)
    own = "\n\n".join(part for part in (title, text) if part is not None)
    if has_terminal() and not yes:
        draw(item)
        if own:
            quote("Your wording, which is sent instead", own, "cyan")
    try:
        if not (source := confirmed("Approve?", yes)):
            show(f"{item.id} still waits.")
            return
        if text is None and title is None:
            drafts.approve(item.id, source)
        else:
            drafts.approve_as(item.id, source, Screen(workspace, secrets, open_mind(workspace).prompts), text, title)
        if edit:
            file.unlink()
        show(f"Approved {item.id}. {pause_notice(workspace) or 'The next `run` sends it.'}")
    finally:
        if file.exists():
            say(f"Your wording is kept in {file}.")


def approve_proposal(
    gate: Gate, proposal_id: str, source: str, clauses: str | None = None, reason: str = "", **bound: Any
) -> None:
    change = gate.approve(proposal_id, source, None if clauses is None else _numbers(clauses), reason, **bound)
    paths = ", ".join(gate.history.get(change).after)
    show(f"Approved {proposal_id}: {paths} changed. `contemplative-agent revert {change}` takes it back.")


def warn_of_contradictions(workspace: Workspace, proposal_id: str) -> None:
    """For an approval that showed no evidence. The model is asked only if there are pins."""
    gate = Gate(workspace)
    if gate.pins.all() and (change_id := gate.history.caused_by(proposal_id)):
        change = gate.history.get(change_id)
        before, after = ("\n\n".join(map(readable, side.values())) for side in (change.before, change.after))
        found = contradictions(workspace, mind_of(workspace), gate.pins.held(), before, after)
        for warning in pin_warnings({"contradicts": found}):
            say(f"Warning: {warning}")


def _numbers(text: str) -> set[int]:
    if not re.fullmatch(r"[\s,]*(\d{1,4}([\s,]+|$))+", text):
        raise UsageError(f"{text!r} is not a list of clause numbers.", "Write it like 1,3.")
    return {int(number) for number in re.findall(r"\d+", text)}


def edit_and_approve(workspace: Workspace, proposal: Proposal, clauses: str | None = None, reason: str = "") -> bool:
    """The person sees what their wording changes before it goes live. It starts from only these `clauses`, if given."""
    folder, gate = workspace.home.root / "editing", Gate(workspace)
    only = None if clauses is None else _numbers(clauses)
    name = "-".join([proposal.id, *map(str, sorted(only or ()))])  # a kept wording holds the edits that it began with
    edits = [edit for edit in gate.chosen(proposal, only).edits if edit.text is not None]
    if not (files := {edit: folder / f"{name}-{Path(edit.path).name}" for edit in edits}):
        raise UsageError(f"{proposal.id} retires a file, so it has no text to edit.", "Approve or reject it.")
    texts = {edit.path: edit_file(path, edit.after, os.environ) for edit, path in files.items()}
    try:
        draw(explained(workspace, gate.chosen(proposal, only, texts), embedder_of(workspace), mind_of(workspace)))
        if source := confirmed("Approve your wording?", False):
            approve_proposal(gate, proposal.id, source, clauses, reason, texts=texts, seen=proposal.digest)
            for path in files.values():
                path.unlink()
    finally:
        for path in filter(Path.exists, files.values()):
            say(f"Your wording is kept in {path}.")
    return bool(source)


def embedder_of(workspace: Workspace) -> Embedder | None:
    """A mistake in the model's settings must not keep a person from the gate."""
    try:
        embedder = Embedder(embeddings_for(workspace.settings), workspace.db, workspace.calls)
        _ = embedder.identity
    except AgentError:
        return None
    return embedder


def mind_of(workspace: Workspace) -> Mind | None:
    """Nor must a mistake in a prompt."""
    try:
        return open_mind(workspace)
    except AgentError:
        return None


def choose(choices: Sequence[str]) -> str | None:
    """One of `choices`, each of which may be given by its first letter."""
    question = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices) + "? "
    answer = ask(question, fresh=True)
    while answer is not None:
        for choice in choices:
            if answer.lower() in (choice, choice[0]):
                return choice
        answer = ask(question)
    return None


def ask_text() -> str | None:
    """Typed at the prompt, since a session starts no editor."""
    show("Type the new text, and end it with a line that holds only a full stop.")
    lines: list[str] = []
    while (line := ask("> ", exact=True)) is not None:
        if line.strip() == ".":
            return "\n".join(lines)
        lines.append(line)
    return None


def offer_for_editing(text: str) -> None:
    with contextlib.suppress(ImportError):
        import readline

        readline.clear_history()
        for line in filter(None, text.splitlines()):
            readline.add_history(line)
        show("The Up key brings back the draft's paragraphs.")


def edit_file(path: Path, text: str, environ: Mapping[str, str]) -> str:
    """The file stays until the caller removes it, so a refused approval loses no work, and a second try resumes it."""
    if not path.exists():
        write_atomic(path, text.encode())
    editor = environ.get("VISUAL") or environ.get("EDITOR") or "vi"
    try:
        subprocess.run([*shlex.split(editor), str(path)], check=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise UsageError(
            f"The editor {editor} failed, so nothing was approved.",
            f"Set EDITOR, or edit {path} and give it to --text.",
        ) from error
    return read_text(path)
