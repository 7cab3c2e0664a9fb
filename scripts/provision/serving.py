"""Starting an Ollama server on a free loopback port, and leaving no process behind."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .api import NoAnswer, ask
from .process import Environment, SetupError, last_lines, say, start

START_SECONDS = 60
STOP_SECONDS = 5


@contextmanager
def serve(ollama: Path, state: Path) -> Iterator[Environment]:
    """Serve the models in `state`. Yields the server's environment, whose OLLAMA_HOST is its URL."""
    url = f"http://127.0.0.1:{_free_port()}"
    env = {
        **{k: v for k, v in os.environ.items() if not k.startswith("OLLAMA_") or k == "OLLAMA_DEBUG"},
        "HOME": str(state),  # keeps it out of the person's ~/.ollama
        "OLLAMA_HOST": url,
        "OLLAMA_MODELS": str(state / "models"),
        "OLLAMA_NO_CLOUD": "1",
    }
    log = state / "ollama.log"
    log.unlink(missing_ok=True)  # a server that is still running keeps its own
    with log.open("wb") as output:
        # In its own group, Ctrl-C does not take the model from a command that is still finishing,
        # and one signal reaches the server and its runners.
        server = start([ollama, "serve"], env=env, output=output, own_group=True)
    try:
        with _watchdog(server.pid):
            _await_answer(server, url, log)
            yield env
    finally:
        _stop(server)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def _watchdog(group: int) -> Iterator[None]:
    """End the group even if this process is killed outright: the pipe then closes and `read` returns."""
    command = ["/bin/sh", "-c", f"read -r _; kill -s KILL -- -{group}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def _await_answer(server: subprocess.Popen[bytes], url: str, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(NoAnswer):
            ask(url, "/api/version")
            return
        time.sleep(0.1)
    say(last_lines(log.read_bytes()))
    raise SetupError(f"The private Ollama did not start, as shown above. Run this again, or delete {log.parent} first.")


def _stop(server: subprocess.Popen[bytes]) -> None:
    try:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(STOP_SECONDS)
    finally:
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of exited processes
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
