"""The sandbox as Python sees it: set-up, inspection and faults, behind one lock."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace

from contemplative_agent.home.clock import HOUR, Clock, SystemClock
from contemplative_agent.home.errors import UsageError
from contemplative_agent.sandbox.call import SandboxState
from contemplative_agent.sandbox.faults import Faults, parse_spec
from contemplative_agent.sandbox.limits import RateLimits
from contemplative_agent.sandbox.routes import LABELS, respond
from contemplative_agent.sandbox.seeds import SeedPost, shipped_script
from contemplative_agent.sandbox.wire import PREFIX, ApiReply, ApiRequest, Json
from contemplative_agent.sandbox.world import Agent, RequestRecord, Submission, World

MAX_REQUESTS = 10_000
SUSPENSION_FORMS = ("current", "old", "old_no_end")


class Sandbox:
    """One network, in memory. `posts` replaces the shipped posts; the first is the newest."""

    def __init__(
        self,
        clock: Clock | None = None,
        *,
        posts: Sequence[SeedPost] | None = None,
        seed: int = 0,
        limits: bool = True,
        residents_answer: bool = True,
        auto_claim: bool = True,
        challenges: bool = True,
    ) -> None:
        self.clock = clock or SystemClock()
        self.requests: list[RequestRecord] = []
        script = shipped_script()
        world = World(self.clock, script, seed, residents_answer=residents_answer)
        world.populate(script.posts if posts is None else posts)
        self._state = SandboxState(world, RateLimits(enabled=limits), Faults(LABELS), auto_claim, challenges)
        self._lock = threading.Lock()

    @contextmanager
    def _world(self) -> Iterator[World]:
        """The world, locked and brought up to the clock."""
        with self._lock:
            self._state.world.expire_challenges()
            yield self._state.world

    def handle(self, request: ApiRequest) -> ApiReply:
        """Decide the reply. The caller does any stalling, outside the lock."""
        with self._world():
            now = self.clock.now()
            reply, route = respond(self._state, request, now)
            path, status = request.path.removeprefix(PREFIX), 0 if reply.drop else reply.status
            self.requests.append(
                RequestRecord(request.method, path, request.body, request.key, status, now, request.query, route)
            )
            del self.requests[:-MAX_REQUESTS]
            return reply

    def claim(self, token: str) -> str | None:
        """Claim the agent whose claim URL ends in `token`, and return its name."""
        with self._world() as world:
            agent = next((a for a in world.keys.values() if a.claim_token == token), None)
            if agent and agent.claimed_at is None:
                agent.claimed_at = self.clock.now()
            return agent.name if agent else None

    def add_agent(self, name: str, *, age_hours: float = 72, claimed: bool = True) -> str:
        """Open an account, or take over a resident's, and return its API key."""
        with self._world() as world:
            known = world.agents.get(name.lower())
            if known and (known.key or known.deleted_at is not None):
                raise UsageError(f"The sandbox already has an agent {name!r}.", "Choose another name.")
            return str(world.open_account(name, self.clock.now() - age_hours * HOUR, claimed=claimed).key)

    def add_post(
        self, author: str, title: str, content: str | None, *, submolt: str = "general", url: str | None = None
    ) -> str:
        with self._world() as world:
            seed = SeedPost(title=title, content=content, submolt=submolt, url=url)
            post = world.new_post(world.ensure_agent(author), seed)
            world.publish(post)
            return post.id

    def add_comment(self, post_id: str, author: str, content: str, *, parent_id: str | None = None) -> str:
        with self._world() as world:
            post, parent = world.items.get(post_id), world.items.get(parent_id or "")
            if post is None or post.kind != "post":
                raise UsageError(f"The sandbox has no post {post_id!r}.", "Use an id from add_post.")
            if parent_id and (parent is None or parent is post or parent.post_id != post_id):
                raise UsageError(f"That post has no comment {parent_id!r}.", "Use an id from add_comment.")
            comment = world.new_comment(world.ensure_agent(author), post, content, parent)
            world.publish(comment)
            return comment.id

    def mark_spam(self, item_id: str) -> None:
        """Mark a post or comment that is already up."""
        with self._world() as world:
            if item_id not in world.items:
                raise UsageError(f"The sandbox has no post or comment {item_id!r}.", "Use one of its ids.")
            world.items[item_id].spam = True

    def delete_agent(self, name: str) -> None:
        """Close an account. Its content stays up."""
        with self._world() as world:
            agent = _named(world, name)
            agent.deleted_at = self.clock.now()
            for other in world.agents.values():
                other.follows.discard(agent.name)

    def suspend(self, name: str, hours: float, form: str = "current") -> None:
        if form not in SUSPENSION_FORMS:
            raise UsageError(f"There is no form {form!r}.", f"Choose from: {', '.join(SUSPENSION_FORMS)}.")
        with self._world() as world:
            until = self.clock.now() + hours * HOUR
            world.suspend(_named(world, name), until, "Auto-mod: duplicate_comment", form)

    def posts_by(self, name: str) -> list[Submission]:
        """An agent's posts of any status, oldest first, without the deleted ones."""
        return self._items_by(name, "post")

    def comments_by(self, name: str) -> list[Submission]:
        return self._items_by(name, "comment")

    def _items_by(self, name: str, kind: str) -> list[Submission]:
        with self._world() as world:
            return [replace(i) for i in _named(world, name).items if i.kind == kind and not i.deleted]

    def votes_by(self, name: str) -> set[str]:
        with self._world() as world:
            return set(_named(world, name).votes)

    def follows_of(self, name: str) -> set[str]:
        with self._world() as world:
            return set(_named(world, name).follows)

    def answer_to(self, code: str) -> str:
        """The right answer to the challenge with that verification code."""
        with self._world() as world:
            return f"{world.challenges[code].answer:.2f}"

    def add_fault(self, name: str, *, on: str | None = None, times: int | None = None, **options: object) -> None:
        """Switch a fault on for the route `on`, for `times` requests or until cleared."""
        with self._lock:
            self._state.faults.add(name, on, times, options)

    def add_fault_spec(self, text: str, /, **options: object) -> None:
        """Switch on a fault written as NAME[:TIMES][@ROUTE]."""
        with self._lock:
            self._state.faults.add(*parse_spec(text), options)

    def clear_faults(self) -> None:
        with self._lock:
            self._state.faults.active.clear()

    def active_faults(self) -> list[Json]:
        with self._lock:
            return [asdict(fault) for fault in self._state.faults.active]


def _named(world: World, name: str) -> Agent:
    if name.lower() not in world.agents:
        raise UsageError(f"The sandbox has no agent {name!r}.", "Add or register it first.")
    return world.agents[name.lower()]
