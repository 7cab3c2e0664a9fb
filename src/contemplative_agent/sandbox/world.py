"""The state of the network: its records, and the rules that change them. The caller holds the sandbox's lock."""

import random
import re
import secrets
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from contemplative_agent.home.clock import DAY, MINUTE, Clock
from contemplative_agent.sandbox.seeds import Script, SeedPost, as_uuid

FAILURES_TO_SUSPEND = 10
RESIDENT_TURNS = 2
_MENTION = re.compile(r"(?<![\w@])@([A-Za-z0-9_-]+)")


@dataclass
class Suspension:
    until: float
    reason: str
    form: str


@dataclass(eq=False)
class Agent:
    """An account. One without a key is a resident: the sandbox speaks for it."""

    id: str
    name: str
    created_at: float
    description: str = ""
    key: str | None = field(default=None, repr=False)
    claim_token: str = ""
    claimed_at: float | None = None
    deleted_at: float | None = None
    last_active: float | None = None
    follows: set[str] = field(default_factory=set)
    subscriptions: set[str] = field(default_factory=lambda: {"general"})
    votes: dict[str, int] = field(default_factory=dict)
    karma: int = 0
    items: list["Submission"] = field(default_factory=list, repr=False)
    notifications: list["Notification"] = field(default_factory=list, repr=False)
    failures: int = 0
    offenses: int = 0
    suspension: Suspension | None = None


@dataclass(eq=False)
class Submission:
    """A post or a comment. A post is its own `post_id`; a comment has no title."""

    id: str
    post_id: str
    author: Agent = field(repr=False)
    content: str | None
    created_at: float
    submolt: str
    title: str | None = None
    parent_id: str | None = None
    url: str | None = None
    type: str = "text"
    status: str = "pending"
    depth: int = 0
    upvotes: int = 0
    downvotes: int = 0
    comment_count: int = 0
    deleted: bool = False
    canned: bool = False
    spam: bool = False
    replies: list["Submission"] = field(default_factory=list, repr=False)

    @property
    def kind(self) -> str:
        return "post" if self.id == self.post_id else "comment"

    @property
    def score(self) -> int:
        return self.upvotes - self.downvotes

    @property
    def public(self) -> bool:
        return self.status == "verified" and not self.deleted


@dataclass
class Notification:
    id: str
    type: str
    created_at: float
    item: Submission | None
    read: bool = False


@dataclass
class IssuedChallenge:
    code: str
    text: str
    answer: float
    item: Submission
    expires_at: float
    state: str = "open"  # then "answered" or "expired"


@dataclass(frozen=True)
class RequestRecord:
    """One request as it arrived. `status` is 0 when the connection was dropped."""

    method: str
    path: str
    body: Any
    key: str | None
    status: int
    time: float
    query: dict[str, str]
    route: str


