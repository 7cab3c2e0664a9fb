"""Serving a web app, such as a sandbox, on loopback from a background thread."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from contemplative_agent.home.errors import UsageError
from contemplative_agent.sandbox.core import Sandbox
from contemplative_agent.sandbox.web import create_app
from contemplative_agent.sandbox.wire import PREFIX

HOST = "127.0.0.1"
THREADS = 16  # a stalled request occupies one
MAX_BODY_BYTES = 1 << 20


@contextmanager
def serve(sandbox: Sandbox, port: int = 0) -> Iterator[str]:
    """Yields the base URL."""
    with serving(lambda at, stopping: create_app(sandbox, f"http://{HOST}:{at}", stopping), port) as bound:
        yield f"http://{HOST}:{bound}{PREFIX}"


@contextmanager
def serving(
    make_app: Callable[[int, threading.Event], Any], port: int, max_body: int = MAX_BODY_BYTES
) -> Iterator[int]:
    """Serve until the block ends, and yield the port; 0 picks a free one.
    `make_app` is given the port, and an event that is set at the end."""
    with _listen(port) as listener:
        port, stopping = listener.getsockname()[1], threading.Event()
        channels: dict[int, Any] = {}
        server: Any = create_server(
            make_app(port, stopping),
            map=channels,
            sockets=[listener],
            threads=THREADS,
            max_request_body_size=max_body,
            inbuf_overflow=max_body,  # nothing spills into a temporary file
            outbuf_overflow=max_body,
            log_socket_errors=False,
        )
        workers = server.task_dispatcher
        # Waitress warns about its queue whenever a request beats a worker to the start.
        workers.logger = workers.queue_logger = logging.Logger("server", logging.ERROR)

        def run() -> None:  # waitress's own loop cannot be stopped from another thread
            while not stopping.is_set():
                wasyncore.loop(timeout=1, use_poll=True, map=channels, count=1)

        thread = threading.Thread(target=run, name="server", daemon=True)
        thread.start()
        try:
            yield port
        finally:
            stopping.set()
            server.pull_trigger()
            thread.join()
            workers.shutdown()
            wasyncore.close_all(channels)


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise UsageError(f"{port} is not a port.", "Choose one from 1024 to 65535, or 0 for any free one.")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {HOST}:{port}: {os.strerror(error.errno or 0)}.",
            "Stop what uses that port, or choose another with --port.",
        ) from error
