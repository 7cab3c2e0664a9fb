import pytest

from tests.legacy.old_home import OldHome


@pytest.fixture
def old(make_agent):
    """A home as 2.x left it, which this program has never opened."""
    return OldHome(make_agent(init=False))
