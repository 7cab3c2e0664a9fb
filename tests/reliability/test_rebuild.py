"""Promise 6: what was sent and what the owner decided can be rebuilt from the logs alone."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from contemplative_agent.home.ledger import LEDGER
from tests.session.helpers import Trap, kill_at, states
from tests.support import ledger
from tests.support.losses import (
    copy_database,
    delete_database,
    kept_rows,
    no_catching_up,
    put_database,
    unpack_format_1,
)


@pytest.fixture(params=["deleted", "emptied", "older"])
def lose(request, agent):
    older = copy_database(agent)
    return {
        "deleted": lambda: delete_database(agent),
        "emptied": lambda: (agent.home / "agent.db").write_bytes(b""),
        "older": lambda: put_database(agent, older),
    }[request.param]


def writes(agent):
    return len(agent.sent("create_comment", "create_post", "vote"))


def findings(agent, code=0):
    return [(found["kind"], found["where"]) for found in agent("verify", "--json", code=code).json["findings"]]


def twin_of(agent):
    home = shutil.copytree(agent.home, agent.home.with_name("twin"))
    return replace(agent, home=home, env=agent.env | {"MOLTBOOK_HOME": str(home)})


def test_promise_6_nothing_is_sent_twice_and_no_decision_is_lost(agent, lose):
    agent.configure(upvotes_per_day=5, posts_per_day=4)
    agent.add_posts(2)
    agent.sandbox.add_fault("store_then_500", times=1)
    agent.cycle(code=None)
    agent.cycle(code=None)
    agent("distill")
    agent("distill-identity", "--fresh")
    agent("adopt-staged", "--yes")
    (agent.home / "rules" / "mine.md").write_bytes("Écoute first.\r\n".encode("utf-16"))
    agent("pin", 1)
    agent("forget", "--author", "author1", "--yes")
    agent.add_posts(2)
    agent.cycle(mode="--approve")
    agent("inbox", "reject", agent.inbox()[0]["id"], "--yes")
    readings = (["inbox"], ["history"], ["pin"], ["forget", "--list"])
    rows, sent, read = kept_rows(agent), writes(agent), [agent(*words, "--json").json for words in readings]

    lose()
    assert findings(agent) == [("mended", "agent.db")]
    assert kept_rows(agent) == rows
    assert [agent(*words, "--json").json for words in readings] == read
    agent("why", "identity.md")
    agent("revert", next(change["id"] for change in read[1] if change["path"] == "identity.md"), "--yes")
    agent.clock.sleep(5 * 3600)
    agent.cycle(mode="--approve")
    assert writes(agent) == sent
    assert agent("distill", "--json").json["forgotten"] == 1


def test_without_catching_up_the_same_loss_sends_twice(agent):
    older = copy_database(agent)
    agent.add_posts(1)
    agent.cycle()
    put_database(agent, older)
    with no_catching_up():
        agent.cycle(code=None)
    assert writes(agent) == 2


def test_an_agent_that_has_stopped_stays_stopped(agent, lose):
    agent.add_posts(7)
    agent.sandbox.add_fault("reject_answer")
    assert agent.cycle(code=1).json["faults"]["challenge_streak"]
    lose()
    assert "resume" in agent.cycle(code=1).err
    assert writes(agent) == 5


def put_back(agent, twin, database):
    """The twin's ledger, which is older or has gone its own way."""
    shutil.copy(twin.home / "logs" / LEDGER, agent.home / "logs")
    if database == "older":
        put_database(agent, twin.home / "agent.db")
    elif database == "deleted":
        delete_database(agent)


