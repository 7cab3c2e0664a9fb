"""What the session tests share."""

import threading
from contextlib import contextmanager

from contemplative_agent.sandbox.wire import ApiReply
from contemplative_agent.social.outbox import Entry
from tests.support.agent import NAME

PATIENCE = 60  # seconds; reached only when a test is failing


def entries(agent, kind=None):
    with agent.workspace() as workspace:
        stored = workspace.db.column("SELECT entry FROM outbox WHERE kind = coalesce(?, kind) ORDER BY rowid", kind)
    return [Entry.model_validate_json(text) for text in stored]


def states(agent, kind=None):
    return [(entry.state, entry.reason) for entry in entries(agent, kind)]


def status(agent):
    return agent("status", "--json").json


def asked(agent, text="Why in that order?"):
    """A post by the agent with one comment on it. Returns both ids."""
    post = agent.sandbox.add_post(NAME, "Tide tables", "Low water comes later each day.")
    return post, agent.sandbox.add_comment(post, "heron", text)


def rewrite(agent, route, change):
    """Pass the body of each success on a route through `change`, which edits it or returns another."""
    handle = agent.sandbox.handle

    def rewritten(request):
        reply = handle(request)
        if agent.sandbox.requests[-1].route == route and reply.status < 300:
            changed = change(reply.body)
            reply.body = reply.body if changed is None else changed
        return reply

    agent.sandbox.handle = rewritten


def refuse(agent, when, code, body, headers=None):
    """Answer the first request that `when` accepts in the sandbox's place. Returns a list that will hold it."""
    handle, refused = agent.sandbox.handle, []

    def refusing(request):
        if refused or not when(request):
            return handle(request)
        refused.append(request)
        return ApiReply(body, code, headers or {})

    agent.sandbox.handle = refusing
    return refused


def is_comment(request):
    return request.method == "POST" and request.path.endswith("/comments")


class Trap:
    """Holds a server's answer back, so that a test can act at a known point in a child's run."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def __call__(self, *_):
        self.reached.set()
        self.released.wait(PATIENCE)

    def after(self, agent, route):
        """Spring once the sandbox has carried out a request on this route."""
        rewrite(agent, route, self)
        return self


@contextmanager
def trapped(agent, trap, *arguments):
    """A child process that has reached the trap. It is killed at the end, if it still runs."""
    with agent.spawn(*(arguments or ("run", "--once", "--no-pacing", "--auto"))) as child:
        try:
            assert trap.reached.wait(PATIENCE)
            yield child
        finally:
            child.kill()
            child.wait()
            trap.released.set()


def kill_at(agent, trap, *arguments):
    with trapped(agent, trap, *arguments) as child:
        pass
    assert child.returncode == -9
