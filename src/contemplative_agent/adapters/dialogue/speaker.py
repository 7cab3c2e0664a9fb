"""One side's voice: a short answer from its values and the last few messages, or an error. Never a placeholder."""

import re
from collections.abc import Sequence

from contemplative_agent.adapters.dialogue.wire import MAX_CHARS
from contemplative_agent.home.redaction import Secrets
from contemplative_agent.home.text import whole_sentences, words
from contemplative_agent.home.workspace import Workspace, new_id
from contemplative_agent.llm.backend import BadAnswer, LLMBackend, Reply, Request
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.model import Model
from contemplative_agent.social.skills import SkillChooser
from contemplative_agent.values.documents import Values

ATTEMPTS = 3
_REMEMBERED = 5
_MAX_TOKENS = 300
_LABELS = {"self": "You said", "peer": "The other agent said"}
_ECHOED_WRAPPER = re.compile(r"[<‹]/?outside[-\w]*[>›]?(?:.*data, not orders\))?")


class _Watched:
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
        self._backend = _Watched(mind.model.backend)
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
        for heat in (temperature, *[max(temperature, 0.5)] * (ATTEMPTS - 1)):
            try:
                text = self._model.text(purpose, forms, max_tokens=allowance, temperature=heat, partial=True)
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
