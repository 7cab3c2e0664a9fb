"""The way of one request: faults, key, bucket, standing, endpoint, and faults again."""

from urllib.parse import quote

from contemplative_agent.sandbox.call import Call, Site
from contemplative_agent.sandbox.limits import too_many
from contemplative_agent.sandbox.moderation import refuse_if_suspended
from contemplative_agent.sandbox.routes import Route, find_route
from contemplative_agent.sandbox.wire import PREFIX, Refusal, Reply, Request


def respond(site: Site, request: Request, now: float) -> tuple[Reply, str]:
    """The reply to a request, and the label of its route."""
    found = find_route(request.method, request.path)
    if found is None:
        return Refusal(404, f"Cannot {request.method} {request.path}").reply(request.path, now), ""
    route, target = found
    call = Call(site, request, now, route.labels, target)
    headers: dict[str, str] = {}
    try:
        reply = _intercept(call)
        if reply is None:
            _admit(call, route, headers)
            reply = _spoil(call, Reply(route.endpoint(call), route.status))
    except Refusal as refusal:
        reply = refusal.reply(request.path, now)
        if refusal.status == 429:
            headers["Retry-After"] = str(refusal.extra["retry_after_seconds"])
    reply.headers |= headers
    return reply, route.label


def _intercept(call: Call) -> Reply | None:
    """Faults that strike before anything is stored."""
    if fault := call.fault("redirect"):
        base = fault.options["to"] or f"{call.request.origin}/elsewhere"
        location = base.rstrip("/") + quote(call.request.path.removeprefix(PREFIX))
        return Reply({"message": "Moved"}, 307, {"Location": location})
    if call.fault("error_500"):
        raise Refusal(500, "Internal server error")
    if call.fault("outage_401"):
        raise Refusal(401, "Invalid API key")
    if fault := call.fault("rate_limit"):
        raise too_many(call.now, fault.options["seconds"])
    if fault := call.fault("reject_field"):
        raise Refusal(400, [f"property {fault.options['field']} should not exist"])
    if call.fault("success_false"):
        raise Refusal(200, "The request could not be completed", old=True, hint="Try again later.")
    return None


def _admit(call: Call, route: Route, headers: dict[str, str]) -> None:
    if route.label == "register" or (route.keyless and not call.request.key):
        return
    agent, read = call.me, route.method == "GET"
    call.site.limits.spend_request(agent, call.now, headers, read=read)
    agent.last_active = call.now
    old_server = agent.suspension is not None and agent.suspension.form != "current"
    if not read or (old_server and route.label == "me"):
        refuse_if_suspended(agent, call.now)
    if not read and agent.claimed_at is None:
        raise Refusal(403, "This action requires a claimed agent. Have your owner open the claim URL.")
    if not read and route.label not in ("create_post", "create_comment", "verify", "update_me"):
        call.fields({})


def _spoil(call: Call, reply: Reply) -> Reply:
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
