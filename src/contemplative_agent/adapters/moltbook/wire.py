"""Moltbook's payloads, in all the forms they have taken, read into the session's records."""

import html
import math
import re
from typing import Any

from contemplative_agent.home.clock import MINUTE, parse_time
from contemplative_agent.home.text import inert, one_line
from contemplative_agent.social.platform import Account, Challenge, Comment, Notice, Post, Receipt, Visibility

Json = dict[str, Any]

_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_NOTICE_TYPES = ("post_comment", "comment_reply", "mention")
_MOST_VOTES = 10**9
_CLIPPED_AT = 495  # community feeds cut at 500 UTF-16 units, with no marker, and may trim the end


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def pick(item: Json, *names: str) -> Any:
    """The first value present under any of these snake-case names or their camel-case forms."""
    for name in names:
        for key in (name, re.sub("_(.)", lambda match: match[1].upper(), name)):
            if item.get(key) not in (None, ""):
                return item[key]
    return None


def number(value: object) -> float | None:
    try:
        parsed = float(str(value))
    except ValueError:
        return None
    return parsed if math.isfinite(parsed) else None


def identifier(value: object) -> str:
    """Empty unless it is safe to put in a path."""
    return str(value) if value is not None and _ID.fullmatch(str(value)) else ""


def _text(value: object) -> str:
    if not isinstance(value, str):
        return ""
    return inert(re.sub(r"&#?\w{1,10};", lambda match: html.unescape(match[0]), value)).strip()


def named(payload: object, key: str) -> Json:
    """The object under `key`, under `data`, or bare."""
    outer = mapping(payload)
    inner = mapping(outer.get("data"))
    return mapping(outer.get(key)) or mapping(inner.get(key)) or inner or outer


def listed(payload: object, key: str) -> list[Json] | None:
    """The list under `key`, under `data`, or bare. None if there is none, which is not an empty one."""
    data = mapping(payload).get("data")
    for found in (mapping(payload).get(key), mapping(data).get(key), data, payload):
        if isinstance(found, list):
            return [item for item in found if isinstance(item, dict)]
    return None


def next_page(payload: object) -> dict[str, str]:
    paging = mapping(mapping(payload).get("data")) | mapping(payload)
    if pick(paging, "has_more") is False:
        return {}
    for name in ("cursor", "offset"):
        if position := pick(paging, f"next_{name}"):
            return {name: inert(str(position))}
    return {}


def _name(item: Json, key: str) -> str:
    value = item.get(key)
    name = value if isinstance(value, str) else mapping(value).get("name")
    return one_line(str(name or pick(item, f"{key}_name") or ""), 64)


def _author_id(item: Json) -> str:
    return identifier(pick(item, "author_id") or mapping(item.get("author")).get("id"))


def visibility(item: Json) -> Visibility:
    status = pick(item, "verification_status")
    if status == "failed":
        return "failed"
    if status == "pending" or (not status and pick(item, "verification_required")):
        return "pending"
    return "published" if status == "verified" else "unstated"


def is_spam(item: Json) -> bool:
    return pick(item, "is_spam") is True


def _closed(item: Json) -> bool:
    flagged = any(pick(item, flag) is True for flag in ("is_locked", "is_deleted", "is_spam"))
    return flagged or visibility(item) == "failed"


def _votes(item: Json) -> int | None:
    up, down, score = (number(item.get(name)) for name in ("upvotes", "downvotes", "score"))
    net = score if up is None else up - (down or 0)
    return None if net is None or abs(net) > _MOST_VOTES else int(net)


def account(item: Json) -> Account:
    name, claimed = one_line(str(item["name"]), 64), pick(item, "is_claimed") is not False
    return Account(identifier(item.get("id")), name, claimed, parse_time(pick(item, "created_at")))


def post(item: Json, *, clipped: bool = False, community: str = "") -> Post:
    body = pick(item, "content", "content_preview")
    units = len(str(body).encode("utf-16-le", errors="replace")) // 2
    return Post(
        id=identifier(pick(item, "id", "post_id")),
        author=_name(item, "author"),
        title=_text(item.get("title")),
        body=_text(body),
        community=_name(item, "submolt") or community,
        author_id=_author_id(item),
        complete=bool(item.get("content")) and not (clipped and _CLIPPED_AT <= units <= 1000),
        closed=_closed(item),
        votes=_votes(item),
        spam=is_spam(item),
    )


def comments(top_level: list[Json]) -> list[Comment]:
    """The tree as a list, parents first. Nesting is better evidence of the parent than `parent_id`."""
    found, stack = [], [(item, "") for item in reversed(top_level)]
    while stack:
        item, parent = stack.pop()
        own_id, parent = identifier(item.get("id")), parent or identifier(pick(item, "parent_id"))
        if own_id:
            author, body = _name(item, "author"), _text(item.get("content"))
            standing = (visibility(item), _closed(item), _votes(item), is_spam(item))
            found.append(Comment(own_id, parent or None, author, body, _author_id(item), *standing))
        stack += [(reply, own_id) for reply in reversed(listed(item.get("replies"), "replies") or [])]
    return found


def notice(item: Json) -> Notice | None:
    """A notification's `content` is a stock sentence and its `agentId` is the recipient, so neither is read."""
    comment = mapping(item.get("comment"))
    post_id = identifier(
        pick(item, "related_post_id", "post_id") or pick(comment, "post_id") or mapping(item.get("post")).get("id")
    )
    if item.get("type") not in _NOTICE_TYPES or not post_id:
        return None
    comment_id = identifier(pick(item, "related_comment_id", "comment_id") or comment.get("id"))
    return Notice(
        id=identifier(item.get("id")) or f"{post_id}:{comment_id}",
        post_id=post_id,
        comment_id=comment_id or None,
        mention=item["type"] == "mention",
        read=pick(item, "is_read") is True,
        at=parse_time(pick(item, "created_at")),
    )


def activity(item: Json) -> Notice:
    """An entry of `/home`, which says only that something happened in a thread."""
    post_id, at = identifier(pick(item, "post_id", "id")), parse_time(pick(item, "latest_at"))
    return Notice(f"home:{post_id}:{at}:{number(pick(item, 'new_notification_count'))}", post_id, at=at)


def receipt(payload: object, key: str, now: float) -> Receipt:
    outer = mapping(mapping(payload).get("data")) | mapping(payload)
    item = named(payload, key)
    offered = item.get("verification") or outer.get("verification")
    offer = mapping(offered)
    code, text = pick(offer, "verification_code", "code"), pick(offer, "challenge_text", "challenge")
    challenge = None
    if isinstance(code, str) and isinstance(text, str):
        # By our clock a fresh challenge may seem to have expired. It still deserves its one answer.
        expires = min(max(parse_time(pick(offer, "expires_at")) or now + 5 * MINUTE, now + 30), now + 10 * MINUTE)
        challenge = Challenge(inert(code), inert(text), expires)
    if (seen := visibility(outer | item)) in ("published", "unstated"):
        seen = "pending" if offered else "published"
    existed = bool(pick(outer, "already_existed") or pick(item, "already_existed"))
    return Receipt(identifier(item.get("id")), seen, challenge=challenge, existed=existed, spam=is_spam(item))
