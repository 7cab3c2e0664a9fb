"""The real command on a scripted model: in this process, as a child, or on a terminal."""

import io
import json
import os
import pty
import re
import select
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

from self_agent.cli import main
from self_agent.context import AssistantContext
from tests.assistant.reader import Reader
from tests.support.vendors import KEY, Answer

PATIENCE = 90


def call(name, /, **arguments):
    return Answer(calls=[(name, arguments)])


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid).strip()], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@dataclass
class Ran:
    code: int
    out: str
    err: str


class Assistant:
    """`script` answers the conversation. Reflections find nothing, and are kept in `asides` with the summaries."""

    def __init__(self, root, vendor):
        self.root, self.vendor, self.home, self.cwd = root, vendor, root / "home é", root / "work é"
        self.home.mkdir()
        self.cwd.mkdir()
        self.environ = {
            "PATH": os.environ["PATH"],
            "HOME": str(root),
            "SELF_AGENT_HOME": str(self.home),
            "OLLAMA_BASE_URL": vendor.url,
            "GIT_CONFIG_NOSYSTEM": "1",
            "TERM": "xterm",
            "PROMPT_TOOLKIT_NO_CPR": "1",
        }
        self.script, self.chats, self.asides = [], [], []
        self.summary = "They talked."
        self.reader = Reader()
        vendor.default = self._answer

    def _answer(self, sent):
        if not sent.tools and (question := self.reader.question_in(sent.text)):
            return {"answer": self.reader.answer(question, sent.text)}
        if not sent.tools:
            self.asides.append(sent)
            return {"facts": []} if sent.schema else self.summary
        self.chats.append(sent)
        answer = self.script.pop(0) if self.script else "Done."
        return answer(sent) if callable(answer) else answer

    def configure(self, text="", **permissions):
        rules = "".join(f"{name} = {json.dumps(value)}\n" for name, value in permissions.items())
        (self.home / "config.toml").write_text(f"{text}\n[permissions]\n{rules}")

    def provider(self, name):
        return f'[provider]\nprovider = "{name}"\napi_key = "{KEY}"\nbase_url = "{self.vendor.base_url(name)}"\n'

    def write(self, name, content):
        (path := self.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def git(self, *words):
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org", *words]
        done = subprocess.run(command, cwd=self.cwd, env=self.environ, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self):
        self.git("init")
        self.git("add", "-A")
        self.git("commit", "-m", "Save")

    def run(self, *arguments, stdin=""):
        (source := self.root / "stdin").write_bytes(stdin if isinstance(stdin, bytes) else stdin.encode())
        out, err = io.StringIO(), io.StringIO()
        with source.open() as file, patch("sys.stdin", file), redirect_stdout(out), redirect_stderr(err):
            code = main(["--verbose", *arguments], AssistantContext(self.environ, self.cwd))
        return Ran(code, out.getvalue(), err.getvalue())

    def use(self, *calls):
        """What the model is told after it makes these calls in one round, without a terminal."""
        self.script += [Answer(calls=[each.calls[0] for each in calls]), "Done."]
        ran = self.run("ask", "Go.")
        assert ran.code == 0, ran.err
        results = self.chats[-1].results
        return results if len(calls) > 1 else results[0]

    def logged(self):
        logs = sorted((self.home / "sessions").glob("*.jsonl"))
        return [json.loads(line) for log in logs for line in log.read_text().splitlines()]

    @contextmanager
    def child(self, *arguments, **streams):
        streams = streams or {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [sys.executable, "-m", "self_agent", *arguments]
        with subprocess.Popen(command, cwd=self.cwd, env=self.environ, **streams) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def terminal(self, *arguments, stderr=None):
        ours, theirs = pty.openpty()
        try:
            with self.child(*arguments, stdin=theirs, stdout=theirs, stderr=stderr or theirs) as process:
                yield Terminal(ours, process)
        finally:
            os.close(ours)
            os.close(theirs)


class Terminal:
    def __init__(self, handle, process):
        self.handle, self.process, self.raw, self._seen = handle, process, b"", 0

    def _text(self):
        while select.select([self.handle], [], [], 0)[0]:
            self.raw += os.read(self.handle, 1 << 16)
        return re.sub(r"\x1b\[[0-?]*[@-~]", "", self.raw.decode(errors="ignore"))

    def see(self, text):
        try:
            wait_for(lambda: text in self._text()[self._seen :])
        except AssertionError:
            raise AssertionError(f"{text!r} is not in: {self._text()[self._seen :][-2000:]}") from None
        self._seen = self._text().index(text, self._seen) + len(text)

    def type(self, after, keys):
        self.see(after)
        os.write(self.handle, keys.encode())

    def end(self):
        wait_for(lambda: self._text() and self.process.poll() is not None)
        return self.process.returncode
