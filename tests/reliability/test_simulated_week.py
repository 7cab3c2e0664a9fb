import pytest

from tests.support.losses import no_catching_up
from tests.support.mishaps import LOSSES, MISHAPS
from tests.support.simulation import Simulation


def test_the_promises_hold_through_a_week_of_mishaps(make_agent):
    life = Simulation(make_agent(limits=True, residents_answer=True), seed=1, trouble=0.7)
    for _ in range(7):
        life.live_a_day()
    life.settle()
    assert set(MISHAPS) <= life.struck.keys()
    assert {episode["data"]["action"] for episode in life.episodes} >= {"comment", "reply", "post", "upvote"}
    assert any(step.command == "inbox" for step in life.steps)


def test_without_catching_up_they_do_not(make_agent):
    life = Simulation(make_agent(limits=True, residents_answer=True), seed=1, trouble=1, mishaps=LOSSES)
    with no_catching_up(), pytest.raises(AssertionError, match="promise 6"):
        life.live_a_day()
