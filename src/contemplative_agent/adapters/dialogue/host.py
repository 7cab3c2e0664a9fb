"""The parent of a dialogue: starts both peers, carries each line across, and leaves no process behind."""

import contextlib
import os
import select
import socket
import subprocess
import sys
import time
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from contemplative_agent.adapters.dialogue.wire import MAX_LINE_BYTES, DialogueError, PeerMessage, decode
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.secrets import child_environment
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Say

SILENT_SECONDS = 60.0
_KEPT = "What was said until then is in both logs."


@dataclass(frozen=True)
class Side:
    label: str
    home: Path
    turn_seconds: float
    """The seconds that it may take over a turn."""
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Turn:
    speaker: str
    turn: int
    content: str


class _Child:
    def __init__(self, side: Side, arguments: Sequence[str], environ: Mapping[str, str], cwd: Path, say: Say) -> None:
        self.side, self._say = side, say
        self._lifeline, theirs = socket.socketpair()
        # -P keeps the working folder off the import path. In a group of its own, the peer gets no Ctrl-C.
        command = [sys.executable, "-P", "-m", "contemplative_agent", f"--home={side.home}", *side.flags]
        with theirs:
            self._process = subprocess.Popen(
                [*command, "dialogue-peer", *arguments, f"--label={side.label}", f"--lifeline={theirs.fileno()}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                env=child_environment(environ, ["MOLTBOOK_API_KEY"]),
                cwd=cwd,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._stdin = self._process.stdin
        self._out, self._err = self._process.stdout.fileno(), self._process.stderr.fileno()
        self.open = {self._out, self._err, self._lifeline.fileno()}
        self.output, self._remarks, self._error = b"", b"", ""
        self.heard_at = time.monotonic()

    def close(self) -> None:
        with self._process, self._lifeline:
            self._process.kill()

    def tell(self, line: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):  # its death is reported when it is next listened to
            self._stdin.write(line)

    def read(self, descriptor: int) -> None:
        self.heard_at = time.monotonic()
        try:
            data = os.read(descriptor, 1 << 16)
        except ConnectionResetError:
            data = b""
        if not data:
            self.open.discard(descriptor)
        elif descriptor == self._out:
            self.output += data
        elif descriptor == self._err:
            *lines, self._remarks = (self._remarks + data).split(b"\n")
            for line in (one_line(line.decode(errors="replace"), 1000) for line in lines):
                if line.startswith("Error: "):
                    self._error = line.removeprefix("Error: ")
                else:
                    self._say(f"{self.side.label}: {line}")

    def failure(self) -> AgentError:
        """Why it ended."""
        code = self._process.wait()
        if self._error:
            cause = f"{self.side.label} could not go on: {self._error}"
            return UsageError(cause) if code == UsageError.exit_code else DialogueError(cause)
        how = f"was killed by signal {-code}" if code < 0 else f"ended early with exit code {code}"
        return DialogueError(f"The process of {self.side.label} {how}.", f"{_KEPT} --verbose shows more.")


def _next_from(speaker: _Child, children: Sequence[_Child]) -> PeerMessage | None:
    """Both are watched meanwhile: the listener, too, can die or freeze."""
    label, deadline = speaker.side.label, time.monotonic() + speaker.side.turn_seconds
    while b"\n" not in speaker.output and len(speaker.output) <= MAX_LINE_BYTES:
        if dead := next((child for child in children if not child.open), None):
            raise dead.failure()
        owners = {descriptor: child for child in children for descriptor in child.open}
        now, ready = time.monotonic(), select.select(list(owners), [], [], 1)[0]
        for descriptor in ready:
            owners[descriptor].read(descriptor)
        if frozen := next((child for child in children if now - child.heard_at > SILENT_SECONDS), None):
            raise DialogueError(f"{frozen.side.label} gave no sign of life for {SILENT_SECONDS:g} seconds.", _KEPT)
        if now > deadline and b"\n" not in speaker.output:
            cure = f"{_KEPT} Check the model server, or allow longer with --timeout or model_timeout."
            raise DialogueError(f"{label} did not answer within {speaker.side.turn_seconds:g} s.", cure)
    line, _, speaker.output = speaker.output.partition(b"\n")
    return decode(line, label)


def converse(
    sides: Sequence[Side], seed: str, turns: int, environ: Mapping[str, str], cwd: Path, say: Say, name: str = ""
) -> Generator[Turn, None, None]:
    """The first side opens with the seed, then each answers `turns` times. The same `name` resumes a dialogue."""
    with contextlib.ExitStack() as stack:
        children = []
        for side, other, opening in zip(sides, reversed(sides), ([f"--seed={seed}"], []), strict=True):
            arguments = [f"--turns={turns}", f"--peer={other.label}", f"--name={name}", *opening]
            children.append(stack.enter_context(contextlib.closing(_Child(side, arguments, environ, cwd, say))))
        for number in range(2 * turns + 1):
            speaker, listener = children[number % 2], children[1 - number % 2]
            if (message := _next_from(speaker, children)) is None:
                raise DialogueError(f"{speaker.side.label} stopped before its last turn.", _KEPT)
            listener.tell(message.encode())
            yield Turn(speaker.side.label, message.turn, message.content)
        _next_from(children[1], children[1:])  # its stop says that it has logged the last word
