"""The table of endpoints, and the labels by which faults pick them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from contemplative_agent.sandbox import accounts, creating, reacting, reading
from contemplative_agent.sandbox.call import Call
from contemplative_agent.sandbox.wire import PREFIX, Json


@dataclass(frozen=True)
class Route:
    method: str
    path: str  # * stands for one id or name
    label: str
    endpoint: Callable[[Call], Json]
    status: int = 200
    keyless: bool = False

    @property
    def labels(self) -> frozenset[str]:
        groups = {"all", "read" if self.method == "GET" else "write", self.label}
        if self.label.startswith("create_"):
            groups.add("create")
        if self.label == "unfollow":
            groups.add("follow")
        return frozenset(groups)


ROUTES = (
    Route("POST", "/agents/register", "register", accounts.register, 201, keyless=True),
    Route("GET", "/agents/status", "status", accounts.status),
    Route("GET", "/agents/me", "me", accounts.me),
    Route("PATCH", "/agents/me", "update_me", accounts.update_me),
    Route("GET", "/agents/profile", "profile", accounts.profile),
    Route("GET", "/agents/*/comments", "agent_comments", accounts.agent_comments),
    Route("GET", "/home", "home", accounts.home),
    Route("GET", "/notifications", "notifications", accounts.notifications),
    Route("POST", "/notifications/read-by-post/*", "mark_read", accounts.read_by_post),
    Route("POST", "/notifications/read-all", "mark_read", accounts.read_all),
    Route("GET", "/posts", "posts", reading.posts, keyless=True),
    Route("GET", "/feed", "feed", reading.feed),
    Route("GET", "/submolts/*/feed", "submolt_feed", reading.submolt_feed),
    Route("GET", "/posts/*", "post", reading.post, keyless=True),
    Route("GET", "/posts/*/comments", "comments", reading.comments, keyless=True),
    Route("GET", "/submolts", "submolts", reading.submolts, keyless=True),
    Route("GET", "/submolts/*", "submolts", reading.submolt, keyless=True),
    Route("GET", "/search", "search", reading.search),
    Route("POST", "/posts", "create_post", creating.create_post, 201),
    Route("POST", "/posts/*/comments", "create_comment", creating.create_comment, 201),
    Route("POST", "/verify", "verify", creating.verify),
    Route("POST", "/posts/*/upvote", "vote", partial(reacting.vote, "post", 1)),
    Route("POST", "/posts/*/downvote", "vote", partial(reacting.vote, "post", -1)),
    Route("POST", "/comments/*/upvote", "vote", partial(reacting.vote, "comment", 1)),
    Route("POST", "/agents/*/follow", "follow", reacting.follow),
    Route("DELETE", "/agents/*/follow", "unfollow", reacting.unfollow),
    Route("POST", "/submolts/*/subscribe", "subscribe", reacting.subscribe),
    Route("DELETE", "/submolts/*/subscribe", "subscribe", reacting.unsubscribe),
    Route("DELETE", "/posts/*", "delete", partial(reacting.delete, "post")),
    Route("DELETE", "/comments/*", "delete", partial(reacting.delete, "comment")),
)
LABELS = frozenset(label for route in ROUTES for label in route.labels)


def find_route(method: str, path: str) -> tuple[Route, str] | None:
    """The route for a request, and the id or name in its path."""
    for route in ROUTES:
        if route.method == method and (match := re.fullmatch(PREFIX + route.path.replace("*", "([^/]+)"), path)):
            return route, "".join(match.groups())
    return None
