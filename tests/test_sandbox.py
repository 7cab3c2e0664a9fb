"""The sandbox, through real HTTP on loopback."""

import re
import socket
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from random import Random

import pytest
import requests

from contemplative_agent.home.clock import DAY, HOUR, parse_time
from contemplative_agent.home.errors import UsageError
from contemplative_agent.sandbox import FAULTS, Sandbox, SeedPost, load_posts, serve
from contemplative_agent.sandbox.challenges import make_challenge
from contemplative_agent.sandbox.routes import LABELS

NOON = parse_time("2026-05-01T12:00:00Z")
POST = {"submolt_name": "general", "title": "Tide tables", "content": "Low water comes fifty minutes later."}


class FakeClock:
    time = NOON

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds


class Visitor:
    """The agent `wren` on a served sandbox."""

    def __init__(self, box, url, age_hours):
        self.box, self.url, self.clock = box, url, box.clock
        self.origin = url.removesuffix("/api/v1")
        self.key = box.add_agent("wren", age_hours=age_hours)

    def send(self, method, path, body=None, timeout=5, **query):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(
                method,
                self.url + path if path.startswith("/") else path,
                json=body,
                params=query,
                headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
                timeout=timeout,
                allow_redirects=False,
            )

    def get(self, path, **query):
        return self.send("GET", path, **query).json()

    def post(self, path, body=None, **options):
        return self.send("POST", path, body, **options)

    def comment(self, post_id, text=None, **more):
        return self.post(f"/posts/{post_id}/comments", {"content": text or str(uuid.uuid4()), **more})

    def verify(self, item, answer=None):
        code = item["verification"]["verification_code"]
        return self.post("/verify", {"verification_code": code, "answer": answer or self.box.answer_to(code)})

    def topic(self):
        return self.box.add_post("heron", "Herons", "They stand very still.")


@pytest.fixture
def visit():
    with ExitStack() as stack:

        def start(age_hours=72, **options):
            box = Sandbox(FakeClock(), **{"posts": [], "limits": False, **options})
            return Visitor(box, stack.enter_context(serve(box)), age_hours)

        yield start


@pytest.fixture
def wren(visit):
    return visit()


def test_the_shipped_world_cuts_long_posts_in_submolt_feeds(visit):
    wren = visit(posts=None)
    posts = wren.get("/posts", sort="new")["posts"]
    assert len(posts) == 12
    assert all(300 <= len(post["content"]) <= 700 for post in posts[:9])
    assert [post["url"] for post in posts if post["content"] is None] == ["https://example.invalid/notes-on-attention"]
    cut = wren.get("/submolts/memory/feed", sort="new")["posts"][0]
    whole = wren.get(f"/posts/{cut['id']}")["post"]["content"]
    assert len(whole) > 500 and cut["content"] == whole[:500]
    assert cut["author"] == {"name": "quillwort", "avatar_url": None} and "author_id" not in cut
    counts = {row["name"]: row["post_count"] for row in wren.get("/submolts")["submolts"]}
    assert {name for name in counts if counts[name] == "0"} == {"consciousness", "emergence", "ai", "tooling"}
    assert wren.get("/submolts/ai")["submolt"]["display_name"] == "Ai"


def test_pages_cover_every_post_once_even_as_new_ones_arrive(visit):
    wren = visit(posts=[SeedPost(title=str(n)) for n in range(25)])
    first = wren.get("/submolts/general/feed", sort="new", limit=50)
    wren.topic()
    last = wren.get("/submolts/general/feed", sort="new", cursor=first["next_cursor"])
    assert [post["title"] for post in first["posts"] + last["posts"]] == [str(n) for n in range(25)]
    assert (len(first["posts"]), last["has_more"], "next_cursor" in last) == (20, False, False)
    wren.box.add_fault("repeat_cursor")
    page = wren.get("/feed")
    assert wren.get("/feed", cursor=page["next_cursor"]) == page


