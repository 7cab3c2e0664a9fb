"""Reflection in the background. The log says how far it got, so the next one makes up for a kill or an outage."""

import threading
from dataclasses import replace
from queue import SimpleQueue

from contemplative_agent.llm.chat import Message
from self_agent.context import explained
from self_agent.memory.service import PUT_OFF, MemoryService
from self_agent.transcript import Entry, Transcript

EVERY_TURNS = 3


class Reflector:
    def __init__(self, keeper: MemoryService, transcript: Transcript) -> None:
        self._keeper, self._transcript = keeper, transcript
        self._begun: int = transcript.state["reflected"]
        self._thread: threading.Thread | None = None
        self._notices: SimpleQueue[str] = SimpleQueue()

    @property
    def busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self, *, after_turns: int = 1, whole: bool = False) -> None:
        entries, begun = list(self._transcript.entries), 0 if whole else self._begun
        if not entries or sum(bool(entry.said) for entry in entries if entry.number > begun) < after_turns:
            return
        self._begun = entries[-1].number
        self._thread = threading.Thread(target=self._reflect, args=(entries, whole, self._thread), daemon=True)
        self._thread.start()

    def _reflect(self, entries: list[Entry], whole: bool, before: threading.Thread | None) -> None:
        if before:
            before.join()
        done = 0 if whole else self._transcript.state["reflected"]
        # Piped input and the program's own prompts are left out, or they would count as the user's words.
        messages: list[Message] = [
            replace(entry.message, text=entry.said) if entry.said else entry.message
            for entry in entries
            if entry.number > done and (entry.said or entry.message.role != "user")
        ]
        try:
            for notice in (notices := self._keeper.reflect(messages)):
                self._notices.put(notice)
            if not any(notice.startswith(PUT_OFF) for notice in notices):
                self._transcript.note(reflected=entries[-1].number)
        except Exception as error:
            self._notices.put(f"Reflection failed. {explained(error)}")

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def notices(self) -> list[str]:
        return [self._notices.get() for _ in range(self._notices.qsize())]
