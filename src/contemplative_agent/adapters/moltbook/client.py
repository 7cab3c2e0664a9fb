"""Moltbook as a `Platform`. Every endpoint is chosen here, never by a payload or a model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from rapidfuzz import fuzz

from contemplative_agent.adapters.moltbook import wire
from contemplative_agent.adapters.moltbook.access import LIVE_ORIGIN, Access, find_access, held_secrets, origin_of
from contemplative_agent.adapters.moltbook.solver import session_solver
from contemplative_agent.adapters.moltbook.transport import Transport
from contemplative_agent.home.clock import DAY, HOUR
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.structured import line_of
from contemplative_agent.home.text import words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.mind import Mind
from contemplative_agent.social.platform import (
    Account,
    Action,
    Challenge,
    Comment,
    Gone,
    Halt,
    NoRoute,
    Notice,
    PlatformError,
    PlatformLimits,
    Post,
    Receipt,
    Refused,
)
from contemplative_agent.social.review import Reviewer
from contemplative_agent.social.session import Plan, Session
from contemplative_agent.values.documents import Values

_NOTICE_PAGES = 4
_THREAD_PAGES = 10
_MOST_COMMENTS_PER_DAY = 50
_LEAST_MINUTES_BETWEEN_POSTS = 30


def _changed_format(path: str) -> PlatformError:
    cause = f"Moltbook's answer to {path} is not in a form that this program knows."
    return PlatformError(cause, "If it lasts, upgrade contemplative-agent.", reason="unreadable_answer")


def _same(sent: str, stored: str) -> bool:
    """The server may tidy a text."""
    return fuzz.ratio(" ".join(words(sent)), " ".join(words(stored))) >= 95


def _refuse_faster_than_allowed(workspace: Workspace) -> None:
    settings, config = workspace.settings, workspace.home.config
    if settings.comments_per_day > _MOST_COMMENTS_PER_DAY:
        name, bound = "comments_per_day", f"less than or equal to {_MOST_COMMENTS_PER_DAY}"
    elif settings.minutes_between_posts < _LEAST_MINUTES_BETWEEN_POSTS:
        name, bound = "minutes_between_posts", f"greater than or equal to {_LEAST_MINUTES_BETWEEN_POSTS}"
    else:
        return
    line = line_of(name, config) if config.exists() else ""
    raise UsageError(f"{config}{line}: {name}: Input should be {bound}.", "Correct or remove it.")


class Moltbook:
    limits = PlatformLimits(
        comment_chars=10_000,
        post_chars=40_000,
        title_chars=300,
        comment_gap=20,
        new_account_period=DAY,
        new_account_comments_per_day=20,
        new_account_comment_gap=60,
        new_account_post_gap=2 * HOUR,
        failures_to_suspend=10,
    )

    def __init__(self, workspace: Workspace, access: Access, *, paced: bool = True, timeout: float = 0) -> None:
        _refuse_faster_than_allowed(workspace)
        self.origin = access.origin
        self._clock = workspace.clock
        self._api = Transport(workspace, access, paced=paced, timeout=timeout)

    def account(self) -> Account:
        agent = wire.named(self._api.get("agents/me"), "agent")
        if not agent.get("name"):
            raise _changed_format("agents/me")
        return wire.account(agent)

    def notices(self) -> list[Notice]:
        """Notifications, and `/home` for threads that they miss. Either may be absent, but not both."""
        try:
            pages = list(islice(self._pages("notifications", "notifications", limit=50), _NOTICE_PAGES))
        except (Gone, NoRoute):
            return self._activity()
        found = [notice for page in pages for notice in map(wire.notice, page) if notice]
        covered = {notice.post_id for notice in found if not notice.read}
        try:
            return found + [notice for notice in self._activity() if notice.post_id not in covered]
        except Halt:
            raise
        except PlatformError:
            return found  # the call log has the failure

    def _activity(self) -> list[Notice]:
        items = wire.listed(self._api.get("home"), "activity_on_your_posts") or []
        return [notice for notice in map(wire.activity, items) if notice.post_id]

    def mark_read(self, post_id: str) -> None:
        self._api.send("POST", f"notifications/read-by-post/{post_id}")

    def feed(self, community: str | None) -> Iterator[list[Post]]:
        if community is None:
            pages = self._pages("feed", "posts", sort="new", filter="following", limit=25)
        else:
            pages = self._pages(f"submolts/{community}/feed", "posts", sort="new")
        for page in pages:
            posts = (wire.post(item, clipped=bool(community), community=community or "") for item in page)
            yield [post for post in posts if post.id]

    def post(self, post_id: str) -> Post:
        post = wire.post(wire.named(self._api.get(f"posts/{post_id}"), "post"))
        if post.id != post_id:
            raise _changed_format("posts/ID")
        return post

    def thread(self, post_id: str) -> list[Comment]:
        pages = self._pages(f"posts/{post_id}/comments", "comments", sort="new", limit=100)
        return wire.comments([item for page in islice(pages, _THREAD_PAGES) for item in page])

    def publish(self, action: Action) -> Receipt:
        if action.kind == "post":
            body = {"submolt_name": action.community, "title": action.title, "content": action.text}
            answer = self._api.send("POST", "posts", body)
            receipt, stored = wire.receipt(answer, "post", self._clock.now()), wire.post(wire.named(answer, "post"))
            # For a title that the account has used, Moltbook returns the old post as if it were new.
            ours = not stored.body or _same(action.text, stored.body) or action.text.startswith(stored.body)
            is_old = not ours and not receipt.challenge
            return replace(receipt, existed=receipt.existed or is_old)
        body = {"content": action.text}
        if action.parent_id:
            body["parent_id"] = action.parent_id
        answer = self._api.send("POST", f"posts/{action.post_id}/comments", body)
        return wire.receipt(answer, "comment", self._clock.now())

    def verify(self, challenge: Challenge, answer: str) -> None:
        self._api.send("POST", "verify", {"verification_code": challenge.code, "answer": answer})

    def find(self, action: Action, account: Account) -> Receipt | None:
        """Search is not used: its index lags."""
        if action.kind != "post":
            ours = (c for c in self.thread(action.post_id) if account.wrote(c) and _same(action.text, c.body))
            return next((Receipt(comment.id, comment.visibility) for comment in ours), None)
        for candidate in self._own_posts(action.community, account):
            if candidate.id and _same(action.title, candidate.title):
                item = wire.named(self._api.get(f"posts/{candidate.id}"), "post")
                if _same(action.text, wire.post(item).body):
                    return Receipt(candidate.id, wire.visibility(item))
        return None

    def _own_posts(self, community: str, account: Account) -> Iterator[Post]:
        """A profile leaves out unverified posts, which the community's list may still show."""
        yield from map(wire.post, wire.listed(self._api.get("agents/profile", name=account.name), "recentPosts") or [])
        newest = next(self._pages("posts", "posts", sort="new", submolt=community, limit=50), [])
        yield from filter(account.wrote, map(wire.post, newest))

    def spam_of(self, account: Account) -> list[str]:
        if not wire.identifier(account.name):
            return []
        items = wire.listed(self._api.get(f"agents/{account.name}/comments"), "comments") or []
        return [wire.identifier(item.get("id")) for item in items if wire.is_spam(item)]

    def react(self, action: Action) -> None:
        if action.kind == "upvote":
            self._api.send("POST", f"posts/{action.post_id}/upvote")
        elif wire.identifier(action.author):
            self._api.send("POST" if action.kind == "follow" else "DELETE", f"agents/{action.author}/follow")
        else:
            raise Refused("That author's name cannot be used in a request.")

    @contextmanager
    def spare_reads(self, most: int) -> Iterator[None]:
        self._api.spare = most
        try:
            yield
        finally:
            self._api.spare = None

    def _pages(self, path: str, key: str, **query: str | int) -> Iterator[list[wire.Json]]:
        """Ends at a page with no new id, since a cursor can lead back to the same page."""
        seen: set[str] = set()
        position: dict[str, str] = {}
        while True:
            payload = self._api.get(path, **query, **position)
            if (items := wire.listed(payload, key)) is None:
                raise _changed_format(path)
            fresh = {name: item for item in items if (name := str(item.get("id") or item)) not in seen}
            if not fresh:
                return
            yield list(fresh.values())
            seen.update(fresh)
            if not (position := wire.next_page(payload)):
                return


def moltbook_session(
    workspace: Workspace,
    mind: Mind,
    values: Callable[[], Values],
    plan: Plan,
    secrets: set[str],
    reviewer: Reviewer | None = None,
) -> Session:
    if not plan.pacing and origin_of(workspace.settings.moltbook_base_url) == LIVE_ORIGIN:
        raise UsageError("--no-pacing is for a loopback server only.", "Leave it out on the real platform.")
    platform = Moltbook(workspace, find_access(workspace), paced=plan.pacing)
    solve = session_solver(mind, workspace.calls, lambda: values().system_prompt(mind.prompts.render("base")))
    return Session(workspace, mind, platform, solve, values, held_secrets(workspace, secrets), plan, reviewer)
