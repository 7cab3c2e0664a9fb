import numpy as np
import pytest

from contemplative_agent.memory.search import search, with_hits
from tests.support.ollama import prose

TEXTS = [
    "I retried the request before reading the error.",
    "A naïve résumé of the café talk left out Việt Nam.",
    "我注意到自己在理解之前就表示同意",
    "静かな部屋で眠る黒猫",
    "猫舌なので、Pythonの型ヒントをゆっくり読んだ",
    "기억은 매일 밤 사라진다",
    "They said NOT now, and we stayed near the door.",
    "部屋の外は静かだった",
]


def found(memory, text, limit=10, *, vectors=False):
    live, embedder = (memory.live(), memory.embedder) if vectors else (None, None)
    return [match.pattern.id for match in search(text, memory.store, live, embedder, limit)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Retrying", {"p1"}),
        ("naive resume", {"p2"}),
        ("CAFE\u0301", {"p2"}),
        ("viet", {"p2"}),
        ("理解", {"p3"}),
        ("我", {"p3"}),
        ("猫", {"p4", "p5"}),
        ("ﾋﾝﾄ", {"p5"}),
        ("ｐｙｔｈｏｎ", {"p5"}),
        ("error 舌", {"p1", "p5"}),
        ("기억", {"p6"}),
        ("犬", set()),
        ("r", set()),
    ],
)
def test_words_alone_find_any_script(memory, text, expected):
    memory.add(*TEXTS)
    assert set(found(memory, text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NOT", ["p7"]),
        ("NEAR(", ["p7"]),
        ('"error', ["p1"]),
        ("words: -error^", ["p1"]),
        ("err*", []),
        ("'; DROP TABLE patterns; --", []),
        ("\x00\ud800error", ["p1"]),
        ('" * ( ) + ・', []),
        ("・・ \u0e31", []),
        pytest.param(" ".join(f"w{n}" for n in range(2000)) + " error", ["p1"], id="long"),
    ],
)
def test_query_syntax_is_only_text(memory, text, expected):
    memory.add(*TEXTS)
    assert found(memory, text) == expected
    assert len(found(memory, text, vectors=True)) == len(TEXTS)


def test_nothing_to_search_or_to_search_for(memory):
    assert found(memory, "error", vectors=True) == []
    memory.add(*TEXTS)
    assert found(memory, " \n", vectors=True) == found(memory, "error", -1) == []
    assert memory.backend.queries == []


def test_only_related_patterns_count_as_found(memory):
    directions = {"the kettle": [1, 0], "a teapot": [1, 0.1], "nonsense": [0, -1]}
    memory.use("table", lambda text: directions.get(text, [0, 1]))
    memory.add("the lantern", "a teapot", "two kettles")
    for text, expected in (("the kettle", {"a teapot", "two kettles"}), ("nonsense", set())):
        matches = search(text, memory.store, memory.live(), memory.embedder, 10, related=True)
        assert {match.pattern.text for match in matches} == expected


@pytest.mark.parametrize(
    ("text", "query", "hits"),
    [
        ("The Memories, and the memory.", "the memory", ["Memories", "memory"]),
        ("A naïve café", "naive", ["naïve"]),
        ("静かな部屋で眠る黒猫", "部屋 猫", ["部屋", "猫"]),
        ("Nothing", "", []),
    ],
)
def test_hits_are_marked_in_any_form(text, query, hits):
    pieces = with_hits(text, query)
    assert [piece for piece, hit in pieces if hit] == hits and "".join(piece for piece, _ in pieces) == text


def test_the_score_is_the_sum_of_both_z_scores(memory):
    directions = {"kettle": [1, 0], "lantern": [0, 1], "teapot": [1, 0], "ladder": [0, 1], "kettle boils": [1, 0]}
    memory.use("table", directions.get)
    memory.add("lantern", "teapot", "kettle", "ladder")
    matches = search("kettle boils", memory.store, memory.live(), memory.embedder, 3)
    assert [match.pattern.text for match in matches] == ["kettle", "teapot", "lantern"]
    assert [match.score for match in matches] == pytest.approx([3**0.5 + 1, 1 - 3**-0.5, -1 - 3**-0.5])
    assert memory.backend.queries == ["kettle boils"]


@pytest.mark.parametrize("others", [0, 200])
@pytest.mark.parametrize(("text", "holder"), [("résumé", 1), ("静かな部屋", 3), ("黒", 3), ("Pythonの型", 4)])
def test_an_exact_rare_phrase_wins_when_the_embedder_puts_it_last(memory, text, holder, others):
    directions = {text: [1, 0], TEXTS[holder]: [-1, 0]}
    memory.use("contrary", lambda embedded: directions.get(embedded, [1, len(embedded) / 500]))
    memory.add(*TEXTS, *map(prose, range(others)))
    assert found(memory, text, 1, vectors=True) == [f"p{holder + 1}"]


def test_an_embedder_that_tells_nothing_apart_leaves_the_order_to_words(memory):
    memory.use("flat", lambda text: np.ones(7))
    memory.add(*TEXTS)
    assert found(memory, "door error request", 2, vectors=True) == ["p1", "p7"]


def test_only_live_patterns_are_found_even_with_an_older_matrix(memory):
    memory.add("the otter swims", "the otter dives", "the otter sleeps", "a heron waits")
    live = memory.live()
    newer, sources = memory.offer("the otter swims far")
    memory.store.add(newer, sources)
    memory.store.supersede("p1", newer)
    memory.quarantine("p2")
    assert found(memory, "otter") == ["p3", "p5"]
    matches = search("otter", memory.store, live, memory.embedder, 10)
    assert [match.pattern.id for match in matches] == ["p3", "p5", "p4"]
