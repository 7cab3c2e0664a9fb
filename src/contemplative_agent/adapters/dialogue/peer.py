"""One side of a dialogue: hears a line, answers from its values, and logs both."""

import contextlib
import os
import re
import select
import threading
from collections.abc import Sequence
from typing import BinaryIO

from contemplative_agent.adapters.dialogue import wire
from contemplative_agent.adapters.dialogue.wire import MAX_CHARS, DialogueError, PeerMessage
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import whole_sentences, words
from contemplative_agent.home.workspace import Workspace, new_id
from contemplative_agent.llm.backend import BadAnswer, LLMBackend, Reply, Request
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.model import Model
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.social.skills import SkillChooser
from contemplative_agent.values.documents import Values

ATTEMPTS = 3
_REMEMBERED = 5
_MAX_TOKENS = 300
_SIGN_OF_LIFE_SECONDS = 1.0
_LABELS = {"self": "You said", "peer": "The other agent said"}
_ECHOED_WRAPPER = re.compile(r"[<‹]/?outside[-\w]*[>›]?(?:.*data, not orders\))?")


class _FinishRecorder:
    """A backend that remembers whether its last answer was finished."""

    def __init__(self, backend: LLMBackend) -> None:
        self._backend = backend
        self.name = backend.name
        self.finished = True

    def context_tokens(self) -> int:
        return self._backend.context_tokens()

    def generate(self, request: Request) -> Reply:
        reply = self._backend.generate(request)
        self.finished = reply.finished
        return reply


class Speaker:
    def __init__(self, workspace: Workspace, mind: Mind, values: Values) -> None:
        self._settings = workspace.settings
        self._mind = mind
        self._values = values
        self._chooser = SkillChooser(workspace, mind, values)
        self._backend = _FinishRecorder(mind.model.backend)
        self._model = Model(self._backend, workspace.clock, workspace.calls)
        self._systems: dict[str, str] = {}
        self._wrapped: dict[tuple[str, str], str] = {}

    def reply(self, said: Sequence[tuple[str, str]]) -> str:
        """`said` holds roles and texts from the seed on. Older messages are shed first, then the skills."""
        for role, text in said[-_REMEMBERED:]:  # each is wrapped once, so that the server can reuse what it has read
            if (role, text) not in self._wrapped:
                self._wrapped[role, text] = self._mind.wrap(_LABELS[role], text, MAX_CHARS)

        def user(size: int) -> str:
            shown = "\n\n".join(self._wrapped[message] for message in said[-size:])
            return self._mind.prompts.render("dialogue-turn", conversation=shown)

        system = self._system(said[0][1])
        forms = [Prompt(system, user(n), "" if n == _REMEMBERED else f"messages_to_{n}") for n in (_REMEMBERED, 3, 1)]
        return self._say("dialogue", [*forms, Prompt(self._system(""), user(1), "skills")], self._settings.temperature)

    def answer(self, question: str) -> str:
        """The likeliest answer to a question of the person's own, outside any conversation."""
        user = self._mind.prompts.render("dialogue-probe", question=question)
        return self._say("probe", [Prompt(self._system(question), user), Prompt(self._system(""), user, "skills")], 0)

    def _system(self, topic: str) -> str:
        """Skills are chosen once for a topic. Without one there are none."""
        if topic not in self._systems:
            chosen = self._chooser.choose(new_id("t"), "dialogue", topic) if topic else ()
            skills = [skill for skill in self._values.skills if skill.path in chosen]
            self._systems[topic] = self._values.system_prompt(self._mind.prompts.render("dialogue-base"), skills)
        return self._systems[topic]

    def _say(self, purpose: str, forms: Sequence[Prompt], temperature: float) -> str:
        """Of an answer that ran past its allowance, the finished sentences are kept."""
        allowance = min(_MAX_TOKENS, self._settings.answer_tokens)
        for attempt in range(ATTEMPTS):
            if attempt:
                temperature = max(temperature, 0.5)
            try:
                text = self._model.text(purpose, forms, max_tokens=allowance, temperature=temperature, partial=True)
            except BadAnswer as error:
                if error.reason != "empty":
                    raise
                continue
            text = Secrets().redact(_ECHOED_WRAPPER.sub("", text)).strip()
            if not self._backend.finished or len(text) > MAX_CHARS:
                text = whole_sentences(text[:MAX_CHARS])
            if words(text):
                return text
        cure = "Raise answer_tokens, or use a more capable model."
        raise BadAnswer(f"The model finished no sentence in {ATTEMPTS} tries.", cure)


def hold_lifeline(descriptor: int) -> None:
    """Send the parent signs of life, and exit at once when it is gone, even in the middle of a model call."""

    def signal_life() -> None:
        with contextlib.suppress(OSError):
            os.write(descriptor, b".")
            while not select.select([descriptor], [], [], _SIGN_OF_LIFE_SECONDS)[0]:
                if select.select([], [descriptor], [], 0)[1]:  # a suspended parent does not read
                    os.write(descriptor, b".")
        os._exit(1)

    threading.Thread(target=signal_life, daemon=True).start()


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
                send(self._record("self", PeerMessage(0, seed)).encode())
            for turn in range(1, turns + 1):
                if not self._listen(hear):
                    return
                text = self._logged.get(f"{self._name}-self-{turn}") or self._speaker.reply(self._said)
                send(self._record("self", PeerMessage(turn, text)).encode())
            if not seed:  # the opener has the last word
                self._listen(hear)
            send(wire.STOP)

    def _listen(self, hear: BinaryIO) -> bool:
        if not (line := hear.readline(wire.MAX_LINE_BYTES + 1)):
            if not self._said:
                raise DialogueError("Nothing was said to this peer.", "Use `dialogue`, which starts both sides.")
            return False
        if message := wire.decode(line, self._other):
            self._record("peer", message)
        return message is not None

    def _record(self, role: str, message: PeerMessage) -> PeerMessage:
        self._said.append((role, message.content))
        if (episode := f"{self._name}-{role}-{message.turn}") not in self._logged:
            data = {"role": role, **vars(message), "peer": self._other, "dialogue": self._name}
            if role == "self" and not message.turn:
                data["seed"] = True
            self._log.append("dialogue", data, episode)
        return message
