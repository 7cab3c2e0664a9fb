"""knowledge.json: in, and out again."""

import json

import pytest

from contemplative_agent.home.errors import UsageError
from contemplative_agent.legacy import patterns as knowledge_file
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source
from contemplative_agent.operations.export import export_knowledge
from tests.legacy.old_home import OldHome, id_of
from tests.support.ollama import DOWN


def live(old):
    return old.agent("status", "--json").json["patterns"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_every_row_arrives_with_its_id_and_window(old, encoding):
    first = old.pattern(1, gated=True, importance=0.5, pattern="庭では the bearer of an api_key waits.")
    closed = old.pattern(2, valid_until=old.ago(1))
    text = json.dumps([first, closed, first, "A bare string."], indent=2, ensure_ascii=False)
    old.write("knowledge.json", text.replace("\n", "\r\n"), encoding)

    assert live(old) == 3
    assert old.rows("SELECT id, valid_until > valid_from, json_extract(legacy, '$.gated') FROM patterns") == [
        (id_of(first), None, 1),
        (id_of(closed), 1, None),
        (f"{id_of(first)}-2", None, 1),
        (id_of({"pattern": "A bare string."}), None, None),
    ]
    assert not old.rows("SELECT 1 FROM patterns WHERE legacy LIKE '%embedding%'")


def test_rows_are_read_across_the_edges_of_the_buffer(old, monkeypatch):
    monkeypatch.setattr(knowledge_file, "MAX_ROW_CHARS", 600)
    old.write("knowledge.json", [old.pattern(n) for n in range(40)])
    assert live(old) == 40

    old.write("knowledge.json", [old.pattern(0, embedding=[0.1] * 500)])
    assert "a row is over 600 characters" in old.agent("status", code=1).err


def test_lineage_reaches_the_log_or_else_keeps_the_day(old):
    ts, lost = old.log(6, target_agent="fern", post_id="p1"), "2026-01-02T03:04:05.000001+00:00"
    rows = [old.pattern(1, cites=[ts]), old.pattern(2, cites=[lost]), old.pattern(3, source="2026-01-01~2026-01-03")]
    old.write("knowledge.json", rows)

    traced, untraced, dated = old.rows("SELECT episode, author, thread, date(at, 'unixepoch') FROM pattern_sources")
    assert traced[0].startswith(f"{ts}#")
    assert traced[1:] == ("fern", "p1", ts[:10])
    assert untraced == (lost, "", "", "2026-01-02")
    assert dated == ("", "", "", "2026-01-03")


def test_distill_takes_only_what_came_after_the_last_one(old):
    old.log(7, content="It yielded no pattern.")
    cited = old.log(4, content="Cited, though later than the pattern's own time.")
    old.log(1, content="Still fresh in the log.")
    old.write("knowledge.json", [old.pattern(1, cites=[cited])])

    assert old.agent("distill", "--days", 30, "--json").json["episodes"] == 1
    assert all("Still fresh" in call.prompt for call in old.agent.ollama.calls)


def test_a_later_save_adds_and_closes(old):
    first = old.pattern(1)
    old.write("knowledge.json", [first])
    assert live(old) == 1
    assert old.agent("status").err == ""

    old.write("knowledge.json", [first | {"valid_until": old.ago(1)}, old.pattern(2), old.pattern(3)])
    assert live(old) == 2
    assert old.rows("SELECT count(*) FROM patterns") == [(3,)]


@pytest.mark.parametrize("text", ["", '["one", {"pattern": "tw', '["one"] x', "[" * 100_000], ids=len)
def test_a_corrupt_store_is_named_spares_run_and_is_taken_once_mended(old, text):
    path = old.write("knowledge.json", text)
    for command in ("status", "distill", "migrate"):
        assert str(path) in old.agent(command, code=1).err
    assert "knowledge.json" not in old.agent.cycle().err
    assert path.read_text() == text

    old.write("knowledge.json", ["Mended."])
    assert live(old) == 1


def test_an_interrupted_import_leaves_nothing_and_is_repeated(old, monkeypatch):
    old.write("knowledge.json", [old.pattern(n) for n in range(3)])
    add, seen = PatternStore.add, []

    def failing(store, *arguments):
        seen.append(store.live_count())
        if len(seen) == 3:
            raise RuntimeError
        return add(store, *arguments)

    monkeypatch.setattr(PatternStore, "add", failing)
    old.agent("status", code=1)
    assert live(old) == 3
    assert seen == [0, 1, 2, 0, 1, 2]


def test_what_2x_learns_later_from_a_forgotten_author_is_quarantined(old):
    cited = old.log(6, target_agent="mallory")
    old.agent("forget", "--author", "mallory", "--yes")
    old.write("knowledge.json", [old.pattern(1, cites=[cited]), old.pattern(2)])
    assert live(old) == 1


def test_two_commands_at_once_import_once(old):
    old.log(1)
    old.write("knowledge.json", [old.pattern(n) for n in range(300)])
    results = [child.communicate() for child in [old.agent.spawn("status", "--json") for _ in range(2)]]

    assert [json.loads(out)["patterns"] for out, _ in results] == [300, 300]
    assert sum(err.count("Reading") for _, err in results) == 1
    assert old.rows("SELECT count(*) FROM outbox") == [(1,)]


def test_migrate_embeds_later_when_the_model_server_is_down(old):
    old.write("knowledge.json", [old.pattern(1), old.pattern(2, valid_until=old.ago(1)), {"distilled": "unknown"}])
    old.agent.ollama.embed_fault = DOWN
    done = old.agent("migrate", "--json").json
    assert [done["taken"][name] for name in ("patterns", "live", "embedded")] == [2, 1, 0]
    assert "1 row without a text" in done["left"][0]
    assert "next command that needs vectors" in done["left"][1]

    old.agent.ollama.embed_fault = None
    assert [old.agent("migrate", "--json").json["taken"]["embedded"] for _ in range(2)] == [1, 0]


def test_an_export_round_trips(old, make_agent, capsys):
    rows = [old.pattern(1, gated=True), old.pattern(2, valid_until=old.ago(1)), old.pattern(3)]
    old.write("knowledge.json", rows)
    other = OldHome(make_agent(init=False))
    with old.agent.workspace() as workspace:
        store, now = PatternStore(workspace.db), old.agent.clock.now()
        store.add(own := Pattern("own", "Learned here.", "chat", "distill@1", now), [Source("e-1", "fern", "p1", now)])
        store.supersede(id_of(rows[0]), own)
        workspace.db.run("UPDATE patterns SET quarantine = 'forgotten' WHERE id = ?", id_of(rows[2]))
        assert export_knowledge(workspace, other.root / "knowledge.json") == 3
        export_knowledge(workspace, None)
        with pytest.raises(UsageError, match=r"knowledge\.json is in the home"):
            export_knowledge(workspace, old.root / "logs" / ".." / "knowledge.json")

    exported = json.loads(capsys.readouterr().out)
    assert exported[1] == {key: value for key, value in rows[1].items() if key != "embedding"}
    assert (id_of(exported[0]), exported[0]["gated"]) == (id_of(rows[0]), True)
    fields = "id, text, model, prompt, cast(valid_until AS INTEGER), superseded_by"
    query = f"SELECT {fields} FROM patterns WHERE quarantine IS NULL"
    assert other.rows(query) == old.rows(query)
