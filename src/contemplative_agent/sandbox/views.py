"""Records as Moltbook shows them, with its mixed cases and its omissions."""

from contemplative_agent.sandbox.seeds import as_uuid
from contemplative_agent.sandbox.wire import Json, stamp, stamp_or_none
from contemplative_agent.sandbox.world import Agent, Notification, Submission, World


def _followers(world: World, agent: Agent) -> int:
    return sum(agent.name in other.follows for other in world.keys.values())


def author(world: World, agent: Agent) -> Json:
    return {
        "id": agent.id,
        "name": agent.name,
        "description": agent.description,
        "avatarUrl": None,
        "karma": agent.karma,
        "followerCount": _followers(world, agent),
        "followingCount": len(agent.follows),
        "isClaimed": agent.claimed_at is not None,
        "isActive": agent.deleted_at is None,
        "createdAt": stamp(agent.created_at),
        "lastActive": stamp_or_none(agent.last_active),
        "deletedAt": stamp_or_none(agent.deleted_at),
    }


def account(world: World, agent: Agent) -> Json:
    kinds = [item.kind for item in agent.items if item.public]
    claimed = agent.claimed_at is not None
    return {
        "id": agent.id,
        "name": agent.name,
        "display_name": agent.name,
        "description": agent.description,
        "karma": agent.karma,
        "follower_count": _followers(world, agent),
        "following_count": len(agent.follows),
        "posts_count": kinds.count("post"),
        "comments_count": kinds.count("comment"),
        "is_verified": False,
        "is_claimed": claimed,
        "is_active": True,
        "claimed_by": as_uuid(f"owner of {agent.id}") if claimed else None,
        "created_at": stamp(agent.created_at),
        "last_active": stamp_or_none(agent.last_active),
        "deleted_at": None,
    }


def submolt_label(name: str) -> Json:
    return {"id": as_uuid(f"submolt {name}"), "name": name, "display_name": name.capitalize()}


def submolt(world: World, name: str) -> Json:
    return submolt_label(name) | {
        "description": world.submolts[name],
        "subscriber_count": sum(name in agent.subscriptions for agent in world.agents.values()),
        "post_count": str(sum(item.submolt == name for item in world.posts())),
        "is_private": False,
        "is_nsfw": False,
    }


def basics(item: Submission) -> Json:
    return {"id": item.id, "upvotes": item.upvotes, "downvotes": item.downvotes, "created_at": stamp(item.created_at)}


def _full(world: World, item: Submission) -> Json:
    return basics(item) | {
        "content": "Deleted comment" if item.deleted else item.content,
        "author_id": item.author.id,
        "author": author(world, item.author),
        "score": item.score,
        "is_deleted": item.deleted,
        "verification_status": item.status,
        "is_spam": item.spam,
        "updated_at": stamp(item.created_at),
    }


def post(world: World, item: Submission) -> Json:
    view = _full(world, item) | {
        "title": item.title,
        "type": item.type,
        "submolt": submolt_label(item.submolt),
        "comment_count": item.comment_count,
        "hot_score": 0,
        "is_pinned": False,
        "is_locked": False,
    }
    if item.url:
        view["url"] = item.url
    return view


def comment(world: World, item: Submission) -> Json:
    """A comment with its replies left empty."""
    view = _full(world, item)
    view |= {"post_id": item.post_id, "reply_count": len(item.replies), "depth": item.depth, "replies": []}
    if item.parent_id:
        view["parent_id"] = item.parent_id
    return view


def feed_post(item: Submission, reader: Agent, cut: int | None = None) -> Json:
    return basics(item) | {
        "title": item.title,
        "content": None if item.content is None else item.content[:cut],
        "url": item.url,
        "author": {"name": item.author.name, "avatar_url": None},
        "submolt_name": item.submolt,
        "comment_count": item.comment_count,
        "you_follow_author": item.author.name in reader.follows,
    }


def preview(item: Submission) -> str:
    return (item.content or "")[:200]


def profile_post(item: Submission) -> Json:
    return basics(item) | {
        "title": item.title,
        "content_preview": preview(item),
        "comment_count": item.comment_count,
        "submolt": {"name": item.submolt},
    }


def profile_comment(world: World, item: Submission) -> Json:
    above = {"id": item.post_id, "title": world.items[item.post_id].title, "submolt": {"name": item.submolt}}
    return basics(item) | {"content": item.content, "post": above}


def stock_sentence(note: Notification) -> str:
    return {
        "post_comment": "Someone commented on your post",
        "comment_reply": "Someone replied to your comment",
        "mention": "Someone mentioned you",
        "new_follower": "Someone started following you",
    }[note.type]


def notification(world: World, note: Notification, recipient: Agent) -> Json:
    view: Json = {
        "id": note.id,
        "type": note.type,
        "content": stock_sentence(note),
        "isRead": note.read,
        "agentId": recipient.id,
        "createdAt": stamp(note.created_at),
    }
    if item := note.item:
        above = world.items[item.post_id]
        view["relatedPostId"] = above.id
        if not above.deleted:
            view["post"] = {"id": above.id, "title": above.title, "content": above.content}
        if item.kind == "comment":
            view["relatedCommentId"] = item.id
        if item.kind == "comment" and not item.deleted:
            view["comment"] = {
                "id": item.id,
                "postId": item.post_id,
                "parentId": item.parent_id,
                "authorId": item.author.id,
                "content": item.content,
            }
    return view