@pytest.mark.parametrize("database", ["older", "deleted", "own", "own, with a conflicted copy"])
def test_failed_challenges_still_count_when_the_ledger_is_an_older_one_or_a_twins(agent, database):
    agent.add_posts(1)
    agent.cycle()
    twin = twin_of(agent)
    agent.add_posts(7)
    agent.sandbox.add_fault("reject_answer")
    if "conflicted" in database:
        twin.cycle(code=1)
        shutil.copy(twin.home / "logs" / LEDGER, agent.home / "logs" / "ledger-OFFICE.jsonl")
    else:
        agent.cycle(code=1)
        twin("pin", 1)
        put_back(agent, twin, database)
    said = agent.cycle(code=1).err
    assert "resume" in said and "each thread is read" in said
    assert writes(agent) == 6


@pytest.mark.parametrize("database", ["older", "deleted"])
def test_decisions_that_are_newer_than_the_ledger_come_from_the_audit_log(agent, database):
    agent.add_posts(1)
    agent.cycle(mode="--approve")
    [draft] = agent.inbox()
    agent("inbox", "approve", draft["id"], "--yes")
    twin = twin_of(agent)
    agent.clock.sleep(60)
    agent("inbox", "reject", draft["id"], "--yes")
    agent("pin", 1)
    agent("forget", "--author", "heron", "--yes")
    put_back(agent, twin, database)
    assert "agent.db" in agent.cycle().err
    assert writes(agent) == 0
    assert agent("pin", "--json").json[0]["pinned"] and "heron" in agent("forget", "--list").out
    assert agent("verify").err == ""


def test_failures_before_a_success_do_not_stop_an_agent_that_loses_its_database(agent, lose):
    for _ in range(2):
        agent.add_posts(4)
        agent.sandbox.add_fault("reject_answer", times=3)
        agent.cycle(code=None)
    lose()
    assert "each thread is read" not in (status := agent("status", "--offline", "--json")).err
    assert status.json["challenge_streak"] == 0


def test_restoring_an_earlier_backup_over_the_home_keeps_what_was_sent_and_the_standing(agent, make_agent):
    backup = agent("backup", "--json").json["path"]
    agent.add_posts(7)
    agent.sandbox.add_fault("reject_answer")
    agent.cycle(code=1)
    failed = states(agent, "comment")
    agent("restore", backup, "--replace")
    assert states(agent, "comment") == failed
    assert "resume" in agent.cycle(code=1).err
    assert writes(agent) == 5

    agent("restore", make_agent()("backup", "--json").json["path"], "--replace")
    assert states(agent) == []


def test_seeds_are_not_used_again_and_nobody_is_unfollowed_for_posts_that_were_forgotten(agent):
    agent.configure(posts_per_day=4)
    agent.add_posts(3, author="heron")
    agent.add_posts(2)
    agent.cycle()
    agent.clock.sleep(5 * 3600)
    for _ in range(2):
        agent.cycle()
        agent.clock.sleep(5 * 3600)
    posts = states(agent, "post")
    delete_database(agent)
    agent.cycle()
    assert states(agent, "post") == posts != []

    agent.clock.sleep(61 * 86400)
    agent.configure(submolts=["philosophy"])
    delete_database(agent)
    with agent.sandbox._world() as world:
        for item in world.items.values():
            item.deleted = True
    agent.add_posts(1, submolt="philosophy")
    agent.cycle()
    assert agent.sandbox.follows_of("wren") == {"heron"}


def test_a_forgotten_pattern_is_not_learned_again(agent):
    agent.ollama.script["distill"] = {"observations": ["I noticed that the heron asks about tides before it agrees."]}
    agent.add_posts(1)
    agent.cycle()
    agent("distill")
    agent("forget", "--pattern", agent("patterns", "search", "heron", "--json").json[0]["id"], "--yes")
    delete_database(agent)
    assert agent("distill", "--json").json["dropped"] == {"forgotten": 1}


