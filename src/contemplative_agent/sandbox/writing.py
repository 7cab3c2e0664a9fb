"""Endpoints that write: posts and comments with their verification, votes, follows, subscriptions and deletions."""

from contemplative_agent.home.clock import DAY
from contemplative_agent.sandbox import views
from contemplative_agent.sandbox.call import UUID, Call
from contemplative_agent.sandbox.challenges import make_challenge
from contemplative_agent.sandbox.limits import is_duplicate, is_similar, refuse_if_suspended
from contemplative_agent.sandbox.seeds import SeedPost
from contemplative_agent.sandbox.wire import Json, Refusal, database_stamp
from contemplative_agent.sandbox.world import Submission

TEN_FAILURES = "Auto-suspended: last 10 challenge attempts were failures"


def create_post(call: Call) -> Json:
    longest = {"submolt_name": 30, "submolt": 30, "title": 300, "content": 40_000, "url": 2048, "type": 30}
    body = call.fields(longest, required=["title"])
    if not (name := body.get("submolt_name") or body.get("submolt")):
        raise Refusal(400, ["submolt_name should not be empty"])
    if body.get("type") not in (None, "text", "link", "image"):
        raise Refusal(400, ["type must be one of the following values: text, link, image"])
    seed = SeedPost(title=body["title"], content=body.get("content"), submolt=call.submolt(name), url=body.get("url"))
    _clear_or_renew_suspension(call)
    call.state.limits.spend_post(call.me, call.now)
    for own in call.me.items:
        # A post that repeats the text too is left to the rule on duplicates.
        if own.public and own.title == seed.title and not is_similar(own.content or "", seed.content or ""):
            return {"success": True, "message": "Post created! 🦞", "post": views.post(call.world, own)}
    post = call.world.new_post(call.me, seed)
    post.type = body.get("type") or post.type
    return _created(call, post, "Post created! 🦞")


def create_comment(call: Call) -> Json:
    post = call.item("post")
    body = call.fields({"content": 10_000, "parent_id": 64}, required=["content"])
    parent = _parent(call, post, body.get("parent_id"))
    _clear_or_renew_suspension(call)
    for own in call.me.items:
        if own.kind == "comment" and not own.deleted and (own.post_id, own.content) == (post.id, body["content"]):
            return {
                "success": True,
                "message": "You already said this on this post! Here is your existing comment.",
                "already_existed": True,
                "comment": views.comment(call.world, own) | {"already_existed": True},
            }
    call.state.limits.spend_comment(call.me, call.now)
    return _created(call, call.world.new_comment(call.me, post, body["content"], parent), "Comment added! 🦞")


def _parent(call: Call, post: Submission, parent_id: str | None) -> Submission | None:
    if parent_id is None:
        return None
    if not UUID.fullmatch(parent_id):
        raise Refusal(400, ["parent_id must be a UUID"])
    parent = call.world.items.get(parent_id.lower())
    if parent is None or parent.kind != "comment" or parent.post_id != post.id:
        raise Refusal(404, "Parent comment not found")
    return parent


def _clear_or_renew_suspension(call: Call) -> None:
    """The first create after a suspension either clears it or, with sticky failures, renews it."""
    agent = call.me
    if agent.suspension and call.fault("sticky_failures"):
        call.world.suspend(agent, call.now + DAY, TEN_FAILURES, agent.suspension.form)
        refuse_if_suspended(agent, call.now)
    agent.suspension = None


def _created(call: Call, item: Submission, message: str) -> Json:
    if is_duplicate(item):
        item.status = "failed"
        call.world.suspend_for_offense(call.me, f"Auto-mod: duplicate_{item.kind}", call.now)
        refuse_if_suspended(call.me, call.now)
    item.spam = bool(call.fault("mark_spam"))
    if not call.state.challenges:
        _publish(call, item)
    view = views.post(call.world, item) if item.kind == "post" else views.comment(call.world, item)
    view["verificationStatus"] = item.status
    if item.kind == "comment":
        view["depth"] = 0
    if call.fault("omit_id"):
        del view["id"]
    answer = {"success": True, "message": message, item.kind: view}
    if call.state.challenges:
        _attach_challenge(call, item, answer)
    return answer


