"""What saves or inspects a home works when the home cannot be written, and a killed restore loses nothing."""

import ctypes
import os
import resource
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.agent import Result

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


def obey_permissions():
    """For a child process. The superuser would otherwise write where nobody may."""
    if os.geteuid() == 0 and sys.platform == "linux":
        assert ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0) == 0


def no_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def run(agent, limit, *arguments):
    process = agent.spawn(*arguments, preexec_fn=limit)
    out, err = process.communicate()
    assert process.returncode == 0, err
    return Result(0, out, err)


def contents(home):
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in (home, *home.rglob("*"))}


def leave_as_after_a_kill(agent):
    """With a change that is only in the write-ahead file, and without that file's index."""
    database, spare = agent.home / "agent.db", agent.home.parent / "spare"
    with closing(sqlite3.connect(database, isolation_level=None)) as db:
        db.execute("INSERT INTO patterns (id, text, model, prompt, valid_from) VALUES ('late', 'Tides.', '', '', 1)")
        shutil.copytree(agent.home, spare, ignore=shutil.ignore_patterns("*-shm"))
    shutil.rmtree(agent.home)
    spare.rename(agent.home)


@pytest.mark.parametrize("killed", [False, True])
def test_a_read_only_home_can_be_saved_and_inspected(agent, tmp_path, killed):
    agent.add_posts(1)
    agent.cycle()
    (agent.home / "rules" / "new.md").write_text("Be brief.")
    if killed:
        leave_as_after_a_kill(agent)
    for path in (agent.home, *agent.home.rglob("*")):
        path.chmod(path.stat().st_mode & ~0o222)
    before = contents(agent.home)

    status = run(agent, obey_permissions, "status", "--json").json
    assert status["patterns"] == killed and status["last_publication"] and "read-only" in status["needs"][0]
    assert run(agent, obey_permissions, "history", "--json").json[0]["path"] == "rules/new.md"
    assert run(agent, obey_permissions, "verify", "--json").json["ok"]
    run(agent, obey_permissions, "export", tmp_path / "out")
    assert (tmp_path / "out" / "rules" / "new.md").read_text() == "Be brief."
    run(agent, obey_permissions, "backup", tmp_path / "saved.tar.gz")
    assert contents(agent.home) == before

    agent("restore", tmp_path / "saved.tar.gz", "--home", tmp_path / "new")
    assert agent("verify", "--json", "--home", tmp_path / "new").json["ok"]
    assert agent("status", "--json", "--offline", "--home", tmp_path / "new").json["patterns"] == killed


def test_a_home_can_be_inspected_when_no_file_may_grow(agent):
    agent.add_posts(1)
    agent.cycle()
    leave_as_after_a_kill(agent)
    status = run(agent, no_room, "status", "--json").json
    assert status["patterns"] == 1 and "cannot be written" in status["needs"][0]
    assert run(agent, no_room, "history", "--json").json[0]["source"] == "init"
    assert run(agent, no_room, "verify", "--json").json["ok"]
    assert agent("status", "--json").json["patterns"] == 1


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_restore_that_is_killed_at_a_rename_leaves_one_whole_home(agent, tmp_path, renames):
    agent("backup", tmp_path / "saved.tar.gz")
    (agent.home / "identity.md").write_text("I came later.")
    if not (child := os.fork()):
        rename, done = Path.rename, []

        def dying(path, target):
            if len(done) < renames:
                done.append(rename(path, target))
            if len(done) == renames:
                os._exit(0)

        Path.rename = dying
        try:
            agent("restore", tmp_path / "saved.tar.gz", "--replace")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0 and list(agent.home.parent.glob(".restoring-*"))

    said = agent("status", "--offline").err
    old = next(agent.home.parent.glob("home-replaced-*"), agent.home)
    assert (old / "identity.md").read_text() == "I came later." and (old == agent.home) == (renames == 0)
    assert (str(old) in said) == (renames == 1)
    assert agent("verify", "--json").json["ok"] and not list(agent.home.parent.glob(".restoring-*"))
