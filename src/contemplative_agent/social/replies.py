"""Choosing the replies and mentions to answer, each with its thread as context."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from contemplative_agent.home.clock import HOUR
from contemplative_agent.home.text import words
from contemplative_agent.social.choosing import ChoosingStep
from contemplative_agent.social.outbox import UNSENT, Voice, comment_key, reply_key, wording_key
from contemplative_agent.social.pacing import Pacing
from contemplative_agent.social.platform import (
    Account,
    Action,
    Comment,
    Gone,
    Halt,
    Notice,
    PlatformError,
    Post,
    RateLimited,
    Refused,
)
from contemplative_agent.social.seen import HandledNotices
from contemplative_agent.social.steering import check_not_paused

_THREAD_DEPTH = 5


_Answer = tuple[str, Action, tuple[Voice, ...]]  # its key in the outbox, the action, and the comments that lead to it


@dataclass
class ReplyStep(ChoosingStep):
    pacing: Pacing

    def answer_notices(self) -> None:
        handled = HandledNotices(self.workspace.db)
        stale = self._clock.now() - self._settings.draft_hours * HOUR
        by_post: dict[str, list[Notice]] = defaultdict(list)
        for notice in self.platform.notices():
            self._credit_old_reply(notice)
            old = notice.read and notice.at is not None and notice.at < stale
            if not old and notice.id not in handled:
                by_post[notice.post_id].append(notice)
        for post_id, notices in by_post.items():
            if reason := self.capacity.no_room("reply"):
                self.counts.skip("replies", reason)
                return
            if self._handle(post_id, notices):
                for notice in notices:
                    handled.add(notice.id)

    def _credit_old_reply(self, notice: Notice) -> None:
        """2.x filed some replies under their notification. The comment behind it has been answered too."""
        outbox, comment = self._outbox, notice.comment_id
        if comment and outbox.state_of(reply_key(notice.id)) and not outbox.state_of(reply_key(comment)):
            outbox.open(reply_key(comment), Action("reply", "", notice.post_id, comment), state="published")

    def _handle(self, post_id: str, notices: Sequence[Notice]) -> bool:
        """True once these notices need not be looked at again."""
        try:
            if not self._answer_thread(post_id, notices):
                return False
            return all(notice.read for notice in notices) or self._mark_read(post_id)
        except (Halt, RateLimited):
            raise
        except Gone:
            self.counts.skip("replies", "gone", post_id)
            return True
        except PlatformError as error:
            self.counts.could_not("replies", error, post_id)
            return False

    def _answer_thread(self, post_id: str, notices: Sequence[Notice]) -> bool:
        """True once nothing addressed to the agent in this thread is left to do."""
        states = [self._outbox.state_of(reply_key(notice.comment_id)) for notice in notices if notice.comment_id]
        if len(states) == len(notices) and all(states):
            return all(state not in UNSENT for state in states)
        post, comments = self.platform.post(post_id), {c.id: c for c in self.platform.thread(post_id)}
        if post.closed:
            self.counts.skip("replies", "closed", post_id)
            return True
        owed = []
        for key, action, thread in self._answers_owed(post, comments, notices):
            begun = self._outbox.state_of(key)
            if not begun and (reason := self._never(action)):
                self.counts.skip("replies", reason, key)
                continue
            owed.append(key)
            if begun:
                continue
            if reason := self.capacity.no_room(action.kind, action.author):
                self.counts.skip("replies", reason, key)
            else:
                posts = self._unmuted((Voice(author=post.author, text=post.text),))
                self.drafting.begin(key, action, posts=posts, thread=self._unmuted(thread))
        # A comment can be announced before the thread shows it.
        recent = self._clock.now() - HOUR
        lagging = any(n.comment_id and n.comment_id not in comments and (n.at or 0) > recent for n in notices)
        return not lagging and all(self._outbox.state_of(key) not in (None, *UNSENT) for key in owed)

    def _never(self, action: Action) -> str | None:
        """The reason code for leaving it unanswered for good. Two agents that answer everything would never stop."""
        if self._is_muted(action.author):
            return "muted_author"
        replies = self._outbox.replies_under(action.post_id, action.author)
        return "thread_ended" if action.kind == "reply" and replies >= self._settings.replies_per_thread else None

    def _unmuted(self, voices: tuple[Voice, ...]) -> tuple[Voice, ...]:
        """A muted author's words are no context either, or they would be learned from."""
        return tuple(voice for voice in voices if not self._is_muted(voice.author))

    def _answers_owed(self, post: Post, comments: dict[str, Comment], notices: Sequence[Notice]) -> list[_Answer]:
        account = self.account
        named = {notice.comment_id for notice in notices if notice.comment_id}
        answered = {c.parent_id for c in comments.values() if account.wrote(c)}
        answered |= {c.id for c in comments.values() if self._outbox.state_of(wording_key(post.id, c.author, c.body))}
        for missing in named - comments.keys():
            self.counts.skip("replies", "comment_not_found", missing)
        owed: list[_Answer] = []
        if _mentioned_in_post(account, post, comments, notices) and not account.wrote(post) and None not in answered:
            owed.append((comment_key(post.id), Action("comment", post.author, post.id), ()))
        for comment in comments.values():
            if account.wrote(comment) or not (comment.id in named or _addresses(account, comment, post, comments)):
                continue
            if comment.id in answered:
                self.counts.skip("replies", "already_answered", comment.id)
            elif comment.closed or not words(comment.body):
                self.counts.skip("replies", "nothing_to_read", comment.id)
            else:
                action = Action("reply", comment.author, post.id, comment.id)
                owed.append((reply_key(comment.id), action, _leading_to(comment, comments, account)))
        return owed

    def _mark_read(self, post_id: str) -> bool:
        """False if it is worth another try. The answers are out, so a failure does not fail the run."""
        check_not_paused(self.workspace)
        try:
            if "writes" not in self.pacing.holds():
                self.platform.mark_read(post_id)
        except Halt:
            raise
        except PlatformError as error:
            self.counts.fault("mark_read", error, post_id)
            if isinstance(error, RateLimited):
                self.pacing.obey("reply", error)
            return isinstance(error, Refused)
        return True


def _mentioned_in_post(account: Account, post: Post, comments: dict[str, Comment], notices: Sequence[Notice]) -> bool:
    """A mention that names no comment means the post, unless only a comment holds the agent's name."""
    if not any(notice.mention and not notice.comment_id for notice in notices):
        return False
    in_a_comment = any(_mentions(account, c.body) for c in comments.values() if not account.wrote(c))
    return _mentions(account, post.text) or not in_a_comment


def _addresses(account: Account, comment: Comment, post: Post, comments: dict[str, Comment]) -> bool:
    """Most comments in a thread are meant for someone else."""
    parent = comments.get(comment.parent_id) if comment.parent_id else post
    return _mentions(account, comment.body) or (parent is not None and account.wrote(parent))


def _mentions(account: Account, text: str) -> bool:
    return bool(re.search(rf"@{re.escape(account.name)}(?![\w-])", text, re.IGNORECASE))


def _leading_to(comment: Comment, comments: dict[str, Comment], account: Account) -> tuple[Voice, ...]:
    chain = [comment]
    while len(chain) < _THREAD_DEPTH and (parent := comments.get(chain[-1].parent_id or "")):
        chain.append(parent)
    return tuple(Voice(author="You" if account.wrote(c) else c.author, text=c.body) for c in reversed(chain))
