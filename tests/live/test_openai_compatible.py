"""The OpenAI-compatible backend against a real server: Ollama's /v1, or the one that these variables name.

LIVE_COMPATIBLE_URL, LIVE_COMPATIBLE_MODEL, LIVE_COMPATIBLE_EMBEDDING_URL, LIVE_COMPATIBLE_EMBEDDING_MODEL
"""

import os
from typing import Literal

import pytest
from pydantic import BaseModel

from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.chat import ChatRequest, Message, ToolSpec
from contemplative_agent.llm.mind import open_mind

pytestmark = pytest.mark.live


class Verdict(BaseModel):
    colour: Literal["teal", "ochre"]


@pytest.fixture
def live_agent(agent):
    env = os.environ
    if url := env.get("LIVE_COMPATIBLE_URL"):
        model, embedder = env.get("LIVE_COMPATIBLE_MODEL"), env.get("LIVE_COMPATIBLE_EMBEDDING_MODEL")
    elif url := env.get("OLLAMA_BASE_URL"):
        model, embedder = env["OLLAMA_MODEL"], env["OLLAMA_EMBEDDING_MODEL"]
    else:
        pytest.fail("No server is named. Run ./scripts/test --live, or set LIVE_COMPATIBLE_URL.")
    agent.configure(backend="openai-compatible", backend_url=url, backend_model=model)
    embedding_url = env.get("LIVE_COMPATIBLE_EMBEDDING_URL")
    agent.configure(embedding_backend="openai-compatible", embedding_url=embedding_url, embedding_model=embedder)
    yield agent
    assert not agent.ollama.routes


@pytest.fixture
def mind(live_agent):
    with live_agent.workspace() as workspace:
        yield open_mind(workspace)


def test_a_schema_holds_against_the_prompt(mind):
    ask = Prompt("Answer in JSON.", 'Give the "colour" red.')
    assert mind.model.structured("probe", [ask], Verdict, max_tokens=40).colour in ("teal", "ochre")


def test_an_answer_that_meets_its_token_limit_is_reported_as_cut_off(mind):
    with pytest.raises(BadAnswer) as caught:
        mind.model.text("probe", [Prompt("Be thorough.", "Tell a long story.")], max_tokens=2, temperature=0)
    assert caught.value.reason == "cut_off"


def test_an_answer_streams(mind):
    pieces = []
    reply = mind.model.backend.chat(ChatRequest("", [Message("user", "Count to ten.")], (), 8, 0), pieces.append)
    assert len(pieces) > 1 and "".join(pieces) == reply.message.text
    assert reply.prompt_tokens and reply.output_tokens <= 8


def test_a_tool_is_called(mind):
    city = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}
    tools = [ToolSpec("get_weather", "Look up the weather in a city.", city)]
    request = ChatRequest("", [Message("user", "Use get_weather for Oslo.")], tools, 60, 0)
    [call] = mind.model.backend.chat(request, lambda piece: None).message.calls
    assert (call.name, call.arguments["city"]) == ("get_weather", "Oslo")


def test_embeddings_follow_meaning_and_take_a_long_text(mind):
    texts = ["The cat sleeps on the sofa.", "A kitten naps on the couch.", "Tax returns are due in April. " * 120]
    cat, kitten, tax = mind.embedder.embed(texts)
    assert cat @ kitten > cat @ tax + 0.1


def test_distill_runs_without_ollama_s_own_routes(live_agent):
    live_agent.add_episode(original_post="I lose my notes every night.", content="Keep one short note, and date it.")
    live_agent("distill", code=None)  # so small a model may find nothing to keep
    calls = [record for record in live_agent.records("calls-*.jsonl") if record["kind"] == "model"]
    assert calls and all(call["outcome"] in ("ok", "cut_off") and call["prompt_tokens"] for call in calls)
