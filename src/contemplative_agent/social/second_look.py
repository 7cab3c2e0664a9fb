"""Holding a draft that has waited against the platform as it is now."""

from typing import Any

from contemplative_agent.home.secrets import Secrets
from contemplative_agent.social.outbox import Entry, Voice
from contemplative_agent.social.platform import Account, Gone, Platform, Refused

CHANGED = "changed_meanwhile"


def look_again(entry: Entry, platform: Platform, account: Account, secrets: Secrets) -> dict[str, Any]:
    """What must become of the entry instead of being sent, with its `reason`. Nothing, if all is as it was.

    A text whose subject was edited goes back to the inbox, beside the new wording. Raises if the platform is down.
    """
    action = entry.action
    if action.kind not in ("comment", "reply", "upvote"):
        return {}
    try:
        post = platform.post(action.post_id)
        thread = platform.thread(action.post_id) if entry.is_text and not post.closed else []
    except Refused as error:
        return _dropped("gone" if isinstance(error, Gone) else "closed")
    if post.closed:
        return _dropped("closed")
    own = [c.body.split() for c in thread if account.wrote(c) and (c.parent_id or "") == action.parent_id]
    if action.text.split() in own:  # another copy of this home has sent it
        return {"state": "unknown", "reason": "already_sent"}
    if own:
        return _dropped("already_answered")
    now = {"posts": _reworded(entry.posts, post.text, secrets)}
    if action.kind == "reply":
        answered = next((comment for comment in thread if comment.id == action.parent_id), None)
        if answered is None or answered.closed:
            return _dropped("gone")
        now["thread"] = _reworded(entry.thread, answered.body, secrets)
    if not (edits := {part: voices for part, voices in now.items() if voices}):
        return {}
    if not entry.is_text:
        return _dropped(CHANGED)
    doubts = tuple(dict.fromkeys((*entry.doubts, CHANGED)))
    return {"state": "waiting", "reason": CHANGED, "doubts": doubts, "approved_at": None, **edits}


def _dropped(reason: str) -> dict[str, Any]:
    return {"state": "expired", "reason": reason}


def _reworded(voices: tuple[Voice, ...], text: str, secrets: Secrets) -> tuple[Voice, ...]:
    """With `text` for the last of them, if that says something else."""
    text = secrets.redact(text)
    if not voices or secrets.redact(voices[-1].text).split() == text.split():
        return ()
    return (*voices[:-1], voices[-1].model_copy(update={"text": text}))
