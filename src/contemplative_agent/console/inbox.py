"""The inbox: looking at drafts and proposals, and passing a person's decisions on."""

from flask import abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from contemplative_agent.console import jobs
from contemplative_agent.console.choices import Wording, find, kept_wordings, screen, ticked
from contemplative_agent.console.forms import discard, form_key, kept, typed
from contemplative_agent.console.site import SOURCE, page, paged, with_embedder, workspace
from contemplative_agent.evidence import decisions as record
from contemplative_agent.evidence.diff import word_diff
from contemplative_agent.evidence.inbox import (
    Item,
    draft_item,
    explained,
    queued_items,
    set_aside_items,
    unsent_items,
    waiting_items,
)
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.learning.retrial import can_be_tried
from contemplative_agent.reports.status import home_status
from contemplative_agent.social.outbox import Entry, Outbox
from contemplative_agent.social.review import Drafts, reworded
from contemplative_agent.values.gate import Gate, not_waiting
from contemplative_agent.values.history import History
from contemplative_agent.values.proposal import Proposal


def inbox() -> str:
    home, done = workspace(), find(request.args["done"]) if "done" in request.args else None
    needs = [text for reason, text in home_status(home)["needs"].items() if reason not in ("inbox", "paused")]
    listed = {"items": _waiting(), "queued": queued_items(home), "set_aside": set_aside_items(home)}
    change = _change_of(done) if done else None
    if change and change in History(home).taken_back():  # the confirmation was loaded again, and is no longer true
        done = None
    return page("inbox", **listed, unsent=unsent_items(home), needs=needs, done=done, change=change)


def decisions() -> str:
    Outbox(workspace()).expire()
    rows, pager = paged(record.decisions(workspace()), 50)
    return page("decisions", rows=rows, pager=pager)


def item(item_id: str) -> str:
    order = [waiting.id for waiting in _waiting()]  # this also expires stale drafts
    found = find(item_id)
    shown = {"order": order, "wordings": kept_wordings(found)}
    if not (proposal := Gate(workspace()).find(found.id)):
        return page("draft", item=found, **shown)
    return page("proposal", **_with_evidence(proposal), **shown, change=_change_of(found))


def approve(item_id: str) -> ResponseReturnValue:
    """The form with the ticks also leads to the editor, so that they go along."""
    found = find(item_id)
    if found.kind == "draft":
        with workspace().db.transaction():
            Drafts(workspace()).approve(_seen_draft(found).id, SOURCE)
        return _decided(found)
    only = ticked(found, request.form)
    if "edit" in request.form or "preview" in request.form:
        return _to_editor(found, only, preview="preview" in request.form)
    Gate(workspace()).approve(found.id, SOURCE, only, _reason() if only else "", seen=request.form["seen"])
    return _decided(found)


def editor(item_id: str) -> ResponseReturnValue:
    found = find(item_id)
    if found.state != "waiting" or found.evidence.get("changed_since"):
        return redirect(url_for("item", item_id=found.id), 303)
    choice = kept(form_key(found.id, "choice"))
    ticks = request.args if "clause" in request.args else choice
    wording = Wording.begun(found, ticked(found, ticks) if ticks else None)
    if not wording.texts:
        return redirect(url_for("item", item_id=found.id), 303)
    earlier, shown, problem = kept(wording.key), {}, None
    wording = wording.with_texts(typed(earlier))
    try:
        shown = _preview(wording) if "preview" in request.args else {}
    except AgentError as error:
        problem = error
    reason = earlier.get("reason") or choice.get("reason", "")
    return page("editor", item=found, own=wording, seen=found.digest, reason=reason, preview=shown, problem=problem)


