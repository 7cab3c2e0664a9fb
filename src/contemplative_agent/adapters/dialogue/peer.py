"""One side of a dialogue: hears a line, logs it, answers, logs that."""

import contextlib
import os
import select
import threading
from typing import BinaryIO

from contemplative_agent.adapters.dialogue.speaker import Speaker
from contemplative_agent.adapters.dialogue.wire import MAX_LINE_BYTES, STOP, DialogueError, Message, decode
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.workspace import Workspace, new_id
from contemplative_agent.memory.episodes import EpisodeLog

_BEAT_SECONDS = 1.0


def hold_lifeline(descriptor: int) -> None:
    """Send the parent signs of life, and exit at once when it is gone, even in the middle of a model call."""

    def beat() -> None:
        with contextlib.suppress(OSError):
            os.write(descriptor, b".")
            while not select.select([descriptor], [], [], _BEAT_SECONDS)[0]:
                if select.select([], [descriptor], [], 0)[1]:  # a suspended parent does not read
                    os.write(descriptor, b".")
        os._exit(1)

    threading.Thread(target=beat, daemon=True).start()


class Peer:
    """With the `name` of an earlier dialogue it says again what its log holds, and only then asks the model."""

    def __init__(self, workspace: Workspace, speaker: Speaker, other: str, name: str | None = None) -> None:
        self._home = workspace.home
        self._speaker = speaker
        self._other = other
        self._log = EpisodeLog(workspace)
        self._name = name or new_id("talk")
        earlier = self._log.read(self._log.files() if name else [])
        self._logged = {e.id: e.text("content") for e in earlier if e.text("dialogue") == name}
        self._said: list[tuple[str, str]] = []

    def converse(self, hear: BinaryIO, tell: BinaryIO, turns: int, seed: str | None) -> None:
        def send(line: bytes) -> None:
            tell.write(line)
            tell.flush()

        with exclusive(self._home, "dialogue", wait=2):
            if seed:
                send(self._note("self", Message(0, seed)).encode())
            for turn in range(1, turns + 1):
                if not self._listen(hear):
                    return
                text = self._logged.get(f"{self._name}-self-{turn}") or self._speaker.reply(self._said)
                send(self._note("self", Message(turn, text)).encode())
            if not seed:  # the opener has the last word
                self._listen(hear)
            send(STOP)

    def _listen(self, hear: BinaryIO) -> bool:
        if not (line := hear.readline(MAX_LINE_BYTES + 1)):
            if not self._said:
                raise DialogueError("Nothing was said to this peer.", "Use `dialogue`, which starts both sides.")
            return False
        if message := decode(line, self._other):
            self._note("peer", message)
        return message is not None

    def _note(self, role: str, message: Message) -> Message:
        self._said.append((role, message.content))
        if (episode := f"{self._name}-{role}-{message.turn}") not in self._logged:
            seed = {"seed": True} if role == "self" and not message.turn else {}
            data = {"role": role, **vars(message), **seed, "peer": self._other, "dialogue": self._name}
            self._log.append("dialogue", data, episode)
        return message
