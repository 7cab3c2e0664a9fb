"""Routing a request: the table of endpoints, then the way through faults, key, limits and the endpoint."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from contemplative_agent.sandbox import accounts, reading, writing
from contemplative_agent.sandbox.call import Call, SandboxState
from contemplative_agent.sandbox.limits import rate_limited, refuse_if_suspended
from contemplative_agent.sandbox.wire import PREFIX, ApiReply, ApiRequest, Json, Refusal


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
    Route("POST", "/posts", "create_post", writing.create_post, 201),
    Route("POST", "/posts/*/comments", "create_comment", writing.create_comment, 201),
    Route("POST", "/verify", "verify", writing.verify),
    Route("POST", "/posts/*/upvote", "vote", partial(writing.vote, "post", 1)),
    Route("POST", "/posts/*/downvote", "vote", partial(writing.vote, "post", -1)),
    Route("POST", "/comments/*/upvote", "vote", partial(writing.vote, "comment", 1)),
    Route("POST", "/agents/*/follow", "follow", writing.follow),
    Route("DELETE", "/agents/*/follow", "unfollow", writing.unfollow),
    Route("POST", "/submolts/*/subscribe", "subscribe", writing.subscribe),
    Route("DELETE", "/submolts/*/subscribe", "subscribe", writing.unsubscribe),
    Route("DELETE", "/posts/*", "delete", partial(writing.delete, "post")),
    Route("DELETE", "/comments/*", "delete", partial(writing.delete, "comment")),
)
LABELS = frozenset(label for route in ROUTES for label in route.labels)


def respond(state: SandboxState, request: ApiRequest, now: float) -> tuple[ApiReply, str]:
    """The reply to a request, and the label of its route."""
    for route in ROUTES:
        match = re.fullmatch(PREFIX + route.path.replace("*", "([^/]+)"), request.path)
        if match and route.method == request.method:
            break
    else:
        return Refusal(404, f"Cannot {request.method} {request.path}").reply(request.path, now), ""
    call = Call(state, request, now, route.labels, target="".join(match.groups()))
    headers: dict[str, str] = {}
    try:
        reply = _fault_before(call)
        if reply is None:
            _admit(call, route, headers)
            reply = _fault_after(call, ApiReply(route.endpoint(call), route.status))
    except Refusal as refusal:
        reply = refusal.reply(request.path, now)
        if refusal.status == 429:
            headers["Retry-After"] = str(refusal.extra["retry_after_seconds"])
    reply.headers |= headers
    return reply, route.label


def _fault_before(call: Call) -> ApiReply | None:
    """Faults that strike before anything is stored."""
    if fault := call.fault("redirect"):
        base = fault.options["to"] or f"{call.request.origin}/elsewhere"
        location = base.rstrip("/") + quote(call.request.path.removeprefix(PREFIX))
        return ApiReply({"message": "Moved"}, 307, {"Location": location})
    if call.fault("error_500"):
        raise Refusal(500, "Internal server error")
    if call.fault("outage_401"):
        raise Refusal(401, "Invalid API key")
    if fault := call.fault("rate_limit"):
        raise rate_limited(call.now, fault.options["seconds"])
    if fault := call.fault("reject_field"):
        raise Refusal(400, [f"property {fault.options['field']} should not exist"])
    if call.fault("success_false"):
        raise Refusal(200, "The request could not be completed", old=True, hint="Try again later.")
    return None


def _admit(call: Call, route: Route, headers: dict[str, str]) -> None:
    if route.label == "register" or (route.keyless and not call.request.key):
        return
    agent, read = call.me, route.method == "GET"
    call.state.limits.spend_request(agent, call.now, headers, read=read)
    agent.last_active = call.now
    old_server = agent.suspension is not None and agent.suspension.form != "current"
    if not read or (old_server and route.label == "me"):
        refuse_if_suspended(agent, call.now)
    if not read and agent.claimed_at is None:
        raise Refusal(403, "This action requires a claimed agent. Have your owner open the claim URL.")
    if not read and route.label not in ("create_post", "create_comment", "verify", "update_me"):
        call.fields({})


def _fault_after(call: Call, reply: ApiReply) -> ApiReply:
    """Faults that strike after the endpoint has done its work."""
    if call.fault("store_then_500"):
        raise Refusal(500, "Internal server error")
    if call.fault("data_wrapper"):
        reply.body = {"success": True, "data": {k: v for k, v in reply.body.items() if k != "success"}}
    if fault := call.fault("store_then_stall"):
        reply.stall = fault.options["seconds"]
    reply.drop = bool(call.fault("store_then_drop"))
    reply.garbled = not reply.drop and bool(call.fault("garbled"))
    return reply