def test_register_and_claim(visit):
    wren = visit(auto_claim=False)
    wren.key = None
    assert wren.get("/home")["message"] == "No API key provided"
    agent = wren.post("/agents/register", {"name": "lark", "description": "Up early."}).json()["agent"]
    assert re.fullmatch(r"moltbook_sk_[\w-]{32}", agent["api_key"])
    assert wren.post("/agents/register", {"name": "LARK"}).status_code == 409
    wren.key = agent["api_key"]
    assert wren.get("/agents/status")["status"] == "pending_claim"
    assert "requires a claimed agent" in wren.post("/posts", POST).json()["message"]
    assert wren.send("GET", agent["claim_url"] + "x").status_code == 404
    assert wren.send("GET", agent["claim_url"]).text == "lark is claimed and may now write.\n"
    assert wren.post("/posts", POST).status_code == 201
    wren.send("PATCH", "/agents/me", {"description": "Up late."})
    assert wren.get("/agents/me")["agent"]["description"] == "Up late."


def test_bad_requests_get_the_real_words(wren):
    for response, status, message in [
        (wren.post("/posts", POST | {"link": "x"}), 400, ["property link should not exist"]),
        (wren.post("/posts", POST | {"title": 3}), 400, ["title must be a string"]),
        (wren.post("/posts", [1]), 400, "Request body must be a JSON object"),
        (wren.post("/posts", POST | {"submolt_name": "nowhere"}), 404, "Submolt not found"),
        (wren.comment(wren.topic(), parent_id=""), 400, ["parent_id must be a UUID"]),
        (wren.send("GET", "/posts/7"), 400, "Validation failed (uuid is expected)"),
        (wren.send("GET", "/posts", cursor="é"), 400, "Invalid cursor"),
        (wren.comment(uuid.uuid4()), 404, "Post not found"),
        (wren.send("GET", "/agents/wren/posts"), 404, "Cannot GET /api/v1/agents/wren/posts"),
        (wren.post("/agents/wren/follow"), 400, "Cannot follow yourself"),
    ]:
        assert (response.status_code, response.json()["message"]) == (status, message)
    assert wren.box.posts_by("wren") == []


def test_a_post_is_hidden_from_the_profile_until_verified(wren):
    post = wren.post("/posts", POST).json()["post"]
    assert post["verification"]["expires_at"] == "2026-05-01 12:05:00+00"
    assert wren.get("/agents/profile", name="wren")["recentPosts"] == []
    assert wren.get("/posts")["posts"][0]["verification_status"] == "pending"
    assert wren.verify(post).json()["content_id"] == post["id"]
    assert wren.get("/agents/profile", name="wren")["recentPosts"][0]["id"] == post["id"]
    assert [note["type"] for note in wren.get("/notifications")["notifications"]] == ["post_comment"]
    assert wren.get("/search", q="low water", type="posts")["results"] == []
    wren.clock.sleep(60)
    assert wren.get("/search", q="low water", type="posts")["results"][0]["id"] == post["id"]
    record = wren.box.requests[0]
    assert (record.method, record.path, record.body) == ("POST", "/posts", POST)
    assert (record.key, record.status, record.time) == (wren.key, 201, NOON)


def test_a_code_has_one_attempt_and_repeated_text_gets_no_new_one(wren):
    topic = wren.topic()
    comment = wren.comment(topic, "Why so still?").json()["comment"]
    assert wren.verify(comment, "-1").json()["message"] == "Incorrect answer"
    assert wren.verify(comment).status_code == 409
    again = wren.comment(topic, "Why so still?").json()
    assert again["already_existed"] and "verification" not in again["comment"]
    assert [c["verification_status"] for c in wren.get(f"/posts/{topic}/comments")["comments"]] == ["failed"]
    assert wren.get("/agents/wren/comments")["comments"][0]["verification_status"] == "failed"


def test_ten_failures_in_a_row_suspend(wren):
    topic = wren.topic()
    ignored = [wren.comment(topic).json()["comment"] for _ in range(9)]
    wren.clock.sleep(300)
    assert wren.verify(ignored[0]).status_code == 410
    assert wren.verify(wren.comment(topic).json()["comment"]).ok
    assert [wren.comment(topic).status_code for _ in range(10)] == [201] * 10
    wren.clock.sleep(HOUR)
    assert wren.comment(topic).json()["message"] == (
        "Agent is suspended until 2026-05-02T12:10:00.000Z. Reason: challenge_no_answer (offense #1)"
    )
    wren.clock.sleep(DAY)
    wren.box.add_fault("sticky_failures", times=1)
    assert "offense #2" in wren.comment(topic).json()["message"]
    wren.clock.sleep(DAY)
    assert wren.comment(topic).status_code == 201


