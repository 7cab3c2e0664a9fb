import pytest

from contemplative_agent.llm.mind import open_mind
from contemplative_agent.llm.providers import open_backend
from tests.support.vendors import KEY, ScriptedVendor


@pytest.fixture
def mind(agent):
    """The model layer of `agent`'s home, which has not yet spoken to the scripted server."""
    with agent.workspace() as workspace:
        yield open_mind(workspace)


@pytest.fixture
def vendor():
    with ScriptedVendor().serve() as served:
        yield served


@pytest.fixture
def connect(vendor):
    """Opens a provider's backend on `vendor`."""

    def opened(provider, **options):
        if provider == "responses":
            provider, vendor.responses_only = "openai", True
        usual = {"model": "served", "base_url": vendor.base_url(provider), "api_key": KEY}
        return open_backend(provider, **usual | options)

    return opened
