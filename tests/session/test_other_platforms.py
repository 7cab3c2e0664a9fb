"""Sessions held through the Python API, on a platform that is not Moltbook."""

import pytest

from contemplative_agent.adapters.moltbook.access import held_secrets
from contemplative_agent.cli.context import Context
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.social.platform import Account, Comment, PlatformLimits, Post, Receipt
from contemplative_agent.social.session import Plan, Session
from tests.session.helpers import states
from tests.support.ollama import prose


class Forum:
    """Its account was made a moment ago. It states no limits unless it is given some."""

    origin = "forum:test"

    def __init__(self, clock, posts, limits=None, visibility="published"):
        self.clock, self.born, self.visibility = clock, clock.now(), visibility
        self.posts = {f"p{n}": Post(f"p{n}", f"author{n}", "", prose(n)) for n in range(posts)}
        self.sent, self.times = [], []
        if limits:
            self.limits = limits

    def account(self):
        return Account("me", "me", claimed=True, created_at=self.born)

    def notices(self):
        return []

    def feed(self, community):
        yield list(self.posts.values())

    def post(self, post_id):
        return self.posts[post_id]

    def thread(self, post_id):
        return [Comment(f"c{n}", None, "me", sent.text) for n, sent in enumerate(self.sent) if sent.post_id == post_id]

    def publish(self, action):
        self.sent.append(action)
        self.times.append(self.clock.now())
        return Receipt(f"c{len(self.sent) - 1}", self.visibility)


@pytest.fixture(autouse=True)
def comments_only(agent):
    agent.configure(posts_per_day=0, upvotes_per_day=0, follows_per_day=0)


def hold_session(agent, forum, pacing=False):
    given = Context(agent.env, agent.home.parent, agent.clock)
    with given.workspace() as workspace:
        plan, secrets = Plan(autonomy="auto", once=True, pacing=pacing), held_secrets(workspace, given.secrets())
        return Session(workspace, open_mind(workspace), forum, lambda text: None, given.values, secrets, plan).run()


def test_a_restored_home_answers_no_post_twice_through_the_api(agent):
    forum = Forum(agent.clock, posts=1)
    archive = agent("backup", "--json").json["path"]
    hold_session(agent, forum)
    agent("restore", archive, "--replace")
    forum.posts["new"] = Post("new", "heron", "", prose("new"))
    hold_session(agent, forum)
    assert [action.post_id for action in forum.sent] == ["p0", "new"]


@pytest.mark.parametrize(
    ("limits", "cap"),
    [(None, 20), (PlatformLimits(), 22), (PlatformLimits(new_account_period=600, new_account_comments_per_day=2), 2)],
)
def test_a_new_account_has_the_cap_of_its_own_platform_and_status_knows_it_offline(agent, limits, cap):
    agent.configure(comments_per_day=22)
    forum = Forum(agent.clock, 23, limits)
    hold_session(agent, forum)
    assert len(forum.sent) == cap
    assert agent("status", "--offline", "--json").json["quota"]["comments"] == {"used": cap, "cap": cap}


@pytest.mark.parametrize(
    ("limits", "least", "most"), [(None, 60, 80), (PlatformLimits(), 0, 20), (PlatformLimits(comment_gap=90), 90, 110)]
)
def test_the_cooldown_is_the_platforms(agent, limits, least, most):
    forum = Forum(agent.clock, 2, limits)
    hold_session(agent, forum, pacing=True)
    first, second = forum.times
    assert least <= second - first <= most


@pytest.mark.parametrize(
    ("limits", "sentences", "state"),
    [
        (None, 1200, ("blocked", "too_long")),
        (PlatformLimits(), 1200, ("published", "")),
        (PlatformLimits(comment_chars=50), 10, ("blocked", "too_long")),
    ],
)
def test_the_length_of_a_text_is_the_platforms(agent, limits, sentences, state):
    agent.ollama.script["comment"] = " ".join(prose(number, 2) for number in range(sentences))
    hold_session(agent, Forum(agent.clock, 1, limits))
    assert states(agent) == [state]


@pytest.mark.parametrize(
    ("limits", "tries"), [(None, 5), (PlatformLimits(), 8), (PlatformLimits(failures_to_suspend=4), 2)]
)
def test_writing_stops_halfway_to_the_platforms_own_suspension(agent, limits, tries):
    forum = Forum(agent.clock, 8, limits, visibility="pending")
    hold_session(agent, forum)
    assert len(forum.sent) == tries
    assert agent("status", "--offline", "--json").json["challenge_streak"] == tries


def test_another_platform_is_not_held_to_the_limits_of_moltbook(agent):
    agent.configure(comments_per_day=80, minutes_between_posts=5)
    forum = Forum(agent.clock, 1, PlatformLimits())
    hold_session(agent, forum)
    assert len(forum.sent) == 1
    assert agent("status", "--offline", "--json").json["quota"]["comments"] == {"used": 1, "cap": 80}
