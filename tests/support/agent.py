"""An agent's home, driven through the real command line."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import yaml

from contemplative_agent.cli.context import Context
from contemplative_agent.cli.main import main
from contemplative_agent.home.clock import iso
from contemplative_agent.sandbox import Sandbox, serve
from tests.support.ollama import ScriptedOllama, prose

NAME = "wren"


class FakeClock:
    """Starts at the real time, so that a child process, which has the real clock, agrees with it."""

    def __init__(self):
        self.time = time.time()

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += max(0, seconds)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@dataclass
class Agent:
    home: Path
    env: dict
    clock: FakeClock
    sandbox: Sandbox
    ollama: ScriptedOllama

    def __call__(self, *arguments, code=0):
        """Run a command in this process, without a terminal, and check its exit code unless `code` is None."""
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            ended = main([str(word) for word in arguments], Context(self.env, self.home.parent, self.clock))
        result = Result(ended, out.getvalue(), err.getvalue())
        assert code is None or ended == code, f"exit {ended}\n{result.out}\n{result.err}"
        return result

    def cycle(self, *flags, mode="--auto", code=0):
        """One cycle with no waits. Its report is the result's `json`."""
        return self("run", "--once", "--no-pacing", "--json", mode, *flags, code=code)

    def spawn(self, *arguments, **options):
        """Run a command as a process of its own, on the real clock."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-m", "contemplative_agent", *map(str, arguments)]
        env = {"PATH": os.environ["PATH"], **self.env}
        return subprocess.Popen(command, env=env, cwd=self.home.parent, **streams | options)

    @contextmanager
    def workspace(self):
        with Context(self.env, self.home.parent, self.clock).workspace() as workspace:
            yield workspace

    def configure(self, **settings):
        path = self.home / "config.yaml"
        path.write_text(yaml.safe_dump((yaml.safe_load(path.read_text()) or {}) | settings))

    def add_posts(self, number, author=None, submolt="general"):
        """Posts that the scripted model finds relevant, each by another author unless one is named."""
        self._posts = getattr(self, "_posts", 0) + number
        numbers = range(self._posts - number, self._posts)
        return [
            self.sandbox.add_post(author or f"author{n}", f"Topic {n}", prose(f"post {n}"), submolt=submolt)
            for n in numbers
        ]

    def add_episode(self, days_ago=0, kind="activity", **data):
        """Append an episode as 2.x wrote them: a comment, unless told otherwise."""
        self.clock.sleep(0.001)
        ts = iso(self.clock.now() - days_ago * 86400, "microseconds")
        if kind == "activity":
            texts = {"content": prose(f"own {ts}"), "original_post": prose(f"their {ts}")}
            data = {"action": "comment", "post_id": ts, "target_agent": "heron", **texts, **data}
        with (self.home / "logs" / f"{ts[:10]}.jsonl").open("a") as log:
            log.write(json.dumps({"ts": ts, "type": kind, "data": data}) + "\n")

    def comments(self, status=None):
        return [comment for comment in self.sandbox.comments_by(NAME) if status in (None, comment.status)]

    def sent(self, *routes):
        """The requests that reached the sandbox on these routes, or else all that were not reads."""
        return [r for r in self.sandbox.requests if (r.route in routes if routes else r.method != "GET")]

    def records(self, pattern):
        paths = sorted((self.home / "logs").glob(pattern))
        return [json.loads(line) for path in paths for line in path.read_text().splitlines()]

    def episodes(self, action=None):
        return [record for record in self.records("2*.jsonl") if action in (None, record["data"].get("action"))]

    def inbox(self):
        return self("inbox", "--json").json


@contextmanager
def running_agent(folder, *, age_hours=72, init=True, **world):
    """A registered agent in an empty sandbox that has no limits and no residents, unless `world` says so.

    It reads one submolt, and makes no own posts and no upvotes until a test configures them.
    """
    clock, ollama = FakeClock(), ScriptedOllama()
    sandbox = Sandbox(clock, **{"posts": [], "limits": False, "residents_answer": False} | world)
    with ExitStack() as stack:
        env = {
            "HOME": str(folder),
            "MOLTBOOK_HOME": str(folder / "home"),
            "MOLTBOOK_BASE_URL": stack.enter_context(serve(sandbox)),
            "MOLTBOOK_API_KEY": sandbox.add_agent(NAME, age_hours=age_hours),
            "OLLAMA_BASE_URL": stack.enter_context(ollama.serve()),
            "OLLAMA_MODEL": "chat",
            "OLLAMA_EMBEDDING_MODEL": "embed",
        }
        agent = Agent(folder / "home", env, clock, sandbox, ollama)
        if init:
            agent("init")
            agent.configure(submolts=["general"], posts_per_day=0, upvotes_per_day=0)
        yield agent
