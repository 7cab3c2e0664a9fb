import pytest

from contemplative_agent.llm.mind import open_mind


@pytest.fixture
def mind(agent):
    """The model layer of `agent`'s home, which has not yet spoken to the scripted server."""
    with agent.workspace() as workspace:
        yield open_mind(workspace)
