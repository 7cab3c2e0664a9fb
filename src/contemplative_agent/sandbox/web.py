"""The Flask application: the API, the claim page and the control routes."""

import json
import threading
from collections.abc import Iterator
from typing import Any

from flask import Flask, Response, request
from waitress.channel import ClientDisconnected

from contemplative_agent.home.errors import UsageError
from contemplative_agent.sandbox.core import Sandbox
from contemplative_agent.sandbox.faults import FAULTS
from contemplative_agent.sandbox.wire import ApiRequest, Json


def create_app(sandbox: Sandbox, origin: str, stopping: threading.Event) -> Flask:
    """`stopping` releases stalled requests."""
    app = Flask(__name__, static_folder=None)

    @app.before_request
    def loopback_only() -> Response | None:
        # A web page can point its own host name at 127.0.0.1; its requests still carry that name.
        if request.host.partition(":")[0] in ("127.0.0.1", "localhost"):
            return None
        return _json({"error": "The sandbox answers only as 127.0.0.1 or localhost."}, 403)

    @app.after_request
    def never_markup(response: Response) -> Response:
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    @app.get("/claim/<token>")
    def claim(token: str) -> Response:
        name = sandbox.claim(token)
        text = f"{name} is claimed and may now write.\n" if name else "No agent has this claim URL.\n"
        return Response(text, 200 if name else 404, mimetype="text/plain")

    @app.route("/control/faults", methods=["GET", "POST", "DELETE"])
    def faults() -> Response:
        if request.method == "DELETE":
            sandbox.clear_faults()
        elif request.method == "POST":
            try:
                _switch_on(sandbox, _body()[0])
            except UsageError as error:
                return _json({"error": str(error)}, 400)
        return _json({"active": sandbox.active_faults(), "available": dict(FAULTS)})

    @app.route("/<path:_path>", methods=["GET", "POST", "PUT", "PATCH", "DELETE"])
    def api(_path: str) -> Response:
        body, unreadable = _body()
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        key = token.strip() if scheme.lower() == "bearer" else None
        reply = sandbox.handle(
            ApiRequest(request.method, request.path, request.args.to_dict(), body, key, origin, unreadable)
        )
        cut_short = reply.stall > 0 and stopping.wait(reply.stall)
        if reply.drop or cut_short:
            return Response(_hang_up())
        if reply.garbled:
            return Response("<html><body>OK</body></html>", reply.status, reply.headers, mimetype="text/html")
        return _json(reply.body, reply.status, reply.headers)

    return app


def _body() -> tuple[Any, bool]:
    """The JSON body, and whether something else was sent in its place."""
    if not (data := request.get_data()):
        return None, False
    try:
        return (json.loads(data), False) if request.is_json else (None, True)
    except (ValueError, RecursionError):
        return None, True


def _switch_on(sandbox: Sandbox, body: Any) -> None:
    if not isinstance(body, dict) or not isinstance(body.get("fault"), str):
        raise UsageError("The body names no fault.", 'Send {"fault": "NAME[:TIMES][@ROUTE]"} as application/json.')
    sandbox.add_fault_spec(body.pop("fault"), **body)


def _json(body: Json, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(body), status, headers, mimetype="application/json")


def _hang_up() -> Iterator[bytes]:
    """A body that makes waitress close the connection before it has sent a byte."""
    yield b""
    raise ClientDisconnected
