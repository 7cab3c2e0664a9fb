"""What the feeds lead to: comments and upvotes, follows, and an own post."""

from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import NamedTuple

from contemplative_agent.home.clock import DAY
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.text import count, words
from contemplative_agent.llm.backend import BadAnswer, BreakerOpen, ModelUnavailable
from contemplative_agent.social.checks import LINK, gives_orders
from contemplative_agent.social.drafting import ATTEMPTS, Drafting
from contemplative_agent.social.outbox import Voice, comment_key
from contemplative_agent.social.platform import Action, Gone, Halt, Kind, PlatformError, Post, RateLimited, Refused

_BATCH = 20
_MIN_WORDS = 3
_SMALLEST_GROUP = 2


class _Judged(NamedTuple):
    id: str
    author: str
    score: float


def unreadable(post: Post) -> str | None:
    if post.closed:
        return "closed"
    return "nothing_to_read" if len(words(LINK.sub(" ", post.body))) < _MIN_WORDS else None


def fetch(drafting: Drafting, post_id: str, step: str) -> Post | None:
    """The whole post, since feeds clip it. None, with the reason counted, if it cannot be answered."""
    try:
        post = drafting.platform.post(post_id)
        if not (reason := "own_post" if drafting.account.wrote(post) else unreadable(post)):
            return post
    except (Halt, RateLimited):
        raise
    except Gone:
        reason = "gone"
    except PlatformError as error:
        drafting.counts.could_not(step, error, post_id)
        return None
    drafting.counts.skip(step, reason, post_id)
    drafting.workspace.db.run("UPDATE posts SET outcome = ?, seeded = 1 WHERE id = ?", reason, post_id)
    return None


