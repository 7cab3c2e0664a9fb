import numpy as np
import pytest

from contemplative_agent.memory.views import Limits, View, query_view
from tests.support.ollama import word_vector


def by_angle(text):
    """A number is a direction in degrees; any other text is unrelated to all the rest.

    On the reference scale, up to 39 degrees apart is a repeat and up to 56 a variant.
    """
    if not text.isdigit():
        return [0, 0, *word_vector(text.replace(" ", ""), size=1024)]
    return [np.cos(np.radians(int(text))), np.sin(np.radians(int(text))), *[0] * 1024]


@pytest.fixture
def memory(memory):
    memory.use("angles", by_angle)
    return memory


def table(memory):
    return [tuple(row) for row in memory.db.rows("SELECT id, text, valid_until, superseded_by FROM patterns")]


def episodes(memory, pattern_id):
    return [source.episode for source in memory.store.sources([pattern_id])]


def test_a_repeat_reinforces_the_nearest_pattern_and_adds_no_row(memory):
    assert memory.file("0", "65") == ["added", "added"]
    assert memory.file("35") == ["reinforced"]
    assert table(memory) == [("p1", "0", None, None), ("p2", "65", None, None)]
    assert (episodes(memory, "p1"), episodes(memory, "p2")) == (["e1"], ["e2", "e3"])


def test_the_same_episode_counts_once(memory):
    batch, vectors = [memory.offer("0")], memory.embedder.embed(["0"])
    assert [memory.filer().file(batch, vectors) for _ in range(2)] == [["added"], ["reinforced"]]
    assert episodes(memory, "p1") == ["e1"]


def test_a_variant_supersedes_with_a_link_and_nothing_is_deleted(memory):
    assert [memory.file(text) for text in ("0", "10", "50", "100")] == [
        ["added"],
        ["reinforced"],
        ["superseded"],
        ["superseded"],
    ]
    assert table(memory) == [("p1", "0", 3.0, "p3"), ("p3", "50", 4.0, "p4"), ("p4", "100", None, None)]
    assert memory.db.column("SELECT number FROM vectors ORDER BY number") == [1, 2, 3]
    assert memory.live().numbers.tolist() == [3]
    assert episodes(memory, "p4") == ["e1", "e2", "e3", "e4"]
    assert episodes(memory, "p1") == ["e1", "e2"]


@pytest.mark.parametrize("size", [1, 2, 3, 8])
@pytest.mark.parametrize("one_filer", [True, False])
def test_batches_do_not_change_the_decisions(memory, size, one_filer):
    texts = ["0", "5", "180", "50", "175", "350", "55", "130"]
    filer = memory.filer() if one_filer else None
    filed = [outcome for n in range(0, 8, size) for outcome in memory.file(*texts[n : n + size], filer=filer)]
    assert filed == ["added", "reinforced", "added", "superseded", "reinforced", "added", "reinforced", "superseded"]
    assert [(row[0], row[3]) for row in table(memory)] == [
        ("p1", "p4"),
        ("p3", "p8"),
        ("p4", None),
        ("p6", None),
        ("p8", None),
    ]
    assert episodes(memory, "p8") == ["e3", "e5", "e8"]


def test_a_pattern_quarantined_during_a_run_takes_no_part(memory):
    memory.file("0", "180")
    filer = memory.filer()
    memory.quarantine("p1")
    memory.quarantine("p2")
    assert memory.file("5", "130", filer=filer) == ["added", "added"]
    assert [episodes(memory, f"p{n}") for n in (1, 2, 3, 4)] == [["e1"], ["e2"], ["e3"], ["e4"]]


def test_a_batch_that_fails_leaves_the_store_as_it_was(memory):
    memory.file("0")
    batch = [memory.offer("50"), memory.offer("180")]
    with pytest.raises(ValueError, match="shorter"):
        memory.filer().file(batch, memory.embedder.embed(["50"]))
    assert table(memory) == [("p1", "0", None, None)]


def test_a_pattern_without_a_vector_is_not_added_again(memory):
    memory.add("0")
    assert memory.file() == []
    assert memory.file("0") == ["reinforced"]


@pytest.mark.parametrize(("floor", "repeat_cosine"), [(0.1, 0.80), (0.55, 0.90), (0.8, 0.956)])
def test_embedders_with_different_floors_decide_alike(memory, floor, repeat_cosine):
    memory.use("angles", by_angle, floor)
    assert memory.embedder.cosine_for(0.9) == pytest.approx(repeat_cosine, abs=0.005)
    filed = memory.file("0", "37", "41", "99", "153", "250")
    assert filed == ["added", "reinforced", "superseded", "added", "superseded", "added"]
    view = View("near", "90", Limits(threshold=0.7))
    matches = query_view(view, memory.store, memory.live(), memory.embedder)
    assert [match.pattern.text for match in matches] == ["41", "153"]
    assert [match.score for match in matches] == pytest.approx([0.845, 0.754], abs=0.005)