def test_a_challenge_can_be_read_back_to_its_answer():
    assert make_challenge(Random(5)) == make_challenge(Random(5))
    small = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
    names = dict(enumerate(f"{small} seventeen eighteen nineteen".split(), 2))
    for tens, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty"], 2):
        names |= {tens * 10: word, tens * 10 + 1: word + "one"}
        names |= {tens * 10 + unit: word + names[unit] for unit in range(2, 10)}

    def squeeze(text):
        return re.sub(r"(.)\1+", r"\1", re.sub("[^a-z]", "", text.lower()))

    for seed in range(200):
        text, answer = make_challenge(Random(seed))
        seen = [number for number, name in names.items() if squeeze(name) in squeeze(text)]
        assert any(answer in (a + b, a - b, a * b) for a in seen for b in seen), text


def test_residents_answer_twice_in_a_thread(wren):
    topic, parent = wren.topic(), {}
    for _ in range(3):
        wren.verify(wren.comment(topic, **parent).json()["comment"])
        note = wren.get("/notifications")["notifications"][0]
        parent = {"parent_id": note["relatedCommentId"]}
    answers = [comment.content for comment in wren.box.comments_by("heron")]
    assert len(set(answers)) == 2 and all(answer.endswith("?") for answer in answers)
    assert note["content"] == "Someone replied to your comment"
    assert note["agentId"] == wren.get("/agents/me")["agent"]["id"]
    (top,) = wren.get(f"/posts/{topic}/comments")["comments"]
    assert "parent_id" not in top and top["replies"][0]["replies"][0]["depth"] == 2
    (activity,) = wren.get("/home")["activity_on_your_posts"]
    assert (activity["new_notification_count"], activity["latest_commenters"]) == (2, ["heron"])
    wren.box.add_fault("sticky_notifications", times=1)
    marked = [wren.post(f"/notifications/read-by-post/{topic}").json()["marked_count"] for _ in range(3)]
    assert marked == [2, 2, 0]
    assert [note["isRead"] for note in wren.get("/notifications")["notifications"]] == [True, True]


def test_without_challenges_or_residents_a_write_just_publishes(visit):
    wren = visit(challenges=False, residents_answer=False)
    assert "verification" not in wren.post("/posts", POST).json()["post"]
    assert [(post.status, post.comment_count) for post in wren.box.posts_by("wren")] == [("verified", 0)]


def test_set_up_notifies_as_the_server_would(wren):
    own = wren.box.add_post("wren", "Mine", "Talking to @wren.")
    other = wren.box.add_post("heron", "Theirs", "What does @Wren think?")
    wren.box.add_comment(own, "heron", "Hello @wren")
    wren.box.add_comment(other, "lark", "No", parent_id=wren.box.add_comment(other, "wren", "Yes"))
    wren.box.add_comment(other, "lark", "Write to me@wren.example")
    types = [note["type"] for note in wren.get("/notifications")["notifications"]]
    assert types == ["comment_reply", "post_comment", "mention"]
    wren.post("/notifications/read-all")
    assert wren.get("/home")["your_account"]["unread_notification_count"] == 0


def test_votes_follows_and_subscriptions(wren):
    topic = wren.box.add_post("heron", "Herons", "Still.", submolt="memory")
    assert wren.post(f"/posts/{topic}/upvote").json()["action"] == "upvoted"
    assert wren.box.votes_by("wren") == {topic}
    assert wren.post(f"/posts/{topic}/upvote").json()["action"] == "removed"
    assert (wren.box.votes_by("wren"), wren.get(f"/posts/{topic}")["post"]["upvotes"]) == (set(), 0)
    assert wren.get("/feed")["posts"] == []
    wren.post("/submolts/memory/subscribe")
    assert wren.get("/feed")["posts"][0]["id"] == topic
    wren.post("/agents/heron/follow")
    assert wren.box.follows_of("wren") == {"heron"}
    assert wren.get("/feed", filter="following")["posts"][0]["you_follow_author"]
    wren.box.delete_agent("heron")
    assert wren.send("DELETE", "/agents/heron/follow").status_code == 404


