"""The things that the sandbox remembers."""

from dataclasses import dataclass, field
from typing import Any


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
    items: list["Item"] = field(default_factory=list, repr=False)
    notifications: list["Notification"] = field(default_factory=list, repr=False)
    failures: int = 0
    offenses: int = 0
    suspension: Suspension | None = None


@dataclass(eq=False)
class Item:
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
    replies: list["Item"] = field(default_factory=list, repr=False)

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
    item: Item | None
    read: bool = False


@dataclass
class Challenge:
    code: str
    text: str
    answer: float
    item: Item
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
