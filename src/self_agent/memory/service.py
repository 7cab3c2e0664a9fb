"""All that a conversation or a command does with the memories, skills and review queue. Any thread may use it."""

import threading
from collections.abc import Callable, Sequence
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
from self_agent.memory.index import Hit, MemoryIndex
from self_agent.memory.intake import Intake, ReviewQueue, said_in
from self_agent.memory.recall import Recall, compile_profile, current_profile, draws_on, listed, within
from self_agent.memory.reflection import Reflection, said_by_user
from self_agent.memory.skills import SkillRecords, Skills
from self_agent.memory.statements import statements, zone_for
from self_agent.memory.store import MIGRATIONS, Memory, MemoryStore, checked

_MATCHED, _MATCHED_TOKENS, _CORE_TOKENS = 6, 500, 400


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
        project: str,
        clock: Clock,
        backend: LLMBackend | None,
        embeddings: EmbeddingBackend | None,
        say: Callable[[str], None] = say,
    ) -> None:
        (place := Home(home)).create()
        run_id = new_id("run")
        self.calls, audit = CallLog(place, clock, run_id), AuditLog(place, clock, run_id)
        with ExitStack() as opened:
            opened.callback((db := Database(home / "memory.db", MIGRATIONS, threads=True)).close)
            opened.callback((gate_db := Database(home / "skills.db", threads=True)).close)
            self._opened = opened.pop_all()
        self._home = home
        self._model = Model(backend, clock, self.calls) if backend else None
        self._reflecting = threading.Lock()
        self.store = MemoryStore(db, clock, audit, project)
        self.index = MemoryIndex(self.store, Embedder(embeddings, gate_db, self.calls) if embeddings else None, say)
        self.skills = Skills(SkillRecords(place, gate_db, clock, audit), self.store, say)
        self.gate = self.skills.gate
        self.queue = ReviewQueue(self.store, self.gate)
        self._intake = Intake(self.store, self.index, self.queue)

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def _prompts(self) -> Prompts:
        defaults = [packaged("prompts", "outside.md"), *markdown_files(Path(__file__).with_name("prompts"))]
        return Prompts(self._home / "prompts", defaults=defaults)

    def add(self, text: str, zone: str = "general", replaces: Sequence[str] = ()) -> Memory:
        """A person's own command, which needs no review."""
        memory = self.store.add(text, zone, "user", "command", replaces)
        self.queue.withdraw(memory.text)
        self.index.catch_up()
        return memory

    def find(self, query: str, limit: int = 10, *, patient: bool = False) -> list[Hit]:
        if not (query := inert(query).strip()) or self.store.is_empty():
            return []
        return self.index.rank(query, limit, patient=patient)

    def recall(self, user_text: str) -> Recall:
        profile = current_profile(self.store)
        covered = profile.covers if profile else []
        related = [hit.memory for hit in self.find(user_text, 3 * _MATCHED) if hit.related][:_MATCHED]
        matched = within([memory for memory in related if memory.id not in covered], _MATCHED_TOKENS)
        core = self.store.newest_core(50)
        core = within([memory for memory in core if memory.id not in covered], _CORE_TOKENS)[::-1]
        skills = self.skills.matching(user_text)
        text = self._prompts.render(
            "recall",
            profile=profile.text if profile else "",
            memories=listed(list(dict.fromkeys(core + matched))),  # what is the same on every turn comes first
            skills="\n\n".join(f"## {skill.name}\n{skill.body}" for skill in skills),
        )
        standing = [memory for memory in core + related if memory in core or memory.id in covered]
        return Recall(text, user_text, tuple(matched), tuple(standing), tuple(skills))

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
        """Save at once what the user asks to be remembered, and what plainly corrects a memory."""
        notices = []
        for said in statements(user_text):
            if said.requested and (known := self._intake.known(said.text)):
                notices.append(f"Already remembered: {one_line(known[0].text, 200)}")
            elif said.requested or (said.plain and said.corrects and self._intake.conflicts(said.text, said.corrects)):
                notices.append(self._intake.stated(said, "heard"))
        return [notice for notice in notices if notice]

    def save(self, text: str, zone: str, *, user_said: str, tainted: bool) -> str:
        """The model's wish to save. What is saved unreviewed is the user's sentence, never the model's."""
        try:
            text, zone = checked(text), self.store.zone(zone or zone_for(text))
        except UsageError as error:
            return f"Not saved. {error}"
        if (said := said_in(text, statements(user_said))) and said.plain:
            notice = self._intake.stated(said, "memory_save", zone_for(said.text, zone) if tainted else zone)
        else:
            notice = self._intake.inferred(text, zone, "tool" if tainted else "model")
        return notice or "Nothing new: that is already remembered, waits for review or was turned down."

    def search(self, query: str) -> str:
        found = [hit.memory for hit in self.find(query) if hit.related]
        lines = (f"{m.id} ({m.zone}) {neutralise(one_line(m.text, 600))}" for m in found)
        return "\n".join(lines) or "No memory matches."

    def delete(self, id: str) -> str:
        memory = self.store.retire(id, "memory_delete")
        return f"Retired {memory.id}, which stays in the history: {one_line(memory.text, 200)}"

    def reflect(self, messages: Sequence[Message]) -> Reflected:
        """A failing model becomes a notice, and what code can see for itself is still saved."""
        notices, put_off = [], False
        with self._reflecting:
            reflection = None
            if self._model:
                wrap = Wrapper(self._prompts, self.calls)
                reflection = Reflection(self._model, self._prompts, wrap, self._intake, self.skills)
            evident = [said for said in said_by_user(messages) if said.standing or said.requested]
            judge = reflection.contradicts if reflection else None
            try:
                for said in evident:
                    notices.append(self._intake.stated(said, "reflection", judge=judge))
                if reflection:
                    for notice in reflection.run(messages):  # one by one, so that a failure loses none
                        notices.append(notice)
            except AgentError as error:
                notices += [self._intake.stated(said, "reflection") for said in evident]
                put_off = isinstance(error, ModelUnavailable)
                notices.append(f"Reflection {'is put off' if put_off else 'stopped early'}. {error}")
            self.index.catch_up(8 * BATCH)
        return Reflected([notice for notice in dict.fromkeys(notices) if notice], put_off)

    def compile(self) -> str:
        if self._model is None:
            raise UsageError("A profile needs a model.", "Use /compile in `self-agent chat`.")
        return compile_profile(self.store, self._model, self._prompts)