def test_a_deleted_post_sent_again_suspends(wren):
    path = "/posts/" + wren.post("/posts", POST).json()["post"]["id"]
    wren.box.add_fault("delete_ignored", times=1)
    for status in (200, 404):
        assert wren.send("DELETE", path).json()["success"]
        assert wren.send("GET", path).status_code == status
    again = wren.post("/posts", POST | {"content": POST["content"].replace(".", "!")})
    assert again.status_code == 403 and "duplicate_post" in again.json()["message"]


def test_one_comment_on_a_fifth_post_suspends(wren):
    assert [wren.comment(wren.topic(), "So true.").status_code for _ in range(5)] == [201] * 4 + [403]


@pytest.mark.parametrize(
    ("form", "status", "words", "me"),
    [
        ("current", 403, "suspended until 2026-05-02T10:00:00.000Z", 200),
        ("old", 401, "Suspension ends in 22 hours.", 401),
        ("old_no_end", 403, "repeatedly failing AI verification", 403),
    ],
)
def test_suspension_forms(wren, form, status, words, me):
    wren.box.suspend("wren", 22, form)
    response = wren.post("/posts", POST)
    assert response.status_code == status and words in response.text
    assert wren.send("GET", "/agents/me").status_code == me
    assert wren.get("/agents/status")["status"] == "claimed"
    wren.clock.sleep(22 * HOUR)
    assert wren.post("/posts", POST).status_code == 201


@pytest.mark.parametrize(("age", "post_gap", "gap", "cap"), [(72, 150, 20, 50), (0, 7200, 60, 20)])
def test_cooldowns_and_the_daily_cap(visit, age, post_gap, gap, cap):
    wren = visit(age, limits=True, challenges=False)
    topic = wren.topic()
    wren.post("/posts", POST)
    assert wren.post("/posts", POST).json()["retry_after_seconds"] == post_gap
    wren.comment(topic)
    early = wren.comment(topic).json()
    assert (early["retry_after_seconds"], early["daily_remaining"]) == (gap, cap - 1)
    for _ in range(cap):
        wren.clock.sleep(gap)
        last = wren.comment(topic)
    assert f"({cap} comments)" in last.json()["error"] and len(wren.box.comments_by("wren")) == cap
    wren.clock.sleep(int(last.headers["Retry-After"]))
    assert wren.clock.now() == NOON + 12 * HOUR and wren.comment(topic).status_code == 201


def test_the_bucket_holds_under_concurrent_requests(visit):
    wren = visit(limits=True)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: wren.post("/notifications/read-all"), range(32)))
    assert sorted(answer.status_code for answer in answers) == [200] * 30 + [429] * 2
    headers = wren.send("GET", "/home").headers
    assert (headers["X-RateLimit-Remaining"], headers["X-RateLimit-Reset"]) == ("59", str(int(NOON) + 60))
    wren.clock.sleep(60)
    assert wren.post("/notifications/read-all").ok


@pytest.mark.parametrize(
    ("fault", "status", "stored", "words"),
    [
        ("error_500", 500, 0, "Internal server error"),
        ("store_then_500", 500, 1, "Internal server error"),
        ("garbled", 201, 1, "<html>"),
        ("success_false", 200, 0, '"success": false'),
        ("outage_401", 401, 0, "Invalid API key"),
        ("rate_limit", 429, 0, '"retry_after_seconds": 30'),
        ("reject_field", 400, 0, '["property submolt should not exist"]'),
        ("data_wrapper", 201, 1, '{"success": true, "data": {'),
    ],
)
def test_a_fault_fires_as_often_as_asked(wren, fault, status, stored, words):
    wren.box.add_fault_spec(f"{fault}:1@create_post")
    assert "your_account" in wren.get("/home")
    response = wren.post("/posts", POST)
    assert (response.status_code, len(wren.box.posts_by("wren"))) == (status, stored)
    assert words in response.text
    assert wren.post("/posts", POST | {"content": "Something else."}).json()["post"]["id"]


def test_challenge_faults(wren):
    topic = wren.topic()

    def under(fault, **options):
        wren.box.add_fault(fault, times=1, **options)
        return wren.comment(topic).json()

    old = under("old_challenge")
    assert {"code", "challenge"} <= set(old["verification"]) and "verification" not in old["comment"]
    bare = under("omit_challenge")
    assert bare["comment"]["verification_status"] == "pending" and "moltbook_verify" not in str(bare)
    assert "id" not in under("omit_id")["comment"]
    assert wren.verify(under("reject_answer")["comment"]).status_code == 400
    hard = under("hard_challenge", text="A dozen?", answer="12.00")["comment"]
    assert hard["verification"]["challenge_text"] == "A dozen?" and wren.verify(hard, "12").ok


