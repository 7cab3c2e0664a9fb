from contextlib import closing
from functools import partial

import numpy as np
import pytest

from contemplative_agent.home.database import Database
from contemplative_agent.llm.backend import ModelUnavailable
from contemplative_agent.memory.vectors import TextTable, VectorIndex, store_vector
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
    doubles = [0.5, -0.25, *[0.0] * 255]
    store_vector(memory.db, 1, "words", np.array(doubles))
    assert memory.live().vectors.tolist() == [doubles]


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
    assert memory.backend.texts[1:] == TEXTS[128:]  # after one text that shows the dimension
    assert memory.said == [f"Embedding patterns with other: {done} of 172" for done in (0, 128)]
    assert live.numbers.tolist() == list(range(1, 301))
    assert np.array_equal(live.vectors, memory.embedder.embed(TEXTS))


def test_an_index_serves_any_table_and_embeds_the_newest_first(memory, tmp_path):
    tables = "CREATE TABLE notes (number INTEGER PRIMARY KEY, text); CREATE TABLE vectors (number, embedder, vector)"
    with closing(Database(tmp_path / "notes.db", [tables])) as db:
        for text in TEXTS[:3]:
            db.run("INSERT INTO notes (text) VALUES (?)", text)
        index = VectorIndex(
            db, memory.embedder, memory.said.append, TextTable("notes", "SELECT number FROM notes WHERE 1")
        )
        [query] = memory.embedder.embed([TEXTS[0]])
        assert (index.embed_missing(limit=2), index.missing(), memory.said) == (2, [1], [])
        assert np.isnan(index.cosines(query, 4)).tolist() == [True, True, False, False]
        assert (index.embed_missing(), index.missing()) == (1, [])
        assert index.cosines(query, 4)[1] == pytest.approx(1)
