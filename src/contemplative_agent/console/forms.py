"""What holds for every form: sent twice it acts once, and what was typed in it is kept until it has acted.

It is kept in the home's `editing/`, and without the database, so it outlasts a restart and a broken setting.
"""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from flask import abort, current_app, g, redirect, request
from flask.typing import ResponseReturnValue, RouteCallable
from werkzeug.datastructures import MultiDict

from contemplative_agent.console.site import site
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest, read_json, write_atomic

MAX_BODY_BYTES = 4 << 20  # a value file of the largest size, percent-encoded
_KEY = re.compile(r"[0-9a-f]{16}-[a-z0-9-]{1,200}")
_JUST_NOW = 3.0  # seconds

Fields = MultiDict[str, str]


@dataclass
class LastForm:
    """The last one that acted, and where it led."""

    fields: str = ""
    location: str = ""
    at: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


def acting_once(view: RouteCallable) -> RouteCallable:
    """Each drawing of a form has its own `once`, so the same fields again are a second click, and get the same answer.

    A view that only leads on, as to a preview, sets `g.undecided`, and the form then stays kept.
    """

    @wraps(view)
    def answer(**arguments: Any) -> ResponseReturnValue:
        last: LastForm = current_app.extensions["last_form"]
        fields = digest(repr([request.path, *request.form.lists()]))
        with last.lock:
            if fields == last.fields and "once" in request.form:
                last.at = time.monotonic()
                return redirect(last.location, 303)
            if "kept" in request.form:
                keep()
            response = current_app.make_response(current_app.ensure_sync(view)(**arguments))
            if response.location:
                last.fields, last.location, last.at = fields, response.location, time.monotonic()
                if "kept" in request.form and "undecided" not in g:
                    discard(request.form["kept"])
            return response

    return answer


def follows_a_form() -> bool:
    """Whether a form has just led here. The page then lets the second half of a double click pass."""
    last: LastForm = current_app.extensions["last_form"]
    return time.monotonic() - last.at < _JUST_NOW and unquote(urlsplit(last.location).path) == request.path


def form_key(subject: str, form: str) -> str:
    return f"{digest(subject)[:16]}-{form}"


def keep() -> tuple[str, int]:
    fields = {name: values for name, values in request.form.lists() if name not in ("csrf", "once")}
    write_atomic(_file(request.form["kept"]), json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
    return "", 204


def kept(key: str) -> Fields:
    """Empty if nothing is kept, or its file was spoilt."""
    with suppress(UsageError, AttributeError, TypeError):
        stored = read_json(_file(key), 2 * MAX_BODY_BYTES)
        return MultiDict((name, str(value)) for name, values in stored.items() for value in values)
    return MultiDict()


def all_kept(start: str) -> dict[str, Fields]:
    """Those whose keys begin so."""
    return {path.stem: kept(path.stem) for path in sorted(_file(start).parent.glob(f"{start}*.json"))}


def discard(key: str) -> None:
    _file(key).unlink(missing_ok=True)


def typed(fields: Fields) -> dict[str, str]:
    """The texts of a form, by name. A browser sends every line end as CRLF."""
    named = ((name.removeprefix("text:"), text) for name, text in fields.items() if name.startswith("text:"))
    return {name: text.replace("\r\n", "\n") for name, text in named}


def all_typed() -> list[str]:
    """What the person wrote into the form that was sent, for handing it back."""
    return list(filter(None, [*typed(request.form).values(), request.form.get("reason", "")]))


def _file(key: str) -> Path:
    if not _KEY.fullmatch(key):
        abort(400)
    return site().home.root / "editing" / f"{key}.json"
