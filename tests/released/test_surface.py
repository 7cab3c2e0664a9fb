"""Every released command, flag, route, Python name, setting and JSON key is still on offer."""

import json
from pathlib import Path

import pytest

from tests.released import shapes, surface

SURFACE = json.loads(Path(__file__).with_name("surface.json").read_text())
SHAPES = json.loads(Path(__file__).with_name("shapes.json").read_text())
OPEN_MIND = "contemplative_agent.llm.mind.open_mind"


def test_nothing_that_was_released_is_gone_or_changed(agent):
    assert surface.breaks(SURFACE, surface.describe(agent)) == []


@pytest.mark.parametrize("key", ["self-agent ask: -r", "GET /trends", OPEN_MIND, "config.yaml backend"])
def test_a_removal_is_noticed(key):
    today = {name: fact for name, fact in SURFACE.items() if name != key}
    assert surface.breaks(SURFACE, today) == [f"{key} is gone"]


@pytest.mark.parametrize(
    ("key", "fact", "faults"),
    [
        ("contemplative-agent run: --session", "30", 1),
        (f"{OPEN_MIND}: backend place", 2, 1),
        (f"{OPEN_MIND}: budget", surface.REQUIRED, 1),
        ("contemplative_agent.llm.backend.LLMBackend: implement close", surface.REQUIRED, 1),
        (f"{OPEN_MIND}: budget", "None", 0),
    ],
)
def test_a_change_is_noticed_and_an_optional_addition_is_allowed(key, fact, faults):
    assert len(surface.breaks(SURFACE, SURFACE | {key: fact})) == faults


def test_no_json_key_is_gone_or_has_another_type(agent):
    today = shapes.describe(agent)
    assert [(command, line) for command in SHAPES for line in shapes.lost(SHAPES[command], today[command])] == []


def test_every_released_command_with_json_has_a_shape():
    assert set(SHAPES) == {key.removesuffix(": --json") for key in SURFACE if key.endswith(": --json")}


def test_a_dropped_or_retyped_json_key_is_noticed():
    released = list(shapes.paths([{"id": "a", "size": 1, "note": None}]))
    today = list(shapes.paths([{"size": "1", "note": "b", "added": 2}]))
    assert shapes.lost(released, today) == ["$[].id text", "$[].size number"]
