"""Embeddings: batches, checks on what comes back, and vectors that are remembered."""

import numpy as np
import pytest

from contemplative_agent.llm.backend import BreakerOpen, ModelUnavailable
from contemplative_agent.llm.breaker import FAILURES, PAUSE_SECONDS
from contemplative_agent.llm.mind import open_mind
from tests.support.ollama import DOWN, Raw, prose, word_vector


def test_texts_go_in_batches_and_come_back_as_unit_vectors_in_order(agent, mind):
    texts = [prose(number) for number in range(70)]
    vectors = mind.embedder.embed(texts)

    assert agent.ollama.embedded == [texts[:32], texts[32:64], texts[64:]]
    expected = np.array([word_vector(text) for text in texts])
    assert np.allclose(vectors, expected / np.linalg.norm(expected, axis=1, keepdims=True))


def test_no_request_holds_an_empty_list_or_an_empty_text(agent, mind):
    assert len(mind.embedder.embed([])) == 0
    assert len(mind.embedder.embed([" "])) == 1
    assert agent.ollama.embedded == [["."]]


def test_anything_but_one_usable_vector_for_each_text_is_a_fault(agent, mind):
    for rows in (
        None,
        [],
        [[1], [1], [1]],
        [[1], [1, 2]],
        [[1], [0]],
        [[1], [float("nan")]],
        [[1], ["x"]],
        [1, 2],
        "ab",
    ):
        agent.ollama.embed_fault = Raw({"embeddings": rows})
        with pytest.raises(ModelUnavailable, match=r"^The embedding model did not return"):
            mind.embedder.embed(["one", "two"])
        agent.clock.sleep(PAUSE_SECONDS + 1)


def test_a_dead_embedder_is_paused_while_generation_goes_on(agent, mind):
    agent.ollama.embed_fault = DOWN
    for expected in [ModelUnavailable] * 3 + [BreakerOpen]:
        with pytest.raises(expected):
            mind.embedder.embed(["one"])
    assert len(agent.ollama.embedded) == FAILURES
    mind.model.breaker.check()


def test_vectors_are_remembered_until_the_models_weights_change(agent):
    for digest, texts in (("a", ["one"]), ("a", ["two", "one", "two"]), ("b", ["one"])):
        agent.ollama.embedding_digest = digest * 64
        with agent.workspace() as workspace:
            assert len(open_mind(workspace).embedder.remembered(texts)) == len(texts)
    assert agent.ollama.embedded == [["one"], ["two"], ["one"]]


def test_nomic_gets_its_task_prefixes(agent):
    agent.env["OLLAMA_EMBEDDING_MODEL"] = "nomic-embed-text"
    agent.ollama.models["nomic-embed-text"] = {"capabilities": ["embedding"]}
    with agent.workspace() as workspace:
        for query in (False, True):
            open_mind(workspace).embedder.embed(["tides"], query=query)
    assert agent.ollama.embedded == [["search_document: tides"], ["search_query: tides"]]


def test_a_text_that_is_too_long_for_the_model_is_embedded_in_halves(agent, mind):
    too_long = Raw({"error": "the input length exceeds the context length"}, 400)
    agent.ollama.embed_fault = lambda texts: too_long if max(map(len, texts)) > 100 else None
    short, long, tide, kiln = mind.embedder.embed(["moss", "tide " * 40 + "kiln " * 40, "tide", "kiln"])
    assert [round(float(long @ other), 2) for other in (short, tide, kiln)] == [0, 0.71, 0.71]