@pytest.mark.parametrize("arrives", ["logs", "database", "conflicted copy", "episodes"])
def test_what_either_twin_has_sent_is_not_sent_again(agent, arrives):
    agent.configure(upvotes_per_day=5)
    twin = twin_of(agent)
    twin.configure(submolts=["philosophy"])
    agent.add_posts(1)
    agent.add_posts(1, submolt="philosophy")
    for one in (agent, twin):
        one.cycle()
    agent("pin", 1)
    if arrives == "logs":
        shutil.copytree(twin.home / "logs", agent.home / "logs", dirs_exist_ok=True)
    elif arrives == "database":
        put_database(agent, twin.home / "agent.db")
    elif arrives == "episodes":
        for path in twin.home.glob("logs/2*"):
            shutil.copy(path, agent.home / "logs")
    else:
        shutil.copy(twin.home / "logs" / LEDGER, agent.home / "logs" / "ledger (conflicted copy 2026-12-25).jsonl")
    agent.configure(submolts=["general", "philosophy"])

    assert "agent.db" in agent.cycle().err
    assert writes(agent) == 4
    assert agent("pin", "--json").json[0]["pinned"]
    rows = kept_rows(agent)
    delete_database(agent)
    agent("rebuild")
    assert kept_rows(agent) == rows


def test_a_draft_that_one_twin_has_sent_is_not_queued_again_by_the_other(agent):
    agent.add_posts(1)
    agent.cycle(mode="--approve")
    twin, [draft] = twin_of(agent), agent.inbox()
    for one in (agent, twin):
        one("inbox", "approve", draft["id"], "--yes")
    agent.cycle()
    shutil.copy(twin.home / "logs" / LEDGER, agent.home / "logs")
    assert states(agent) == [("published", "")]


def test_a_ledger_that_arrives_while_the_home_is_open_is_read_before_the_next_write(agent):
    twin = twin_of(agent)
    twin("pin", 1)
    with agent.workspace() as workspace:
        shutil.copy(twin.home / "logs" / LEDGER, agent.home / "logs")
        with workspace.db.transaction():
            assert workspace.db.get("pinned_clauses")


def test_an_older_database_under_the_journal_of_a_killed_session_is_not_trusted(agent):
    older = copy_database(agent)
    agent.add_posts(2)
    agent.cycle()
    agent.add_posts(1)
    kill_at(agent, Trap().after(agent, "verify"))
    shutil.copy(older, agent.home / "agent.db")
    if agent.cycle(code=None).code:
        agent("rebuild")
        agent.cycle()
    ledger.check_at_most_once(agent, set())
    assert len(agent.comments()) == 3


@pytest.mark.parametrize(
    ("change", "found"),
    [
        pytest.param(lambda data: b"", ["mended"], id="emptied"),
        pytest.param(lambda data: data[: len(data) - 900], ["mended", "torn"], id="cut"),
        pytest.param(lambda data: data + b'{"ts": "2026', [], id="torn at its end"),
        pytest.param(lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"), [], id="saved another way"),
    ],
)
def test_a_ledger_that_has_suffered_is_made_whole_from_the_database(agent, change, found):
    agent.add_posts(1)
    agent.cycle()
    path = agent.home / "logs" / LEDGER
    path.write_bytes(change(path.read_bytes()))
    assert [kind for kind, _ in findings(agent)] == found
    agent("pin", 1)
    rows = kept_rows(agent)
    delete_database(agent)
    agent("rebuild")
    assert kept_rows(agent) == rows


def test_after_a_gap_in_the_ledger_the_episodes_and_the_platform_are_asked(agent):
    agent.add_posts(2)
    agent.sandbox.add_fault("reject_answer", times=1)
    agent.cycle(code=None)
    path = agent.home / "logs" / LEDGER
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if '"outbox"' not in line))
    assert "altered" in dict(findings(agent, 1))
    delete_database(agent)
    assert "each thread is read" in agent.cycle().err
    assert writes(agent) == 2


def test_a_ledger_of_a_later_version_is_refused(agent):
    with (agent.home / "logs" / LEDGER).open("a") as log:
        log.write('{"format": 999, "rows": []}\n')
    assert "Upgrade" in agent("inbox", code=1).err


