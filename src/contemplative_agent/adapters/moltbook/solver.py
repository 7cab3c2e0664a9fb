"""Answering a challenge: rules first; then the model names the operands and operator, and code does the sum."""

from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field

from contemplative_agent.adapters.moltbook.challenge_rules import calculate, solve_by_rules
from contemplative_agent.adapters.moltbook.challenge_words import numbers_in, readable
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.logs import CallLog
from contemplative_agent.llm.backend import ModelError
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.mind import Mind

_MAX_CHARS = 2000


class Sum(BaseModel):
    left: float = Field(allow_inf_nan=False)
    operator: Literal["add", "subtract", "multiply", "divide"]
    right: float = Field(allow_inf_nan=False)


def solve_by_model(text: str, mind: Mind, system: str = "") -> str | None:
    shown = mind.wrap("The sum, then a cleaned reading of it", f"{text[:_MAX_CHARS]}\n{readable(text)}", 3 * _MAX_CHARS)
    prompt = Prompt(system or mind.prompts.render("base"), mind.prompts.render("challenge", challenge=shown))
    found = mind.model.structured("challenge", [prompt], Sum, max_tokens=80)
    return calculate(Decimal(str(found.left)), found.operator, Decimal(str(found.right)))


def solve_each(challenges: Iterable[str], mind: Callable[[], Mind] | None) -> Iterator[str | None]:
    """Yields an answer or None for every challenge, and only then raises the last failure of the model.

    `mind` is called only where the rules are unsure, since most challenges need neither a home nor a model.
    """
    failure: AgentError | None = None
    for challenge in challenges:
        answer = solve_by_rules(challenge)
        if answer is None and mind and challenge.strip():
            try:
                if (answer := solve_by_model(challenge, mind())) is None:
                    failure = AgentError("The model found no sum that can be done.", "Check the text.")
            except ModelError as error:
                failure = error
        yield answer
    if failure:
        raise failure


def session_solver(mind: Mind, log: CallLog, system: Callable[[], str]) -> Callable[[str], str | None]:
    """Silence counts as a failure just as a wrong answer does, so the last resort is the commonest sum.
    `system` gives the session's own prompt, which keeps the server's cache of it alive."""

    def solve(text: str) -> str | None:
        way, answer = "rules", solve_by_rules(text)
        if answer is None:
            try:
                way, answer = "model", solve_by_model(text, mind, system())
            except ModelError:
                answer = None
        if answer is None and len(numbers := sorted(numbers_in(text))) >= 2:
            way, answer = "guess", calculate(numbers[-1], "add", numbers[-2])
        log.record("decision", "challenge", way if answer else "unsolved")
        return answer

    return solve
