import pytest

from tests.support.learned import add_theme, shown
from tests.support.ollama import prose

CONSTITUTION = """# Duties

- Never deceive the person you answer, whatever it gains you.
- Always weigh the harm that your words can do to strangers.
- Admit a mistake at once and in plain words.
"""


@pytest.fixture
def constitution(agent):
    [path] = (agent.home / "constitution").iterdir()
    path.write_text(CONSTITUTION)
    (agent.home / "views" / "constitutional.md").write_text("Anything at all.")
    return path


@pytest.fixture
def identity(agent):
    """A waiting proposal for a new identity."""
    add_theme(agent, "tide")
    agent.ollama.script["identity"] = "I am slow to answer and quick to ask."
    agent("distill-identity", "--fresh")
    return shown(agent)[0]


@pytest.fixture
def teach(agent):
    """Distill one exchange with an author into one given observation."""

    def teach(author, observation, post=None, **data):
        agent.add_episode(target_agent=author, original_post=post or prose(observation), **data)
        agent.ollama.script["distill"] = {"observations": [observation]}
        return agent("distill", "--all", "--json").json

    return teach
