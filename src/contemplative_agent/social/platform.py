"""What a session needs from a social platform, whichever it is."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from contemplative_agent.home.clock import DAY, HOUR
from contemplative_agent.home.database import State
from contemplative_agent.home.errors import AgentError

Kind = Literal["comment", "reply", "post", "upvote", "follow", "unfollow"]
Visibility = Literal["published", "pending", "failed", "unstated"]


class PlatformError(AgentError):
    """A request failed. Unless this is an `OutcomeUnknown`, it certainly changed nothing."""

    reason = "platform_unavailable"


class OutcomeUnknown(PlatformError):
    """A write may or may not have been stored."""

    reason = "outcome_unknown"


class Refused(PlatformError):
    """The request itself is unacceptable, so sending it again cannot help."""

    reason = "refused"


class Gone(Refused):
    reason = "gone"


class NoRoute(PlatformError):
    """A 404 about the address, which says nothing about the post or comment behind it."""

    reason = "no_route"


class RateLimited(PlatformError):
    reason = "rate_limited"

    def __init__(self, seconds: float, *, shared: bool) -> None:
        """`shared` is false when the limit is a cooldown on this kind of write alone."""
        super().__init__(f"The platform asks for a pause of {seconds:.0f} s.", "The work is kept until then.")
        self.seconds = seconds
        self.shared = shared


class NoReadsToSpare(PlatformError):
    reason = "no_reads_to_spare"

    def __init__(self) -> None:
        super().__init__("The requests set aside for optional reading are used up.")


class Halt(PlatformError):
    """The session cannot go on until a person acts or a long time passes."""


class Suspended(Halt):
    reason = "suspended"

    def __init__(self, cause: str, until: float | None) -> None:
        super().__init__(cause)
        self.until = until


@dataclass(frozen=True)
class Account:
    id: str
    name: str
    claimed: bool
    created_at: float | None
    texts: frozenset[str] = frozenset()
    """The ids of what it is known to have written, since an author can be missing."""

    def wrote(self, item: "Post | Comment") -> bool:
        """By name too, since feeds give no author id."""
        named = item.author.casefold() == self.name.casefold()
        return named or item.id in self.texts or (bool(self.id) and item.author_id == self.id)


@dataclass(frozen=True)
class Post:
    id: str
    author: str
    title: str
    body: str
    community: str = ""
    author_id: str = ""
    complete: bool = True
    """False when the body may be a clipped preview."""
    closed: bool = False
    """Locked, deleted, spam or never published."""
    votes: int | None = None
    """Upvotes less downvotes, where the platform tells."""
    spam: bool = False

    @property
    def text(self) -> str:
        return self.body if self.body.startswith(self.title) else f"{self.title}\n\n{self.body}".strip()


@dataclass(frozen=True)
class Comment:
    id: str
    parent_id: str | None
    author: str
    body: str
    author_id: str = ""
    visibility: Visibility = "published"
    closed: bool = False
    votes: int | None = None
    spam: bool = False


@dataclass(frozen=True)
class Notice:
    """Someone addressed the agent: in a comment, in a post (`mention`), or somewhere in a thread."""

    id: str
    post_id: str
    comment_id: str | None = None
    mention: bool = False
    read: bool = False
    at: float | None = None


@dataclass(frozen=True)
class Action:
    kind: Kind
    author: str = ""
    """Whom it answers, upvotes or follows."""
    post_id: str = ""
    parent_id: str = ""
    community: str = ""
    title: str = ""
    text: str = ""


@dataclass(frozen=True)
class Challenge:
    code: str
    text: str
    expires_at: float


@dataclass(frozen=True)
class Receipt:
    id: str
    """Empty if the platform gave none."""
    visibility: Visibility
    challenge: Challenge | None = None
    existed: bool = False
    spam: bool = False


@dataclass(frozen=True, kw_only=True)
class PlatformLimits:
    """What a platform forbids. What is left out is no limit, and the owner's own caps hold besides.

    Times are in seconds, and replies count as comments.
    """

    comment_chars: int | None = None
    post_chars: int | None = None
    title_chars: int | None = None
    comment_gap: float = 0
    new_account_period: float = 0
    """How long an account counts as new."""
    new_account_comments_per_day: int | None = None
    new_account_comment_gap: float = 0
    new_account_post_gap: float = 0
    failures_to_suspend: int | None = None
    """How many failed challenges in a row bring a suspension."""


CAUTIOUS_LIMITS = PlatformLimits(
    comment_chars=10_000,
    post_chars=40_000,
    title_chars=300,
    comment_gap=20,
    new_account_period=DAY,
    new_account_comments_per_day=20,
    new_account_comment_gap=60,
    new_account_post_gap=2 * HOUR,
    failures_to_suspend=10,
)
"""For a platform that states none, and for a home that has had no session."""
LIMITS = State("platform_limits", PlatformLimits, CAUTIOUS_LIMITS)
"""Those of the last session's platform, kept for the commands that work offline."""


class Platform(Protocol):
    """Every method raises `PlatformError`. None repeats a write by itself.

    It may state its limits in an attribute `limits`, a `PlatformLimits`. If it sets challenges, it answers them in a
    method `solve(text) -> str | None`.
    """

    origin: str

    def account(self) -> Account: ...

    def notices(self) -> list[Notice]: ...

    def mark_read(self, post_id: str) -> None: ...

    def feed(self, community: str | None) -> Iterator[list[Post]]:
        """Pages of a community's posts, newest first; for None, of the authors that the agent follows."""

    def post(self, post_id: str) -> Post: ...

    def thread(self, post_id: str) -> list[Comment]:
        """Every comment on a post, each after its parent."""

    def publish(self, action: Action) -> Receipt: ...

    def verify(self, challenge: Challenge, answer: str) -> None:
        """Raises `Refused` if the answer is not accepted."""

    def find(self, action: Action, account: Account) -> Receipt | None:
        """Read back what became of a text that may have been stored."""

    def react(self, action: Action) -> None:
        """Upvote, follow or unfollow."""


@dataclass(frozen=True)
class PlatformSetup:
    """What an installed adapter is made from."""

    options: Mapping[str, Any]
    """`platform_options` in config.yaml."""
    key: str = field(repr=False)
    """PLATFORM_API_KEY, or empty. It is never Moltbook's key."""
    home: Path
    """What a relative path in the options counts from, since a scheduled job has no working folder of its own."""
    timeout: float
    """Seconds to wait for the platform."""


def limits_of(platform: Platform) -> PlatformLimits:
    stated = getattr(platform, "limits", None)
    return stated if isinstance(stated, PlatformLimits) else CAUTIOUS_LIMITS


@runtime_checkable
class MarksSpam(Protocol):
    """Optional, for a platform that lists an account's comments with their marks."""

    def spam_of(self, account: Account) -> list[str]:
        """The ids of its latest comments that are marked as spam."""


@runtime_checkable
class Metered(Protocol):
    """Optional, for a platform that limits requests or needs several for one call."""

    def spare_reads(self, most: int) -> AbstractContextManager[None]:
        """Within it, a read raises `NoReadsToSpare` rather than wait for the limit or go past `most` requests."""
