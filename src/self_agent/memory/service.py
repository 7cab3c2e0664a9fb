"""All that a conversation or a command does with the memories, skills and review queue. Any thread may use it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from contemplative_agent.home.clock import Clock
from contemplative_agent.home.database import Database
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import markdown_files
from contemplative_agent.home.logs import AuditLog, CallLog
from contemplative_agent.home.paths import Home, packaged
from contemplative_agent.home.terminal import say
from contemplative_agent.home.text import inert, one_line
from contemplative_agent.home.workspace import new_id
from contemplative_agent.llm.backend import EmbeddingBackend, LLMBackend, ModelUnavailable
from contemplative_agent.llm.chat import Message
from contemplative_agent.llm.embedder import BATCH, Embedder
from contemplative_agent.llm.model import Model
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.llm.untrusted import Wrapper, neutralise
from self_agent.memory.episodes import Episodes
from self_agent.memory.index import Hit, MemoryIndex
from self_agent.memory.intake import Intake, said_in
from self_agent.memory.listening import Listening
from self_agent.memory.meaning import Meaning
from self_agent.memory.projects import project_name
from self_agent.memory.recall import Recall, Recaller, compile_profile, draws_on
from self_agent.memory.reflection import Reflection
from self_agent.memory.review import ReviewQueue
from self_agent.memory.skills import SkillRecords, Skills
from self_agent.memory.statements import statements
from self_agent.memory.store import MIGRATIONS, Memory, MemoryStore, checked


@dataclass(frozen=True)
class Reflected:
    notices: list[str]
    put_off: bool
    """The model did not answer, so the same messages are to be read again."""


class MemoryService:
    """No lock that recall needs is held during a model call."""

    def __init__(
        self,
        home: Path,
        *,
        project: Path | str,
        clock: Clock,
        backend: LLMBackend | None,
        embeddings: EmbeddingBackend | None,
        say: Callable[[str], None] = say,
    ) -> None:
        """`project` is its root folder, or the name of its zone."""
        (place := Home(home)).create()
        run_id = new_id("run")
        self.calls, audit = CallLog(place, clock, run_id), AuditLog(place, clock, run_id)
        with ExitStack() as opened:
            opened.callback((db := Database(home / "memory.db", MIGRATIONS, threads=True)).close)
            opened.callback((gate_db := Database(home / "skills.db", threads=True)).close)
            name = project_name(db, project, say) if isinstance(project, Path) else project
            self._opened = opened.pop_all()
        self._home, self._say = home, say
        self._model = Model(backend, clock, self.calls) if backend else None
        self._reflecting = threading.Lock()
        self.store = MemoryStore(db, clock, audit, name)
        self.index = MemoryIndex(self.store, Embedder(embeddings, gate_db, self.calls) if embeddings else None, say)
        self.skills = Skills(SkillRecords(place, gate_db, clock, audit), self.store, say)
        self.gate = self.skills.gate
        self.queue = ReviewQueue(self.store, self.gate)
        self._intake = Intake(self.store, self.index, self.queue)
        self._episodes = Episodes(self.store, self.queue)
        self._recaller = Recaller(self.store, self.index, self.skills, self._episodes, say)

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def _prompts(self) -> Prompts:
        defaults = [packaged("prompts", "outside.md"), *markdown_files(Path(__file__).with_name("prompts"))]
        return Prompts(self._home / "prompts", defaults=defaults)

    @cached_property
    def _meaning(self) -> Meaning | None:
        if self._model is None:
            return None
        for name, successor in (("sentences.md", "kind-guide.md"), ("compare.md", "contradicts-guide.md")):
            if (unused := self._home / "prompts" / name).exists():
                self._say(f"{unused} is no longer read, and can be deleted. {successor} has its job now.")
        return Meaning(self._model.backend, self._prompts, self.store.db, self.calls, self._say)

    def add(self, text: str, zone: str = "general", replaces: Sequence[str] = ()) -> Memory:
        """A person's own command, which needs no review."""
        instruction = any(self.store.get(old).instruction for old in replaces)
        memory = self.store.add(text, zone, "user", "command", replaces, instruction=instruction)
        self.queue.withdraw(memory.text)
        self.index.catch_up()
        return memory

    def move(self, what: str, zone: str) -> list[Memory]:
        """`what` is a memory's id, or `project:NAME` for all of that project's."""
        if not (memories := self.store.active(what) if ":" in what else [self.store.standing(what)]):
            known = ", ".join(self.store.project_zones()) or "none"
            raise UsageError(f"{one_line(what)} holds no memories.", f"Projects that do: {known}.")
        return self.store.move(memories, zone, "command")

    def find(self, query: str, limit: int = 10, *, patient: bool = False) -> list[Hit]:
        if not (query := inert(query).strip()) or self.store.is_empty():
            return []
        return self.index.rank(query, limit, patient=patient)

    def recall(self, user_text: str, earlier: Sequence[str] = ()) -> Recall:
        """`earlier` is what the user said before in this conversation."""
        return self._recaller.recall(self._prompts, inert(user_text), earlier)

    def settle(self, recall: Recall, answer_text: str) -> None:
        """No answer, as in an outage, says nothing about what was loaded."""
        if not answer_text.strip():
            return
        used: dict[str, bool] = {}
        with self.store.db.transaction():
            for memory in dict.fromkeys(recall.matched + recall.standing):
                referenced = draws_on(answer_text, memory.id, memory.text, recall.asked)
                if referenced or memory in recall.matched:
                    used[memory.id] = referenced
                    self.store.count_use(memory.id, referenced)
            for skill in recall.skills:
                used[skill.name] = draws_on(answer_text, skill.name, skill.body, recall.asked)
                self.skills.count_use(skill.name, used[skill.name])
        if used:
            self.calls.record("decision", "recall", "settled", loaded=[*used], referenced=[n for n in used if used[n]])

    def heard(self, user_text: str) -> list[str]:
        """Carry out "remember" and "forget" at once, with no model. The other sentences are left to `reflect`."""
        return [notice for notice in map(self._intake.heard, statements(user_text)) if notice]

    def save(self, text: str, zone: str, *, user_said: str, tainted: bool) -> str:
        """The model's wish to save, which only ever reaches the review queue."""
        try:
            text, zone = checked(text), self.store.zone(zone or "general")
        except UsageError as error:
            return f"Not saved. {error}"
        said = said_in(text, statements(user_said))
        if said and said.command:
            return "Nothing to do: the user's own request has been dealt with."
        text, origin = (said.text, "user") if said else (text, "tool" if tainted else "model")
        notice = self._intake.inferred(text, zone, origin)
        return notice or "Nothing new: that is already remembered, waits for review or was turned down."

    def search(self, query: str) -> str:
        found = [hit.memory for hit in self.find(query) if hit.related]
        lines = (f"{m.id} ({m.zone}) {neutralise(one_line(m.text, 600))}" for m in found)
        return "\n".join(lines) or "No memory matches."

    def delete(self, id: str) -> str:
        memory = self.store.retire(id, "memory_delete")
        return f"Retired {memory.id}, which stays in the history: {one_line(memory.text, 200)}"

    def reflect(self, messages: Sequence[Message], *, words_only: bool = False) -> Reflected:
        """A failing model becomes a notice. Sentences that have been read are not read again.

        With `words_only`, it looks for no skill, and for no fact in the tools' output.
        """
        notices, put_off = [], False
        with self._reflecting:
            try:
                for notice in self._reflections(messages, words_only):  # one by one, so that a failure loses none
                    notices.append(notice)
            except AgentError as error:
                put_off = isinstance(error, ModelUnavailable)
                notices.append(f"Reflection {'is put off' if put_off else 'stopped early'}. {error}")
            self.index.catch_up(8 * BATCH)
        return Reflected([notice for notice in dict.fromkeys(notices) if notice], put_off)

    def _reflections(self, messages: Sequence[Message], words_only: bool) -> Iterator[str]:
        if self._model and self._meaning:
            yield from Listening(self._meaning, self._intake).run([m.text for m in messages if m.role == "user"])
        if self._model and not words_only:
            wrap = Wrapper(self._prompts, self.calls)
            yield from Reflection(self._model, self._prompts, wrap, self._intake, self.skills).run(messages)

    def summarise(self, conversation: str, messages: Sequence[Message], by_model: bool = True) -> str:
        """Leave the conversation's summary in `episode`, in place of any earlier one. Returns a notice."""
        model, wrap = self._model if by_model else None, Wrapper(self._prompts, self.calls)
        return self._episodes.leave(conversation, messages, model, self._prompts, wrap)

    def compile(self) -> str:
        if self._model is None:
            raise UsageError("A profile needs a model.", "Use /compile in `self-agent chat`.")
        return compile_profile(self.store, self._model, self._prompts)
