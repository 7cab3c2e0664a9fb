"""Steering from the page: the pause, the mutes and the suggested subjects."""

from collections.abc import Callable

from flask import abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from contemplative_agent.console.site import SOURCE, page, workspace
from contemplative_agent.home.errors import UsageError
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.social.steering import MAX_NAME_CHARS, MAX_SUBJECT_CHARS, Steer, steering_report

_DONE_BEFORE = ("not_muted", "not_suggested")  # what a second click meets


def steering() -> str:
    return page(
        "steering",
        **steering_report(workspace()),
        said=request.args.get("said", ""),
        obstacle=AccountHealth(workspace()).obstacle(),
        name_chars=MAX_NAME_CHARS,
        subject_chars=MAX_SUBJECT_CHARS,
    )


def steer(change: str) -> ResponseReturnValue:
    """Resuming lifts the pause alone. A stop for the account's sake needs the owner's `resume`, after a look at it."""
    decide, text = Steer(workspace(), SOURCE), request.form.get(f"text:{change}", "")
    changes: dict[str, Callable[[], str]] = {
        "pause": decide.pause,
        "resume": decide.unpause,
        "author": lambda: decide.mute("author", text),
        "topic": lambda: decide.mute("topic", text),
        "unmute": lambda: decide.unmute(None, request.form["id"]),
        "suggest": lambda: decide.suggest(text),
        "withdraw": lambda: decide.withdraw_suggestion(request.form["id"]),
    }
    if change not in changes:
        abort(404)
    try:
        said = changes[change]()
    except UsageError as error:
        if error.reason not in _DONE_BEFORE:
            raise
        said = "That one no longer stands."
    return redirect(url_for("steering", said=None if change == "pause" else said or None), 303)
