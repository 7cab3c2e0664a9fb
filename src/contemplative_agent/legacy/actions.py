"""What 2.x has sent, as finished outbox entries: those are what a session goes by."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from contemplative_agent.home.clock import DAY, MINUTE
from contemplative_agent.home.database import State
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import digest, read_json
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.legacy.parts import (
    LAST_DISTILL,
    PartResult,
    is_distillable,
    mark_distilled,
    text_of,
    texts_of,
    without_keys,
)
from contemplative_agent.memory.episodes import Episode, EpisodeLog
from contemplative_agent.social.outbox import UNSENT, Entry, Outbox, comment_key, reply_key, wording_key
from contemplative_agent.social.pacing import ACCOUNT_CREATED_AT, HOLD
from contemplative_agent.social.platform import Action
from contemplative_agent.social.seen import Follows, HandledNotices

_MAX_CACHE_BYTES = 64 << 20
_MAX_DAILY_COMMENTS = 300
_COMMENT_GAP = 20
_FOLLOWED: State[list[str]] = State("legacy:followed", list[str], [])


def import_log(workspace: Workspace, files: Sequence[Path]) -> PartResult:
    """A day file is one transaction. Taking it again adds only what is new."""
    log, last, total = EpisodeLog(workspace), LAST_DISTILL.get(workspace.db), 0
    outbox = Outbox(workspace)
    for number, path in enumerate(files):
        if number % 30 == 0 and len(files) > 30:
            workspace.say(f"Reading the log: day {number + 1} of {len(files)}")
        episodes = [episode for episode in log.read([path]) if not episode.native]
        total += len(episodes)
        with workspace.db.transaction():
            for episode in episodes:
                if episode.type == "activity" and (act := action_of(episode)):
                    _record(workspace, *act, episode.at, episode.id)
            for key, action, at in _second_lines(episodes):
                _record(workspace, key, action, at)
            mark_distilled(workspace, (e.id for e in episodes if is_distillable(e) and e.at <= last))
            _note_age(workspace, min((e.at for e in episodes if e.type == "activity"), default=None))
    upvotes = outbox.count("published", "upvote")
    result = PartResult({"episodes": total, "upvoted": upvotes})
    for path in sorted({path for path, _ in log.damaged}):
        lines = count(sum(file == path for file, _ in log.damaged), "line")
        result.left.append(f"{path}: {lines} torn or damaged. Every whole record was read; nothing need be done.")
    return result


def action_of(episode: Episode) -> tuple[str, Action] | None:
    """What an activity did, and its key in the outbox."""
    post, author, title, text = (text_of(episode.text(key)) for key in ("post_id", "target_agent", "title", "content"))
    title, text = without_keys(title), without_keys(text)
    match episode.text("action"):
        case "comment" if post:
            return comment_key(post), Action("comment", author, post, text=text)
        case "reply":
            parent = episode.text("parent_id")
            key = reply_key(parent) if parent else wording_key(post, author, episode.text("their_comment"))
            return key, Action("reply", author, post, text=text)
        case "post" if text or title:
            return f"2.x:post:{post}", Action("post", title=title, text=text or title)
        case "upvote" if post:
            return f"upvote:{post}", Action("upvote", author, post)
        case "follow" | "unfollow" as kind:
            return f"2.x:{episode.id}", Action("follow" if kind == "follow" else "unfollow", author)
    return None


def _second_lines(episodes: Sequence[Episode]) -> Iterator[tuple[str, Action, float | None]]:
    """2.x logs most acts twice. The second line matters where the first is torn or was never written."""
    for episode in episodes:
        post, author, title = (text_of(episode.text(key)) for key in ("post_id", "agent_name", "title"))
        if post and episode.type == "interaction" and episode.text("direction") == "sent":
            commented = episode.text("interaction_type") == "comment"
            action = Action("comment", author, post, text=text_of(episode.text("content_summary")))
            yield comment_key(post), action, episode.at if commented else None
        elif post and title and episode.type == "post":
            text = f"{title}\n{text_of(episode.text('topic_summary'))}"
            yield f"2.x:post:{post}", Action("post", title=title, text=text), episode.at


def import_answered(workspace: Workspace) -> PartResult:
    path = workspace.home.root / "commented_cache.json"
    cure = "Without it a reply could be sent twice. Mend it, or move it away to go by the log alone."
    try:
        keys = read_json(path, _MAX_CACHE_BYTES)
    except UsageError as error:
        raise AgentError(error.cause, cure) from error
    if not isinstance(keys, list):
        raise AgentError(f"{path} is not a JSON list.", cure)
    names = dict.fromkeys(filter(None, (str(key) if isinstance(key, int) else text_of(key) for key in keys)))
    with workspace.db.transaction():
        for name in names:
            if name.startswith("reply:"):
                post, _, target = name.removeprefix("reply:").partition(":")
                # It may name a comment or a notification, and nothing tells which.
                _record(workspace, reply_key(target), Action("reply", post_id=post, parent_id=target))
                HandledNotices(workspace.db).add(target)
            else:
                _record(workspace, comment_key(name), Action("comment", post_id=name))
    return PartResult({"answered": len(names)})


def import_rate_state(workspace: Workspace) -> PartResult:
    """Comments that the count knows of and the log does not become entries without a text."""
    db, now, path = workspace.db, workspace.clock.now(), workspace.home.root / "rate_state.json"
    state = _state_file(path)

    def number(name: str, most: float) -> float:
        value = state.get(name) or 0
        if not isinstance(value, int | float) or not value >= 0:
            raise AgentError(f"{path}: {name} is not a number from 0 up.", "Mend it or restore a good copy.")
        return min(value, most)

    posted, commented, start = (number(name, now) for name in ("last_post_time", "last_comment_time", "day_start"))
    today = int(number("comments_today", _MAX_DAILY_COMMENTS)) if now - start < DAY else 0
    holds = {"post": posted + workspace.settings.minutes_between_posts * MINUTE, "comment": commented + _COMMENT_GAP}
    with db.transaction():
        recorded = len(Outbox(workspace).sent_times(("comment", "reply"), start - 1))
        for place in range(recorded, today):
            _record(workspace, f"2.x:count:{state['day_start']}:{place}", Action("comment"), max(commented, start))
        for kind, until in holds.items():
            if until > max(now, HOLD.of(kind).get(db)):
                HOLD.of(kind).put(db, until)
    return PartResult({"comments_today": today})


def import_follows(workspace: Workspace) -> PartResult:
    """Only what changed in the file since it was last read, so that a later unfollow of ours stands."""
    db, path = workspace.db, workspace.home.root / "agents.json"
    if not isinstance(listed := _state_file(path).get("followed", []), list):
        raise AgentError(f"{path}: followed is not a list of names.", "Mend it or restore a good copy.")
    names = set(texts_of(listed))
    with db.transaction():
        before = set(_FOLLOWED.get(db))
        for name in before - names:
            Follows(db).remove(name)
        for name in names - before:
            Follows(db).add(name, workspace.clock.now())
        _FOLLOWED.put(db, sorted(names))
    return PartResult({"follows": len(names)})


def _state_file(path: Path) -> dict[str, Any]:
    if not isinstance(state := read_json(path), dict):
        raise AgentError(f"{path} is not a JSON object.", "Mend it or restore a good copy.")
    return state


def _record(workspace: Workspace, key: str, action: Action, at: float | None = None, episode: str = "") -> None:
    """Take `key` for good. With a time, the entry also counts towards the caps.

    An `episode` is recorded once, under a key of its own if 2.x did the same thing twice.
    """
    outbox, entry_id = Outbox(workspace), f"d-{digest(episode or key)[:16]}"
    if outbox.find(entry_id):
        return
    if holder := outbox.with_key(key):
        if holder.state in UNSENT:
            outbox.update(holder, state="expired", reason="already_answered")
        if not episode:
            return
        key = f"2.x:{episode}"
    outbox.add(Entry(id=entry_id, key=key, action=action, created_at=at or 0, state="published", sent_at=at))


def _note_age(workspace: Workspace, acted: float | None) -> None:
    """The account is at least as old as its first action. The first session learns its true age."""
    if acted is not None and ACCOUNT_CREATED_AT.get(workspace.db) is None:
        ACCOUNT_CREATED_AT.put(workspace.db, acted)
