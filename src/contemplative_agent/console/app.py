"""The page's routes, what it shows when one fails, and the filters that its templates use."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from flask import Flask, g, render_template, request
from flask.typing import RouteCallable
from jinja2 import StrictUndefined
from markupsafe import Markup, escape
from werkzeug.exceptions import HTTPException

from contemplative_agent.console import inbox, reports, steering, values
from contemplative_agent.console.guards import Launch, guard
from contemplative_agent.console.site import Site, site
from contemplative_agent.evidence import wording
from contemplative_agent.evidence.diff import Span, word_diff
from contemplative_agent.home.clock import parse_time
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.text import count, inert, one_line
from contemplative_agent.sandbox.server import serving

MAX_BODY_BYTES = 4 << 20  # a value file of the largest size, percent-encoded
_CONTEXT_LINES = 3
_PAGES: dict[str, RouteCallable] = {
    "": inbox.inbox,
    "inbox/<item_id>": inbox.item,
    "inbox/<item_id>/edit": inbox.editor,
    "values": values.values,
    "values/<path:path>": values.value,
    "history": values.history,
    "history/<change_id>": values.change,
    "patterns": reports.patterns,
    "patterns/<pattern_id>": reports.pattern,
    "activity": reports.activity,
    "trends": reports.trends,
    "steering": steering.steering,
}
_FORMS: dict[str, RouteCallable] = {
    "inbox/<item_id>/approve": inbox.approve,
    "inbox/<item_id>/edit": inbox.approve_edited,
    "inbox/<item_id>/reject": inbox.reject,
    "inbox/<item_id>/hold": inbox.hold,
    "activity/mark": reports.mark,
    "steering/<change>": steering.steer,
    "values/<path:path>": values.pin,
    "history/<change_id>/revert": values.revert,
}


@contextmanager
def launched(home: Site, port: int) -> Iterator[Launch]:
    launch = Launch()

    def app(bound: int, stopping: object) -> Flask:
        launch.port = bound
        return create_app(home, launch)

    with serving(app, port, MAX_BODY_BYTES):
        yield launch


def create_app(home: Site, launch: Launch) -> Flask:
    app = Flask(__name__, static_url_path=f"/{launch.token}/static")
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY_BYTES, MAX_FORM_MEMORY_SIZE=MAX_BODY_BYTES)
    app.jinja_options = {"finalize": shown, "undefined": StrictUndefined, "trim_blocks": True}
    app.jinja_env.globals.update(csrf=launch.csrf, wording=wording)
    app.jinja_env.filters.update(FILTERS)
    app.extensions["site"] = home
    guard(app, launch)
    for method, routes in (("GET", _PAGES), ("POST", _FORMS)):
        for path, view in routes.items():
            app.add_url_rule(f"/{launch.token}/{path}", view_func=view, methods=[method])
    app.register_error_handler(Exception, _failed)
    app.teardown_request(lambda _: g.opened.close() if "opened" in g else None)
    return app


def _failed(error: Exception) -> tuple[str, int]:
    """Needs nothing from the home, and hands back whatever the person had typed."""
    if isinstance(error, HTTPException):
        status = error.code or 500
        known = {404: "There is no such page.", 413: f"The form is larger than {MAX_BODY_BYTES:,} bytes."}
        problem = AgentError(known.get(status, f"{error.name}."), "Start again from the inbox.")
    elif isinstance(error, AgentError):
        status, problem = 409, error
    elif isinstance(error, OSError | sqlite3.Error):
        status, problem = 500, AgentError(f"The home cannot be used: {error}.", "Check disk space and permissions.")
    else:
        site().on_fault(error)
        cure = "`contemplative-agent console --verbose` shows where."
        status, problem = 500, AgentError(f"An unexpected {type(error).__name__} stopped this page.", cure)
    form = {} if status == 413 else request.form
    typed = [text for name, text in form.items() if text and name.startswith(("text:", "reason"))]
    return render_template("problem.html", problem=problem, typed=typed, waiting_count=0), status


def shown(value: object) -> object:
    """Applied to all that a template prints, before escaping: no direction override or hidden letter gets through."""
    return inert(value) if type(value) is str else value


def when(moment: float | str, form: str = "%-d %b %Y, %H:%M") -> str:
    """In the machine's time zone."""
    at = parse_time(moment) if isinstance(moment, str) else moment
    try:
        return "" if at is None else datetime.fromtimestamp(at).strftime(form)
    except (ValueError, OverflowError, OSError):
        return ""


def ticks(text: object) -> Markup:
    """A message, with its `commands` set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(inert(str(text))))))


def emphasised(text: str) -> Markup:
    """Markdown as its source, with headings and bold labels in bold. Every character stays in view."""
    return Markup(re.sub(r"(?m)^#{1,6} .*|\*\*[^*\n]{1,200}\*\*", r"<b>\g<0></b>", str(escape(inert(text).strip()))))


def folded(spans: Sequence[Span]) -> list[Span]:
    """With the middle of each long unchanged stretch as a span of its own, which is a `fold`."""
    result: list[Span] = []
    for place, span in enumerate(spans):
        lines = span["text"].splitlines(keepends=True)
        start = 0 if place == 0 else _CONTEXT_LINES
        end = len(lines) if place == len(spans) - 1 else len(lines) - _CONTEXT_LINES
        if span["op"] != "same" or end - start <= _CONTEXT_LINES:
            result.append(span)
            continue
        parts = (("same", lines[:start]), ("fold", lines[start:end]), ("same", lines[end:]))
        result += [{"op": op, "text": "".join(part)} for op, part in parts if part]
    return result


def against(after: str, before: str) -> list[Span]:
    """The word diff of two clauses, however their lines were wrapped."""
    return word_diff(" ".join(before.split()), " ".join(after.split()))


FILTERS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (when, ticks, emphasised, folded, against, one_line)},
    "counted": count,
    "percent": "{:.0%}".format,
    "number": "{:,.0f}".format,
    "signed": lambda number: f"{number:+,}".replace("-", "−"),
}
