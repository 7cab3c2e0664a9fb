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
from contemplative_agent.home.database import Database, State
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.outbox import entries_in_state, update_entry
from contemplative_agent.social.pacing import HOLD
from contemplative_agent.social.platform import Account, Action, Comment, Gone, Notice, Platform, Post, Receipt
from contemplative_agent.social.seen import SeenPosts

_FIRST_SESSION: State[float | None] = State("restored_session_at", float, None)
RESTORE_STATE = (RESTORED, _FIRST_SESSION)


def mark_restored(db: Database, now: float) -> int:
    """What was on its way out may since have been sent, or turned down. Returns how many drafts wait again."""
    held = 0
    with db.transaction():
        for entry in entries_in_state(db, "drafting", "ready", "pending"):
            if entry.state == "pending":  # its challenge may have had its one answer, so it is read back
                update_entry(db, entry, state="verifying")
            elif entry.state == "ready" and entry.is_text:
                update_entry(db, entry, state="waiting", approved_at=None)
                held += 1
            elif entry.action.kind not in ("comment", "reply"):  # reading back could not recognise these
                update_entry(db, entry, state="expired", reason="restored")
        SeenPosts(db).use_all_seeds()
        RESTORED.put(db, now)
        _FIRST_SESSION.put(db, None)
    return held


def guard_if_restored(platform: Platform, workspace: Workspace) -> Platform:
    return RestoreGuard(platform, workspace) if RESTORED.get(workspace.db) else platform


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
        if _FIRST_SESSION.get(self._db) is None:
            # A vote cannot be read back, and a second one takes the first away. A day clears the feeds of old posts.
            now = self._workspace.clock.now()
            HOLD.of("upvote").put(self._db, now + DAY)
            _FIRST_SESSION.put(self._db, now)
        return account

    def _answer_in(self, post_id: str, parent_id: str = "") -> Comment | None:
        thread = self._platform.thread(post_id)
        return next((c for c in thread if self._account.wrote(c) and (c.parent_id or "") == parent_id), None)

    def _close_if_answered(self, post_id: str) -> bool:
        """For a post that is judged and not yet acted on, so that nothing is written that could not be sent."""
        posts = SeenPosts(self._db)
        if not posts.is_open(post_id) or not self._answer_in(post_id):
            return False
        posts.close(post_id, "already_answered")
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
