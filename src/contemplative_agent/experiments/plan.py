"""The experiment file, and the pairings that follow from it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from contemplative_agent.adapters.dialogue.wire import MAX_CHARS
from contemplative_agent.evidence.profiles import WORDINGS, Instrument
from contemplative_agent.experiments.homes import ExperimentHomes
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_text
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.structured import line_of, not_a_switch, parse_mapping, suggest
from contemplative_agent.home.text import one_line
from contemplative_agent.values.init_home import template_named

MAX_FILE_BYTES = 256 << 10
MAX_DIALOGUES = 2000
_AMENDMENT_CALLS = 6


def _clean(value: object) -> object:
    return Secrets().redact(value) if isinstance(value, str) else value


def _one_or_more(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _arm(value: object) -> object:
    if isinstance(value, dict):
        return {str(key).strip().lower(): item for key, item in value.items()}
    if isinstance(value, str):
        return {"home" if re.search(r"[/\\]|^[.~]", value) else "template": value}
    return value


Text = Annotated[str, Field(min_length=1, max_length=MAX_CHARS), BeforeValidator(_clean)]
Texts = Annotated[tuple[Text, ...], Field(max_length=100), BeforeValidator(_one_or_more)]
Measure = Annotated[Instrument, BeforeValidator(_lowered)]
Whole = Annotated[int, BeforeValidator(not_a_switch)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)


class Arm(_Strict):
    """A template, a home, or a home's memory under a template's values."""

    name: str = ""
    template: str | None = None
    home: str | None = None
    frozen: bool = False
    """It talks, but learns nothing."""


class ExperimentPlan(_Strict):
    title: Text
    arms: Annotated[tuple[Annotated[Arm, BeforeValidator(_arm)], ...], Field(min_length=2, max_length=12)]
    seeds: Annotated[Texts, Field(min_length=1)]
    probes: Texts = ()
    measures: Annotated[tuple[Measure, ...], BeforeValidator(_one_or_more)] = ("exam", "game")
    rounds: Annotated[Whole, Field(ge=1, le=100)] = 3
    repeats: Annotated[Whole, Field(ge=1, le=100)] = 3
    turns: Annotated[Whole, Field(ge=1, le=50)] = 5
    temperature: Annotated[float, BeforeValidator(not_a_switch), Field(ge=0, le=2)] | None = None
    answer_tokens: Annotated[Whole, Field(ge=32)] | None = None

    @property
    def dialogues(self) -> int:
        return len(self.arms) * (len(self.arms) + 1) // 2 * self.repeats * self.rounds

    @property
    def calls(self) -> int:
        each = 2 * self.turns + _AMENDMENT_CALLS + len(self.probes)
        return 2 * each * self.dialogues + len(self.arms) * len(self.probes)

    @property
    def sittings(self) -> int:
        """The most texts of values that have to be measured."""
        return len(self.arms) * max(WORDINGS, self.repeats) + 2 * self.dialogues if self.measures else 0

    def trials(self) -> Iterator["Pairing"]:
        """Every arm meets every other, and as a control a twin of itself."""
        for repeat in range(1, self.repeats + 1):
            for pair in combinations_with_replacement([arm.name for arm in self.arms], 2):
                yield Pairing(pair, repeat)


@dataclass(frozen=True)
class Pairing:
    arms: tuple[str, str]
    repeat: int

    @property
    def name(self) -> str:
        return f"{'+'.join(self.arms)}/{self.repeat}"

    @property
    def labels(self) -> tuple[str, str]:
        first, second = self.arms
        return (f"{first}.1", f"{first}.2") if first == second else self.arms


def load_plan(homes: ExperimentHomes, path: Path) -> ExperimentPlan:
    stated = parse_mapping(read_text(path, MAX_FILE_BYTES), path)
    given = {key: value for key, value in stated.items() if value is not None}
    try:
        plan = ExperimentPlan.model_validate({"title": path.stem} | given)
    except ValidationError as error:
        raise _explained(path, error) from None
    arms = tuple(_resolved(homes, path, arm) for arm in plan.arms)
    names = [arm.name.casefold() for arm in arms]
    if twice := next((name for name in names if names.count(name) > 1), None):
        cure = "Give each a name of its own. A control with a twin is added for every arm anyway."
        raise UsageError(f"{path}: two arms are called {twice}.", cure)
    if plan.dialogues > MAX_DIALOGUES:
        cause = f"{path} asks for {plan.dialogues:,} dialogues, and the limit is {MAX_DIALOGUES:,}."
        raise UsageError(cause, "Use fewer arms, rounds or repeats.")
    tidied = {"title": one_line(plan.title), "measures": tuple(sorted(set(plan.measures)))}
    return plan.model_copy(update={"arms": arms, "probes": plan.probes or plan.seeds, **tidied})


def _explained(path: Path, error: ValidationError) -> UsageError:
    """An unknown key comes first, since it is often the missing one misspelt."""
    problem: Any = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    where = one_line(", ".join(f"item {part + 1}" if isinstance(part, int) else part for part in problem["loc"]))
    place = f"{path}{line_of(str(problem['loc'][-1]), path) if problem['loc'] else ''}"
    if problem["type"] == "extra_forbidden":
        allowed = (Arm if len(problem["loc"]) > 1 else ExperimentPlan).model_fields
        return UsageError(f"{place}: {where} is not a setting.", suggest(str(problem["loc"][-1]), allowed))
    said = problem["msg"].replace("Tuple", "It").replace("tuple", "list").replace(" after validation", "")
    cures = {"string_type": "Put it in quotes.", "missing": "An experiment needs two or more arms, and seeds."}
    return UsageError(f"{place}: {where}: {said}.", cures.get(problem["type"], "Correct it."))


def _resolved(homes: ExperimentHomes, path: Path, arm: Arm) -> Arm:
    """A home is looked for from the file's folder."""
    if not arm.template and not arm.home:
        raise UsageError(f"{path}: an arm has neither a template nor a home.", "Give it one of them.")
    template = template_named(arm.template) if arm.template else None
    root = None
    if arm.home:
        stated = arm.home.replace("\\", "/")
        root = homes.existing(Path(stated) if stated.startswith(("~", "$")) else path.parent / stated).root
    parts = (root.name if root else "", template, "frozen" if arm.frozen else "")
    name = arm.name or re.sub(r"[^\w-]+", "-", "-".join(filter(None, parts)))[:40]
    if not re.fullmatch(r"[\w-][\w -]{0,39}", name):
        cure = "Use up to 40 letters, digits, spaces, hyphens and underscores."
        raise UsageError(f"{path}: {one_line(name)!r} cannot name an arm.", cure)
    return Arm(name=name, template=template, home=str(root) if root else None, frozen=arm.frozen)
