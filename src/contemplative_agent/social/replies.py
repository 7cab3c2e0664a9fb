"""The first step of a cycle: answer replies and mentions, with their thread as context."""

import re
from collections import defaultdict
from collections.abc import Sequence

from contemplative_agent.home.clock import HOUR
from contemplative_agent.home.text import words
from contemplative_agent.social.drafting import Drafting
from contemplative_agent.social.outbox import UNSENT, Voice, comment_key, reply_key, wording_key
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

_THREAD_DEPTH = 5


def answer_notices(drafting: Drafting) -> None:
    workspace = drafting.workspace
    stale = workspace.clock.now() - workspace.settings.draft_hours * HOUR
    by_post: dict[str, list[Notice]] = defaultdict(list)
    for notice in drafting.platform.notices():
        _credit_old_reply(drafting, notice)
        old = notice.read and notice.at is not None and notice.at < stale
        if not old and not workspace.db.value("SELECT 1 FROM handled_notices WHERE id = ?", notice.id):
            by_post[notice.post_id].append(notice)
    for post_id, notices in by_post.items():
        if reason := drafting.no_room("reply"):
            drafting.counts.skip("replies", reason)
            return
        try:
            handled = _answer_thread(drafting, post_id, notices)
            if handled and not all(notice.read for notice in notices):
                handled = _mark_read(drafting, post_id)
        except (Halt, RateLimited):
            raise
        except Gone:
            drafting.counts.skip("replies", "gone", post_id)
            handled = True
        except PlatformError as error:
            drafting.counts.could_not("replies", error, post_id)
            continue
        for notice in notices if handled else ():
            workspace.db.run("INSERT OR IGNORE INTO handled_notices VALUES (?)", notice.id)


def _mark_read(drafting: Drafting, post_id: str) -> bool:
    """False if it is worth another try. The answers are out, so a failure does not fail the run."""
    try:
        if not drafting.sender.pacing.writes_held():
            drafting.platform.mark_read(post_id)
    except Halt:
        raise
    except PlatformError as error:
        drafting.counts.fault("mark_read", error, post_id)
        if isinstance(error, RateLimited):
            drafting.sender.pacing.obey("reply", error)
        return isinstance(error, Refused)
    return True


def _credit_old_reply(drafting: Drafting, notice: Notice) -> None:
    """2.x filed some replies under their notification. The comment behind it has been answered too."""
    outbox, comment = drafting.outbox, notice.comment_id
    if comment and outbox.state_of(reply_key(notice.id)) and not outbox.state_of(reply_key(comment)):
        outbox.open(reply_key(comment), Action("reply", "", notice.post_id, comment), state="published")


def _answer_thread(drafting: Drafting, post_id: str, notices: Sequence[Notice]) -> bool:
    """True once nothing addressed to the agent in this thread is left to do."""
    named = {notice.comment_id for notice in notices if notice.comment_id}
    if all(notice.comment_id for notice in notices) and all(drafting.outbox.state_of(reply_key(c)) for c in named):
        return all(drafting.outbox.state_of(reply_key(c)) not in UNSENT for c in named)
    post, comments = drafting.platform.post(post_id), {c.id: c for c in drafting.platform.thread(post_id)}
    if post.closed:
        drafting.counts.skip("replies", "closed", post_id)
        return True
    account, voice = drafting.account, Voice(author=post.author, text=post.text)
    answered = {c.parent_id for c in comments.values() if account.wrote(c)}
    answered |= {c.id for c in comments.values() if drafting.outbox.state_of(wording_key(post_id, c.author, c.body))}
    for missing in named - comments.keys():
        drafting.counts.skip("replies", "comment_not_found", missing)
    wanted: list[tuple[str, Action, tuple[Voice, ...]]] = []
    in_a_comment = any(_mentions(account, c.body) for c in comments.values() if not account.wrote(c))
    in_the_post = any(n.mention and not n.comment_id for n in notices) and (
        _mentions(account, post.text) or not in_a_comment
    )
    if in_the_post and not account.wrote(post) and None not in answered:
        wanted.append((comment_key(post.id), Action("comment", post.author, post.id), ()))
    for comment in comments.values():
        if account.wrote(comment) or not (comment.id in named or _addresses(account, comment, post, comments)):
            continue
        if comment.id in answered or comment.closed or not words(comment.body):
            drafting.counts.skip(
                "replies", "already_answered" if comment.id in answered else "nothing_to_read", comment.id
            )
            continue
        action = Action("reply", comment.author, post.id, comment.id)
        wanted.append((reply_key(comment.id), action, _leading_to(comment, comments, account)))
    for key, action, thread in wanted:
        if drafting.outbox.state_of(key):
            continue
        if reason := drafting.no_room(action.kind, action.author):
            drafting.counts.skip("replies", reason, key)
        else:
            drafting.begin(key, action, posts=(voice,), thread=thread)
    # A comment can be announced before the thread shows it.
    recent = drafting.workspace.clock.now() - HOUR
    lagging = any(n.comment_id and n.comment_id not in comments and (n.at or 0) > recent for n in notices)
    return not lagging and all(drafting.outbox.state_of(key) not in (None, *UNSENT) for key, _, _ in wanted)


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
