"""The values as they stand, their pins, and their history."""

from contextlib import suppress
from typing import Any

from flask import abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from contemplative_agent.console.site import SOURCE, page, paged, workspace
from contemplative_agent.evidence.diff import file_diffs, readable
from contemplative_agent.evidence.exam import stored_exam
from contemplative_agent.evidence.lineage import why_file
from contemplative_agent.evidence.rehearsal import as_proposal, sides_of
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.reports.activity import body_tokens
from contemplative_agent.reports.afterwards import CAVEAT, afterwards, afterwards_rows
from contemplative_agent.values.clauses import clauses_of
from contemplative_agent.values.documents import parse_document
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.history import Change, History
from contemplative_agent.values.pins import Pins


def values() -> str:
    files = [
        (parse_document(path, readable(data).encode()), body_tokens(data))
        for path, data in History(workspace()).files().items()
    ]
    return page("values", files=files, pins=Pins(workspace()).all())


def value(path: str) -> str:
    history, pins = History(workspace()), Pins(workspace())
    if not (changes := history.of_file(path)):  # only a path that history knows is ever read
        abort(404)
    data = history.current(path)
    document = parse_document(path, readable(data).encode())
    return page(
        "value",
        document=document,
        tokens=body_tokens(data),
        clauses=[(clause, pins.holds(clause)) for clause in clauses_of(document.written)],
        why=why_file(workspace(), path),
        changes=[_described(change) for change in changes],
    )


def pin(path: str) -> ResponseReturnValue:
    pins = Pins(workspace())
    if "unpin" in request.form:
        pins.unpin(request.form["clause"], SOURCE)
    else:
        pins.pin(request.form["clause"], SOURCE)
    return redirect(url_for("value", path=path, _anchor=f"clause-{request.form.get('place', 1, int)}"), 303)


def history() -> str:
    changes, pager = paged(History(workspace()).changes(), 50)
    return page("history", changes=[_described(change) for change in changes], pager=pager)


def change(change_id: str) -> str:
    found, now, seen = _change_and_files(change_id)
    undone, exam = now == found.before, None
    with suppress(UsageError):  # a value file that cannot be read must not hide the way to take a change back
        exam = stored_exam(workspace(), *sides_of(workspace(), as_proposal(found)).values())
    return page(
        "change",
        **_described(found),
        words=file_diffs(found.before, found.after),
        undone=undone,
        exam=exam,
        reverting=[] if undone or now == found.after else file_diffs(now, found.before),
        seen=seen,
        afterwards=[row for one in afterwards(workspace(), [found]) for row in afterwards_rows(one)],
        caveat=CAVEAT,
    )


def revert(change_id: str) -> ResponseReturnValue:
    found, now, seen = _change_and_files(change_id)
    if now != found.before and seen != request.form["seen"]:
        raise UsageError(f"{', '.join(now)} changed after you opened this page.", "Look at it again.")
    return redirect(url_for("change", change_id=History(workspace()).revert(found.id, SOURCE)), 303)


def _described(change: Change) -> dict[str, Any]:
    added = sum(body_tokens(change.after[path]) - body_tokens(change.before[path]) for path in change.after)
    return {"change": change, "proposal": Gate(workspace()).find(change.cause), "added_tokens": added}


def _change_and_files(change_id: str) -> tuple[Change, dict[str, bytes | None], str]:
    """A change, its files as they are now, and a digest of those."""
    history = History(workspace())
    try:
        found = history.get(change_id)
    except UsageError:
        abort(404)
    now = {path: history.current(path) for path in found.after}
    return found, now, digest(repr(now))[:16]
