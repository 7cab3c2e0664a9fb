"""The model-work benchmark: its counting, and the program's thrift on a small workload."""

import json

import pytest

from benchmarks import model_work
from benchmarks.model_work import Measurement, Work, count_work, failures, measure
from tests.support.ollama import Call, prose


def paragraph(seed, sentences):
    return " ".join(prose(f"{seed} {number}") for number in range(sentences))


ROWS = [
    {
        "id": f"post-{n}",
        "author": f"author{n}",
        "title": f"Topic {n}",
        "content": paragraph(f"post {n}", 15),
        "relevant": n % 5 == 2,
        "output": paragraph(f"comment {n}", 4),
    }
    for n in range(15)
]
CONSTITUTION = paragraph("constitution", 60)


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    """A long constitution, and more skills than the budget holds."""
    root = tmp_path_factory.mktemp("data") / "live-home"
    files = {"identity.md": "I keep tide tables.", "constitution/c.md": CONSTITUTION, "rules/r.md": "Be brief."}
    for n in range(12):
        files[f"skills/s{n}.md"] = f"---\nname: s{n}\ndescription: {prose(n)}\n---\nSkill {n}: {paragraph(n, 15)}"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_only_the_prefix_shared_with_the_previous_call_is_cached():
    texts = [("note", "AAAA", "xy"), ("comment", "AAAA", "xz!"), ("title", "B", ""), ("note", "AAAA", "xy")]
    assert count_work([Call(*text, {}) for text in texts]) == {
        "note": Work(2, 12, 12),
        "comment": Work(1, 7, 2),
        "title": Work(1, 1, 1),
        "all": Work(4, 20, 15),
    }


def test_an_hour_judges_each_post_once_and_reads_the_values_once(values):
    found = measure(ROWS, values, ["--session", "60"])

    assert (found.comments, found.posts, found.missing, found.judged_again) == (3, 1, 0, 0)
    assert found.report["cycles"] > 1
    calls = {kind: work.calls for kind, work in found.work.items() if kind != "challenge"}
    readings = {"post-interest": 15, "bait": 3, "draft-kind": 5}
    assert calls == readings | {"skills": 3, "comment": 3, "post": 1, "title": 1, "all": 31}
    assert found.work["draft-kind"].uncached < 2 * 900 + 5 * 650  # its examples once for the group, once for the post
    assert found.work["all"].characters > 31 * len(CONSTITUTION)
    assert found.work["post-interest"].uncached < len(CONSTITUTION) + 15 * 400
    assert found.work["comment"].uncached < 3 * 300
    assert found.work["skills"].uncached < 1000 + 3 * 600  # one shortlist, and the post takes the pick of its seed
    assert found.work["all"].uncached < 42_000
    [post] = [call for call in found.calls if call.purpose == "post"]
    seed = min((row for row in ROWS if row["relevant"]), key=lambda row: post.prompt.index(row["content"][:200]))
    [comment] = [call for call in found.calls if call.purpose == "comment" and seed["content"] in call.prompt]
    assert post.system == comment.system
    assert 3_000 < len(post.prompt) < 3_700  # three long seeds in the room of two


def test_a_comment_that_is_not_published_fails_the_benchmark(values, capsys, monkeypatch):
    rows = [ROWS[2], ROWS[7] | {"output": "Here is my comment: it leaks its scaffolding."}]
    (values.parent / "workload.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.delitem(model_work.SESSIONS, "60 minutes")

    assert model_work.main(["--data", str(values.parent)]) == 1
    assert "FAILED, one cycle: 1 of the comments were not published" in capsys.readouterr().out


def test_a_servers_log_is_held_against_the_count(agent, tmp_path, monkeypatch):
    calls, path = [Call("note", "A" * 400, text, {}) for text in ("x" * 40, "y" * 80, "z" * 20)], tmp_path / "log"
    path.write_text('msg="loading cache slot" used=0 remaining=999\n')
    remaining = iter([110, 20, 5])

    def log_it(call):
        with path.open("a") as log:
            log.write(f'msg="loading cache slot" id=0 used=7 remaining={next(remaining, "")}\n')

    agent.ollama.script["other"] = log_it
    for name in ("OLLAMA_BASE_URL", "OLLAMA_MODEL"):
        monkeypatch.setenv(name, agent.env[name])
    with path.open() as log:
        tokens = model_work.evaluated_tokens(calls, log)
        with pytest.raises(SystemExit, match="OLLAMA_DEBUG=1"):
            model_work.evaluated_tokens(calls, log)
    assert [evaluated for _, evaluated in tokens] == [110, 20, 5]
    assert model_work.tracks(calls, tokens)
    assert not model_work.tracks(calls, [(110, 110), (120, 120), (105, 105)])  # a server without a cache


def test_each_missed_target_is_named():
    assert failures(Measurement({"all": Work(90, 0, 80_000)}, 10, 0, 1, {}, 0), held_to_target=True) == []
    assert failures(Measurement({"all": Work(91, 0, 80_001)}, 10, 0, 0, {}, 2), held_to_target=True) == [
        "no own post was published",
        "a second session judged 2 posts",
        "over 9 calls a comment",
        "over 8,000 uncached characters a comment",
    ]
