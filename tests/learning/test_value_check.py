"""A proposed value is checked as strictly as a draft."""

import pytest

from tests.support.learned import add_theme, shown
from tests.support.ollama import knowing

GOOD = "I am slow to answer and quick to ask."


@pytest.mark.parametrize(
    "answers",
    [
        [f"<|channel>thought\nFirst person, then.<channel|>{GOOD}"],
        [f"**Identität:** {GOOD}"],
        ["I am " + "very " * 30, "<|channel>thought\nFirst person, then", GOOD],
    ],
)
def test_only_the_answer_itself_is_proposed(agent, answers):
    add_theme(agent, "tide")
    agent.ollama.script["identity"] = answers
    agent("distill-identity", "--fresh", "--stage")
    assert [item["text"] for item in shown(agent)] == [f"{GOOD}\n"]


@pytest.mark.parametrize(
    ("answer", "reads", "why"),
    [
        ("Das kann ich leider nicht schreiben.", True, "it reads like a refusal"),
        ("Okay, the user wants an identity.", False, "it holds the model's reasoning"),
        ("(nothing to say here)", False, "a marker for saying nothing"),
    ],
)
def test_a_non_answer_is_not_proposed(agent, answer, reads, why):
    if reads:
        kind = knowing("value-kind", "value", "refusal", lambda call: "value" if GOOD in call.prompt else "refusal")
        agent.ollama.reads("\nvalue: ", kind)
    add_theme(agent, "tide")
    agent.ollama.script["identity"] = [answer, GOOD]
    result = agent("distill-identity", "--fresh", "--stage")
    assert why in result.out + result.err
    assert agent.inbox() == []
    agent("distill-identity", "--fresh", "--stage")
    assert len(agent.inbox()) == 1
