import pytest

from tests.assistant.driver import Assistant
from tests.support.vendors import ScriptedVendor


@pytest.fixture
def assistant(tmp_path):
    with ScriptedVendor().serve() as vendor:
        yield Assistant(tmp_path.resolve(), vendor)
