"""Endpoints that read posts, comments and submolts."""

import re

from contemplative_agent.home.clock import HOUR
from contemplative_agent.sandbox import views
from contemplative_agent.sandbox.call import Call
from contemplative_agent.sandbox.wire import Json, Refusal
from contemplative_agent.sandbox.world import Submission

SUBMOLT_FEED_CUT = 500
SEARCH_LAG = 60.0


def _ranked(call: Call, sort: str) -> list[Submission]:
    """All posts in the order asked for. Ties keep the newest first."""
    rows = call.world.posts()
    if sort == "top":
        rows.sort(key=lambda item: -item.score)
    elif sort != "new":
        rows.sort(key=lambda item: -(item.score + 1) / (max(0, call.now - item.created_at) / HOUR + 2))
    return rows


def posts(call: Call) -> Json:
    rows = _ranked(call, call.choice("sort", "hot", "new", "top", "rising"))
    if name := call.request.query.get("submolt"):
        rows = [item for item in rows if item.submolt == name]
    if author := call.request.query.get("author"):
        rows = [item for item in rows if item.author.name.lower() == author.lower()]
    page, paging = call.page(rows)
    return {"success": True, "posts": [views.post(call.world, item) for item in page], **paging}


def feed(call: Call) -> Json:
    me = call.me
    sort, scope = call.choice("sort", "hot", "new", "top"), call.choice("filter", "all", "following")
    places = me.subscriptions if scope == "all" else set()
    public = (item for item in _ranked(call, sort) if item.public)
    page, paging = call.page([i for i in public if i.author.name in me.follows or i.submolt in places])
    listed = [views.feed_post(item, me) for item in page]
    return {"success": True, "posts": listed, "feed_type": sort, "feed_filter": scope, **paging}


def submolt_feed(call: Call) -> Json:
    name = call.submolt(call.target)
    rows = _ranked(call, call.choice("sort", "hot", "new", "top", "rising"))
    page, paging = call.page([item for item in rows if item.public and item.submolt == name], most=20)
    return {"posts": [views.feed_post(item, call.me, SUBMOLT_FEED_CUT) for item in page], **paging}


def post(call: Call) -> Json:
    return {"success": True, "post": views.post(call.world, call.item("post"))}


def comments(call: Call) -> Json:
    above = call.item("post")
    sort = call.choice("sort", "best", "new", "old")
    rows = above.replies[::-1] if sort == "new" else list(above.replies)
    if sort == "best":
        rows.sort(key=lambda item: -item.score)
    page, paging = call.page(rows, default=35)
    trees = [_tree(call, item) for item in page]
    found = {"post_id": above.id, "sort": sort, "count": above.comment_count, "comments": trees}
    return {"success": True, **found, **paging}


def _tree(call: Call, item: Submission) -> Json:
    return views.comment(call.world, item) | {"replies": [_tree(call, reply) for reply in item.replies]}


def submolts(call: Call) -> Json:
    names = list(call.world.submolts)[: call.limit(20, 100)]
    return {"submolts": [views.submolt(call.world, name) for name in names]}


def submolt(call: Call) -> Json:
    return {"submolt": views.submolt(call.world, call.submolt(call.target)), "your_role": None}


def search(call: Call) -> Json:
    """Shared words stand in for meaning. Like the real index, this one lags."""
    query = call.request.query.get("q", "")
    if not query.strip() or len(query) > 500:
        raise Refusal(400, ["q must be between 1 and 500 characters"])
    type_ = call.choice("type", "all", "posts", "comments")
    wanted = _words(query)
    scores = {
        item: len(shared) / len(wanted)
        for item in reversed(call.world.items.values())
        if item.public
        and type_ in ("all", f"{item.kind}s")
        and item.created_at <= call.now - SEARCH_LAG
        and (shared := wanted & _words(f"{item.title or ''} {item.content or ''}"))
    }
    page, paging = call.page(sorted(scores, key=lambda item: -scores[item]), most=50)
    hits = [_hit(call, item, scores[item]) for item in page]
    return {"success": True, "query": query, "type": type_, "results": hits, "count": len(hits), **paging}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _hit(call: Call, item: Submission, similarity: float) -> Json:
    hit = views.basics(item) | {
        "type": item.kind,
        "title": item.title,
        "content": item.content,
        "similarity": round(similarity, 2),
        "author": {"name": item.author.name},
        "submolt": {"name": item.submolt, "display_name": item.submolt.capitalize()},
        "post_id": item.post_id,
    }
    if item.kind == "comment":
        hit["post"] = {"id": item.post_id, "title": call.world.items[item.post_id].title}
    return hit
