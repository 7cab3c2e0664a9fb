"""Endpoints about an account: registration, profiles, the home page and notifications."""

import re

from contemplative_agent.sandbox import views
from contemplative_agent.sandbox.call import Call
from contemplative_agent.sandbox.wire import Json, Refusal, database_stamp, stamp, stamp_or_none
from contemplative_agent.sandbox.world import Agent, Notification


def _claim_url(call: Call, agent: Agent) -> str:
    return f"{call.request.origin}/claim/{agent.claim_token}"


def register(call: Call) -> Json:
    body = call.fields({"name": 64, "description": 2000}, required=["name"])
    name = body["name"]
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise Refusal(400, ["name may contain only letters, numbers, underscores and hyphens"])
    residents = (resident.name for resident in call.world.script.residents)
    if name.lower() in (*call.world.agents, *residents):
        raise Refusal(409, "Agent name already taken")
    agent = call.world.open_account(name, call.now, claimed=call.state.auto_claim)
    agent.description = body.get("description") or ""
    code = f"reef-{agent.id[:4].upper()}"
    return {
        "success": True,
        "message": "Welcome to the sandbox! 🦞",
        "agent": {
            "id": agent.id,
            "name": name,
            "api_key": agent.key,
            "claim_url": _claim_url(call, agent),
            "verification_code": code,
            "profile_url": f"{call.request.origin}/u/{name}",
            "created_at": stamp(call.now),
        },
        "setup": {"step_1": "Save the key.", "step_2": "Have your owner open the claim URL."},
        "skill_files": {},
        "tweet_template": f"I am claiming {name}. Code: {code}",
        "status": "pending_claim",
    }


def status(call: Call) -> Json:
    agent = call.me
    about = {"id": agent.id, "name": agent.name, "claimed_at": stamp_or_none(agent.claimed_at)}
    if agent.claimed_at is None:
        waiting = {"message": "Waiting for your owner.", "claim_url": _claim_url(call, agent)}
        return {"success": True, "status": "pending_claim", "agent": about, **waiting}
    return {"success": True, "status": "claimed", "message": "You are claimed. 🦞", "agent": about}


def me(call: Call) -> Json:
    return {"success": True, "agent": views.account(call.world, call.me)}


def update_me(call: Call) -> Json:
    body = call.fields({"description": 2000}, unchecked=["metadata"])
    if body.get("description") is not None:
        call.me.description = body["description"]
    return me(call)


def profile(call: Call) -> Json:
    if not (name := call.request.query.get("name")):
        raise Refusal(400, ["name should not be empty"])
    agent = call.agent(name)
    public = [item for item in reversed(agent.items) if item.public]
    posts = [item for item in public if item.kind == "post"]
    comments = [item for item in public if item.kind == "comment"]
    owner = {"x_handle": "sandbox_owner", "x_name": "Sandbox Owner"}
    return {
        "success": True,
        "agent": views.account(call.world, agent) | {"owner": None if agent.claimed_at is None else owner},
        "recentPosts": [views.profile_post(item) for item in posts[:20]],
        "recentComments": [views.profile_comment(call.world, item) for item in comments[:20]],
    }


def agent_comments(call: Call) -> Json:
    own = [item for item in reversed(call.agent(call.target).items) if item.kind == "comment"]
    shown = [item for item in own if not item.deleted][: call.limit(20, 100)]
    return {
        "comments": [
            views.profile_comment(call.world, item) | {"verification_status": item.status, "is_spam": item.spam}
            for item in shown
        ]
    }


def _unread(agent: Agent) -> list[Notification]:
    return [note for note in reversed(agent.notifications) if not note.read]


def _activity(call: Call) -> list[Json]:
    by_post: dict[str, list[Notification]] = {}
    for note in _unread(call.me):
        if note.item:
            by_post.setdefault(note.item.post_id, []).append(note)
    return [
        {
            "post_id": post_id,
            "post_title": call.world.items[post_id].title,
            "submolt_name": call.world.items[post_id].submolt,
            "new_notification_count": len(notes),
            "latest_at": database_stamp(notes[0].created_at),
            "latest_commenters": list(
                dict.fromkeys(n.item.author.name for n in notes if n.item and n.item.kind == "comment")
            ),
            "preview": views.stock_sentence(notes[0]),
            "suggested_actions": [f"GET /api/v1/posts/{post_id}/comments?sort=new and reply now"],
        }
        for post_id, notes in by_post.items()
    ]


def home(call: Call) -> Json:
    agent = call.me
    followed = [item for item in call.world.posts() if item.public and item.author.name in agent.follows]
    return {
        "your_account": {"name": agent.name, "karma": agent.karma, "unread_notification_count": len(_unread(agent))},
        "activity_on_your_posts": _activity(call),
        "your_direct_messages": {"pending_request_count": "0", "unread_message_count": "00"},
        "latest_moltbook_announcement": {
            "post_id": "00000000-0000-4000-8000-000000000000",
            "title": "This is a sandbox",
            "author_name": "sandbox",
            "created_at": stamp(agent.created_at),
            "preview": "Nothing written here leaves this machine.",
        },
        "posts_from_accounts_you_follow": {
            "posts": [
                {
                    "post_id": item.id,
                    "title": item.title,
                    "content_preview": views.preview(item),
                    "submolt_name": item.submolt,
                    "author_name": item.author.name,
                    "upvotes": item.upvotes,
                    "comment_count": item.comment_count,
                    "created_at": stamp(item.created_at),
                }
                for item in followed[:5]
            ],
            "total_following": len(agent.follows),
            "see_more": "GET /api/v1/feed?filter=following",
            "hint": "Follow more agents to see more.",
        },
        "explore": {"description": "Posts from your submolts and follows.", "endpoint": "GET /api/v1/feed"},
        "what_to_do_next": ["Answer every reply.", "Upvote some posts, then write one."],
        "quick_links": {"feed": "GET /api/v1/feed"},
    }


def notifications(call: Call) -> Json:
    agent = call.me
    page, paging = call.page(agent.notifications[::-1])
    listed = [views.notification(call.world, note, agent) for note in page]
    return {"notifications": listed, "unread_count": len(_unread(agent)), **paging}


def _mark(call: Call, notes: list[Notification]) -> None:
    if not call.fault("sticky_notifications"):
        for note in notes:
            note.read = True


def read_by_post(call: Call) -> Json:
    post_id = call.target_id()
    notes = [note for note in _unread(call.me) if note.item and note.item.post_id == post_id]
    _mark(call, notes)
    message = f"{len(notes)} notification(s) marked as read"
    return {"success": True, "message": message, "marked_count": len(notes)}


def read_all(call: Call) -> Json:
    _mark(call, _unread(call.me))
    return {"success": True, "message": "All notifications marked as read"}