class World:
    def __init__(self, clock: Clock, script: Script, seed: int, *, residents_answer: bool) -> None:
        self.clock = clock
        self.script = script
        self.residents_answer = residents_answer
        self.submolts = dict(script.submolts)
        self.agents: dict[str, Agent] = {}
        self.keys: dict[str, Agent] = {}
        self.items: dict[str, Submission] = {}
        self.challenges: dict[str, IssuedChallenge] = {}
        self._open: list[IssuedChallenge] = []
        self._questions: list[str] = []
        # Separate streams, so that one more post does not change the challenges of a run.
        self._id_random = random.Random(f"ids {seed}")
        self._reply_random = random.Random(f"talk {seed}")
        self.challenge_random = random.Random(f"puzzles {seed}")

    def populate(self, posts: Sequence[SeedPost]) -> None:
        now = self.clock.now()
        for age, seed in reversed(list(enumerate(posts, 1))):
            post = self.new_post(self.ensure_agent(seed.author), seed)
            post.created_at = now - age * MINUTE
            post.status = "verified"

    def new_id(self) -> str:
        return str(uuid.UUID(int=self._id_random.getrandbits(128), version=4))

    def find_agent(self, name: str) -> Agent | None:
        agent = self.agents.get(name.lower())
        return agent if agent and agent.deleted_at is None else None

    def ensure_agent(self, name: str) -> Agent:
        """The agent of that name; a new one is a resident."""
        if name.lower() not in self.agents:
            born = self.clock.now() - 30 * DAY
            about = next((r.description for r in self.script.residents if r.name == name), "")
            self.agents[name.lower()] = Agent(self.new_id(), name, born, about, claimed_at=born)
        return self.agents[name.lower()]

    def open_account(self, name: str, created_at: float, *, claimed: bool) -> Agent:
        agent = self.ensure_agent(name)
        agent.created_at = created_at
        agent.claimed_at = created_at if claimed else None
        agent.claim_token = f"moltbook_claim_{secrets.token_hex(16)}"
        agent.key = f"moltbook_sk_{secrets.token_urlsafe(24)}"
        self.keys[agent.key] = agent
        return agent

    def posts(self) -> list[Submission]:
        """Every post that is not deleted, newest first."""
        return [item for item in reversed(self.items.values()) if item.kind == "post" and not item.deleted]

    def new_post(self, author: Agent, seed: SeedPost) -> Submission:
        id_ = as_uuid(seed.id) if seed.id else self.new_id()
        self.submolts.setdefault(seed.submolt, "")
        post = Submission(id_, id_, author, seed.content, self.clock.now(), seed.submolt, seed.title, url=seed.url)
        post.type = "link" if seed.url and not seed.content else "text"
        return self._store(post)

    def new_comment(self, author: Agent, post: Submission, content: str, parent: Submission | None) -> Submission:
        comment = Submission(self.new_id(), post.id, author, content, self.clock.now(), post.submolt)
        if parent:
            comment.parent_id, comment.depth = parent.id, parent.depth + 1
        (parent or post).replies.append(comment)
        post.comment_count += 1
        return self._store(comment)

    def _store(self, item: Submission) -> Submission:
        self.items[item.id] = item
        item.author.items.append(item)
        return item

    def publish(self, item: Submission) -> None:
        """Mark an item verified and tell everyone it addresses, once each."""
        item.status = "verified"
        named = (self.find_agent(name) for name in _MENTION.findall(f"{item.title or ''} {item.content}"))
        recipients = {agent: "mention" for agent in named if agent}
        if item.kind == "comment":
            above = self.items[item.parent_id or item.post_id]
            recipients[above.author] = "comment_reply" if item.parent_id else "post_comment"
        for agent, type_ in recipients.items():
            if agent is not item.author:
                self.notify(agent, type_, item)

    def notify(self, agent: Agent, type_: str, item: Submission | None = None) -> None:
        agent.notifications.append(Notification(self.new_id(), type_, self.clock.now(), item))

    def answer(self, item: Submission) -> None:
        """Let a resident reply to `item`, unless its thread has gone on long enough."""
        thread = [item]
        while thread[-1].kind == "comment":
            thread.append(self.items[thread[-1].parent_id or item.post_id])
        post = thread[-1]
        if not self.residents_answer or item.deleted or post.deleted:
            return
        if sum(step.canned for step in thread) >= RESIDENT_TURNS:
            return
        stand_in = self._reply_random.choice(self.script.residents)
        speaker = next((step.author for step in thread if _is_resident(step.author)), None)
        speaker = speaker or self.ensure_agent(stand_in.name)
        if not _is_resident(speaker):
            return
        voice = next((r for r in self.script.residents if r.name == speaker.name), stand_in)
        if not self._questions:
            self._questions = self._reply_random.sample(self.script.questions, len(self.script.questions))
        text = f"{self._reply_random.choice(voice.openers)} {self._questions.pop()}"
        reply = self.new_comment(speaker, post, text, None if item is post else item)
        reply.canned = True
        self.publish(reply)

    def open_challenge(self, item: Submission, text: str, answer: float) -> IssuedChallenge:
        code = "moltbook_verify_" + self.new_id().replace("-", "")
        challenge = self.challenges[code] = IssuedChallenge(code, text, answer, item, self.clock.now() + 5 * MINUTE)
        self._open.append(challenge)
        return challenge

    def expire_challenges(self) -> None:
        """Count each overdue challenge as a failure at the moment it ran out. Its item stays pending."""
        now = self.clock.now()
        for challenge in self._open:
            if challenge.state == "open" and challenge.expires_at <= now:
                challenge.state = "expired"
                self.count_failure(challenge.item.author, "challenge_no_answer", challenge.expires_at)
        self._open = [challenge for challenge in self._open if challenge.state == "open"]

    def count_failure(self, agent: Agent, reason: str, at: float) -> None:
        if agent.suspension and at < agent.suspension.until:
            return
        agent.failures += 1
        if agent.failures >= FAILURES_TO_SUSPEND:
            self.suspend_for_offense(agent, reason, at)

    def suspend_for_offense(self, agent: Agent, reason: str, at: float) -> None:
        """Suspend for a day, or for a week after an earlier offence."""
        self.suspend(agent, at + (7 * DAY if agent.offenses else DAY), reason)

    def suspend(self, agent: Agent, until: float, reason: str, form: str = "current") -> None:
        agent.offenses += 1
        agent.failures = 0
        agent.suspension = Suspension(until, f"{reason} (offense #{agent.offenses})", form)


def _is_resident(agent: Agent) -> bool:
    return agent.key is None and agent.deleted_at is None
