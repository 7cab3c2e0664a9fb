"""Deciding on what waits: the inbox's commands, rehearsals, and the review page."""

import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from contemplative_agent.cli.context import AsJson, Yes, context
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.terminal import confirmed, has_terminal, say, show, show_json
from contemplative_agent.home.text import count, one_line

if TYPE_CHECKING:
    from contemplative_agent.evidence.inbox import Item
    from contemplative_agent.home.workspace import Workspace
    from contemplative_agent.values.proposal import Proposal

_SHOWN = 3
ItemId = Annotated[str, typer.Argument(metavar="ID", help="As `inbox` lists it.")]


def list_inbox(
    ctx: typer.Context,
    set_aside: Annotated[bool, typer.Option("--set-aside", help="List the proposals that failed their trial.")] = False,
    decided: Annotated[bool, typer.Option("--decided", help="List your decisions, and what was not sent.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the drafts and proposals that wait for you."""
    if ctx.invoked_subcommand:
        return
    from contemplative_agent.evidence.inbox import queued_items, set_aside_items, unsent_items, waiting_items

    with context(ctx).workspace(needs="review") as workspace:
        items, queued, failed = waiting_items(workspace), queued_items(workspace), set_aside_items(workspace)
        if decided:
            _list_decided(workspace, as_json)
            return
        unsent = unsent_items(workspace)
    if set_aside:
        _list_set_aside(failed, as_json)
        return
    if as_json:
        show_json([{"id": i.id, "kind": i.kind, "title": i.title, "held": bool(i.evidence.get("held"))} for i in items])
        return
    for item in items:
        show(f"{item.id}  {item.kind:12}  {item.title}{'  (held)' if item.evidence.get('held') else _expiry(item)}")
    say(
        "Next: contemplative-agent inbox show|approve|reject|hold ID, or console" if items else "Nothing waits for you."
    )
    if queued:
        show("Queued; `inbox reopen ID` takes one back, and `inbox reject ID` drops it:")
    for item in queued:
        show(f"{item.id}  {'queued':12}  {item.title}{_expiry(item)}\n    {item.evidence['standing']}")
    if unsent:
        show(f"Not sent lately: {len(unsent)}. These are the latest, and `inbox --decided` lists all:")
    for item in unsent[:_SHOWN]:
        show(f"{item.id}  {'not sent':12}  {item.title}\n    {item.evidence['standing']}")
    if failed:
        show(f"Set aside by their trials: {len(failed)}. These are the latest, and `inbox --set-aside` lists all:")
        _list_set_aside(failed[:_SHOWN], as_json=False)


def _expiry(item: "Item") -> str:
    return f"  (until {expires})" if (expires := item.evidence.get("expires")) else ""


def _list_decided(workspace: "Workspace", as_json: bool) -> None:
    from contemplative_agent.evidence.decisions import decisions

    rows = list(decisions(workspace))
    if as_json:
        show_json(rows)
        return
    for row in rows:
        show(f"{row['ts']}  {row['id']:12}  {row['decision']:11}  {one_line(row['title'], 200)}")
        for remark in filter(None, (row["reason"], row["outcome"])):
            show(f"    {one_line(remark, 1200)}")
    if not rows:
        say("Nothing has been decided yet.")


def _list_set_aside(items: "list[Item]", as_json: bool) -> None:
    from contemplative_agent.evidence.wording import trial_headline

    rows = [
        {"id": i.id, "kind": i.kind, "title": i.title, "reason": trial_headline(i.evidence["trial"])} for i in items
    ]
    if as_json:
        show_json(rows)
        return
    for row in rows:
        show(f"{row['id']}  {'set aside':12}  {row['title']}. {row['reason']}.")
    if not rows:
        say("No proposal is set aside.")


def show_item(ctx: typer.Context, item_id: ItemId, as_json: AsJson = False) -> None:
    """Show an item's whole text, its diff and its evidence."""
    from contemplative_agent.cli.drawing import draw
    from contemplative_agent.cli.review import embedder_of, mind_of
    from contemplative_agent.evidence.inbox import find_item

    with context(ctx).workspace(needs="review") as workspace:
        item = find_item(workspace, item_id, embedder_of(workspace), mind=mind_of(workspace))
    if as_json:
        show_json(asdict(item))
    else:
        draw(item)


def approve(
    ctx: typer.Context,
    item_id: ItemId,
    clauses: Annotated[str | None, typer.Option(help="Accept only these edits of a proposal, such as 1,3.")] = None,
    reason: Annotated[str, typer.Option(help="Why the other edits are refused.")] = "",
    edit: Annotated[bool, typer.Option("--edit", help="Reword it in $EDITOR first.")] = False,
    text: Annotated[Path | None, typer.Option(help="Approve this file's text in place of the proposed one.")] = None,
    title: Annotated[str | None, typer.Option(help="Give the draft of an own post this title.")] = None,
    digest: Annotated[str | None, typer.Option(help="Refuse unless `inbox show --json` gave this digest.")] = None,
    yes: Yes = False,
) -> None:
    """Make a proposal live, or clear a draft for the next session to send."""
    from contemplative_agent.cli.drawing import draw, quote
    from contemplative_agent.cli.review import (
        approve_draft,
        approve_proposal,
        edit_and_approve,
        embedder_of,
        mind_of,
        warn_of_contradictions,
    )
    from contemplative_agent.evidence.inbox import find_item
    from contemplative_agent.home.files import read_text
    from contemplative_agent.home.secrets import Secrets
    from contemplative_agent.home.settings import secrets_in_reach
    from contemplative_agent.values.gate import Gate

    if text and (edit or clauses is not None):
        raise UsageError("--text gives the whole wording, so it excludes --clauses and --edit.", "Give one of them.")
    if edit and not has_terminal():
        raise UsageError("--edit needs a terminal.", "Save your wording in a file and give it to --text.")
    given = context(ctx)
    with given.workspace(needs="review") as workspace:
        gate, asking = Gate(workspace), not yes and not edit and has_terminal()
        if asking:
            item = find_item(workspace, item_id, embedder_of(workspace), mind=mind_of(workspace))
        else:
            item = find_item(workspace, item_id, brief=True)
        if digest not in (None, item.digest):
            raise AgentError(f"{item.id} is not the text that you were shown.", "Look at it again.")
        if (clauses if item.kind == "draft" else title) is not None:
            raise UsageError("--clauses is for proposals, and --title for drafts.", f"{item.id} is unchanged.")
        if item.kind == "draft":
            secrets = Secrets(secrets_in_reach(given.home, given.environ, given.cwd))
            own = read_text(given.cwd / text) if text else None
            approve_draft(workspace, item, secrets, own, title, edit=edit, yes=yes)
            return
        if edit:
            edit_and_approve(workspace, gate.undecided(item.id), clauses, reason)
            return
        if text and len(item.evidence["files"]) > 1:
            raise UsageError(f"{item.id} changes several files, and --text gives one.", "Use --edit.")
        texts = {item.evidence["files"][0]: read_text(given.cwd / text)} if text else {}
        if asking:
            draw(item)
            for wording in texts.values():
                quote("Your wording, which goes live instead", wording, "cyan")
        if not (source := confirmed("Approve?", yes)):
            show(f"{item.id} still waits.")
        else:
            approve_proposal(gate, item.id, source, clauses, reason, texts=texts, seen=item.digest)
            if texts or not asking:
                warn_of_contradictions(workspace, item.id)


def reject(
    ctx: typer.Context,
    item_id: ItemId,
    reason: Annotated[str, typer.Option(help="Why; it is kept with the decision.")] = "",
    yes: Yes = False,
) -> None:
    """Turn down a proposal or a draft for good, also a queued one."""
    from contemplative_agent.evidence.inbox import find_item
    from contemplative_agent.social.review import Drafts
    from contemplative_agent.values.gate import Gate

    with context(ctx).workspace(needs="review") as workspace:
        item = find_item(workspace, item_id, brief=True)
        if not (source := confirmed(f"Reject {item.id}?", yes)):
            show(f"{item.id} still waits.")
            return
        owner = Drafts(workspace) if item.kind == "draft" else Gate(workspace)
        owner.reject(item.id, source, reason)
    show(f"Rejected {item.id}.")


def reopen(
    ctx: typer.Context,
    item_id: ItemId,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,  # it sends nothing, so it never asks
) -> None:
    """Take a queued draft back into the inbox, where it can be edited."""
    from contemplative_agent.evidence.inbox import find_item
    from contemplative_agent.social.review import Drafts

    with context(ctx).workspace(needs="review") as workspace:
        if (item := find_item(workspace, item_id, brief=True)).kind != "draft":
            raise UsageError(f"{item.id} is not a draft.", "`revert` takes back an approved proposal.")
        Drafts(workspace).reopen(item.id, "command")
    show(f"{item.id} waits again. `inbox approve {item.id} --edit` rewords it.")


def hold(
    ctx: typer.Context,
    item_id: ItemId,
    reason: Annotated[str, typer.Option(help="A note for your later self.")] = "",
    release: Annotated[bool, typer.Option("--release", help="End the hold.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,  # it decides nothing, so it never asks
) -> None:
    """Put a proposal on hold. It keeps waiting, and `adopt-staged` passes over it."""
    from contemplative_agent.evidence.inbox import find_item
    from contemplative_agent.values.gate import Gate

    with context(ctx).workspace(needs="review") as workspace:
        if (item := find_item(workspace, item_id, brief=True)).kind == "draft":
            raise UsageError(f"{item.id} is a draft, which cannot be held.", "Left alone, it waits until it is stale.")
        Gate(workspace).hold(item.id, "command", reason, held=not release)
    show(f"{item.id} waits like any other." if release else f"Holding {item.id}. `--release` ends that.")


def adopt_staged(ctx: typer.Context, yes: Yes = False) -> None:
    """Go through the waiting proposals, or with --yes approve them all. Drafts and held ones are left alone."""
    from contemplative_agent.cli.review import approve_proposal, review_proposals, warn_of_contradictions
    from contemplative_agent.values.gate import Gate, StaleProposal

    with context(ctx).workspace(needs="review") as workspace:
        gate = Gate(workspace)
        if held := [proposal.id for proposal in gate.waiting() if proposal.held]:
            say(f"Held, and passed over: {', '.join(held)}.")
        if not (proposals := [proposal for proposal in gate.waiting() if not proposal.held]):
            show("No other proposal waits." if held else "No proposal waits.")
        elif not yes:
            review_proposals(workspace, proposals)
            if not has_terminal():
                say("There is no terminal to ask on, so nothing was changed. --yes approves them all.")
        else:
            for proposal in proposals:
                try:
                    approve_proposal(gate, proposal.id, "yes-flag")
                    warn_of_contradictions(workspace, proposal.id)
                except StaleProposal as error:
                    say(str(error))
            if left := [proposal for proposal in gate.waiting() if not proposal.held]:
                raise AgentError(f"{count(len(left), 'proposal')} could not be approved.", "See above.")


def rehearse(
    ctx: typer.Context,
    proposal_id: Annotated[
        str,
        typer.Argument(
            metavar="ID", help="A proposal in `inbox`, a change in `history`, or a value file for its latest change."
        ),
    ],
    exam_only: Annotated[
        bool, typer.Option("--exam-only", help="Leave out the written answers, which are slow.")
    ] = False,
    trial: Annotated[bool, typer.Option("--trial", help="Instead, try a waiting skill or rule again.")] = False,
    game: Annotated[bool, typer.Option("--game", help="Also play the prisoner's dilemma on both sides.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show which way a proposal or a change moves the agent. Nothing is published or learned."""
    from contemplative_agent.cli.drawing import draw_exam, draw_rehearsal, draw_trial
    from contemplative_agent.cli.profiles import as_rows, draw_scores
    from contemplative_agent.evidence import rehearsal
    from contemplative_agent.evidence.inbox import explained
    from contemplative_agent.learning.retrial import try_again
    from contemplative_agent.llm.mind import open_mind

    if trial and game:
        raise UsageError("--trial takes the place of a rehearsal, of which --game is a part.", "Give one of them.")
    given = context(ctx)
    with given.workspace() as workspace:
        proposal, mind = _to_rehearse(workspace, proposal_id.strip(), given.cwd), open_mind(workspace)
        if trial:
            tried = try_again(workspace, mind, proposal)
            if as_json:
                show_json({"trial": tried})
            else:
                draw_trial(tried, pairs=True)
            return
        exam = rehearsal.examine(workspace, mind, proposal)
        if exam_only and exam["problem"] and not exam["findings"]:
            raise AgentError(exam["problem"], "Use a more capable model, or leave out --exam-only for written answers.")
        if not as_json:
            draw_exam(exam)
        scores = rehearsal.play(workspace, mind, proposal) if game else []
        if scores and not as_json:
            show()
            draw_scores(scores)
        if proposal.state == "waiting":
            explained(workspace, proposal, mind.embedder, mind)  # keeps the model's readings for the review page
        result = None if exam_only else rehearsal.rehearse(workspace, mind, proposal, exam)
    if as_json:
        show_json({**(result or {"exam": exam}), **({"game": as_rows("game", scores)} if game else {})})
    elif result:
        show()
        draw_rehearsal(result)


def _to_rehearse(workspace: "Workspace", named: str, cwd: Path) -> "Proposal":
    from contemplative_agent.evidence.rehearsal import as_proposal
    from contemplative_agent.social.outbox import Outbox
    from contemplative_agent.values.gate import Gate, not_waiting

    gate, item_id = Gate(workspace), named.lower()
    if item_id.endswith(".md"):
        path = os.path.relpath((cwd / named).resolve(), workspace.home.root.resolve())
        if not (changes := gate.history.of_file(named) or gate.history.of_file(path)):
            raise UsageError(
                f"{named} is not a value file of this home.", "For other texts, use `compare --behaviour`."
            )
        item_id = changes[0].id
    if Outbox(workspace).find(item_id):
        raise UsageError(f"{item_id} is a draft, which changes no value.", "Give the id of a proposal.")
    proposal = as_proposal(gate.history.get(item_id)) if item_id.startswith("c-") else gate.find(item_id)
    if proposal is None or proposal.state not in ("waiting", "approved"):
        raise not_waiting(item_id, proposal.state if proposal else None)
    if proposal.state == "approved":
        say(f'{item_id} is a change that was made, so "current" stands for before it and "proposed" for after it.')
    return proposal


def console(
    ctx: typer.Context,
    port: Annotated[int, typer.Option(help="Listen on this port of 127.0.0.1.", show_default="any free one")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link; start no browser.")] = False,
) -> None:
    """Review drafts and proposals in your browser, with history, patterns, activity and charts."""
    import signal
    import threading
    import time
    import traceback
    import webbrowser
    from contextlib import suppress

    from contemplative_agent.console.app import launched
    from contemplative_agent.console.site import Site

    given = context(ctx)
    environ = {name: value for name, value in given.environ.items() if name != "MOLTBOOK_API_KEY"}
    os.environ.pop("MOLTBOOK_API_KEY", None)

    def on_fault(error: Exception) -> None:
        brief = f"A request failed with an unexpected {type(error).__name__}. --verbose shows where."
        say("".join(traceback.format_exception(error)) if given.verbose else brief)

    site = Site(given.home, environ, given.cwd, given.clock, on_fault, say, given.path(given.domain))
    with site.open():
        pass  # a home that cannot be opened is reported here, before there is a page
    with launched(site, port) as launch, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"Reviewing {site.home.root}. Whoever has this link can decide, until you press Ctrl-C.")
        show(launch.link)
        has_screen = sys.platform == "darwin" or "DISPLAY" in environ or "WAYLAND_DISPLAY" in environ
        if not no_open and has_terminal() and has_screen:
            threading.Thread(target=webbrowser.open, args=(launch.single_use_link(),), daemon=True).start()
        while True:
            time.sleep(1)
