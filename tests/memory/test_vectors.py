from functools import partial

import numpy as np
import pytest

from contemplative_agent.llm.backend import ModelUnavailable
from contemplative_agent.memory.vectors import store_vector
from tests.support.ollama import prose, word_vector

TEXTS = [prose(n) for n in range(300)]


def test_the_matrix_holds_the_live_patterns_and_each_is_embedded_once(memory):
    assert len(memory.live()) == 0
    memory.add(*TEXTS[:4])
    memory.quarantine("p2")
    memory.live()
    memory.quarantine("p3")
    live = memory.live()
    assert memory.backend.texts == [TEXTS[0], TEXTS[2], TEXTS[3]]
    assert live.numbers.tolist() == [1, 4]
    assert np.array_equal(live.vectors, memory.embedder.embed([TEXTS[0], TEXTS[3]]))


def test_a_vector_of_doubles_is_stored_as_float32(memory):
    memory.add("one")
    store_vector(memory.db, 1, "words", np.array([0.5, -0.25]))
    assert memory.live().vectors.tolist() == [[0.5, -0.25]]


def test_a_changed_embedder_is_noticed_and_an_interrupted_run_carries_on(memory):
    memory.add(*TEXTS)
    assert memory.live().vectors.shape == (300, 257)
    smaller = partial(word_vector, size=64, salt="other")

    def failing(text):
        if text == TEXTS[200]:
            raise ModelUnavailable("The server stopped.", "Start it.")
        return smaller(text)

    memory.use("other", failing)
    with pytest.raises(ModelUnavailable):
        memory.live()
    memory.use("other", smaller)
    memory.said.clear()
    live = memory.live()
    assert memory.backend.texts == TEXTS[128:]
    assert memory.said == [f"Embedding patterns with other: {done} of 172" for done in (0, 128)]
    assert live.numbers.tolist() == list(range(1, 301))
    assert np.array_equal(live.vectors, memory.embedder.embed(TEXTS))
