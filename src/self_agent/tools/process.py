"""Child processes: no terminal, no provider keys, capped time and output, and nothing left running."""

import os
import re
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from contemplative_agent.llm.providers import PROVIDERS
from self_agent.tools.base import Place, ToolError, clip

_OF_PROVIDERS = (known.key_variable for name, known in PROVIDERS.items() if name != "ollama")
KEY_VARIABLES = (*_OF_PROVIDERS, "ANTHROPIC_AUTH_TOKEN", "MOLTBOOK_API_KEY")
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))")


def child_environment(environ: Mapping[str, str], keys: Collection[str]) -> dict[str, str]:
    """Without the keys, under whatever name."""
    return {
        name: value
        for name, value in environ.items()
        if name.upper() not in KEY_VARIABLES and not any(key in value for key in keys)
    }


@dataclass(frozen=True)
class Finished:
    code: int | None
    """None after a time-out."""
    output: str
    whole: bool

    def report(self, limit: int) -> str:
        """The output for the model. Raises if the process failed."""
        text = clip(_ESCAPES.sub("", self.output).rstrip(), limit - 100)
        if self.code is None:
            raise ToolError(f"Timed out; the command and all that it started were ended.\n{text}")
        if self.code:
            raise ToolError(f"Exit code {self.code}\n{text}")
        return text or "(no output)"


def run(
    place: Place,
    command: Sequence[str],
    seconds: float,
    *,
    feed: bytes = b"",
    extra: Mapping[str, str] | None = None,
    keep: int = 1 << 18,
    errors: int = subprocess.STDOUT,
) -> Finished:
    """Holds at most `keep` bytes from each end of the output."""
    with tempfile.TemporaryFile() as stdin:
        stdin.write(feed)
        stdin.seek(0)
        child = subprocess.Popen(
            command,
            cwd=place.cwd,
            env={**place.environ, "PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "false", **(extra or {})},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
    assert child.stdout
    held, whole, ended, deadline = bytearray(), True, False, time.monotonic() + seconds
    with child, selectors.DefaultSelector() as selector:
        try:
            selector.register(child.stdout, selectors.EVENT_READ)
            while (left := deadline - time.monotonic()) > 0:
                if place.stop.is_set():
                    raise ToolError("Stopped by the user.")
                if not ended and child.poll() is not None:
                    # What it left in the background may hold the pipe open, so read on only for a moment.
                    ended, deadline = True, time.monotonic() + 0.5
                if not selector.get_map():
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(min(left, 0.1))
                        break
                elif selector.select(min(left, 0.1)):
                    if not (piece := os.read(child.stdout.fileno(), 1 << 16)):
                        selector.unregister(child.stdout)
                    held += piece
                    if len(held) > 2 * keep:
                        whole = False
                        del held[keep:-keep]
            code = child.poll()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
    return Finished(code, held.decode(errors="replace"), whole)
