import sqlite3
from contextlib import closing

import pytest

from contemplative_agent.memory.episodes import EpisodeLog


def append(agent, number):
    with agent.workspace() as workspace:
        for n in range(number):
            EpisodeLog(workspace).append("activity", {"content": f"café {n}"})


@pytest.fixture
def logs(agent, identity):
    """Two days of four episodes, and an audit log."""
    agent("adopt-staged", "--yes")
    append(agent, 4)
    agent.clock.sleep(86400)
    append(agent, 4)
    return [*sorted((agent.home / "logs").glob("2*.jsonl")), agent.home / "logs" / "audit.jsonl"]


def findings(agent, code):
    return [(finding["kind"], finding["where"]) for finding in agent("verify", "--json", code=code).json["findings"]]


def rewrite(path, change):
    lines = path.read_text().splitlines(keepends=True)
    change(lines)
    path.write_text("".join(lines))


def test_a_sound_home_passes_also_with_2x_records_and_a_clock_set_back(agent, logs):
    agent.add_episode(days_ago=5)
    agent.clock.time -= 86400
    append(agent, 1)
    result = agent("verify", "--json").json
    assert (result["ok"], result["episodes"], result["unlinked"], result["findings"]) == (True, 9, 1, [])


@pytest.mark.parametrize("file", range(3))
@pytest.mark.parametrize("line", [0, 1, -1])
def test_an_altered_line_is_found_the_last_one_too(agent, logs, file, line):
    number = line % len(logs[file].read_text().splitlines()) + 1
    rewrite(logs[file], lambda lines: lines.__setitem__(line, lines[line].replace('"ts": "2', '"ts": "1')))
    assert ("altered", f"logs/{logs[file].name}, line {number}") in findings(agent, 1)


@pytest.mark.parametrize("file", range(3))
@pytest.mark.parametrize("line", [0, 1, -1])
def test_a_removed_line_is_found(agent, logs, file, line):
    rewrite(logs[file], lambda lines: lines.pop(line))
    assert {kind for kind, _ in findings(agent, 1)} == {"altered"}


def test_an_altered_last_line_is_still_found_after_more_is_written(agent, logs):
    rewrite(logs[1], lambda lines: lines.append(lines.pop().replace("café", "cafe")))
    append(agent, 1)
    assert findings(agent, 1) == [("altered", f"logs/{logs[1].name}, line 4")]


def test_a_removed_file_is_found(agent, logs):
    logs[1].unlink()
    assert findings(agent, 1) == [("missing", f"logs/{logs[1].name}")]


def test_a_torn_last_line_is_no_fault_then_or_later(agent, logs):
    with logs[1].open("ab") as file:
        file.write('{"ts": "2026-01-01", "data": {"content": "café'.encode()[:-1])
    for _ in range(2):
        assert findings(agent, 0) == [("torn", f"logs/{logs[1].name}, line 5")]
        append(agent, 1)


def test_a_last_line_cut_short_is_torn_then_and_later(agent, logs):
    logs[1].write_bytes(logs[1].read_bytes()[:-30])
    for _ in range(2):
        assert findings(agent, 0) == [("torn", f"logs/{logs[1].name}, line 4")]
        append(agent, 1)


def test_a_line_cut_short_in_the_middle_is_altered(agent, logs):
    rewrite(logs[0], lambda lines: lines.__setitem__(1, lines[1][:40] + "\n"))
    assert findings(agent, 1) == [("altered", f"logs/{logs[0].name}, line 2")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saving_a_log_another_way_alters_nothing(agent, logs, encoding):
    logs[0].write_bytes(logs[0].read_text().replace("\n", "\r\n\r\n").encode(encoding))
    assert findings(agent, 0) == []


def test_history_that_differs_from_the_audit_log_is_found(agent, logs):
    change = agent("history", "--json").json[0]["id"]
    with closing(sqlite3.connect(agent.home / "agent.db", isolation_level=None)) as db:
        db.execute("UPDATE change_files SET after = x'41' WHERE change = (SELECT max(number) FROM changes)")
    assert findings(agent, 1) == [("altered", f"agent.db, change {change}")]


def test_a_change_that_is_gone_from_history_is_missed(agent, logs):
    change = agent("history", "--json").json[0]["id"]
    with closing(sqlite3.connect(agent.home / "agent.db", isolation_level=None)) as db:
        db.execute("DELETE FROM change_files WHERE change = (SELECT number FROM changes WHERE id = ?)", [change])
        db.execute("DELETE FROM changes WHERE id = ?", [change])
    assert findings(agent, 1) == [("missing", f"agent.db, change {change}")]
