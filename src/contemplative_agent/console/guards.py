"""Who may use the page, and what the browser may do with it.

The token is the first part of every path. A cookie would also go to every other server on loopback, whatever its port.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from flask import Flask, Response, abort, redirect, request
from werkzeug.wrappers import Response as BaseResponse

from contemplative_agent.console.forms import all_typed

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, a form's Origin would be null
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def _secret() -> str:
    return secrets.token_urlsafe(24)


@dataclass
class Launch:
    """The address and the secrets of one run of the page."""

    port: int = 0
    token: str = field(default_factory=_secret, repr=False)
    csrf: str = field(default_factory=_secret, repr=False)
    tickets: list[str] = field(default_factory=list, repr=False)

    @property
    def link(self) -> str:
        return f"http://{HOST}:{self.port}/{self.token}/"

    def single_use_link(self) -> str:
        """For starting a browser, whose command line stays visible to every user of the machine."""
        self.tickets.append(_secret())
        return f"http://{HOST}:{self.port}/{self.tickets[-1]}/"


def guard(app: Flask, launch: Launch) -> None:
    port = "" if launch.port == 80 else f":{launch.port}"

    @app.before_request
    def admit() -> BaseResponse | None:
        host, first = request.headers.get("Host", "").lower(), request.path.split("/")[1]
        reads = request.method in ("GET", "HEAD")
        if host not in (HOST + port, "localhost" + port):
            _refuse("The page answers only under its own address.")
        origin = request.headers.get("Origin")
        if origin != f"http://{host}" and (origin or not reads):
            _refuse("The request did not come from the page.")
        if reads and any(_same(first, ticket) for ticket in launch.tickets):
            launch.tickets.clear()
            return redirect(f"/{launch.token}/", 303)
        if not _same(first, launch.token):
            _refuse("This link lacks the token, or is from an earlier launch.", all_typed())
        if not reads and not _same(request.form.get("csrf", ""), launch.csrf):
            _refuse("The form did not come from the page.", all_typed())
        return None

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers["Cache-Control"] = "no-cache" if request.endpoint == "static" else "no-store"
        return response


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refuse(why: str, typed: Sequence[str] = ()) -> None:
    """In plain text, since every page holds the token in its links."""
    lines = [why, "Open the link that `contemplative-agent console` printed."]
    if typed:
        lines += ["", "Nothing was decided. This is what you typed, to copy into the new page:", "", "\n\n".join(typed)]
    abort(Response("\n".join(lines) + "\n", 403, mimetype="text/plain"))
