"""The summary that each conversation leaves in the `episode` zone."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.home.text import one_line, whole_sentences, words
from contemplative_agent.llm.backend import ModelError
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.chat import Message
from contemplative_agent.llm.model import Model
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.llm.untrusted import Wrapper, neutralise
from self_agent.memory.review import ReviewQueue
from self_agent.memory.statements import Statement, holds_secret, statements, without
from self_agent.memory.store import HALF_LIFE_DAYS, SUMMARY, Memory, MemoryStore

_READ_CHARS, _KEPT_CHARS = 3000, 400


class Episodes:
    def __init__(self, store: MemoryStore, queue: ReviewQueue) -> None:
        self._store, self._db, self._queue = store, store.db, queue
        self._left: set[str] = set()

    def leave(
        self, conversation: str, messages: Sequence[Message], model: Model | None, prompts: Prompts, wrap: Wrapper
    ) -> str:
        """The requests themselves stand in for one exchange of words, and where the model writes nothing usable."""
        requests, lines = self._told(messages)
        summed_up = "SELECT 1 FROM summaries WHERE conversation = ? AND messages = ?"
        if not requests or self._db.value(summed_up, conversation, len(messages)):
            return ""
        text = "Asked: " + " / ".join(one_line(request, 130) for request in requests[:1] + requests[1:][-2:])
        if model and len(lines) > 2:
            if len(told := "\n".join(lines)) > _READ_CHARS:
                told = f"{told[: _READ_CHARS // 3]}\n[...]\n{told[-2 * _READ_CHARS // 3 :]}"
            prompt = Prompt("", prompts.render("episode", conversation=wrap("conversation", told, len(told))))
            with suppress(ModelError):
                written = one_line(model.text("episode", [prompt], max_tokens=100, temperature=0, partial=True), 2000)
                if words(written) and not holds_secret(written):
                    text = whole_sentences(written[:_KEPT_CHARS]) or written[:_KEPT_CHARS]
        store = self._store
        text = f"{day_of(store.clock.now())}, in {store.project_zone.partition(':')[2]}: {text}"
        with self._db.transaction():
            before = self._db.column("SELECT memory FROM summaries WHERE conversation = ?", conversation)
            old = [memory.id for memory in store.named(before) if memory.ended_at is None and memory.text != text]
            saved = store.add(text, "episode", SUMMARY, "conversation", old)
            row = (conversation, store.project_zone, saved.id, len(messages))
            self._db.run("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?)", *row)
        self._left.add(saved.id)
        return f"A summary is kept in episode as {saved.id}."

    def _told(self, messages: Sequence[Message]) -> tuple[list[str], list[str]]:
        """The requests, and the conversation as lines. What is a memory of its own is left out, so that forgetting
        it works, and so are secrets and the tools' output."""
        requests, lines, answering = [], [], False
        for message in messages:
            if message.role == "user":
                request = without(message.text, list(filter(self._is_memory, statements(message.text))))
                if answering := bool(words(request)) and not holds_secret(request):
                    requests.append(request)
                    lines.append(f"User: {one_line(request, 400)}")
            elif message.role == "assistant" and answering:
                calls = (call for call in message.calls if not call.name.startswith("memory_"))
                tried = "".join(f" (calls {c.name} {one_line(json.dumps(c.arguments), 80)})" for c in calls)
                if not holds_secret(line := f"Assistant: {one_line(message.text[:2000], 300)}{tried}"):
                    lines.append(line)
        return requests, lines

    def _is_memory(self, said: Statement) -> bool:
        return bool(said.command or self._store.with_text(said.text) or self._queue.state_of(said.text))

    def latest(self) -> list[Memory]:
        """This project's last conversation, then its last few of more than one exchange, within a half-life.

        Not those that this run left, since `/clear` asks for a fresh start.
        """
        query = """
            SELECT id FROM summaries JOIN memories ON id = memory
            WHERE project = ? AND ended_at IS NULL AND created_at > ? AND messages > ? ORDER BY number DESC LIMIT ?"""
        since = self._store.clock.now() - HALF_LIFE_DAYS["episode"] * DAY
        last, longer = (self._db.column(query, self._store.project_zone, since, *of) for of in ((0, 1), (2, 4)))
        return self._store.named({*last, *longer} - self._left)[::-1]

    def is_foreign(self, memory: Memory) -> bool:
        """It sums up a conversation in another project."""
        query = "SELECT 1 FROM summaries WHERE memory = ? AND project = ?"
        return memory.origin == SUMMARY and not self._db.value(query, memory.id, self._store.project_zone)

    def dated(self, summaries: Sequence[Memory]) -> str:
        """Oldest first, with each one's age in words, which a small model cannot work out from two dates."""
        today, lines = date.fromisoformat(day_of(self._store.clock.now())), []
        for memory in self._store.named(memory.id for memory in summaries):
            days = (today - date.fromisoformat(day_of(memory.created_at))).days
            age = {0: "Today", 1: "Yesterday"}.get(days, f"{days} days ago")
            lines.append(f"- {age}, {neutralise(memory.text)}")
        return "\n".join(lines)
