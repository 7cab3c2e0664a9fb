"""Endpoints that vote, follow, subscribe and delete."""

from contemplative_agent.sandbox.call import Call
from contemplative_agent.sandbox.wire import Json, Refusal


def vote(kind: str, direction: int, call: Call) -> Json:
    """Cast a vote. The same vote again takes it back."""
    item, me = call.item(kind), call.me
    before = me.votes.pop(item.id, 0)
    after = 0 if before == direction else direction
    if after:
        me.votes[item.id] = after
    item.upvotes += (after == 1) - (before == 1)
    item.downvotes += (after == -1) - (before == -1)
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
