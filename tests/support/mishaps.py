"""The things that go wrong in a simulation. Each lasts for one step, and most begin at a random request of it."""

import resource
import threading
import time
from contextlib import contextmanager

from contemplative_agent.sandbox.wire import ApiReply
from contemplative_agent.sandbox.world import RequestRecord
from tests.support.losses import delete_database, put_database
from tests.support.ollama import DOWN

TIMEOUT = 1.0
_SANDBOX_FAULTS = {
    "429": ["rate_limit"],
    "5xx": ["error_500", "store_then_500"],
    "401 outage": ["outage_401"],
    "changed shape": ["data_wrapper", "old_challenge", "omit_id", "garbled", "omit_challenge", "repeat_cursor"],
    "dropped connection": ["store_then_drop"],
}
_TIMEOUTS = ("time-out before the write", "time-out after the write", "write lands after the time-out")
LOSSES = ("database deleted", "older database")
AT_HOME = (*LOSSES, "broken value file")  # these strike before the step
_JUMPS = (600, 7200, 86400, 3 * 86400, 365 * 86400)
MISHAPS = (*_SANDBOX_FAULTS, *_TIMEOUTS, "model outage", "full disk", "clock jump", "laptop sleeps", *AT_HOME)


class SkewedClock:
    """The agent's view of the world's time."""

    def __init__(self, world):
        self.world, self.skew = world, 0

    def now(self):
        return self.world.now() + self.skew

    def sleep(self, seconds):
        self.world.sleep(seconds)


def mishap(agent, name, rng):
    """Yields a list that holds the mishap's name once it has struck."""
    return (_at_home if name in AT_HOME else _under_way)(agent, name, rng)


@contextmanager
def _at_home(agent, name, rng):
    """The older databases are those that the simulation has put beside the home."""
    value = rng.choice([agent.home / "identity.md", agent.home / "constitution"])
    moved = agent.home.with_name("moved")
    if name == "database deleted":
        delete_database(agent)
    elif name == "older database":
        put_database(agent, rng.choice(sorted(agent.home.parent.glob("older-*.db"))))
    else:
        value.rename(moved)
        value.symlink_to(agent.home.with_name("nowhere"))
    try:
        yield [name]
    finally:
        if moved.exists():
            value.unlink()
            moved.rename(value)


@contextmanager
def _under_way(agent, name, rng):
    sandbox, ollama, struck, quiet = agent.sandbox, agent.ollama, [], threading.Lock()
    handle, answer, limits = sandbox.handle, ollama.handle, resource.getrlimit(resource.RLIMIT_FSIZE)
    countdown = [rng.randint(1, 3 if name in _TIMEOUTS else 25)]
    fault, times = rng.choice(_SANDBOX_FAULTS.get(name, [None])), rng.choice([1, 2, 5, None])
    jump, room = rng.choice([-1, 1]) * rng.choice(_JUMPS), rng.choice([0, 60])

    def due():
        countdown[0] -= 1
        if countdown[0]:
            return False
        struck.append(name)
        if fault:
            sandbox.add_fault(fault, times=times)
        elif name == "clock jump":
            agent.clock.skew = jump
        elif name == "laptop sleeps":
            agent.clock.sleep(3 * 3600)
        elif name == "full disk":  # the system refuses to write past this size, so a line can be torn
            sizes = [path.stat().st_size for path in sorted((agent.home / "logs").glob("2*.jsonl"))]
            resource.setrlimit(resource.RLIMIT_FSIZE, (room and sum(sizes[-1:]) + room, limits[1]))
        return True

    def platform(request):
        if (name in _TIMEOUTS and request.method != "POST") or not due() or name not in _TIMEOUTS:
            return handle(request)
        with quiet:
            reply = handle(request) if name == "time-out after the write" else ApiReply({}, 504)
            if name == "time-out before the write":  # the sandbox never saw it, but the text has been sent
                sandbox.requests.append(RequestRecord("POST", request.path, request.body, None, 0, 0, {}, ""))
            time.sleep(1.2 * TIMEOUT)
            return handle(request) if name == "write lands after the time-out" else reply

    def model(route, body):
        if name not in _TIMEOUTS:
            due()
        return DOWN if struck and name == "model outage" else answer(route, body)

    if name in _TIMEOUTS:
        agent.configure(platform_timeout=TIMEOUT)
    sandbox.handle, ollama.handle = platform, model
    try:
        yield struck
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        with quiet:
            sandbox.handle, ollama.handle = handle, answer
        sandbox.clear_faults()
        agent.clock.skew = 0
        if name in _TIMEOUTS:
            agent.configure(platform_timeout=60)
