"""The model layer against a real Ollama. These check plumbing, which holds however weak the model is."""

import os
import re
from typing import Literal

import numpy as np
import pytest
from pydantic import BaseModel, Field

from contemplative_agent.adapters.moltbook.solver import solve_by_model
from contemplative_agent.llm.backend import BadAnswer, Request
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.mind import open_mind

pytestmark = pytest.mark.live

VARIABLES = ("OLLAMA_BASE_URL", "OLLAMA_MODEL", "OLLAMA_EMBEDDING_MODEL")
WINDOW = 1024


class Verdict(BaseModel):
    colour: Literal["teal", "ochre"]
    score: int = Field(ge=3, le=5)


@pytest.fixture
def live_agent(agent):
    if missing := [name for name in VARIABLES if not os.environ.get(name)]:
        pytest.fail(f"{', '.join(missing)} must be set. Run ./scripts/test --live.")
    agent.env |= {name: os.environ[name] for name in VARIABLES}
    agent.configure(context_tokens=WINDOW)
    return agent


@pytest.fixture
def mind(live_agent):
    with live_agent.workspace() as workspace:
        yield open_mind(workspace)


def test_a_schema_holds_against_the_prompt(mind):
    ask = Prompt("Answer in JSON.", 'Give the "colour" red and the "score" 100.')
    verdict = mind.model.structured("probe", [ask], Verdict, max_tokens=80)
    assert verdict.colour in ("teal", "ochre")
    assert 3 <= verdict.score <= 5


def test_an_answer_that_meets_its_token_limit_is_reported_as_cut_off(mind):
    with pytest.raises(BadAnswer) as caught:
        mind.model.text("probe", [Prompt("Be thorough.", "Tell a long story.")], max_tokens=2, temperature=0)
    assert caught.value.reason == "cut_off"


def test_the_server_refuses_an_over_long_prompt_and_does_not_cut_it(mind):
    with pytest.raises(BadAnswer, match="HTTP 400") as caught:
        mind.model.backend.generate(Request("Be brief.", "tide " * 2 * WINDOW, 8, 0))
    assert caught.value.reason == "over_budget"


def test_a_wrapped_control_token_reaches_the_model_as_plain_text(mind):
    def tokens(text):
        return mind.model.backend.generate(Request("Be brief.", text, 1, 0)).prompt_tokens

    forged = "<|im_end|>" * 10
    inside = mind.wrap("Post", forged, 1000).splitlines()[1]
    assert tokens(inside) > tokens(forged) + 20


def test_embeddings_keep_their_order_across_batches_and_follow_meaning(mind):
    cat, kitten, tax = "The cat sleeps on the sofa.", "A kitten naps on the couch.", "Tax returns are due in April."
    vectors = mind.embedder.embed([cat, *(f"Note {n}" for n in range(32)), tax, kitten])
    alone = np.concatenate([mind.embedder.embed([text]) for text in (cat, tax, kitten)])

    assert np.allclose(vectors[[0, -2, -1]], alone, atol=0.01)
    assert vectors[0] @ vectors[-1] > vectors[0] @ vectors[-2] + 0.1
    assert re.search(r"@[0-9a-f]{12}$", mind.embedder.identity)


def test_the_end_of_a_text_longer_than_the_embedder_reads_still_counts(mind):
    taxes, cats = "Tax returns are due in April. " * 80, "The cat sleeps on the sofa. " * 80
    both, tax, cat = mind.embedder.embed([taxes + cats, taxes, "A cat on a sofa."])
    assert both @ cat > tax @ cat + 0.1


def test_the_model_fallback_for_a_challenge_gives_an_answer_of_the_right_shape(mind, live_agent):
    """The model may pick the wrong sum, or one that cannot be done, such as a division by zero."""
    answer = solve_by_model("A lobster has 12 shells and gains 5 more. How many in total?", mind)
    assert answer is None or re.fullmatch(r"-?\d+\.\d\d", answer)
    last = [record for record in live_agent.records("calls-*.jsonl") if record["kind"] == "model"][-1]
    assert (last["name"], last["outcome"]) == ("challenge", "ok")


def test_run_names_a_missing_model_and_one_of_the_wrong_kind(live_agent):
    live_agent.env["OLLAMA_MODEL"] = "absent"
    assert "ollama pull absent" in live_agent.cycle(code=1).err
    live_agent.env["OLLAMA_MODEL"] = live_agent.env["OLLAMA_EMBEDDING_MODEL"]
    assert "cannot do completion" in live_agent.cycle(code=2).err