class FeedStep:
    """A row of `posts` has an outcome once nothing more is to be done about that post."""

    def __init__(self, drafting: Drafting) -> None:
        self._drafting = drafting
        self._db, self._settings, self._counts = drafting.workspace.db, drafting.workspace.settings, drafting.counts
        self._tried: set[str] = set()
        self._started = drafting.workspace.clock.now()

    def run(self) -> None:
        self._act()
        if self._full():
            return
        posts = list(self._unjudged())
        failed_before = [post for post in posts if self._attempts(post)]
        self._work_through(post for post in posts if post not in failed_before)
        if failed_before:
            self._work_through(iter(failed_before))

    def _attempts(self, post: Post) -> int:
        return int(self._db.value("SELECT attempts FROM posts WHERE id = ?", post.id))

    def _work_through(self, unjudged: Iterator[Post]) -> None:
        while not self._full() and (batch := list(islice(unjudged, _BATCH))):
            self._drafting.workspace.say(f"Judging {count(len(batch), 'post')}")
            for post in batch:
                if self._drafting.out_of_time():
                    break
                self._judge(post)
            now = self._drafting.workspace.clock.now()
            self._act(patient=now - self._started < self._drafting.sender.deadline - now)
        self._act()

    def _full(self) -> bool:
        if reason := self._drafting.no_room("comment"):
            self._counts.skip("feed", reason)
        return bool(reason)

    def _unjudged(self) -> Iterator[Post]:
        seen: set[str] = set()
        shut: dict[str, Refused] = {}
        for community in (None, *self._settings.submolts):
            broken_off = f"feed_broken_off:{community or ''}"
            read_on = self._db.get(broken_off, False)
            try:
                for page in islice(self._drafting.platform.feed(community), self._settings.feed_pages):
                    fresh = [post for post in page if not self._known(post.id)]
                    yield from filter(None, (self._to_judge(post) for post in fresh if post.id not in seen))
                    seen.update(post.id for post in fresh)
                    if not (fresh or read_on or self._has_backlog()):
                        break
                if read_on:
                    self._db.put(broken_off, False)
            except Halt:
                raise
            except PlatformError as error:
                if community and isinstance(error, Refused):
                    shut[community] = error
                    continue
                self._db.put(broken_off, True)
                self._counts.could_not("feed", error, community or "following")
                if error.reason in ("rate_limited", "unauthorized"):
                    break
        self._report_shut(shut)

    def _report_shut(self, shut: dict[str, Refused]) -> None:
        """A missing or private community is a skip, unless there is no other."""
        for community, error in shut.items():
            reason = "no_such_community" if isinstance(error, Gone) else "community_closed"
            cause, cure = f"The submolt {community} cannot be read. {error.cause}", "Check the `submolts` setting."
            if shut.keys() >= set(self._settings.submolts):
                self._counts.could_not("feed", AgentError(cause, cure, reason=reason), community)
            else:
                self._counts.skip("feed", reason, community, say=f"{cause} {cure}")

    def _has_backlog(self) -> bool:
        """Whether a recent cycle left posts unjudged, which may lie beyond a page that has nothing new."""
        query = "SELECT 1 FROM posts WHERE seen_at > ? AND seen_at <= ? AND score IS NULL AND outcome IS NULL"
        now = self._drafting.workspace.clock.now()
        return bool(self._db.value(query, now - DAY, self._started))

    def _known(self, post_id: str) -> bool:
        query = "SELECT 1 FROM posts WHERE id = ? AND (score IS NOT NULL OR outcome IS NOT NULL)"
        return bool(self._db.value(query, post_id))

    def _to_judge(self, post: Post) -> Post | None:
        row = (post.id, post.author, post.community, self._drafting.workspace.clock.now())
        self._db.run("INSERT OR IGNORE INTO posts (id, author, community, seen_at) VALUES (?, ?, ?, ?)", *row)
        if self._drafting.account.wrote(post):
            reason: str | None = "own_post"
        else:
            reason = "already_answered" if self._drafting.outbox.state_of(comment_key(post.id)) else unreadable(post)
        if reason == "nothing_to_read" and not post.complete:  # a feed may leave the body out
            return fetch(self._drafting, post.id, "feed")
        if reason:
            self._close(post.id, reason)
        return None if reason else post

    def _judge(self, post: Post) -> None:
        try:
            score = self._drafting.writer.judge(post)
        except BreakerOpen:
            raise
        except (ModelUnavailable, BadAnswer) as error:
            if self._drafting.is_outage(error, self._attempts(post)):
                self._counts.could_not("judge", error, post.id)
                self._db.run("UPDATE posts SET attempts = max(attempts, 1) WHERE id = ?", post.id)
                return
            self._counts.fault("judge", error, post.id)
            self._counts.misjudgment = error
            self._db.run("UPDATE posts SET attempts = attempts + 1 WHERE id = ?", post.id)
            self._db.run("UPDATE posts SET outcome = ? WHERE id = ? AND attempts >= ?", error.reason, post.id, ATTEMPTS)
        else:
            now = self._drafting.workspace.clock.now()
            self._db.run("UPDATE posts SET score = ?, seen_at = ? WHERE id = ?", score, now, post.id)
            self._counts.did("judged", post.id, score=score)

    def _act(self, *, patient: bool = False) -> None:
        """On what was judged within a day, the most relevant first. Where the model picks skills, comments are
        written in groups, and while `patient` one that is not full waits for more posts to be judged."""
        query = """SELECT id, author, score FROM posts WHERE seen_at > ? AND score IS NOT NULL AND outcome IS NULL
                   ORDER BY score DESC, rowid"""
        drafting = self._drafting
        judged = [_Judged(*row) for row in self._db.rows(query, drafting.workspace.clock.now() - DAY)]
        while drafting.writer.chooser.group_size > 1:
            room = drafting.sender.pacing.comments_left(needs_inbox=drafting.autonomy != "auto")
            group = self._group(judged, size := min(drafting.writer.chooser.group_size, room))
            if patient and len(group) < size:
                return
            if len(group) < _SMALLEST_GROUP:
                break
            for post in self._in_writing_order(group):
                self._act_on(*post)
        for post in judged:
            if post.id not in self._tried:
                self._act_on(*post)

    def _group(self, judged: list[_Judged], size: int) -> list[_Judged]:
        """Posts that are about to get a comment. One an author, so that none of them meets that cap meanwhile."""
        group: dict[str, _Judged] = {}
        for post in judged:
            wanted = len(group) < size and post.id not in self._tried and post.score >= self._bar(post.author)
            if wanted and not (
                self._drafting.outbox.state_of(comment_key(post.id)) or self._drafting.no_room("comment", post.author)
            ):
                group.setdefault(post.author.casefold(), post)
        return list(group.values())

    def _in_writing_order(self, group: list[_Judged]) -> list[_Judged]:
        self._tried.update(post.id for post in group)
        by_key = {comment_key(post.id): post for post in group}
        texts = {key: whole.text for key, post in by_key.items() if (whole := fetch(self._drafting, post.id, "feed"))}
        try:
            return [by_key[key] for key in self._drafting.writer.chooser.choose_ahead(texts)]
        except BreakerOpen:
            raise
        except ModelUnavailable as error:  # each draft then asks for itself, which shows what is to blame
            self._counts.fault("skills", error)
            return [by_key[key] for key in texts]

    def _bar(self, author: str) -> float:
        known = author and self._drafting.outbox.has_answered(author)
        return min(self._settings.comment_threshold, self._settings.known_author_threshold if known else 1)

    def _act_on(self, post_id: str, author: str, score: float) -> None:
        self._tried.add(post_id)
        drafting, settings, bar = self._drafting, self._settings, self._bar(author)
        comment = score >= bar and not drafting.outbox.state_of(comment_key(post_id))
        upvote = score >= settings.upvote_threshold and not drafting.outbox.state_of(f"upvote:{post_id}")
        if not comment and not upvote:
            self._close(post_id, "low_relevance" if score < bar else "already_answered")
            return
        if reason := drafting.no_room("comment" if comment else "upvote", author):
            if reason == "author_cap" or not comment:
                self._close(post_id, reason)
            else:
                self._counts.skip("feed", reason)
            return
        if (post := fetch(drafting, post_id, "feed")) is None:
            return
        context = {"posts": (Voice(author=author, text=post.text),), "relevance": score}
        if comment:
            entry = drafting.begin(comment_key(post_id), Action("comment", author, post_id), **context)
            upvote = upvote and entry.state != "rejected"
        if upvote and (reason := drafting.no_room("upvote")):
            self._counts.skip("upvote", reason, post_id)
        elif upvote:
            drafting.begin(f"upvote:{post_id}", Action("upvote", author, post_id), **context)
        self._db.run("UPDATE posts SET outcome = 'acted' WHERE id = ?", post_id)

    def _close(self, post_id: str, reason: str) -> None:
        self._db.run("UPDATE posts SET outcome = ? WHERE id = ?", reason, post_id)
        self._counts.skip("feed", reason, post_id)