def approve_edited(item_id: str) -> ResponseReturnValue:
    """After a refusal the editor comes back with the person's text, still bound to what they saw."""
    found, texts, seen = find(item_id), typed(request.form), request.form["seen"]
    only = ticked(found, request.form)
    if not texts:
        abort(400)
    if "preview" in request.form:
        return _to_editor(found, only, preview=True)
    try:
        if found.kind == "draft":
            checks = screen()
            with workspace().db.transaction():
                Drafts(workspace()).approve_as(
                    _seen_draft(found).id, SOURCE, checks, texts["draft"], texts.get("title")
                )
        else:
            Gate(workspace()).approve(found.id, SOURCE, only, _reason(), texts=texts, seen=seen)
    except AgentError as error:
        own = Wording(found, only, texts)
        return page("editor", item=found, own=own, seen=seen, reason=_reason(), preview={}, problem=error), 409
    discard(form_key(found.id, "choice"))
    return _decided(found)


def discard_wording(item_id: str) -> ResponseReturnValue:
    discard(request.form["kept"])
    return redirect(url_for("item", item_id=find(item_id).id), 303)


def start_job(item_id: str) -> ResponseReturnValue:
    """On the text as the form has it: with its ticks, and in the person's wording."""
    found, gate, texts = find(item_id), Gate(workspace()), typed(request.form)
    if request.form["job"] not in jobs.JOBS:
        abort(400)
    only, g.undecided = ticked(found, request.form), True
    proposal = gate.chosen(gate.undecided(found.id), only, texts)
    link = _editor_link(found, only, preview=True) if only or texts else url_for("item", item_id=found.id)
    jobs.start(jobs.PageJob(request.form["job"], proposal, link))
    return redirect(link, 303)


def reject(item_id: str) -> ResponseReturnValue:
    found = find(item_id)
    if found.kind == "draft":
        Drafts(workspace()).reject(found.id, SOURCE, _reason())
    else:
        Gate(workspace()).reject(found.id, SOURCE, _reason())
    return _decided(found)


def reopen(item_id: str) -> ResponseReturnValue:
    found = find(item_id)
    Drafts(workspace()).reopen(found.id, SOURCE)
    return _decided(found)


def hold(item_id: str) -> ResponseReturnValue:
    found = find(item_id)
    Gate(workspace()).hold(found.id, SOURCE, _reason(), held="release" not in request.form)
    return _decided(found)


def _with_evidence(proposal: Proposal) -> dict[str, object]:
    found = with_embedder(lambda embedder: explained(workspace(), proposal, embedder))
    return {"item": found, "proposal": proposal, "triable": can_be_tried(proposal)}


def _preview(own: Wording) -> dict[str, object]:
    """What approving this wording would do. Raises what approving it would."""
    gate = Gate(workspace())
    if own.item.kind != "draft":
        return _with_evidence(gate.chosen(gate.undecided(own.item.id), own.only, own.texts))
    entry = reworded(_draft(own.item), own.texts["draft"], screen(), own.texts.get("title"))
    words = [{"path": name, "spans": word_diff(text, own.texts[name])} for name, text in own.proposed.items()]
    return {"words": words, "doubts": entry.doubts}


def _draft(found: Item) -> Entry:
    if (entry := Outbox(workspace()).find(found.id)) is None:
        raise not_waiting(found.id, None)
    return entry


def _seen_draft(found: Item) -> Entry:
    entry = _draft(found)
    if entry.state in ("waiting", "ready") and draft_item(entry).digest != request.form["seen"]:
        raise UsageError(f"{found.id} is not the text that you were shown.", "Look at it again.")
    return entry


def _editor_link(found: Item, only: set[int] | None, *, preview: bool) -> str:
    numbers = Wording(found, only, {}).numbers
    return url_for("editor", item_id=found.id, clause=numbers, preview=1 if preview else None)


def _to_editor(found: Item, only: set[int] | None, *, preview: bool) -> ResponseReturnValue:
    g.undecided = True
    return redirect(_editor_link(found, only, preview=preview), 303)


def _waiting() -> list[Item]:
    return sorted(waiting_items(workspace()), key=lambda item: bool(item.evidence.get("held")))


def _change_of(item: Item) -> str | None:
    return History(workspace()).caused_by(item.id)


def _reason() -> str:
    return " ".join(request.form.get("reason", "").split())


def _decided(item: Item) -> ResponseReturnValue:
    """To the list, never to the next item, which a double click would decide unseen."""
    return redirect(url_for("inbox", done=item.id), 303)
