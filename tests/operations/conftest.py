import socket

import pytest

from tests.operations.machine import Machine


@pytest.fixture
def machine(agent, tmp_path):
    """The agent, with stand-ins for the schedulers' programs as all of its PATH, and its key in its home."""
    (agent.home / ".env").write_text(f"MOLTBOOK_API_KEY={agent.env.pop('MOLTBOOK_API_KEY')}\n")
    (agent.home / ".env").chmod(0o600)
    made = Machine(tmp_path / "bin")
    agent.env["PATH"] = str(made.folder)
    return made


@pytest.fixture
def closed_url():
    """A loopback port that is ours, with nothing listening."""
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{ours.getsockname()[1]}"