_GOOD_POSTS = 3
_POOR_AVERAGE = 0.4
_WINDOW = 30 * DAY  # also the least time between two changes about one author
_SILENCE = 60 * DAY


def tend_follows(drafting: Drafting) -> None:
    db, now = drafting.workspace.db, drafting.workspace.clock.now()
    bar = drafting.workspace.settings.comment_threshold
    admired = """
        SELECT author FROM posts WHERE seen_at > ? AND author != '' AND author NOT IN (SELECT name FROM follows)
        GROUP BY author HAVING sum(score >= ?) >= ? AND avg(score) >= ? ORDER BY sum(score) DESC"""
    faded = """
        SELECT name FROM follows LEFT JOIN posts ON author = name AND seen_at > :since AND score IS NOT NULL
        GROUP BY name HAVING (count(score) >= 5 AND avg(score) < :poor) OR (count(score) = 0 AND since < :since)"""
    for author in db.column(admired, now - _WINDOW, bar, _GOOD_POSTS, _POOR_AVERAGE + 0.2):
        _change(drafting, "follow", author)
    for (author,) in db.connection.execute(faded, {"since": now - _SILENCE, "poor": _POOR_AVERAGE}).fetchall():
        _change(drafting, "unfollow", author)


def _change(drafting: Drafting, kind: Kind, author: str) -> None:
    now = drafting.workspace.clock.now()
    last = drafting.outbox.last_opened(("follow", "unfollow"), author)
    if author.casefold() == drafting.account.name.casefold() or (last is not None and now - last < _WINDOW):
        return
    if reason := drafting.no_room(kind):
        drafting.counts.skip(kind, reason)
    else:
        drafting.begin(f"{kind}:{author}:{now:.0f}", Action(kind, author))


_SEEDS = 3


def write_own_post(drafting: Drafting, rng: Random) -> None:
    if reason := drafting.no_room("post"):
        drafting.counts.skip("own_post", reason)
        return
    db, settings = drafting.workspace.db, drafting.workspace.settings
    query = "SELECT id FROM posts WHERE seen_at > ? AND score >= ? AND NOT seeded GROUP BY author"
    candidates = db.column(query, drafting.workspace.clock.now() - DAY, settings.seed_threshold)
    seeds: list[Post] = []
    for post_id in rng.sample(candidates, min(len(candidates), 2 * _SEEDS)):
        if len(seeds) < _SEEDS and (post := fetch(drafting, post_id, "own_post")):
            db.run("UPDATE posts SET seeded = 1 WHERE id = ?", post_id)
            if gives_orders(post.text):
                drafting.counts.skip("own_post", "seed_gives_orders", post_id)
            else:
                seeds.append(post)
    if not seeds:
        drafting.counts.skip("own_post", "no_seed")
        return
    community = seeds[0].community if seeds[0].community in settings.submolts else settings.default_submolt
    voices = tuple(Voice(author=post.author, text=post.text) for post in seeds)
    drafting.begin(f"post:{seeds[0].id}", Action("post", community=community), posts=voices)
