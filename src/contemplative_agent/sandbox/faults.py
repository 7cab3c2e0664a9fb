"""Misbehaviour that can be switched on, and the routes it applies to."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from contemplative_agent.home.clock import DAY
from contemplative_agent.home.errors import UsageError


@dataclass(frozen=True)
class FaultKind:
    on: str
    description: str
    options: Mapping[str, str | float] = field(default_factory=dict)


_RIDDLE = "A] lObStEr HaS aS mAnY sHeLlS aS a WeEk HaS dAyS, aNd FiNdS a DoZeN mOrE. hOw MaNy NoW?"
KINDS: Mapping[str, FaultKind] = MappingProxyType(
    {
        "error_500": FaultKind("all", "Answer 500 and store nothing."),
        "store_then_500": FaultKind("create", "Store the write, then answer 500."),
        "store_then_drop": FaultKind("create", "Store the write, then close the connection without an answer."),
        "store_then_stall": FaultKind("create", "Store the write, then wait before answering.", {"seconds": 120}),
        "garbled": FaultKind("create", "Store the write, then answer 2xx with a body that is not JSON."),
        "success_false": FaultKind("create", "Answer 200 with success false and store nothing."),
        "outage_401": FaultKind("all", "Answer 401 Invalid API key, whatever the key."),
        "rate_limit": FaultKind("all", "Answer 429 with a time to wait.", {"seconds": 30}),
        "redirect": FaultKind("all", "Answer 307, pointing at another base URL.", {"to": ""}),
        "reject_field": FaultKind("create", "Answer 400 with a list of complaints.", {"field": "submolt"}),
        "old_challenge": FaultKind("create", "Put the challenge at the top level, under its old field names."),
        "omit_challenge": FaultKind("create", "Leave the content pending and withhold its challenge."),
        "foreign_verify_endpoint": FaultKind("create", "Name another place to send the answer.", {"to": ""}),
        "hard_challenge": FaultKind(
            "create", "Set a challenge that rules cannot read.", {"text": _RIDDLE, "answer": 19}
        ),
        "reject_answer": FaultKind("verify", "Call the answer incorrect even when it is right."),
        "mark_spam": FaultKind("create", "Mark the new post or comment as spam."),
        "omit_id": FaultKind("create", "Leave the id out of the new post or comment."),
        "data_wrapper": FaultKind("all", "Wrap the payload in a data object."),
        "delete_ignored": FaultKind("delete", "Report a deletion and keep the content up."),
        "sticky_notifications": FaultKind("mark_read", "Report notifications as read and keep them unread."),
        "repeat_cursor": FaultKind("read", "Serve the first page for every cursor and always promise more."),
        "sticky_failures": FaultKind("create", "Keep the failure count past a suspension and suspend again."),
    }
)
FAULTS: Mapping[str, str] = MappingProxyType({name: kind.description for name, kind in KINDS.items()})


@dataclass
class Fault:
    name: str
    on: str
    times: int | None
    options: dict[str, Any]


class Faults:
    def __init__(self, labels: Collection[str]) -> None:
        self.labels = labels
        self.active: list[Fault] = []

    def add(self, name: str, on: str | None, times: int | None, options: Mapping[str, object]) -> None:
        if name not in KINDS:
            raise UsageError(f"There is no fault {name!r}.", f"Choose from: {', '.join(KINDS)}.")
        if on is not None and on not in self.labels:
            raise UsageError(f"There is no route {on!r}.", f"Choose from: {', '.join(sorted(self.labels))}.")
        if times is not None and times < 1:
            raise UsageError(f"A fault cannot fire {times} times.", "Give 1 or more, or no count for always.")
        kind = KINDS[name]
        given = {key: _option(name, key, value) for key, value in options.items()}
        self.active.append(Fault(name, on or kind.on, times, {**kind.options, **given}))

    def take(self, name: str, labels: Collection[str]) -> Fault | None:
        """The fault of that name, if it is on for one of `labels`. Uses up one of its times."""
        for fault in self.active:
            if fault.name == name and fault.on in labels:
                if fault.times is not None:
                    fault.times -= 1
                    if fault.times == 0:
                        self.active.remove(fault)
                return fault
        return None


def parse_spec(text: str) -> tuple[str, str | None, int | None]:
    """The name, route and count in NAME[:TIMES][@ROUTE]."""
    match = re.fullmatch(r"(\w+)(?::([0-9]{1,9}))?(?:@(\w+))?", text.strip())
    if not match:
        raise UsageError(
            f"Cannot read the fault {text!r}.",
            f"Write NAME[:TIMES][@ROUTE], with one of: {', '.join(KINDS)}.",
        )
    return match[1], match[3], int(match[2]) if match[2] else None


def _option(name: str, key: str, value: object) -> str | float:
    known = KINDS[name].options
    if key not in known:
        raise UsageError(f"The fault {name} has no option {key!r}.", f"It takes: {', '.join(known) or 'none'}.")
    if isinstance(known[key], str):
        if not isinstance(value, str) or (key == "to" and not value.isprintable()):
            raise UsageError(f"The option {key} of {name} is not usable text.", "Give a plain string.")
        return value
    cure = "Give a number; seconds run from 0 to a year."
    try:
        number = float(str(value))
    except ValueError as error:
        raise UsageError(f"The option {key} of {name} is not a number.", cure) from error
    if key == "seconds" and not 0 <= number <= 365 * DAY:
        raise UsageError(f"The option {key} of {name} is out of range.", cure)
    return number
