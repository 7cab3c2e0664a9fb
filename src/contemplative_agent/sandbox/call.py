"""What an endpoint receives: the request, the world, and checked access to both."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from contemplative_agent.sandbox.faults import Fault, Faults
from contemplative_agent.sandbox.limits import RateLimits
from contemplative_agent.sandbox.wire import ApiRequest, Json, Refusal, stamp
from contemplative_agent.sandbox.world import Agent, Notification, Submission, World

Row = TypeVar("Row", Submission, Notification)
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


@dataclass(frozen=True)
class SandboxState:
    """Everything that outlives a request."""

    world: World
    limits: RateLimits
    faults: Faults
    auto_claim: bool
    challenges: bool


@dataclass(frozen=True)
class Call:
    state: SandboxState
    request: ApiRequest
    now: float
    labels: frozenset[str]
    target: str  # the id or name in the path

    @property
    def world(self) -> World:
        return self.state.world

    @property
    def me(self) -> Agent:
        if not self.request.key:
            raise Refusal(401, "No API key provided")
        agent = self.world.keys.get(self.request.key)
        if agent is None or agent.deleted_at is not None:
            raise Refusal(401, "Invalid API key")
        return agent

    def fault(self, name: str) -> Fault | None:
        return self.state.faults.take(name, self.labels)

    def target_id(self) -> str:
        if not UUID.fullmatch(self.target):
            raise Refusal(400, "Validation failed (uuid is expected)")
        return self.target.lower()

    def item(self, kind: str) -> Submission:
        item = self.world.items.get(self.target_id())
        if item is None or item.kind != kind or item.deleted:
            raise Refusal(404, f"{kind.capitalize()} not found")
        return item

    def agent(self, name: str) -> Agent:
        if agent := self.world.find_agent(name):
            return agent
        raise Refusal(404, "Agent not found")

    def submolt(self, name: str) -> str:
        if name not in self.world.submolts:
            raise Refusal(404, "Submolt not found")
        return name

    def fields(self, longest: Mapping[str, int], required: Sequence[str] = (), unchecked: Sequence[str] = ()) -> Json:
        """The body, whose fields must be strings no longer than `longest` says."""
        body = {} if self.request.body is None else self.request.body
        if self.request.unreadable or not isinstance(body, dict):
            raise Refusal(400, "Request body must be a JSON object")
        problems = [f"property {key} should not exist" for key in body if key not in (*longest, *unchecked)]
        for key, limit in longest.items():
            value = body.get(key)
            if not isinstance(value, str | None):
                problems.append(f"{key} must be a string")
            elif key in required and not (value or "").strip():
                problems.append(f"{key} should not be empty")
            elif len(value or "") > limit:
                problems.append(f"{key} must be shorter than or equal to {limit} characters")
        if problems:
            raise Refusal(400, problems)
        return body

    def choice(self, name: str, *allowed: str) -> str:
        """A query parameter whose default is the first allowed value."""
        value = self.request.query.get(name, allowed[0])
        if value not in allowed:
            raise Refusal(400, [f"{name} must be one of the following values: {', '.join(allowed)}"])
        return value

    def limit(self, default: int, most: int) -> int:
        text = self.request.query.get("limit", str(default))
        if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) < 1:
            raise Refusal(400, ["limit must be a positive number"])
        return min(int(text), most)

    def page(self, rows: list[Row], default: int = 20, most: int = 100) -> tuple[list[Row], Json]:
        """One page of `rows`, and the paging fields of the answer."""
        limit = self.limit(default, most)
        stuck = bool(rows and self.fault("repeat_cursor"))
        if (cursor := self.request.query.get("cursor")) and not stuck:
            rows = _after(rows, cursor)
        page = rows[:limit]
        if len(rows) <= limit and not stuck:
            return page, {"has_more": False}
        mark = f"{stamp(page[-1].created_at)}|{page[-1].id}"
        return page, {"has_more": True, "next_cursor": base64.b64encode(mark.encode()).decode()}


def _after(rows: list[Row], cursor: str) -> list[Row]:
    try:
        time, id_ = base64.b64decode(cursor, validate=True).decode().split("|")
    except ValueError as error:
        raise Refusal(400, "Invalid cursor") from error
    for index, row in enumerate(rows):
        if row.id == id_:
            return rows[index + 1 :]
    return [row for row in rows if stamp(row.created_at) < time]