def test_verify_finds_a_row_that_the_ledger_does_not_bear_out_and_rebuild_mends_it(agent):
    agent.add_posts(1)
    agent.cycle()
    agent("distill")
    with closing(sqlite3.connect(agent.home / "agent.db", isolation_level=None)) as db:
        db.execute("DELETE FROM outbox")
    assert findings(agent, 1) == [("altered", "agent.db, table outbox")]
    done = agent("rebuild", "--json").json
    assert (done["mended"], done["published"], done["patterns"], done["undistilled"]) == (1, 1, 1, 0)
    assert findings(agent) == []


def test_rebuild_keeps_a_damaged_database_and_says_what_only_distill_brings_back(agent):
    agent.add_posts(2)
    agent.cycle()
    agent("distill")
    (agent.home / "agent.db").write_bytes(damaged := (agent.home / "agent.db").read_bytes()[:9000])
    assert "rebuild" in agent("status", code=1).err
    assert "distill` can bring those of 2 episodes" in agent("rebuild").out
    assert [path.read_bytes() for path in agent.home.glob("agent.db.damaged-*")] == [damaged]
    agent("distill")
    assert agent("status", "--offline", "--json").json["patterns"] == 2


def test_a_backup_that_meets_a_damaged_database_names_rebuild(agent):
    data = (path := agent.home / "agent.db").read_bytes()
    path.write_bytes(data[:8192] + bytes(40_000) + data[48_192:])
    assert "rebuild" in agent("backup", code=1).err
    agent("rebuild")
    agent("backup")


def test_a_fork_has_what_the_logs_of_its_source_hold(agent, lose):
    agent("pin", 1)
    lose()
    agent("fork", agent.home, "copy")
    assert agent("--home", "copy", "pin", "--json").json[0]["pinned"]


@pytest.fixture
def released(make_agent):
    return unpack_format_1(make_agent(init=False))


def test_a_released_home_can_be_rebuilt_after_its_first_opening(released):
    older, before = copy_database(released), kept_rows(released)
    with next(released.home.glob("logs/2*")).open("a") as log:
        log.write('{"ts": "torn')
    assert released("history").err == ""
    rows = kept_rows(released)
    assert "restored_at" not in str(rows["state"])
    assert {name: rows[name] for name in before if name != "state"} == {n: before[n] for n in before if n != "state"}
    delete_database(released)
    released("rebuild")
    assert kept_rows(released) == rows

    released("forget", "--undo", "author0", "--yes")
    rows = kept_rows(released)
    put_database(released, older)
    assert released("forget", "--list", "--json").json == []
    assert kept_rows(released) == rows
    assert released("status", "--offline", "--json").json["patterns"] == 4


def test_a_released_home_that_lost_its_database_first_gets_what_its_logs_hold(released):
    delete_database(released)
    done = released("rebuild", "--json")
    assert (done.json["published"], done.json["pins"], done.json["forgettings"]) == (4, 1, 1)
    assert "history are gone" in done.err and "each thread is read" in done.err and "2.x" not in done.err


def test_a_released_home_whose_database_is_older_than_its_logs_is_brought_up_to_them(released):
    """As after following the first release's advice to put a backup's agent.db back."""
    with closing(sqlite3.connect(released.home / "agent.db", isolation_level=None)) as db:
        db.execute("DELETE FROM outbox WHERE rowid = (SELECT max(rowid) FROM outbox WHERE state = 'published')")
        queue = "UPDATE outbox SET state = 'ready', entry = json_set(entry, '$.state', 'ready')"
        db.execute(f"{queue} WHERE state = 'rejected' OR rowid = 1")
        db.execute("DELETE FROM forgettings")
        db.execute("DELETE FROM state WHERE name GLOB 'head:*' OR name = 'pinned_clauses'")
    done = released("rebuild", "--json")
    assert (done.json["published"], done.json["pins"], done.json["forgettings"]) == (4, 1, 1)
    assert sorted(state for state, _ in states(released)) == [*["published"] * 4, "rejected", "waiting"]
    assert "was behind the logs" in done.err