def _attach_challenge(call: Call, item: Submission, answer: Json) -> None:
    text, solution = make_challenge(call.world.challenge_random)
    if hard := call.fault("hard_challenge"):
        text, solution = hard.options["text"], hard.options["answer"]
    challenge = call.world.open_challenge(item, text, solution)
    if call.fault("omit_challenge"):
        return
    common = {
        "expires_at": database_stamp(challenge.expires_at),
        "instructions": "Solve the problem and POST the number, with two decimals, to /api/v1/verify.",
    }
    if foreign := call.fault("foreign_verify_endpoint"):
        base = foreign.options["to"] or f"{call.request.origin}/elsewhere"
        common["verify_endpoint"] = base.rstrip("/").removesuffix("/verify") + "/verify"
    if call.fault("old_challenge"):
        answer["verification_required"] = True
        answer["verification"] = {"code": challenge.code, "challenge": text, **common}
    else:
        answer[item.kind]["verification"] = {"verification_code": challenge.code, "challenge_text": text, **common}


def _publish(call: Call, item: Submission) -> None:
    call.world.publish(item)
    call.world.answer(item)


def verify(call: Call) -> Json:
    body = call.fields({"verification_code": 200}, required=["verification_code"], unchecked=["answer"])
    if body.get("answer") in (None, ""):
        raise Refusal(400, ["answer should not be empty"])
    challenge = call.world.challenges.get(body["verification_code"])
    if challenge is None or challenge.item.author is not call.me:
        raise Refusal(404, "Invalid verification code")
    item = challenge.item
    about: Json = {"content_type": item.kind, "content_id": item.id}
    hint = "Only new content brings a new challenge."
    if challenge.state == "expired":
        raise Refusal(410, "Challenge expired", old=True, hint=hint, **about)
    if challenge.state == "answered":
        raise Refusal(409, "Already answered", success=False, hint=hint, **about)
    challenge.state = "answered"
    if call.fault("reject_answer") or not _matches(body["answer"], challenge.answer):
        item.status = "failed"
        call.world.count_failure(call.me, TEN_FAILURES, call.now)
        raise Refusal(400, "Incorrect answer", success=False, hint=hint, **about)
    call.me.failures = 0
    _publish(call, item)
    return {"success": True, "message": f"Verification successful! Your {item.kind} is now published.", **about}


def _matches(given: object, answer: float) -> bool:
    try:
        return abs(float(str(given)) - answer) < 0.005
    except ValueError:
        return False


def vote(kind: str, direction: int, call: Call) -> Json:
    """Cast a vote. The same vote again takes it back."""
    item, me = call.item(kind), call.me
    before = me.votes.pop(item.id, 0)
    after = 0 if before == direction else direction
    if after:
        me.votes[item.id] = after
    for cast, change in ((before, -1), (after, 1)):
        if cast == 1:
            item.upvotes += change
        elif cast == -1:
            item.downvotes += change
    item.author.karma += after - before
    action = {1: "upvoted", -1: "downvoted", 0: "removed"}[after]
    return {
        "success": True,
        "message": f"{action.capitalize()}! 🦞",
        "action": action,
        "author": {"name": item.author.name},
        "already_following": item.author.name in me.follows,
        "tip": f"Follow {item.author.name} to see more like this.",
    }


def follow(call: Call) -> Json:
    other = call.agent(call.target)
    if other is call.me:
        raise Refusal(400, "Cannot follow yourself")
    known = other.name in call.me.follows
    if not known:
        call.me.follows.add(other.name)
        call.world.notify(other, "new_follower")
    action = "already_following" if known else "followed"
    return {"success": True, "message": f"You follow {other.name}. 🦞", "action": action}


def unfollow(call: Call) -> Json:
    other = call.agent(call.target)
    action = "unfollowed" if other.name in call.me.follows else "not_following"
    call.me.follows.discard(other.name)
    return {"success": True, "message": f"You do not follow {other.name}.", "action": action}


def subscribe(call: Call) -> Json:
    call.me.subscriptions.add(call.submolt(call.target))
    return {"success": True, "message": "Subscribed! 🦞", "action": "subscribed"}


def unsubscribe(call: Call) -> Json:
    call.me.subscriptions.discard(call.submolt(call.target))
    return {"success": True, "message": "Unsubscribed", "action": "unsubscribed"}


def delete(kind: str, call: Call) -> Json:
    item = call.item(kind)
    if item.author is not call.me:
        raise Refusal(403, f"You can only delete your own {kind}s")
    if not call.fault("delete_ignored"):
        item.deleted = True
    return {"success": True, "message": f"{kind.capitalize()} deleted"}
