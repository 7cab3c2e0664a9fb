"""Reading a conversation's tool output for facts, and its steps for a skill. All that it finds waits for review."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel, Field

from contemplative_agent.home.text import one_line
from contemplative_agent.llm.budget import Prompt, estimate_tokens
from contemplative_agent.llm.chat import Message
from contemplative_agent.llm.model import Model
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.llm.untrusted import Wrapper, neutralise
from self_agent.memory.intake import SECRET, Intake
from self_agent.memory.skills import Skills
from self_agent.memory.statements import holds_secret, subjects

Shape = TypeVar("Shape", bound=BaseModel)
About = Literal["passing", "the user", "their work", "this project", "an event"]
_PART_TOKENS = 1500
_SHOWN = {"user": 1200, "assistant": 300, "tool": 500}
# Core is loaded on every turn and never fades, so a model's label alone puts nothing there.
_ZONES = {"the user": "general", "their work": "work", "this project": "project", "an event": "episode"}
_PROCEDURE = re.compile(
    r"\b(?:whenever|every time|each time|when I (?:ask|say)|steps?|first\b.*\bthen)\b|每次|步骤", re.I
)


class Fact(BaseModel):
    quote: str = Field(json_schema_extra={"maxLength": 240})
    about: About


class Facts(BaseModel):
    facts: list[Fact] = Field(json_schema_extra={"maxItems": 3})


class Procedure(BaseModel):
    when: str = Field(json_schema_extra={"maxLength": 160})
    steps: list[str] = Field(json_schema_extra={"maxItems": 6, "items": {"type": "string", "maxLength": 160}})
    title: str = Field(json_schema_extra={"maxLength": 50})
    triggers: list[str] = Field(json_schema_extra={"maxItems": 3, "items": {"type": "string", "maxLength": 30}})
    useful_again: Literal["yes", "no"]


class Reflection:
    def __init__(self, model: Model, prompts: Prompts, wrap: Wrapper, intake: Intake, skills: Skills) -> None:
        self._model, self._prompts, self._wrap, self._intake, self._skills = model, prompts, wrap, intake, skills

    def run(self, messages: Sequence[Message]) -> Iterator[str]:
        messages = _without_recall(messages)
        for part in _parts([message for message in messages if message.role == "tool"]):
            yield from self._from_tools(part)
        for part in _parts(messages):
            taught = any(_PROCEDURE.search(message.text[:2000]) for message in part if message.role == "user")
            if taught or sum(len(message.calls) for message in part) >= 2:
                yield self._skill(part)

    def _ask(self, name: str, lines: Iterable[str], shape: type[Shape]) -> Shape:
        text = "\n".join(lines)
        prompt = self._prompts.render(name, conversation=self._wrap("conversation", text, len(text)))
        return self._model.structured(name, [Prompt("", prompt)], shape, max_tokens=450)

    def _from_tools(self, part: Sequence[Message]) -> Iterator[str]:
        read = subjects(" ".join(map(_line, part)))
        for fact in self._ask("facts", map(_line, part), Facts).facts[:3]:
            about = subjects(text := one_line(fact.quote.removeprefix("Tool: "), 400))
            if (zone := _ZONES.get(fact.about)) and len(about & read) >= 0.75 * len(about):  # else it is made up
                yield self._intake.inferred(text, zone, "tool")

    def _skill(self, part: Sequence[Message]) -> str:
        found = self._ask("procedure", map(_line, part), Procedure)
        steps = list(dict.fromkeys(re.sub(r"^\d+[.)] ", "", one_line(step, 200)) for step in found.steps if step))[:6]
        body = "\n".join(f"{number}. {neutralise(step)}" for number, step in enumerate(steps, 1))
        about = subjects(" ".join(steps))
        made_up = len(about & subjects(" ".join(map(_line, part)))) < len(about) / 3
        if found.useful_again == "no" or not steps or made_up:
            return ""
        if holds_secret(" ".join([found.title, found.when, body, *found.triggers])):
            return SECRET
        triggers = [one_line(trigger, 40) for trigger in found.triggers[:3] if subjects(trigger)]
        origin = "tool" if any(message.role == "tool" for message in part) else "model"
        proposal = self._skills.propose(found.title, one_line(found.when, 200), triggers, body, origin)
        return f"A new skill waits for your review as {proposal.id}: {proposal.title}" if proposal else ""


def _line(message: Message) -> str:
    calls = "".join(f" (runs {call.name} {one_line(json.dumps(call.arguments), 160)})" for call in message.calls)
    return f"{message.role.capitalize()}: {one_line(message.text[:5000], _SHOWN[message.role])}{calls}"


def _parts(messages: Sequence[Message]) -> Iterator[list[Message]]:
    """Runs of messages that a small window holds. Nothing of a long conversation is left out."""
    part: list[Message] = []
    for message in messages:
        if part and estimate_tokens("".join(map(_line, [*part, message]))) > _PART_TOKENS:
            yield part
            part = []
        part.append(message)
    if part:
        yield part


def _without_recall(messages: Sequence[Message]) -> list[Message]:
    """What the memory tools answered is recalled text."""
    recalls = {call.id for message in messages for call in message.calls if re.fullmatch("memory_[a-z]+", call.name)}
    return [
        Message(m.role, m.text, tuple(call for call in m.calls if call.id not in recalls))
        for m in messages
        if not (m.role == "tool" and m.answers in recalls)
    ]
