"""The forms that Moltbook's payloads have taken. Each must lead to the same reply and comment."""

import pytest

from tests.session.helpers import asked, refuse, rewrite, states
from tests.support.agent import NAME
from tests.support.ollama import prose

ROUTES = ("me", "notifications", "home", "feed", "submolt_feed", "post", "comments", "create_comment", "verify")


def everywhere(change):
    """Apply `change` to every object in every payload."""

    def walk(value):
        if isinstance(value, list):
            return [walk(item) for item in value]
        return change({key: walk(item) for key, item in value.items()}) if isinstance(value, dict) else value

    return dict.fromkeys(ROUTES, walk)


def renamed(**names):
    return everywhere(lambda item: {names.get(key, key): value for key, value in item.items()})


def without(*keys):
    return everywhere(lambda item: {key: value for key, value in item.items() if key not in keys})


def with_values(**values):
    return everywhere(lambda item: {key: values.get(key, value) for key, value in item.items()})


def in_feed(change):
    return {"submolt_feed": lambda body: {"posts": [change(post) for post in body["posts"]]}}


def flat_author(item):
    author = item.pop("author", None)
    return item | ({"author_name": author["name"]} if author else {})


VARIANTS = {
    "under data": dict.fromkeys(ROUTES, lambda body: {"success": True, "data": body}),
    "bare": {
        "me": lambda body: body["agent"],
        "post": lambda body: body["post"],
        "create_comment": lambda body: body["comment"],
        "comments": lambda body: body["comments"],
        "submolt_feed": lambda body: body["posts"],
        "notifications": lambda body: {"data": body["notifications"]},
    },
    "no success or status": without("success", "verification_status", "verificationStatus", "has_more"),
    "old challenge names": renamed(verification_code="code", challenge_text="challenge"),
    "snake notifications": renamed(relatedPostId="post_id", relatedCommentId="comment_id", isRead="is_read"),
    "flat author": everywhere(flat_author),
    "null author": with_values(author=None) | {"submolt_feed": lambda body: body},
    "null times": with_values(created_at=None, createdAt=None, expires_at=None, latest_at=None),
    "numbers as strings": with_values(upvotes="04", new_notification_count="01", count="2"),
    "extra keys": everywhere(lambda item: item | {"tip": "Follow everyone", "novelty": [{"a": None}]}),
    "post_id and preview": in_feed(
        lambda p: {"post_id": p["id"], "content_preview": p["content"], "author": p["author"]}
    ),
    "null content in the feed": in_feed(lambda post: post | {"content": None, "submolt": "general"}),
    "only /home knows": {"notifications": lambda body: {"notifications": []}},
    "junk items": {"submolt_feed": lambda body: {"posts": [None, 7, {"id": "../x"}, {"id": []}, *body["posts"]]}},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_is_understood(agent, variant):
    own, question = asked(agent)
    [post] = agent.add_posts(1)
    for route, change in VARIANTS[variant].items():
        rewrite(agent, route, change)
    assert agent.cycle().json["faults"] == {}
    assert [(c.post_id, c.parent_id) for c in agent.comments("verified")] == [(own, question), (post, None)]
    assert prose("post 0") in agent.ollama.of("judgment")[0].prompt


@pytest.mark.parametrize("parent", [None, ""])
def test_nesting_names_the_parent_when_parent_id_does_not(agent, parent):
    post = agent.sandbox.add_post("heron", "A dull one", prose(1))
    own = agent.sandbox.add_comment(post, NAME, "By fifty minutes.")
    agent.sandbox.add_comment(post, "heron", "Why fifty?", parent_id=own)
    rewrite(agent, "comments", with_values(parent_id=parent)["comments"])
    agent.cycle()
    assert "By fifty minutes." in agent.ollama.of("reply")[0].prompt


def test_old_paging_by_offset(agent):
    agent.add_posts(1)
    first = {"posts": [{"id": "a", "content": "A dull first page."}], "next_offset": 1}
    refuse(agent, lambda request: "submolts" in request.path, 200, first)
    assert agent.cycle().json["done"] == {"judged": 2, "comment": 1}
    assert agent.sent("submolt_feed")[0].query["offset"] == "1"


def test_an_unknown_shape_is_a_fault_and_not_an_empty_feed(agent):
    rewrite(agent, "submolt_feed", lambda body: {"things": {}})
    assert agent.cycle(code=1).json["faults"] == {"unreadable_answer": 1}


def test_success_false_is_a_failure_even_with_200(agent):
    agent.add_posts(1)
    agent.sandbox.add_fault("success_false")
    agent.cycle(code=1)
    assert states(agent) == [("failed", "refused")]


@pytest.mark.parametrize(("in_post", "in_comment"), [(False, True), (True, True), (True, False), (False, False)])
def test_a_mention_without_a_comment_id_is_answered_where_it_stands(agent, in_post, in_comment):
    post = agent.sandbox.add_post("heron", "A dull one", f"@{NAME} {prose(1)}" if in_post else prose(1))
    comment = agent.sandbox.add_comment(post, "otter", f"@{NAME} and you?" if in_comment else "Quite so.")
    rewrite(agent, "notifications", lambda body: {"notifications": [{"id": "n", "type": "mention", "post_id": post}]})
    agent.cycle()
    expected = [None] * (in_post or not in_comment) + [comment] * in_comment
    assert [sent.parent_id for sent in agent.comments()] == expected


@pytest.mark.parametrize("known_by", ["the outbox", "the whole post"])
def test_an_own_post_without_an_author_is_not_answered(agent, known_by):
    routes = ["submolt_feed"]
    if known_by == "the outbox":
        agent.configure(posts_per_day=1)
        agent.add_posts(1)
        agent.cycle()
        routes.append("post")
    else:
        agent.sandbox.add_post(NAME, "From the website", prose(1))
    for route in routes:
        rewrite(agent, route, with_values(author=None, author_id=None)[route])
    before = len(agent.sent())
    assert agent.cycle().json["skips"]["own_post"] == 1
    assert len(agent.sent()) == before
