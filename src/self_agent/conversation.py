"""A conversation: the user's turn, rounds of one model call and its tool calls, then reflection on what was said."""

import json
import re
import threading
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from queue import SimpleQueue

from contemplative_agent.home.text import one_line
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.chat import Message
from contemplative_agent.llm.model import ChatModel
from contemplative_agent.llm.prompts import Prompts
from self_agent.context import explained
from self_agent.memory.recall import Recall
from self_agent.memory.service import MemoryService
from self_agent.replies import read_reply, shown_so_far
from self_agent.screen import ChatScreen
from self_agent.tools.toolbox import Toolbox, ToolResult
from self_agent.transcript import Transcript, TranscriptEntry
from self_agent.window import ContextWindow

MAX_TURN_ROUNDS = 40
EVERY_TURNS = 3


@dataclass(frozen=True)
class Round:
    text: str
    results: list[ToolResult]
    botched: bool = False
    """The model wrote a call as text that could not be read, and has been told so."""


def _never_changed(rounds: list[Round]) -> list[str]:
    """The files whose every edit failed. The model's answer may well say otherwise."""
    tries = [result for done in rounds for result in done.results if result.call.name in ("write", "edit")]
    named = [(PurePath(str((result.call.arguments or {}).get("path", ""))).name, result) for result in tries]
    changed = {name for name, result in named if result.ok}
    return sorted(
        {one_line(name) for name, result in named if result.status == "failed" and name not in ("", *changed)}
    )


class RepeatCounter:
    """Counts the rounds in a row that brought nothing new: the same calls with the same results, or mere talk."""

    WARN, STOP = 2, 4

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self.stale = 0

    def add(self, done: Round) -> int:
        acts = (result for result in done.results if result.call.name != "think")
        steps = {json.dumps([r.call.name, r.call.arguments, r.text], sort_keys=True) for r in acts} or {"talk"}
        self.stale = self.stale + 1 if steps <= self._seen else 0
        self._seen |= steps
        return self.stale


def _as_said(entries: list[TranscriptEntry]) -> list[Message]:
    """Piped input and the program's own prompts are left out, or they would count as the user's words."""
    spoken = (entry for entry in entries if entry.said or entry.message.role != "user")
    return [replace(entry.message, text=entry.said) if entry.said else entry.message for entry in spoken]


def _what_worked(entries: list[TranscriptEntry]) -> list[TranscriptEntry]:
    """Without the calls that failed, and without any call of a turn whose last command or edit did."""
    turns: list[list[TranscriptEntry]] = [[]]
    for entry in entries:
        turns += [[]] if entry.said else []
        turns[-1].append(entry)
    kept = []
    for turn in turns:
        bad = {entry.message.answers for entry in turn if entry.failed or entry.interrupted}
        calls = [call for entry in turn for call in entry.message.calls]
        last = {call.name == "bash": call.id for call in calls if call.name in ("bash", "write", "edit")}
        if bad.intersection(last.values()):
            bad = {call.id for call in calls}
        for entry in turn:
            worked = tuple(call for call in entry.message.calls if call.id not in bad)
            if entry.message.answers not in bad:
                kept.append(replace(entry, message=replace(entry.message, calls=worked)))
    return kept


class Reflector:
    """Reflects in the background. The transcript says how far it got, so a later run makes up for a kill or outage."""

    def __init__(self, memory: MemoryService, transcript: Transcript) -> None:
        self._memory, self._transcript = memory, transcript
        self._begun: int = transcript.state.reflected
        self._thread: threading.Thread | None = None
        self._notices: SimpleQueue[str] = SimpleQueue()

    @property
    def busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self, *, after_turns: int = 1, whole: bool = False) -> None:
        entries, begun = list(self._transcript.entries), 0 if whole else self._begun
        if not (new := [entry for entry in entries if entry.number > begun]):
            return
        if sum(bool(entry.said) for entry in new) < after_turns:
            return
        self._begun = entries[-1].number
        self._thread = threading.Thread(target=self._reflect, args=(entries, whole, self._thread), daemon=True)
        self._thread.start()

    def _reflect(self, entries: list[TranscriptEntry], whole: bool, before: threading.Thread | None) -> None:
        if before:
            before.join()
        done = 0 if whole else self._transcript.state.reflected
        try:
            reflected = self._memory.reflect(_as_said(_what_worked([e for e in entries if e.number > done])))
            for notice in reflected.notices:
                self._notices.put(notice)
            if not reflected.put_off:
                self._transcript.note(reflected=entries[-1].number)
        except Exception as error:
            self._notices.put(f"Reflection failed. {explained(error)}")

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def notices(self) -> list[str]:
        return [self._notices.get() for _ in range(self._notices.qsize())]


