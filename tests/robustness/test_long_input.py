"""Long runs of a parser's own tokens, which is what makes a regular expression or a loop quadratic."""

from pathlib import Path

import pytest

from contemplative_agent.adapters.moltbook import wire
from contemplative_agent.adapters.moltbook.challenge_rules import solve_by_rules
from contemplative_agent.evidence.drift import compare
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.llm.prompts import misfit
from contemplative_agent.llm.untrusted import neutralise
from contemplative_agent.values.clauses import split_clauses
from tests.robustness.capped import capped

RUNS = {
    split_front_matter: [" ", "\n", "-", "---\n "],
    split_clauses: [" ", "> ", "*", ".", ".)", "a", "a ", "<!--", "-", "語"],
    neutralise: ["<", "[A", "A_", "|"],
    Secrets().redact: ["a", "sk-", "eyJ", "token ", "bearer "],
    lambda text: misfit("{" + text, ""): [" ", "a", "{ "],
    lambda text: wire.post({"content": text, "author": text}): ["&", "&#1", " "],
    lambda text: solve_by_rules(text[:2000]): ["a", "o n e ", "1 ", "( ", "twenty"],
    lambda text: compare("I " + text[:40_000], "I do.", None): [" ", ".", "*", "|", "1.", "a"],
}
LAYOUTS = {
    "titles without a full stop": lambda word: "".join(f"Ab {word}{n}\n\n" for n in range(4000)),
    "a long lead over many items": lambda word: f"I never {f'{word} ' * 10_000}:\n" + f"- {word}\n" * 3000,
    "sentences that share their words": lambda word: "".join(f"- Keep {word} word w{n}.\n" for n in range(3000)),
}


def parse_every_run():
    return len([parse(unit * (200_000 // len(unit)) + "\1") for parse, units in RUNS.items() for unit in units])


def test_no_parser_stalls_on_a_long_run():
    assert capped(parse_every_run) == sum(map(len, RUNS.values()))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_long_text_is_compared_within_the_cap(layout):
    assert capped(compare, LAYOUTS[layout]("old"), LAYOUTS[layout]("new"), None)["distance"] > 0


def test_endless_input_to_solve_is_refused(agent):
    with Path("/dev/zero").open() as endless:
        process = agent.spawn("solve", "-", "--rules-only", stdin=endless)
        assert "larger than the limit" in process.communicate()[1] and process.returncode == 2
