import itertools
from contextlib import ExitStack

import pytest

from tests.support.agent import running_agent


@pytest.fixture
def make_agent(tmp_path):
    numbers = itertools.count()
    with ExitStack() as stack:

        def make(**options):
            folder = tmp_path / f"agent é {next(numbers)}"
            folder.mkdir()
            return stack.enter_context(running_agent(folder, **options))

        yield make


@pytest.fixture
def agent(make_agent):
    return make_agent()
