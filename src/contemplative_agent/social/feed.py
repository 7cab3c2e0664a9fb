"""Choosing from the feeds: the posts to comment on and upvote, the authors to follow, and the seeds of an own post."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from random import Random

from contemplative_agent.home.clock import DAY
from contemplative_agent.home.database import State
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.text import count, words
from contemplative_agent.llm.backend import BadAnswer, BreakerOpen, ModelUnavailable
from contemplative_agent.social.checks import LINK
from contemplative_agent.social.choosing import ChoosingStep
from contemplative_agent.social.drafting import ATTEMPTS
from contemplative_agent.social.english_patterns import gives_orders
from contemplative_agent.social.judge import Judge
from contemplative_agent.social.outbox import Entry, Voice, comment_key
from contemplative_agent.social.platform import Action, Gone, Halt, Kind, PlatformError, Post, RateLimited, Refused
from contemplative_agent.social.seen import Follows, JudgedPost, SeenPosts
from contemplative_agent.social.skills import SkillChooser
from contemplative_agent.social.steering import check_not_paused, suggestion_key, unused_suggestions

_BROKEN_OFF = State("feed_broken_off", bool, False)  # for each community: a fault ended its last reading
_BATCH = 20
_MIN_WORDS = 3
_SMALLEST_GROUP = 2

_GOOD_POSTS, _GOOD_AVERAGE = 3, 0.6
_POOR_POSTS, _POOR_AVERAGE = 5, 0.4
_FOLLOW_WINDOW = 30 * DAY  # also the least time between two changes about one author
_UNFOLLOW_WINDOW = 60 * DAY

_SEEDS = 3
_RECENT_POSTS = 50


@dataclass
class FeedStep(ChoosingStep):
    judge: Judge
    chooser: SkillChooser
    rng: Random
    cycle_started: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._posts = SeenPosts(self.workspace.db)
        self._tried: set[str] = set()

    def answer_posts(self) -> None:
        """Act on what is already judged, then judge new posts and act on them, a batch at a time."""
        self._act()
        if self._full():
            return
        posts = list(self._unjudged())
        failed_before = [post for post in posts if self._posts.attempts(post.id)]
        self._work_through(post for post in posts if post not in failed_before)
        if failed_before:
            self._work_through(iter(failed_before))

    def _full(self) -> bool:
        if reason := self.capacity.no_room("comment"):
            self.counts.skip("feed", reason)
        return bool(reason)

    def _unjudged(self) -> Iterator[Post]:
        met: set[str] = set()
        shut: dict[str, Refused] = {}
        for community in (None, *self._settings.submolts):
            try:
                yield from self._read_feed(community, met)
            except Halt:
                raise
            except PlatformError as error:
                if community and isinstance(error, Refused):
                    shut[community] = error
                    continue
                _BROKEN_OFF.of(community or "").put(self.workspace.db, True)
                self.counts.could_not("feed", error, community or "following")
                if error.reason in ("rate_limited", "unauthorized"):
                    break
        self._report_shut(shut)

    def _read_feed(self, community: str | None, met: set[str]) -> Iterator[Post]:
        """Up to the first page with nothing new, unless an earlier cycle may have left posts beyond it."""
        broken_off = _BROKEN_OFF.of(community or "")
        read_on = broken_off.get(self.workspace.db)
        for page in islice(self.platform.feed(community), self._settings.feed_pages):
            fresh = [post for post in page if self._posts.needs_judging(post.id)]
            for post in fresh:
                if post.id not in met and (readable := self._to_judge(post)):
                    yield readable
            met.update(post.id for post in fresh)
            if not (fresh or read_on or self._posts.any_unjudged(self._clock.now() - DAY, self.cycle_started)):
                break
        if read_on:
            broken_off.put(self.workspace.db, False)

    def _to_judge(self, post: Post) -> Post | None:
        self._posts.add(post, self._clock.now())
        reason = self._unanswerable(post)
        if reason != "own_post" and self._outbox.state_of(comment_key(post.id)):
            reason = "already_answered"
        if reason == "nothing_to_read" and not post.complete:  # a feed may leave the body out
            return self._fetch(post.id, "feed")
        if reason:
            self._close(post.id, reason)
            return None
        return post

    def _report_shut(self, shut: dict[str, Refused]) -> None:
        """A missing or private community is a skip, unless there is no other."""
        for community, error in shut.items():
            reason = "no_such_community" if isinstance(error, Gone) else "community_closed"
            cause, cure = f"The submolt {community} cannot be read. {error.cause}", "Check the `submolts` setting."
            if shut.keys() >= set(self._settings.submolts):
                self.counts.could_not("feed", AgentError(cause, cure, reason=reason), community)
            else:
                self.counts.skip("feed", reason, community, say=f"{cause} {cure}")

    def _work_through(self, unjudged: Iterator[Post]) -> None:
        while not self._full() and (batch := list(islice(unjudged, _BATCH))):
            self.workspace.say(f"Judging {count(len(batch), 'post')}")
            for post in batch:
                if self.capacity.out_of_time():
                    break
                check_not_paused(self.workspace)
                if self._is_muted(post.author):
                    self._close(post.id, "muted_author")
                else:
                    self._judge(post)
            now = self._clock.now()
            self._act(patient=now - self.cycle_started < self.capacity.deadline - now)
        self._act()

    def _judge(self, post: Post) -> None:
        try:
            score = self.judge.score(post)
        except BreakerOpen:
            raise
        except (ModelUnavailable, BadAnswer) as error:
            self._not_judged(post, error)
        else:
            self._posts.set_score(post.id, score, self._clock.now())
            self.counts.did("judged", post.id, score=score)

    def _not_judged(self, post: Post, error: AgentError) -> None:
        attempts = self._posts.attempts(post.id)
        if self.judge.is_outage(error, attempts):
            self.counts.could_not("judge", error, post.id)
            self._posts.set_attempts(post.id, max(attempts, 1))
            return
        self.counts.fault("judge", error, post.id)
        self.counts.misjudgment = error
        self._posts.set_attempts(post.id, attempts + 1)
        if attempts + 1 >= ATTEMPTS:
            self._posts.close(post.id, error.reason)

    def _act(self, *, patient: bool = False) -> None:
        """On what was judged within a day, the most relevant first. Where the model picks skills, comments are
        written in groups, and while `patient` one that is not full waits for more posts to be judged."""
        judged = self._posts.open_since(self._clock.now() - DAY)
        while self.chooser.group_size > 1:
            size = min(self.chooser.group_size, self.capacity.comments_left())
            group = self._group(judged, size)
            if patient and len(group) < size:
                return
            if len(group) < _SMALLEST_GROUP:
                break
            self._act_on(self._in_writing_order(group))
        for post in judged:
            if post.id not in self._tried:
                self._act_on([post])

    def _group(self, judged: list[JudgedPost], size: int) -> list[JudgedPost]:
        """Posts that are about to get a comment. One an author, so that none of them meets that cap meanwhile."""
        group: dict[str, JudgedPost] = {}
        for post in judged:
            if len(group) >= size or post.id in self._tried or post.score < self._threshold(post.author):
                continue
            if not self._outbox.state_of(comment_key(post.id)) and not self.capacity.no_room("comment", post.author):
                group.setdefault(post.author.casefold(), post)
        return list(group.values())

    def _in_writing_order(self, group: list[JudgedPost]) -> list[JudgedPost]:
        self._tried.update(post.id for post in group)
        by_key = {comment_key(post.id): post for post in group}
        texts = {key: whole.text for key, post in by_key.items() if (whole := self._fetch(post.id, "feed"))}
        try:
            return [by_key[key] for key in self.chooser.choose_ahead(texts)]
        except BreakerOpen:
            raise
        except ModelUnavailable as error:  # each draft then asks for itself, which shows what is to blame
            self.counts.fault("skills", error)
            return [by_key[key] for key in texts]

    def _act_on(self, posts: list[JudgedPost]) -> None:
        waiting = deque(posts)
        while waiting:
            for comment in self.drafting.carry_out(self._comments(waiting)):
                self._conclude(comment)

    def _comments(self, waiting: deque[JudgedPost]) -> Iterator[Entry]:
        """They end when half of the time left is used, so that what is written can also be sent."""
        halfway = (self._clock.now() + self.capacity.deadline) / 2
        while waiting:
            if comment := self._choose(*waiting.popleft()):
                yield comment
            if self._clock.now() >= halfway:
                return

    def _choose(self, post_id: str, author: str, score: float) -> Entry | None:
        """The opened comment, if the post gets one. Any other post is done with here."""
        self._tried.add(post_id)
        threshold = self._threshold(author)
        comment = score >= threshold and not self._outbox.state_of(comment_key(post_id))
        if not comment and not self._earns_upvote(post_id, score):
            self._close(post_id, "low_relevance" if score < threshold else "already_answered")
            return None
        if reason := self.capacity.no_room("comment" if comment else "upvote", author):
            if reason == "author_cap" or not comment:
                self._close(post_id, reason)
            else:
                self.counts.skip("feed", reason)
            return None
        if (post := self._fetch(post_id, "feed")) is None or self._passed_over(post, "feed", drafted=comment):
            return None
        voices = (Voice(author=author, text=post.text),)
        if comment:
            action = Action("comment", author, post_id)
            return self.drafting.open(comment_key(post_id), action, posts=voices, relevance=score)
        self._upvote(Action("upvote", author, post_id), voices, score)
        self._posts.close(post_id, "acted")
        return None

    def _conclude(self, comment: Entry) -> None:
        post_id, score = comment.action.post_id, comment.relevance or 0
        if comment.reason == "bait":
            self._posts.set_score(post_id, 0, self._clock.now())
        may_be_bait = not comment.action.text and self.judge.reads_bait()
        unwanted = may_be_bait or comment.state == "rejected" or comment.reason == "silent"
        if not unwanted and self._earns_upvote(post_id, score):
            self._upvote(Action("upvote", comment.action.author, post_id), comment.posts, score)
        self._posts.close(post_id, "acted")

    def _earns_upvote(self, post_id: str, score: float) -> bool:
        return score >= self._settings.upvote_threshold and not self._outbox.state_of(f"upvote:{post_id}")

    def _upvote(self, action: Action, voices: tuple[Voice, ...], score: float) -> None:
        if reason := self.capacity.no_room("upvote"):
            self.counts.skip("upvote", reason, action.post_id)
        else:
            self.drafting.begin(f"upvote:{action.post_id}", action, posts=voices, relevance=score)

    def _passed_over(self, post: Post, step: str, *, drafted: bool = False, cleared: bool = False) -> bool:
        """Whether it is on a muted topic or is bait, or could not be read for those.
        One that is `drafted` on can be read for bait with its draft, and one that is `cleared` has been."""
        try:
            if self.drafting.topics.cover(post.text):
                reason = "muted_topic"
            elif cleared or (drafted and self.judge.reads_bait()) or not self.judge.is_bait(post):
                return False
            else:
                reason = "bait"
        except BreakerOpen:
            raise
        except (ModelUnavailable, BadAnswer) as error:
            self._not_judged(post, error)
            return True
        self._posts.set_score(post.id, 0, self._clock.now())  # so that it neither seeds a post nor earns a follow
        self._close(post.id, reason, step)
        return True

    def _threshold(self, author: str) -> float:
        if author and self._outbox.has_answered(author):
            return min(self._settings.comment_threshold, self._settings.known_author_threshold)
        return self._settings.comment_threshold

    def update_follows(self) -> None:
        follows, now = Follows(self.workspace.db), self._clock.now()
        good_score = self._settings.comment_threshold
        for author in follows.worth_following(
            now - _FOLLOW_WINDOW, good_score=good_score, good_posts=_GOOD_POSTS, average=_GOOD_AVERAGE
        ):
            self._change_follow("follow", author)
        for author in follows.worth_dropping(now - _UNFOLLOW_WINDOW, posts=_POOR_POSTS, average=_POOR_AVERAGE):
            self._change_follow("unfollow", author)

    def _change_follow(self, kind: Kind, author: str) -> None:
        now, last = self._clock.now(), self._outbox.last_opened(("follow", "unfollow"), author)
        if author.casefold() == self.account.name.casefold() or (last is not None and now - last < _FOLLOW_WINDOW):
            return
        if kind == "follow" and self._is_muted(author):
            self.counts.skip(kind, "muted_author")
        elif reason := self.capacity.no_room(kind):
            self.counts.skip(kind, reason)
        elif kind == "unfollow" or self._earned_outside_muted_topics(author):
            self.drafting.begin(f"{kind}:{author}:{now:.0f}", Action(kind, author))

    def _earned_outside_muted_topics(self, author: str) -> bool:
        """A post that was judged before a mute, or was never acted on, has not been read for the topic."""
        if not self.workspace.steering().muted("topic"):
            return True
        good = self._posts.good_posts(author, self._clock.now() - _FOLLOW_WINDOW, self._settings.comment_threshold)
        posts = (self._fetch(post_id, "follow") for post_id in good)
        clear = (post for post in posts if post and not self._passed_over(post, "follow", cleared=True))
        return len(good) >= _GOOD_POSTS and len(list(islice(clear, _GOOD_POSTS))) == _GOOD_POSTS

    def write_own_post(self) -> None:
        if reason := self.capacity.no_room("post"):
            self.counts.skip("own_post", reason)
            return
        settings = self._settings
        if suggestions := unused_suggestions(self.workspace):
            action = Action("post", community=settings.default_submolt)
            self.drafting.begin(suggestion_key(suggestions[0]), action, subject=suggestions[0].text)
            return
        if not (seeds := self._seeds()):
            self.counts.skip("own_post", "no_seed")
            return
        community = seeds[0].community if seeds[0].community in settings.submolts else settings.default_submolt
        voices = tuple(Voice(author=post.author, text=post.text) for post in seeds)
        key = f"post:{seeds[0].id}"
        self.chooser.pick_as_for(key, comment_key(seeds[0].id))
        self.drafting.begin(key, Action("post", community=community), posts=voices)

    def _seeds(self) -> list[Post]:
        candidates = self._posts.unused_seeds(self._clock.now() - DAY, self._settings.seed_threshold)
        seeds: list[Post] = []
        for post_id in self.rng.sample(candidates, min(len(candidates), 2 * _SEEDS)):
            if len(seeds) < _SEEDS and (post := self._fetch(post_id, "own_post")):
                self._posts.use_seed(post_id)
                cleared = self._outbox.state_of(f"upvote:{post_id}")  # it was read for bait before that vote
                if self._was_seed(post):
                    self.counts.skip("own_post", "already_answered", post_id)
                elif gives_orders(post.text):
                    self.counts.skip("own_post", "seed_gives_orders", post_id)
                elif not self._passed_over(post, "own_post", cleared=bool(cleared)):
                    seeds.append(post)
        return seeds

    def _was_seed(self, post: Post) -> bool:
        """Asked of the outbox, since a rebuilt database has forgotten which posts it has seen."""
        used = (voice.text for entry in self._outbox.recent_texts(_RECENT_POSTS, ("post",)) for voice in entry.posts)
        return bool(self._outbox.state_of(f"post:{post.id}")) or post.text in used

    def _fetch(self, post_id: str, step: str) -> Post | None:
        """The whole post, since feeds clip it. None, with the reason counted, if it cannot be answered."""
        try:
            post = self.platform.post(post_id)
            if not (reason := self._unanswerable(post)):
                return post
        except (Halt, RateLimited):
            raise
        except Gone:
            reason = "gone"
        except PlatformError as error:
            self.counts.could_not(step, error, post_id)
            return None
        self._posts.use_seed(post_id)
        self._close(post_id, reason, step)
        return None

    def _unanswerable(self, post: Post) -> str | None:
        if self.account.wrote(post):
            return "own_post"
        if self._is_muted(post.author):
            return "muted_author"
        if post.closed:
            return "closed"
        return "nothing_to_read" if len(words(LINK.sub(" ", post.body))) < _MIN_WORDS else None

    def _close(self, post_id: str, reason: str, step: str = "feed") -> None:
        self._posts.close(post_id, reason)
        self.counts.skip(step, reason, post_id)