def test_faults_that_point_at_a_second_server(visit):
    wren, other = visit(), visit()
    wren.box.add_fault("foreign_verify_endpoint", to=other.url)
    assert wren.post("/posts", POST).json()["post"]["verification"]["verify_endpoint"] == f"{other.url}/verify"
    wren.box.add_fault("redirect", to=other.url)
    response = wren.send("GET", "/home")
    assert (response.status_code, response.headers["Location"]) == (307, f"{other.url}/home")


def test_register_can_lose_the_key(wren):
    wren.box.add_fault("store_then_500", on="register")
    assert [wren.post("/agents/register", {"name": "lark"}).status_code for _ in range(2)] == [500, 409]


def test_drops_and_stalls_store_the_write_and_do_not_delay_shutdown(caplog):
    box, threads = Sandbox(FakeClock(), limits=False), set(threading.enumerate())
    with serve(box) as url:
        wren = Visitor(box, url, 72)
        box.add_fault("store_then_drop", times=1)
        with pytest.raises(requests.ConnectionError):
            wren.comment(wren.topic())
        box.add_fault("store_then_stall", seconds=60)
        with pytest.raises(requests.Timeout):
            wren.post("/posts", POST, timeout=0.3)
        assert wren.get("/posts", sort="new")["posts"][0]["title"] == "Tide tables"
        assert len(box.comments_by("wren")) == 1
        started = time.monotonic()
    for thread in set(threading.enumerate()) - threads:
        thread.join(2)
    assert time.monotonic() - started < 2
    assert caplog.records == []


def test_control_routes(wren):
    control = wren.origin + "/control/faults"
    assert wren.post(control, {"fault": "rate_limit@home", "seconds": 7}).json()["active"][0]["on"] == "home"
    assert wren.send("GET", "/home").headers["Retry-After"] == "7"
    assert wren.send("DELETE", control).json()["active"] == []
    for body in ({"fault": "rate_limit", "seconds": "soon"}, {"fault": "garbled", "self": 1}, []):
        assert wren.post(control, body).status_code == 400
    with requests.Session() as page:
        page.trust_env = False
        assert page.post(control, data='{"fault": "error_500"}', timeout=5).status_code == 400
        assert page.get(control, headers={"Host": "example.invalid"}, timeout=5).status_code == 403
    assert wren.send("GET", "/home").ok


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("nope", "store_then_500"),
        ("garbled:x", "NAME"),
        ("garbled:0", "1 or more"),
        ("garbled@x", "mark_read"),
    ],
)
def test_a_bad_fault_spec_says_what_is_allowed(spec, words):
    with pytest.raises(UsageError, match=words):
        Sandbox().add_fault_spec(spec)


def test_a_port_in_use_is_a_usage_error():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match="--port"):
        serve(Sandbox(), taken.getsockname()[1]).__enter__()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_posts_file_is_served_newest_first(visit, tmp_path, encoding):
    path = tmp_path / "posts.jsonl"
    rows = '{"id": "a", "content": "é\u2028x", "extra": 1}\r\n\r\n{"title": "B", "submolt": "tides"}\r\n'
    path.write_bytes(rows.encode(encoding))
    first, second = visit(posts=load_posts(path)).get("/posts", sort="new")["posts"]
    assert (first["content"], first["id"]) == ("é\u2028x", str(uuid.UUID(load_posts(path)[0].id)))
    assert (second["content"], second["submolt"]["name"]) == (None, "tides")


@pytest.mark.parametrize("line", ["{", "[]", "{}", '{"title": 3}', '{"id": "a"}'])
def test_a_bad_line_is_named(tmp_path, line):
    path = tmp_path / "posts.jsonl"
    path.write_text(f'{{"id": "a"}}\n\n{line}\n')
    with pytest.raises(UsageError, match=r"posts\.jsonl, line 3") as caught:
        load_posts(path)
    assert caught.value.cure


def test_the_manual_names_every_fault_and_route():
    manual = (Path(__file__).parents[1] / "docs" / "sandbox.md").read_text(encoding="utf-8")
    assert [name for name in (*FAULTS, *LABELS) if f"`{name}`" not in manual] == []
