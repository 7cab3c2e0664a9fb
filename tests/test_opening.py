"""Every way into a home opens it alike."""

import json
import subprocess
import sys

import pytest

from contemplative_agent.cli.context import Context
from contemplative_agent.console.site import Site
from contemplative_agent.experiments.homes import ExperimentHomes
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.paths import Home
from contemplative_agent.values.history import History

DOMAIN = {"description": "Plant care", "submolts": {"subscribed": ["plants"]}, "thresholds": {"relevance": 0.6}}
WAYS = {
    "api": lambda agent: Context(agent.env, agent.home.parent, agent.clock).workspace(),
    "page": lambda agent: Site(Home(agent.home), agent.env, agent.home.parent, agent.clock, print).open(),
    "experiment": lambda agent: ExperimentHomes(agent.env, agent.home.parent, agent.clock, print).open(
        Home(agent.home)
    ),
}


@pytest.fixture
def edited(agent):
    (agent.home / "domain.json").write_text(json.dumps(DOMAIN))
    (agent.home / "identity.md").write_text("I tend plants.")
    return agent


@pytest.mark.parametrize("way", WAYS)
def test_every_way_in_applies_the_domain_and_records_a_hand_edit(edited, way):
    with WAYS[way](edited) as workspace:
        settings = workspace.settings
        assert (settings.interests, settings.comment_threshold, settings.submolts) == ("Plant care", 0.6, ("general",))
        assert History(workspace).changes()[0].source == "hand-edit"


def test_a_command_applies_the_domain_and_records_a_hand_edit(edited):
    edited.add_posts(1)
    edited.cycle()
    assert any("Plant care" in call.prompt for call in edited.ollama.calls)
    assert edited("history", "--json").json[0]["source"] == "hand-edit"


def test_a_program_that_says_it_runs_sessions_does_not_need_the_patterns_of_2x(make_agent):
    agent = make_agent(init=False)
    agent.home.mkdir()
    (agent.home / "knowledge.json").write_text("[{broken")
    with Context(agent.env, agent.home.parent, agent.clock, command="run").workspace() as workspace:
        assert workspace.home.root == agent.home
    with pytest.raises(AgentError, match=r"knowledge\.json"), WAYS["api"](agent):
        pass


def test_opening_a_sound_home_loads_nothing_that_only_other_work_needs(agent):
    script = "import sys, contemplative_agent.cli.context as c\nwith c.Context().workspace(): print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], env=agent.env, capture_output=True, text=True, check=True)
    assert "contemplative_agent.opening" in (loaded := set(done.stdout.split()))
    assert not loaded & {"numpy", "requests", "contemplative_agent.recovery"}


def test_compare_opens_the_home_like_any_other_command(edited):
    with WAYS["api"](edited) as workspace:
        (edited.home / "identity.md").write_text("I tend bees.")
        edited("compare", edited.home / "identity.md", edited.home / "identity.md", "--rules-only")
        assert History(workspace).changes()[0].after == {"identity.md": b"I tend bees."}
