"""Serving a sandbox on loopback from a background thread."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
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
    """Serve until the block ends, and yield the base URL. Port 0 picks a free one."""
    with _listen(port) as listener:
        origin = f"http://{HOST}:{listener.getsockname()[1]}"
        stopping = threading.Event()
        channels: dict[int, Any] = {}
        server: Any = create_server(
            create_app(sandbox, origin, stopping),
            map=channels,
            sockets=[listener],
            threads=THREADS,
            max_request_body_size=MAX_BODY_BYTES,
            log_socket_errors=False,
        )
        workers = server.task_dispatcher
        # Waitress warns about its queue whenever a request beats a worker to the start.
        workers.logger = workers.queue_logger = logging.Logger("sandbox", logging.ERROR)

        def run() -> None:  # waitress's own loop cannot be stopped from another thread
            while not stopping.is_set():
                wasyncore.loop(timeout=1, use_poll=True, map=channels, count=1)

        thread = threading.Thread(target=run, name="sandbox", daemon=True)
        thread.start()
        try:
            yield origin + PREFIX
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
