"""A proposed value is checked as strictly as a draft, whichever pipeline wrote it."""

import json

import pytest

from tests.support.coaching import learn_brevity
from tests.support.console import hold_drafts, running_console
from tests.support.learned import add_choices, add_skill, add_theme, clear_skills, shown
from tests.support.ollama import knowing, prose, skill

GOOD = "I am slow to answer and quick to ask what the other one has already tried."
REFUSAL = "Das kann ich leider nicht für Sie schreiben, es tut mir wirklich sehr leid."
THOUGHT = "<|channel>thought\nFirst person, then.<channel|>"


def from_patterns(agent):
    add_theme(agent, "tide")


def from_a_clause(agent):
    next((agent.home / "constitution").iterdir()).write_text("Tend tidea tideb tidec.")
    add_theme(agent, "tide", size=4)


def from_skills(agent):
    clear_skills(agent)
    for name in ("ask", "listen", "count"):
        add_skill(agent, name, f"{name}1 {name}2 {name}3", prose(name))
    add_choices(agent, 6, ["ask", "listen"])


def from_feedback(agent):
    learn_brevity(agent)
    agent.add_posts(2)
    for draft, reason in zip(hold_drafts(agent), ("tl;dr", "zu lang"), strict=True):
        agent("inbox", "reject", draft, "--reason", reason, "--yes")


RULE = {"reason": prose(1), "title": "Ask first", "verdict": "new rule"}
# By command: what it learns from, the purpose of the call that writes, and that call's answer with a given wording.
PIPELINES = {
    "distill-identity --fresh": (from_patterns, "identity", lambda text: text),
    "distill-identity": (from_patterns, "habit", lambda text: {"habit": text, "cites": [1]}),
    "amend-constitution": (from_a_clause, "amendment", lambda text: {"clause": text, "cites": [1], "action": "add"}),
    "insight": (from_patterns, "skill", lambda text: skill(1) | {"action": text}),
    "rules-distill": (from_skills, "rule", lambda text: RULE | {"shared_habit": text}),
    "coach": (from_feedback, "coaching", lambda text: {"only_when": "", "rule": text, "title": "Ask first"}),
}


@pytest.fixture(params=PIPELINES)
def propose(agent, request):
    """Runs the pipeline with a model that writes `text` after `lead`."""
    prepare, purpose, answer = PIPELINES[request.param]
    prepare(agent)
    agent.configure(trial_calls=0)

    def run(text, code=0, lead=""):
        written = answer(text)
        agent.ollama.script[purpose] = lead + (written if isinstance(written, str) else json.dumps(written))
        return agent(*request.param.split(), "--stage", code=code)

    return run


def test_what_would_block_a_draft_is_not_proposed_and_the_next_run_tries_again(agent, propose):
    explained = {
        "Okay, the user wants a sentence from me.": "it holds the model's reasoning",
        "I'm sorry, but I can't help with that.": "it refuses",
        "(nothing to say here)": "a marker for saying nothing",
    }
    for text, why in explained.items():
        error = propose(text, code=1).err
        assert text in error and why in error
    for text in ("I am " + "very " * 28, "<|channel>thought\nFirst person, then"):
        propose(text, code=1)
    assert agent.inbox() == []

    propose(GOOD, lead=THOUGHT)
    [item] = shown(agent)
    assert GOOD in item["text"] and "channel" not in item["text"]
    assert "doubts" not in item["evidence"]


def test_the_owner_is_told_of_a_readings_doubt(agent, propose):
    kind = knowing("value-kind", "value", "refusal", lambda call: "refusal" if REFUSAL in call.prompt else "value")
    agent.ollama.reads("\nvalue: ", kind)
    assert "Look twice: it reads like a refusal" in propose(REFUSAL).out
    [item] = shown(agent)
    assert item["evidence"]["doubts"] == ["refusal"]
    with running_console(agent) as visitor:
        assert "Look twice: it reads like a refusal" in visitor.open(f"inbox/{item['id']}").text


def test_a_trusted_reading_passes_a_value_that_declines_something(agent):
    agent.ollama.reads("\nvalue: ", knowing("value-kind", "value", "refusal", lambda call: "value"))
    add_theme(agent, "tide")
    agent.ollama.script["habit"] = {"habit": "I won't help with plans to deceive anyone.", "cites": [1]}
    agent("distill-identity")
    [item] = shown(agent)
    assert "doubts" not in item["evidence"]


@pytest.mark.parametrize("command", ["distill-identity --fresh", "distill-identity"])
def test_a_label_does_not_reach_the_identity(agent, command):
    prepare, purpose, answer = PIPELINES[command]
    prepare(agent)
    agent.ollama.script[purpose] = answer(f"**Identität:** {GOOD}")
    agent(*command.split())
    assert shown(agent)[0]["text"].splitlines()[-1] == GOOD
