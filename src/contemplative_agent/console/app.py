"""The page's routes, and what it shows when one fails."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask, g, render_template
from flask.typing import RouteCallable
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from contemplative_agent.console import digest, forms, inbox, jobs, patterns, reports, steering, values
from contemplative_agent.console.filters import FILTERS, shown
from contemplative_agent.console.forms import MAX_BODY_BYTES
from contemplative_agent.console.guards import Launch, guard
from contemplative_agent.console.site import Site, site, this_page_with
from contemplative_agent.evidence import wording
from contemplative_agent.home.errors import AgentError
from contemplative_agent.sandbox.server import serving

_PAGES: dict[str, RouteCallable] = {
    "": inbox.inbox,
    "inbox/<item_id>": inbox.item,
    "inbox/<item_id>/edit": inbox.editor,
    "decisions": inbox.decisions,
    "progress": jobs.progress,
    "digest": digest.digest,
    "values": values.values,
    "values/<path:path>": values.value,
    "history": values.history,
    "history/<change_id>": values.change,
    "patterns": patterns.patterns,
    "patterns/<pattern_id>": patterns.pattern,
    "activity": reports.activity,
    "trends": reports.trends,
    "steering": steering.steering,
}
_FORMS: dict[str, RouteCallable] = {
    "inbox/<item_id>/approve": inbox.approve,
    "inbox/<item_id>/edit": inbox.approve_edited,
    "inbox/<item_id>/reject": inbox.reject,
    "inbox/<item_id>/hold": inbox.hold,
    "inbox/<item_id>/reopen": inbox.reopen,
    "inbox/<item_id>/discard": inbox.discard_wording,
    "inbox/<item_id>/start": inbox.start_job,
    "progress/stop": jobs.stop,
    "activity/mark": reports.mark,
    "steering/<change>": steering.steer,
    "values": values.pin,
    "values/<path:path>": values.pin,
    "history/<change_id>/revert": values.revert,
}
_HELPERS: dict[str, Any] = {
    "once": secrets.token_hex,
    "form_key": forms.form_key,
    "kept": forms.kept,
    "follows_a_form": forms.follows_a_form,
    "current_job": jobs.current_job,
    "episodes_of": patterns.episodes_of,
    "this_page_with": this_page_with,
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
    app.jinja_env.globals.update(_HELPERS, csrf=launch.csrf, wording=wording)
    app.jinja_env.filters.update(FILTERS)
    app.extensions.update(site=home, last_form=forms.LastForm())
    guard(app, launch)
    acting = {view: forms.acting_once(view) for view in _FORMS.values()}
    posts = {path: acting[view] for path, view in _FORMS.items()} | {"keep": forms.keep}
    for method, routes in (("GET", _PAGES), ("POST", posts)):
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
    typed = [] if status == 413 else forms.all_typed()
    return render_template("problem.html", problem=problem, typed=typed, waiting_count=0), status
