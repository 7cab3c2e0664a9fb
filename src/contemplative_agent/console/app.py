"""The page's routes, and what it shows when one fails."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask, g, render_template, request
from flask.typing import RouteCallable
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from contemplative_agent.console import filters, inbox, readings, values
from contemplative_agent.console.guards import Launch, guard
from contemplative_agent.console.site import Site, site
from contemplative_agent.home.errors import AgentError
from contemplative_agent.sandbox.server import serving

MAX_BODY_BYTES = 4 << 20  # a value file of the largest size, percent-encoded
_PAGES: dict[str, RouteCallable] = {
    "": inbox.inbox,
    "inbox/<item_id>": inbox.item,
    "inbox/<item_id>/edit": inbox.editor,
    "values": values.values,
    "values/<path:path>": values.value,
    "history": values.history,
    "history/<change_id>": values.change,
    "patterns": readings.patterns,
    "patterns/<pattern_id>": readings.pattern,
    "activity": readings.activity,
    "trends": readings.trends,
}
_FORMS: dict[str, RouteCallable] = {
    "inbox/<item_id>/approve": inbox.approve,
    "inbox/<item_id>/edit": inbox.approve_edited,
    "inbox/<item_id>/reject": inbox.reject,
    "inbox/<item_id>/hold": inbox.hold,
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
    app.jinja_options = {"finalize": filters.shown, "undefined": StrictUndefined, "trim_blocks": True}
    app.jinja_env.globals["csrf"] = launch.csrf
    app.jinja_env.filters.update(filters.FILTERS)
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
