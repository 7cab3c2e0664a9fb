import itertools
import signal
from contextlib import ExitStack

import pytest

from tests.support.agent import running_agent


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def make_agent(tmp_path):
    numbers = itertools.count()
    with ExitStack() as stack:

        def make(**options):
            folder = tmp_path / f"agent é {next(numbers)}"
            folder.mkdir()
            agent = stack.enter_context(running_agent(folder, **options))
            if options.get("init", True):
                agent.configure(private_note=True)  # so that tests cover every call that a draft can take
            return agent

        yield make


@pytest.fixture
def agent(make_agent):
    return make_agent()
