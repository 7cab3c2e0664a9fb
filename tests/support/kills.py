"""Real `kill -9` at chosen points of a command, and what must hold after the next start."""

import multiprocessing
import os
import signal
import sys
from pathlib import Path

from contemplative_agent.cli.context import Context
from contemplative_agent.cli.main import main
from contemplative_agent.home.journal import read_records
from contemplative_agent.social.outbox import UNSETTLED, Outbox
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.history import History
from contemplative_agent.values.proposal import Edit, Proposal
from tests.legacy.old_home import OldHome
from tests.support import ledger
from tests.support.agent import running_agent
from tests.support.losses import delete_database, kept_rows, unpack_format_1
from tests.support.ollama import prose

# The calls into the system at which a kill makes a difference. Each is a point before it and one after it.
_EFFECTS = {"execute", "executemany", "executescript", "commit", "write", "flush", "fsync", "replace", "unlink"}
_EFFECTS |= {"sendall", "recv_into", "rename"}
_READERS = ("rows", "column", "value", "kept_tables")
_PRELOAD = ("adapters.moltbook.connect", "cli.review", "learning.distill", "legacy.migration", "legacy.opening")


def _child(env, command, point, exact, outbox, pipe):
    output = Path(env["HOME"]) / "output"
    sys.stdout = sys.stderr = output.open("w", buffering=1)
    if not outbox:  # the intent is no longer stored before a write
        update = Outbox.update
        Outbox.update = lambda self, entry, **changes: (
            entry.model_copy(update=changes) if changes.get("state") in UNSETTLED else update(self, entry, **changes)
        )
    passed = 0

    def watch(frame, event, function):
        nonlocal passed
        if event.startswith("c_") and function.__name__ in _EFFECTS:
            if function.__name__ == "replace" and function.__module__ != "posix":
                return
            callers = (frame, frame.f_back, frame.f_back.f_back)
            if any(caller and caller.f_code.co_name in _READERS for caller in callers):
                return  # reading changes nothing
            passed += 1
            if passed == point:
                os.kill(os.getpid(), signal.SIGKILL) if exact else pipe.send("now")

    sys.setprofile(watch)
    main(command, Context(env, output.parent))
    sys.setprofile(None)
    pipe.send(passed)


