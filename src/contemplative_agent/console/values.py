"""The values as they stand, their pins, and their history."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from flask import abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from contemplative_agent.console.site import SOURCE, page, paged, workspace
from contemplative_agent.evidence.decisions import title_of_change
from contemplative_agent.evidence.diff import file_diffs, readable
from contemplative_agent.evidence.exam import stored_exam
from contemplative_agent.evidence.lineage import why_clause, why_file
from contemplative_agent.evidence.rehearsal import as_proposal, sides_of
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.llm.budget import estimate_tokens
from contemplative_agent.reports.activity import body_tokens
from contemplative_agent.reports.afterwards import CAVEAT, afterwards, afterwards_rows
from contemplative_agent.values.documents import parse_document, take_inventory
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.history import Change, History
from contemplative_agent.values.pins import Pins


def values() -> str:
    inventory, pins = take_inventory(workspace().home), Pins(workspace())
    documents = (*inventory.values.core, *inventory.values.skills)
    files = [(document, estimate_tokens(document.body)) for document in documents]
    unused = [file for file in inventory.files if file.state != "used"]
    known = History(workspace()).paths()
    return page("values", files=files, unused=unused, known=known, pinned=pins.held(), dead=pins.dead())


def value(path: str) -> str:
    gate = Gate(workspace())
    if not (changes := gate.history.of_file(path)):  # only a path that history knows is ever read
        abort(404)
    if (number := request.args.get("clause", type=int)) is not None:
        why = why_clause(workspace(), path, number)
        return page("clause", why=why, changes=_described([gate.history.get(why["change"])]))
    data = gate.history.current(path)
    return page(
        "value",
        document=parse_document(path, readable(data).encode()),
        tokens=body_tokens(data),
        unused=[file for file in take_inventory(workspace().home).files if file.path == path and file.state != "used"],
        pinned={clause.line for clause in gate.pins.held()},
        dead=gate.pins.dead(),
        why=why_file(workspace(), path),
        changes=_described(changes),
    )


def pin(path: str = "") -> ResponseReturnValue:
    pins, place = Pins(workspace()), request.form.get("place", 1, int)
    if "unpin" in request.form:
        pins.unpin(request.form["clause"], SOURCE)
    else:
        pins.pin(request.form["clause"], SOURCE)
    if not path:
        return redirect(url_for("values", done="unpinned"), 303)
    return redirect(url_for("value", path=path, done=place, _anchor=f"clause-{place}"), 303)


def history() -> str:
    gate, done = Gate(workspace()), request.args.get("done", "")
    changes, pager = paged(gate.history.changes(), 50)
    said = title_of_change(gate.history.get(done), gate) if gate.history.has(done) else ""
    return page("history", changes=_described(changes), pager=pager, said=said, dead=gate.pins.dead())


def change(change_id: str) -> str:
    found, now, seen = _change_and_files(change_id)
    undone, exam = now == found.before, None
    with suppress(UsageError):  # a value file that cannot be read must not hide the way to take a change back
        exam = stored_exam(workspace(), *sides_of(workspace(), as_proposal(found)).values())
    return page(
        "change",
        **_described([found])[0],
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
    return redirect(url_for("history", done=History(workspace()).revert(found.id, SOURCE)), 303)


def _described(changes: Sequence[Change]) -> list[dict[str, Any]]:
    gate = Gate(workspace())
    taken_back = gate.history.taken_back()
    return [
        {
            "change": change,
            "proposal": gate.find(change.cause),
            "title": title_of_change(change, gate),
            "taken_back_by": taken_back.get(change.id),
            "added_tokens": sum(body_tokens(data) - body_tokens(change.before[p]) for p, data in change.after.items()),
            "sample": _sample(change),
        }
        for change in changes
    ]


def _sample(change: Change) -> str:
    """The first line that it adds or else removes, which tells apart changes of one title."""
    if change.source in ("init", "found"):
        return ""
    before, after = (
        [line for data in side.values() for line in split_front_matter(readable(data))[1].splitlines()]
        for side in (change.before, change.after)
    )
    for sign, ours, theirs in (("+", after, set(before)), ("\N{MINUS SIGN}", before, set(after))):
        if line := next((one for one in ours if one.strip() and one not in theirs and one[0] != "#"), ""):
            return f"{sign} {line.lstrip('-+ ')}"
    return ""


def _change_and_files(change_id: str) -> tuple[Change, dict[str, bytes | None], str]:
    """A change, its files as they are now, and a digest of those."""
    history = History(workspace())
    try:
        found = history.get(change_id)
    except UsageError:
        abort(404)
    now = {path: history.current(path) for path in found.after}
    return found, now, digest(repr(now))[:16]
