"""Keeping a restored home from repeating what its original sent after the backup.

The outbox knows nothing of that time, so the platform is asked instead. It is asked for good, since an old post
can come back into view at any time; that costs two reads a comment.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from contemplative_agent.home.binding import RESTORED
from contemplative_agent.home.clock import DAY
from contemplative_agent.home.database import Database
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.outbox import Entry
from contemplative_agent.social.platform import Account, Action, Comment, Gone, Notice, Platform, Post, Receipt

_FIRST_SESSION = "restored_session_at"


def mark_restored(db: Database, now: float) -> int:
    """What was on its way out may since have been sent, or turned down. Returns how many drafts wait again."""
    held = 0
    with db.transaction():
        for stored in db.column("SELECT entry FROM outbox WHERE state IN ('drafting', 'ready', 'pending')"):
            entry = Entry.model_validate_json(stored)
            if entry.state == "pending":  # its challenge may have had its one answer, so it is read back
                entry = entry.model_copy(update={"state": "verifying"})
            elif entry.state == "ready" and entry.is_text:
                entry, held = entry.model_copy(update={"state": "waiting", "approved_at": None}), held + 1
            elif entry.action.kind not in ("comment", "reply"):  # reading back could not recognise these
                entry = entry.model_copy(update={"state": "expired", "reason": "restored"})
            db.run(
                "UPDATE outbox SET state = ?, entry = ? WHERE id = ?", entry.state, entry.model_dump_json(), entry.id
            )
        db.run("UPDATE posts SET seeded = 1")
        db.put(RESTORED, now)
        db.put(_FIRST_SESSION, None)
    return held


class RestoreGuard:
    """A `Platform` that looks before it writes."""

    def __init__(self, platform: Platform, workspace: Workspace) -> None:
        self.origin = platform.origin
        self._platform, self._workspace, self._db = platform, workspace, workspace.db

    @cached_property
    def _account(self) -> Account:
        return self._platform.account()

    def account(self) -> Account:
        account = self._account
        if self._db.get(_FIRST_SESSION) is None:
            # A vote cannot be read back, and a second one takes the first away. A day clears the feeds of old posts.
            now = self._workspace.clock.now()
            self._db.put("hold:upvote", now + DAY)
            self._db.put(_FIRST_SESSION, now)
        return account

    def _answer_in(self, post_id: str, parent_id: str = "") -> Comment | None:
        thread = self._platform.thread(post_id)
        return next((c for c in thread if self._account.wrote(c) and (c.parent_id or "") == parent_id), None)

    def _close_if_answered(self, post_id: str) -> bool:
        """For a post that is judged and not yet acted on, so that nothing is written that could not be sent."""
        is_open = self._db.value("SELECT 1 FROM posts WHERE id = ? AND score IS NOT NULL AND outcome IS NULL", post_id)
        if not is_open or not self._answer_in(post_id):
            return False
        self._db.run("UPDATE posts SET outcome = 'already_answered' WHERE id = ?", post_id)
        self._workspace.calls.record("decision", "restored", "already_answered", target=post_id)
        return True

    def notices(self) -> list[Notice]:
        """Their posts are settled here, so that `post` never shuts a thread in which a reply is owed."""
        notices = self._platform.notices()
        for post_id in {notice.post_id for notice in notices}:
            with suppress(Gone):
                self._close_if_answered(post_id)
        return notices

    def post(self, post_id: str) -> Post:
        post = self._platform.post(post_id)
        return replace(post, closed=True) if self._close_if_answered(post_id) else post

    def publish(self, action: Action) -> Receipt:
        found = self._platform.find(action, self._account) if action.kind == "post" else None
        if action.kind != "post" and (comment := self._answer_in(action.post_id, action.parent_id)):
            if comment.body.split() != action.text.split():
                return Receipt(comment.id, comment.visibility, existed=True)
            found = Receipt(comment.id, comment.visibility)
        return replace(found, existed=found.visibility != "published") if found else self._platform.publish(action)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._platform, name)


def guard_if_restored(platform: Platform, workspace: Workspace) -> Platform:
    return RestoreGuard(platform, workspace) if workspace.db.get(RESTORED) else platform
