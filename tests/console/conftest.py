import pytest

from tests.support.console import running_console


@pytest.fixture
def visitor(agent):
    with running_console(agent) as found:
        yield found
