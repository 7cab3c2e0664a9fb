from tests.support.mishaps import MISHAPS
from tests.support.simulation import Simulation


def test_the_promises_hold_through_a_week_of_mishaps(make_agent):
    life = Simulation(make_agent(limits=True, residents_answer=True), seed=1, trouble=0.7)
    for _ in range(7):
        life.live_a_day()
    life.settle()
    assert set(MISHAPS) <= life.struck.keys()
    assert {episode["data"]["action"] for episode in life.episodes} >= {"comment", "reply", "post", "upvote"}
    assert any(step.command == "inbox" for step in life.steps)