def _run(agent, command, point, exact=True, outbox=True):
    """An inexact kill comes from outside while the command runs on, so it can land inside a system call.
    Returns whether it was killed, how many points it passed if not, and its output."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *(f"contemplative_agent.{name}" for name in _PRELOAD)])
    ours, theirs = context.Pipe()
    child = context.Process(target=_child, args=(agent.env, command, point, exact, outbox, theirs))
    child.start()
    theirs.close()
    try:
        said = ours.recv()
    except EOFError:
        said = None
    if said == "now":
        child.kill()
    child.join()
    assert child.exitcode in (0, -9), (agent.home.parent / "output").read_text()
    return child.exitcode == -9, said, (agent.home.parent / "output").read_text()


def _session(agent):
    agent.configure(posts_per_day=1, upvotes_per_day=5)
    agent.add_posts(1)
    agent.cycle()
    [comment] = agent.comments()
    agent.sandbox.add_comment(comment.post_id, "heron", "Why in that order?", parent_id=comment.id)
    agent.add_posts(3)
    output = yield ["run", "--once", "--no-pacing", "--auto"]
    for _ in range(2):
        agent.cycle(code=None)
        agent.clock.sleep(2 * 3600)
    ledger.check_at_most_once(agent, set())
    ledger.check_records(agent, ledger.logged(agent), ledger.acknowledged(output), settled=True)
    assert len(agent.comments("verified")) >= 4, "more than the text under way was lost"


def _distill(agent):
    for _ in range(5):
        agent.add_episode()
    yield ["distill", "--days", "2"]
    agent("distill", "--days", 2)
    with agent.workspace() as workspace:
        cited = workspace.db.column("SELECT episode FROM pattern_sources")
    assert len(cited) == len(set(cited)) == 5, "an episode was lost or learned twice"
    assert len(agent.ollama.of("distill")) <= 6, "more than one call was repeated"


def _migrate(agent):
    old = OldHome(agent)
    cited = [old.log(days_ago=6) for _ in range(3)]
    old.write("knowledge.json", [old.pattern(n, cites=cited[n % 3 : n % 3 + 1]) for n in range(12)])
    old.stage("ask.md", f"# Ask\n\n{prose('skill')}\n", "skills/ask.md")
    before = old.files()
    yield ["migrate"]
    taken = agent("migrate", "--json").json["taken"]
    assert (taken["patterns"], taken["traced"], agent("status", "--json").json["patterns"]) == (12, 12, 12)
    assert (len(agent.inbox()), old.rows("SELECT count(*) FROM vectors")) == (1, [(12,)])
    assert before.items() <= old.files().items(), "a file of 2.x was changed"


def _approval(agent):
    before = ledger.value_files(agent)
    retired = next(path for path in before if path.startswith("skills/"))
    texts = {"identity.md": "I am new.\n", "rules/added.md": "Ask first.\n", retired: None}
    edits = tuple(Edit.of(path, before.get(path), text) for path, text in texts.items())
    proposal = Proposal(kind="identity", title="Three files", command="test", created_at=0, edits=edits)
    with agent.workspace() as workspace:
        Gate(workspace).stage(proposal)
    output = yield ["inbox", "approve", proposal.id, "--yes"]
    waits = bool(agent.inbox())
    after = {path: data for path, data in (before | {edit.path: edit.data for edit in edits}).items() if data}
    assert ledger.value_files(agent) == (before if waits else after), "a change is half applied"
    assert not (waits and "Approved" in output), "an acknowledged approval was lost"
    assert len(_decisions(agent, "approved")) == 1 - waits, "the audit log and the history disagree"
    assert len(agent("history", "--json").json) == 2 - waits


def _decisions(agent, decision):
    """A line that a kill has torn is passed over."""
    return [record for record in read_records(agent.home / "logs" / "audit.jsonl") if record["decision"] == decision]


def _forget(agent):
    for author in ("heron", "heron", "finch"):
        agent.add_episode(target_agent=author)
    agent("distill", "--days", 2)
    output = yield ["forget", "--author", "heron", "--yes"]
    done = len(agent("forget", "--list", "--json").json)
    assert len(_decisions(agent, "forgot")) == done, "the audit log and the database disagree"
    assert agent("status", "--offline", "--json").json["patterns"] == 3 - 2 * done, "a forgetting is half applied"
    assert done or "--undo" not in output, "an acknowledged forgetting was lost"


def _revert(agent):
    before = ledger.value_files(agent)
    with agent.workspace() as workspace, (history := History(workspace)).changing():
        change = history.record({"identity.md": b"I am new.\n", "rules/added.md": b"Ask first.\n"}, "command", "test")
    changed = ledger.value_files(agent)
    yield ["revert", change, "--yes"]
    changes = agent("history", "--json").json
    done = len(changes) == 3
    assert done or len(changes) == 2, "a kill was taken for an edit by hand"
    assert ledger.value_files(agent) == (before if done else changed), "a revert is half applied"
    assert len(_decisions(agent, "changed")) == len(changes), "the audit log and the history disagree"


def _busy_home(agent):
    """Returns its backup, which lacks a comment and a pin."""
    agent.add_posts(1)
    agent.cycle()
    backup = agent("backup", "backup.tar.gz", "--json").json["path"]
    agent.add_posts(1)
    agent.cycle()
    agent("pin", 1)
    return backup


def _goes_on(agent):
    agent.add_posts(1)
    agent.cycle()
    ledger.check_at_most_once(agent, set())
    assert len(agent.comments("verified")) == 3


def _restore(agent):
    backup, values = _busy_home(agent), ledger.value_files(agent)
    yield ["restore", backup, "--replace"]
    if (status := agent("status", "--offline", code=None)).code:
        assert "restore" in status.err, "the home is gone without a word"
        agent("restore", backup, "--replace")
    assert ledger.value_files(agent) == values
    homes = [agent.home, *agent.home.parent.glob("home-replaced-*")]
    assert any("pinned" in (home / "logs" / "audit.jsonl").read_text() for home in homes), "the replaced home is lost"
    _goes_on(agent)


def _rebuild(agent):
    _busy_home(agent)
    rows = kept_rows(agent)
    (agent.home / "agent.db").write_bytes(b"damaged" * 1000)
    yield ["rebuild"]
    agent("rebuild")
    assert kept_rows(agent) == rows, "the database is not what it was"
    _goes_on(agent)


def _upgrade(agent):
    unpack_format_1(agent)
    before = kept_rows(agent)
    yield ["history"]
    agent("history")
    delete_database(agent)
    agent("rebuild")
    rows = kept_rows(agent)
    assert all(rows[table] == before[table] for table in before.keys() - {"state"}), "the ledger began without a row"
    assert agent("pin", "--json").json[0]["pinned"]


SCENES = {"run": _session, "distill": _distill, "migrate": _migrate, "approve": _approval}
SCENES |= {"forget": _forget, "revert": _revert, "restore": _restore, "rebuild": _rebuild, "upgrade": _upgrade}


def trial(folder, scene, point=0, **how):
    """Set the scene, kill its command at `point`, start again and check. Point 0 kills nothing, and counts them."""
    folder.mkdir()
    with running_agent(folder, init=scene not in ("migrate", "upgrade")) as agent:
        play = SCENES[scene](agent)
        killed, points, output = _run(agent, next(play), point, **how)
        try:
            play.send(output)
        except StopIteration:
            assert agent("verify", "--json").json["ok"]
    return killed if point else points
