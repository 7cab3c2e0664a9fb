import os
import subprocess
import time

import pytest

from tests.support.agent import Agent


@pytest.fixture
def home_of(agent):
    """Further homes beside the agent's, on the same model server and sandbox."""

    def make(name, template=None):
        home = agent.home.parent / name
        other = Agent(home, agent.env | {"MOLTBOOK_HOME": str(home)}, agent.clock, agent.sandbox, agent.ollama)
        if template:
            other("init", "--template", template)
        return other

    return make


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "it never came about"
            time.sleep(0.05)

    return wait


@pytest.fixture
def peers(monkeypatch):
    """The processes that commands run in this process have started, with the environment each was given."""
    started, popen = [], subprocess.Popen

    def watched(command, **options):
        process = popen(command, **options)
        process.environ = options.get("env", os.environ)
        started.append(process)
        return process

    monkeypatch.setattr(subprocess, "Popen", watched)
    return started
