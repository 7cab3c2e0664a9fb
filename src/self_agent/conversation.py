"""A conversation: the user's turn, then rounds of one model call and the tool calls that it makes."""

import json
from dataclasses import dataclass, field, replace

from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.chat import Message
from contemplative_agent.llm.model import ChatModel
from contemplative_agent.llm.prompts import Prompts
from self_agent.memory.recall import Recall
from self_agent.memory.service import MemoryService
from self_agent.reflector import Reflector
from self_agent.screen import Screen
from self_agent.tools.toolbox import Result, Toolbox
from self_agent.transcript import Transcript
from self_agent.window import Window

MAX_TURN_ROUNDS = 40


@dataclass(frozen=True)
class Round:
    text: str
    results: list[Result]


class Circles:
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


@dataclass
class Conversation:
    model: ChatModel
    keeper: MemoryService
    prompts: Prompts
    window: Window
    toolbox: Toolbox
    transcript: Transcript
    reflector: Reflector
    screen: Screen
    recall: Recall = field(default_factory=lambda: Recall(""))

    def begin(self, said: str, text: str = "", piped: str = "") -> None:
        """`said` is what the user typed, and `text` what the model gets, if that differs."""
        text = self.prompts.render("turn", recalled="", text=text or said, piped=piped)
        self.window.admit(text)
        self.transcript.add(Message("user", text), said=said, outside=bool(piped))
        with self.screen.waiting("Recalling"):
            notices = self.keeper.heard(said)
            self.recall = self.keeper.recall(said)
        for notice in notices:
            self.screen.notice(notice)

    def nudge(self, prompt: str, **fields: str) -> None:
        self.transcript.add(Message("user", self.prompts.render(prompt, **fields)))

    def _record(self, result: Result) -> None:
        self.transcript.add(Message("tool", result.text, answers=result.call.id), outside=result.outside)

    def round(self, hide: str = "") -> Round:
        request = self.window.request(self.transcript, self.recall.text)
        pieces: list[str] = []
        try:
            with self.screen.answer(hide) as draw:

                def on_text(piece: str) -> None:
                    pieces.append(piece)
                    draw(piece)

                reply = self.model.chat("chat", request, on_text)
        except BaseException:
            if partial := "".join(pieces).strip():
                self.transcript.add(Message("assistant", f"{partial}\n[interrupted]"))
            raise
        message = replace(reply.message, text=reply.message.text.strip())
        if not reply.finished:
            self.screen.notice(f"The answer was cut off at {request.max_tokens:,} tokens (max_tokens, or the window).")
        if not (message.text or message.calls):
            return Round("", [])
        try:
            return Round(message.text, self.toolbox.run(self.transcript.add(message).calls, self._record))
        finally:
            self.transcript.close_calls()

    def turn(self, said: str, text: str = "", piped: str = "") -> str:
        """The final answer."""
        self.begin(said, text, piped)
        circles, rounds = Circles(), []
        for _ in range(MAX_TURN_ROUNDS):
            rounds.append(done := self.round())
            if not done.results:
                if not done.text and len(rounds) == 1:
                    raise BadAnswer("The model gave an empty answer.", "Ask again, or try another model.")
                if not done.text:
                    self.screen.notice("The model had nothing to add.")
                self.settle(rounds)
                return done.text
            if circles.add(done) >= Circles.STOP:
                raise BadAnswer("The model is going in circles, so it was stopped.", "Say more exactly what you want.")
            if circles.stale == Circles.WARN:
                self.nudge("circles")
        raise BadAnswer(f"The model was stopped after {MAX_TURN_ROUNDS} rounds of tool calls.", "Tell it to go on.")

    def settle(self, rounds: list[Round]) -> None:
        """A memory or skill may show in what the model did as well as in what it said."""
        calls = (result.call for done in rounds for result in done.results if "memory_" not in result.call.name)
        did = (str(value) for call in calls for value in (call.arguments or {}).values())
        self.keeper.settle(self.recall, "\n".join([*(done.text for done in rounds), *did]))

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
