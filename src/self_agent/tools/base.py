"""A tool checks its arguments and prepares an action. The action runs only once it is permitted."""

import re
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.paths import expand
from contemplative_agent.home.structured import suggest
from contemplative_agent.llm.chat import ToolSpec
from self_agent.tools.guard import PathGuard
from self_agent.tools.hidden import holds_secrets

MAX_OUTPUT = 30_000
SEARCH_SECONDS = 30.0
REDACTED = "[redacted]"
# Only what a chat template takes for the end of a result.
_TEMPLATE_TOKEN = r"(?=[|｜][\w▁]+[|｜]>|/?(?:tool_response|tool_call|start_of_turn|end_of_turn)>)"
_LEFT_OUT = re.compile(r"\n\[\.\.\. ([\d,]{1,20}) characters left out \.\.\.\]\n")


class ToolError(AgentError):
    """The call failed. The model is told why, and the conversation goes on."""


class CommandFailed(ToolError):
    def __init__(self, cause: str, code: int | None) -> None:
        super().__init__(cause)
        self.code = code


@dataclass(frozen=True)
class ToolAction:
    subject: str
    """The command, path or arguments: what is shown, and what a rule's pattern is matched against."""
    run: Callable[[], str]
    asks: str = ""
    """Why it needs confirmation. Empty if it is safe."""
    diff: str = ""
    aliases: tuple[str, ...] = ()
    """Other names of the subject, which deny rules match too."""
    named_only: bool = False
    """A rule that is only the tool's name does not allow it."""
    detail: str = ""
    """Shown beside the subject."""
    needless: bool = False
    """It is a write or an edit whose text the file already has."""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    prepare: Callable[[Mapping[str, Any]], ToolAction]
    parallel: bool = False
    """It changes nothing, unless its action asks."""
    outside: bool = True
    """Its output can hold text that neither the user nor the model wrote."""


@dataclass(frozen=True)
class ToolEnvironment:
    """Where the tools work, and within which limits."""

    cwd: Path
    environ: Mapping[str, str]
    """For child processes, so without provider keys."""
    guard: PathGuard
    unreadable: Callable[[tuple[str, ...]], str]
    """The deny rule for `read` that covers a file that has these names."""
    limit: int = MAX_OUTPUT
    keys: Collection[str] = ()
    """They are blanked out of every result."""
    stop: threading.Event = field(default_factory=threading.Event)

    def given(self, path: str) -> Path:
        return self.cwd / expand(path, self.environ)

    def locate(self, path: str, *, writing: bool = False) -> Path:
        """The real path, if the guard lets a tool touch it."""
        if refusal := self.guard.refusal(self.given(path), writing=writing):
            raise ToolError(f"{path} is off limits: {refusal}.")
        return self.given(path).resolve()

    def holds(self, real: Path) -> bool:
        return real.is_relative_to(self.cwd)

    def label(self, real: Path) -> str:
        return str(real.relative_to(self.cwd) if self.holds(real) else real)

    def names(self, given: Path) -> tuple[str, ...]:
        real = given.resolve()
        return self.label(real), str(real), real.name, self.label(given), str(given), given.name

    def reading(self, path: str, run: Callable[[], str]) -> ToolAction:
        real = self.locate(path)
        asks = "" if self.holds(real) else "It reads outside the working folder."
        if holds_secrets(names := self.names(self.given(path))):
            asks = "It sends the model a file that may hold secrets."
        return ToolAction(self.label(real), run, asks, aliases=names, named_only=True)

    def for_the_model(self, text: str) -> str:
        for key in self.keys:
            text = text.replace(key, REDACTED)
        return disarmed(text).encode(errors="replace").decode()


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


_Given = TypeVar("_Given", bound=Arguments)


def tool(name: str, shape: type[_Given], prepare: Callable[[_Given], ToolAction], **traits: bool) -> Tool:
    """`shape`'s docstring describes the tool. The schema is kept bare, since a local model reads it slowly."""
    schema = shape.model_json_schema()
    properties = {
        key: {word: value[word] for word in ("type", "enum", "description") if word in value}
        for key, value in schema["properties"].items()
    }
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}

    def checked(arguments: Mapping[str, Any]) -> ToolAction:
        if unknown := [key for key in arguments if key not in properties]:
            raise ToolError(f"{name} has no argument {unknown[0]}.", suggest(unknown[0], properties))
        # Models fill in what they have no use for with null, 0 or "".
        meant = {key: value for key, value in arguments.items() if value or key in parameters["required"]}
        try:
            given = shape.model_validate(meant)
        except ValidationError as error:
            problems = "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
            raise ToolError(f"Wrong arguments for {name}: {problems}.") from None
        return prepare(given)

    return Tool(ToolSpec(name, schema["description"], parameters), checked, **traits)


def disarmed(text: str) -> str:
    """So that a file or a command's output cannot end the tool's result and speak as the user."""
    return re.sub(f"<{_TEMPLATE_TOKEN}", "‹", text)


def rearmed(text: str) -> str:
    return re.sub(f"‹{_TEMPLATE_TOKEN}", "<", text)


def left_out(characters: int) -> str:
    return f"\n[... {characters:,} characters left out ...]\n"


def clip(text: str, limit: int) -> str:
    """The start and the end, where errors and summaries are. The count includes what an earlier cut left out."""
    if len(text) <= limit:
        return text
    half = max(1, limit // 2 - 30)
    middle = text[half:-half]
    earlier = sum(int(cut[1].replace(",", "") or 0) - len(cut[0]) for cut in _LEFT_OUT.finditer(middle))
    return text[:half] + left_out(len(middle) + earlier) + text[-half:]