@dataclass
class Conversation:
    model: ChatModel
    memory: MemoryService
    prompts: Prompts
    window: ContextWindow
    toolbox: Toolbox
    transcript: Transcript
    reflector: Reflector
    screen: ChatScreen
    recall: Recall = field(default_factory=lambda: Recall(""))

    def begin(self, said: str, text: str = "", piped: str = "") -> None:
        """`said` is what the user typed, and `text` what the model gets, if that differs."""
        text = self.prompts.render("turn", recalled="", text=text or said, piped=piped)
        files = [self.prompts.render("attached", path=f.subject, text=f.text) for f in self.toolbox.attach(said)]
        self.window.admit(text := "\n\n".join([text, *files]))
        self.transcript.add(Message("user", text), said=said, outside=bool(piped or files))
        self.toolbox.edits.begin_turn(self.transcript.entries[-1].number, said)
        with self.screen.waiting("Recalling"):
            notices = self.memory.heard(said)
            self.recall = self.memory.recall(said, [entry.said for entry in self.transcript.entries[:-1] if entry.said])
        for notice in notices:
            self.screen.notice(notice)

    def nudge(self, prompt: str, *, outside: bool = False, **fields: str) -> None:
        self.transcript.add(Message("user", self.prompts.render(prompt, **fields)), outside=outside)

    def _record(self, result: ToolResult) -> None:
        message = Message("tool", result.text, answers=result.call.id)
        self.transcript.add(message, outside=result.outside, failed=not result.ok)

    def round(self, hide: str = "") -> Round:
        request = self.window.request(self.transcript, self.recall.text)
        written = shown = ""
        try:
            with self.screen.answer(hide) as draw:

                def on_text(piece: str) -> None:
                    nonlocal written, shown
                    written += piece
                    if new := shown_so_far(written)[len(shown) :]:
                        shown += new
                        draw(new)

                reply = self.model.chat("chat", request, on_text)
                read = read_reply(reply.message.text, request.tools)
                if read.text.startswith(shown):
                    draw(read.text[len(shown) :])
        except BaseException:
            if shown.strip():
                self.transcript.add(Message("assistant", f"{shown.strip()}\n[interrupted]"))
            raise
        message = replace(reply.message, text=read.text, calls=reply.message.calls or read.calls)
        if not reply.finished:
            self.screen.notice(f"The answer was cut off at {request.max_tokens:,} tokens (max_tokens, or the window).")
        if message.calls or read.botched:
            self.screen.aside(re.sub(hide, "", message.text))
        if read.botched and not message.calls:
            self.screen.notice(f"A tool call was written as text, and not made: {one_line(read.botched)}", "yellow")
            self.transcript.add(replace(message, text=f"{read.text}\n{read.botched}".strip()))
            self.nudge("botched-call")
            return Round(read.text, [], botched=True)
        if not (message.text or message.calls):
            return Round("", [])
        try:
            return Round(message.text, self.toolbox.run(self.transcript.add(message).calls, self._record))
        finally:
            self.transcript.close_calls()

    def turn(self, said: str, text: str = "", piped: str = "") -> str:
        """The final answer."""
        self.begin(said, text, piped)
        repeats, rounds = RepeatCounter(), []
        for _ in range(MAX_TURN_ROUNDS):
            rounds.append(done := self.round())
            if not (done.results or done.botched):
                if not done.text and len(rounds) == 1:
                    raise BadAnswer("The model gave an empty answer.", "Ask again, or try another model.")
                if not done.text:
                    self.screen.notice("The model had nothing to add.")
                self.screen.final(done.text)
                if missed := _never_changed(rounds):
                    self.screen.notice(f"Not changed, though the model tried: {', '.join(missed)}.", "yellow")
                self.settle(rounds)
                return done.text
            if repeats.add(done) >= RepeatCounter.STOP:
                raise BadAnswer("The model is going in circles, so it was stopped.", "Say more exactly what you want.")
            if repeats.stale == RepeatCounter.WARN:
                self.nudge("circles")
        raise BadAnswer(f"The model was stopped after {MAX_TURN_ROUNDS} rounds of tool calls.", "Tell it to go on.")

    def settle(self, rounds: list[Round]) -> None:
        """A memory or skill may show in what the model did as well as in what it said."""
        calls = (result.call for done in rounds for result in done.results if "memory_" not in result.call.name)
        did = (str(value) for call in calls for value in (call.arguments or {}).values())
        self.memory.settle(self.recall, "\n".join([*(done.text for done in rounds), *did]))

    def show_reflections(self) -> int:
        notices = self.reflector.notices()
        for notice in notices:
            self.screen.notice(notice)
        return len(notices)

    def await_reflection(self) -> int:
        if self.reflector.busy:
            with self.screen.waiting("Reflecting"):
                self.reflector.wait()
        return self.show_reflections()

    def end(self, *, thorough: bool, failure: str = "") -> None:
        """Reads what the user said, if `thorough` also what was done, and leaves a summary that tells of `failure`."""
        try:
            if thorough:
                self.reflector.start(after_turns=0)
                self.await_reflection()
            else:
                with self.screen.waiting("Reflecting"):
                    reflected = self.memory.reflect(_as_said(self.transcript.entries), words_only=True)
                for notice in reflected.notices:
                    self.screen.notice(notice)
            self.leave_summary(by_model=True, failure=failure)
        except KeyboardInterrupt:
            self.show_reflections()
            self.screen.notice("Reflection was not finished. Resuming the conversation makes up for it.")
            self.leave_summary(by_model=False)

    def leave_summary(self, *, by_model: bool, failure: str = "") -> None:
        messages = _as_said(self.transcript.entries) + ([Message("assistant", failure)] if failure else [])
        with self.screen.waiting("Summing up"):
            notice = self.memory.summarise(self.transcript.path.stem, messages, by_model)
        if notice:
            self.screen.notice(notice)
