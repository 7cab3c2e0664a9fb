"""What the server saw, held against what the home recorded. Each check raises AssertionError."""

import re
from collections import Counter

from contemplative_agent.home.journal import read_records
from tests.support.agent import NAME

_REFUSED = (401, 429)


def texts_on_server(agent):
    return [*agent.sandbox.comments_by(NAME), *agent.sandbox.posts_by(NAME)]


def logged(agent):
    """The episodes of what the agent did, read past any torn line."""
    files = sorted((agent.home / "logs").glob("2*.jsonl"))
    return [record for path in files for record in read_records(path) if record["type"] == "activity"]


def acknowledged(output):
    return set(re.findall(r"(?m)^(?:Published|Sent) \w+ (d-\w+)$", output))


def check_at_most_once(agent, sent):
    """`sent` holds what earlier requests have carried, and is brought up to date."""
    answered = Counter(comment.parent_id or comment.post_id for comment in agent.sandbox.comments_by(NAME))
    assert max(answered.values(), default=0) <= 1, "something was answered twice"
    for request in agent.sandbox.requests:
        text = isinstance(request.body, dict) and request.body.get("content")
        what = text or (request.path.endswith("/upvote") and request.path)
        if what and request.status not in _REFUSED:
            assert what not in sent, f"sent again without a refusal: {what}"
            sent.add(what)
    agent.sandbox.requests.clear()


def check_records(agent, episodes, told, *, settled):
    """Once all is `settled`, each text that the server published has its episode."""
    ids = Counter(episode["id"] for episode in episodes)
    assert max(ids.values(), default=0) <= 1, "an episode was logged twice"
    assert told <= ids.keys(), f"acknowledged, but not in the log: {told - ids.keys()}"
    recorded = {episode["data"]["content"] for episode in episodes if "content" in episode["data"]}
    public = {item.content for item in texts_on_server(agent) if item.status == "verified" and not item.canned}
    assert recorded <= public, f"logged, but never published: {recorded - public}"
    assert not settled or public <= recorded, f"published, but not in the log: {public - recorded}"


def value_files(agent):
    paths = [agent.home / "identity.md"]
    paths += [path for folder in ("constitution", "skills", "rules") for path in (agent.home / folder).glob("*.md")]
    return {path.relative_to(agent.home).as_posix(): path.read_bytes() for path in paths}
