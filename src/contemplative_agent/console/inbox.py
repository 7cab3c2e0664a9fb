"""The inbox: looking at drafts and proposals, and passing a person's decisions on."""

from flask import abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from contemplative_agent.console.site import SOURCE, page, site, with_embedder, workspace
from contemplative_agent.evidence.diff import word_diff
from contemplative_agent.evidence.inbox import Item, draft_item, find_item, queued_items, set_aside_items, waiting_items
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.reports.status import home_status
from contemplative_agent.social.checks import Screen
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.social.review import Drafts
from contemplative_agent.values.gate import Gate, not_waiting
from contemplative_agent.values.history import History


def inbox() -> str:
    done = _find(request.args["done"]) if "done" in request.args else None
    needs = [text for reason, text in home_status(workspace())["needs"].items() if reason != "inbox"]
    listed = {"items": _waiting(), "queued": queued_items(workspace()), "set_aside": set_aside_items(workspace())}
    return page("inbox", **listed, needs=needs, done=done, change=_change_of(done) if done else None)


def item(item_id: str) -> str:
    order = [waiting.id for waiting in _waiting()]  # this also expires stale drafts
    found = _find(item_id)
    if found.kind == "draft":
        return page("draft", item=found, order=order)
    found = with_embedder(lambda embedder: find_item(workspace(), item_id, embedder))
    return page(
        "proposal", item=found, order=order, proposal=Gate(workspace()).find(found.id), change=_change_of(found)
    )


def approve(item_id: str) -> ResponseReturnValue:
    found = _find(item_id)
    if found.kind == "draft":
        _approve_draft(found, None)
        return _decided(found)
    ticked = set(request.form.getlist("clause", type=int))
    numbers = {clause["number"] for clause in found.evidence["clauses"]}
    if numbers and not ticked:
        raise UsageError("No edit was ticked, so nothing was changed.", "Tick one or more, or reject the proposal.")
    only = None if ticked == numbers else ticked
    Gate(workspace()).approve(found.id, SOURCE, only, _reason(), seen=request.form["seen"])
    return _decided(found)


def editor(item_id: str) -> ResponseReturnValue:
    found = _find(item_id)
    if found.state != "waiting" or not (texts := {name: text for name, (_, text) in _editable(found).items()}):
        return redirect(url_for("item", item_id=found.id), 303)
    return page("editor", item=found, texts=texts, seen=found.digest, words=[], problem=None)


def approve_edited(item_id: str) -> ResponseReturnValue:
    """After a preview or a refusal the editor comes back with the person's text, still bound to what they saw."""
    found = _find(item_id)
    if not (editable := _editable(found)):
        abort(404)
    texts = {name: request.form[f"text:{name}"].replace("\r\n", "\n") for name in editable}
    again = {"item": found, "texts": texts, "seen": request.form["seen"]}
    if "preview" in request.form:
        words = [{"path": name, "spans": word_diff(editable[name][0], text)} for name, text in texts.items()]
        return page("editor", **again, words=words, problem=None)
    try:
        if found.kind == "draft":
            _approve_draft(found, texts["draft"])
        else:
            Gate(workspace()).approve(found.id, SOURCE, texts=texts, seen=request.form["seen"])
    except AgentError as error:
        return page("editor", **again, words=[], problem=error), 409
    return _decided(found)


def reject(item_id: str) -> ResponseReturnValue:
    found = _find(item_id)
    if found.kind == "draft":
        Drafts(workspace()).reject(found.id, SOURCE, _reason())
    else:
        Gate(workspace()).reject(found.id, SOURCE, _reason())
    return _decided(found)


def hold(item_id: str) -> ResponseReturnValue:
    found = _find(item_id)
    Gate(workspace()).hold(found.id, SOURCE, _reason(), held="release" not in request.form)
    return _decided(found)


def _approve_draft(found: Item, text: str | None) -> None:
    home = workspace()
    drafts, outbox = Drafts(home), Outbox(home)
    with home.db.transaction():  # a refused approval leaves no edit behind
        if (entry := outbox.find(found.id)) is None:
            raise not_waiting(found.id, None)
        if entry.state == "waiting" and draft_item(entry).digest != request.form["seen"]:
            raise UsageError(f"{found.id} is not the text that you were shown.", "Look at it again.")
        if text is not None and text != entry.action.text:
            drafts.edit(entry, text, Screen(home, site().secrets(), open_mind(home).prompts), SOURCE)
        drafts.approve(entry.id, SOURCE)


def _editable(found: Item) -> dict[str, tuple[str, str]]:
    """For each text that can be edited: what a preview compares it with, and what is proposed."""
    if proposal := Gate(workspace()).find(found.id):
        return {edit.path: (edit.before, edit.after) for edit in proposal.edits if edit.text is not None}
    return {"draft": (found.text, found.text)} if found.text else {}


def _find(item_id: str) -> Item:
    home = workspace()  # a bad setting is a UsageError too, and no missing page
    try:
        return find_item(home, item_id, brief=True)
    except UsageError:
        abort(404)


def _waiting() -> list[Item]:
    return sorted(waiting_items(workspace()), key=lambda item: bool(item.evidence.get("held")))


def _change_of(item: Item) -> str | None:
    return History(workspace()).caused_by(item.id)


def _reason() -> str:
    return " ".join(request.form.get("reason", "").split())


def _decided(item: Item) -> ResponseReturnValue:
    """To the list, never to the next item, which a double click would decide unseen."""
    return redirect(url_for("inbox", done=item.id), 303)
