import pytest

from tests.assistant.desk import Desk
from tests.support.vendors import ScriptedVendor


@pytest.fixture
def desk(tmp_path):
    with ScriptedVendor().serve() as vendor:
        yield Desk(tmp_path.resolve(), vendor)
