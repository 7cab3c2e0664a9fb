"""Serving the page on loopback."""

import logging
from collections.abc import Callable
from typing import Any

from waitress.server import create_server

from contemplative_agent.console.app import MAX_BODY_BYTES, create_app
from contemplative_agent.console.guards import Launch
from contemplative_agent.console.site import Site
from contemplative_agent.sandbox.server import _listen


def serve(site: Site, port: int, ready: Callable[[Launch], None]) -> None:
    """Until Ctrl-C. Port 0 picks a free one."""
    with _listen(port) as listener:
        launch = Launch(listener.getsockname()[1])
        server: Any = create_server(
            create_app(site, launch),
            sockets=[listener],
            threads=6,
            max_request_body_size=MAX_BODY_BYTES,
            inbuf_overflow=MAX_BODY_BYTES,  # nothing spills into a temporary file
            outbuf_overflow=MAX_BODY_BYTES,
            log_socket_errors=False,
        )
        # Waitress warns about its queue whenever a request beats a worker to the start.
        server.task_dispatcher.queue_logger = logging.Logger("console", logging.ERROR)
        ready(launch)
        server.run()
