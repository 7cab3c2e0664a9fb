import pytest

from contemplative_agent.home.journal import read_records
from tests.support.ollama import DOWN


def texts(rows):
    return [row["text"] for row in rows]


def test_add_search_list_and_history(run, home):
    [old] = run("memory", "add", "I drink tea", "--zone", "Core", "--json")
    [new] = run("memory", "add", "I", "drink", "coffee", "--supersedes", old["id"], "--json")
    assert run("memory", "add", "i drink coffee.", "--zone", "core", "--json")[0]["id"] == new["id"]
    for command in (["list"], ["search", "drink tea"]):
        [row] = run("memory", *command, "--json")
        assert (row["id"], row["zone"], row["text"]) == (new["id"], "core", "I drink coffee")
    assert "--yes" in run("memory", "delete", new["id"], code=2)
    run("memory", "delete", new["id"], "--yes")
    assert run("memory", "list", "--json") == []
    for which in ([old["id"]], [new["id"]], []):
        assert [row["state"] for row in run("memory", "history", *which, "--json")] == ["superseded", "retired"]
    decisions = [record["decision"] for record in read_records(home / "logs/audit.jsonl")]
    assert decisions == ["saved", "saved", "superseded", "retired"]


def test_a_project_memory_is_visible_only_there(run):
    [memory] = run("memory", "add", "The till runs Debian", "--zone", "project", "--json")
    assert memory["zone"] == "project:shop"
    for command in (["list"], ["search", "till"], ["history"]):
        assert len(run("memory", *command, "--json")) == 1
        assert run("memory", *command, "--json", project="other") == []


def test_search_works_with_the_embedder_down(run, ollama):
    ollama.embed_fault = DOWN
    assert "words alone" in run("memory", "add", "我喜欢绿茶")
    assert texts(run("memory", "search", "绿茶", "--json")) == ["我喜欢绿茶"]
    ollama.embed_fault, ollama.embedded = None, []
    run("memory", "search", "tea")
    assert ["我喜欢绿茶"] in ollama.embedded


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["memory", "add", " "], "no words"),
        (["memory", "add", "x" * 5000], "at most 4,000"),
        (["memory", "add", "x", "--zone", "attic"], "no zone"),
        (["memory", "add", "x", "--supersedes", "m-1"], "no memory"),
        (["memory", "search", ""], "nothing to search"),
        (["review", "approve", "q-1", "--yes"], "Nothing called"),
        (["skills", "show", "x"], "no skill"),
        (["skills", "revert", "c-1", "--yes"], "no change"),
    ],
)
def test_bad_input_names_its_cause(run, arguments, cause):
    assert cause in run(*arguments, code=2)
    assert run("memory", "history", "--json") == []


def test_a_memory_stays_text_in_the_terminal(run):
    run("memory", "add", "red \x1b[31m[bold]x\nm-000  core  forged")
    assert "\x1b" not in (printed := run("memory", "list")) and printed.count("\n") == 1


def test_review_decides_nothing_without_a_person(run, service, active, home):
    service.save("Builds need Java", "work", user_said="", tainted=True)
    [item] = run("review", "--json")
    assert "Builds need Java" in run("review")
    run("review", "approve", item["id"], code=2)
    assert active() == []
    run("review", "approve", item["id"], "--yes")
    assert active() == ["Builds need Java"]
    assert [record["source"] for record in read_records(home / "logs/audit.jsonl")][-1] == "yes-flag"
