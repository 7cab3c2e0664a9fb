"""Each fault that was measured in Contemplative Agent 2.x, with the outcome that is right."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.session.helpers import PATIENCE, Trap, kill_at, rewrite, status
from tests.support.learned import add_theme, kill_at_call, shown
from tests.support.ollama import word_vector


def answered(agent):
    return sorted(comment.post_id for comment in agent.comments())


def test_ten_accepted_comments_time_out(make_agent):
    agent = make_agent(challenges=False)
    posts = agent.add_posts(10)
    agent.sandbox.add_fault("store_then_drop")
    for _ in range(3):
        agent.cycle(code=None)
        agent.clock.sleep(3600)
    assert answered(agent) == sorted(posts)
    assert (len(agent.sent("create_comment")), len(agent.episodes("comment"))) == (10, 10)


def test_killed_after_its_sixth_comment(agent):
    posts, trap = agent.add_posts(10), Trap()
    rewrite(agent, "verify", lambda body: trap() if len(agent.sent("verify")) == 6 else None)
    kill_at(agent, trap)
    agent.cycle()
    assert (answered(agent), len(agent.episodes("comment"))) == (sorted(posts), 10)


def test_killed_during_distill(agent):
    for _ in range(4):
        agent.add_episode()
    kill_at_call(agent, "distill", 4, "distill", "--days", 2)
    assert status(agent)["patterns"] == 3


def test_a_log_line_torn_mid_character(agent):
    agent.add_episode()
    [log] = (agent.home / "logs").glob("2*.jsonl")
    log.write_bytes(log.read_bytes() + '{"ts": "2026", "data": {"content": "猫'.encode()[:-1])
    agent.add_posts(1)
    agent.cycle()
    assert agent("distill", "--days", 2, "--json").json["episodes"] == 2
    assert agent("report", "--json").json["activity"]["comment"] == 2


def test_a_corrupt_store(agent):
    agent.add_episode()
    (agent.home / "agent.db").write_bytes(damaged := b"not a database" * 500)
    result = agent("distill", "--days", 2, code=1)
    assert "agent.db" in result.err and "added" not in result.out
    assert (agent.home / "agent.db").read_bytes() == damaged


def test_a_pattern_that_contains_bearer_of(agent):
    agent.add_episode()
    text = "I noticed that the bearer of bad news gets the fewest answers."
    agent.ollama.script["distill"] = {"observations": [text]}
    agent("distill", "--days", 2)
    assert agent("patterns", "search", "bearer", "--json").json[0]["text"] == text


def test_distill_ends_while_run_starts(agent):
    for _ in range(3):
        agent.add_episode()
    agent.add_posts(1)
    agent.ollama.script["judgment"] = trap = Trap()
    with agent.spawn("run", "--once", "--no-pacing", "--auto") as session:
        assert trap.reached.wait(PATIENCE)
        agent("distill", "--days", 2)
        trap.released.set()
        session.communicate(timeout=PATIENCE)
    assert (session.returncode, status(agent)["patterns"], len(agent.comments("verified"))) == (0, 3, 1)


@pytest.fixture
def proposal(agent):
    add_theme(agent, "tide")
    agent("distill-identity", "--fresh")
    return shown(agent)[0]


def test_identity_edited_by_hand_after_staging(agent, proposal):
    (agent.home / "identity.md").write_text("Mine.")
    agent("adopt-staged", "--yes", code=1)
    assert ((agent.home / "identity.md").read_text(), shown(agent)[0]["text"]) == ("Mine.", proposal["text"])


def test_adopt_staged_without_a_terminal(agent, proposal):
    with agent.spawn("adopt-staged") as process:
        process.communicate(timeout=PATIENCE)
    assert (process.returncode, [item["id"] for item in agent.inbox()]) == (0, [proposal["id"]])


def test_a_view_saved_with_a_bom(agent):
    wanted = add_theme(agent, "tide")
    add_theme(agent, "kiln")
    (agent.home / "views" / "sea.md").write_text("---\nthreshold: 0.6\n---\ntidea tideb tidec tided", "utf-8-sig")
    assert {match["id"] for match in agent("patterns", "view", "sea", "--json").json} == set(wanted)


def test_the_embedding_model_changed(agent):
    add_theme(agent, "tide")
    before = agent("patterns", "view", "self_reflection", "--json").json
    agent.ollama.embedder, agent.ollama.embedding_digest = lambda text: word_vector(text, 384, "other"), "b" * 64
    assert len(agent("patterns", "view", "self_reflection", "--json").json) == len(before) > 0
    assert agent("insight", "--json").json["proposals"]


def test_ollama_down(agent):
    with agent.ollama.serve() as closed_again:
        agent.env["OLLAMA_BASE_URL"] = closed_again
    assert "ollama serve" in agent("run", "--auto", code=1).err
    assert agent.sandbox.requests == []


def test_the_default_mode_under_cron(agent):
    agent.configure(inbox_drafts=3)
    agent.add_posts(8)
    agent("run", "--session", 60)
    assert (len(agent.ollama.of("comment")), len(agent.inbox()), agent.sent()) == (3, 3, [])


def test_installed_from_a_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    env = {"PYTHONPATH": str(tmp_path / "site"), "HOME": str(tmp_path)}
    where = "import contemplative_agent as package; print(package.__file__)"
    for arguments, expected in (
        (["-c", where], str(tmp_path / "site")),
        (["-m", "contemplative_agent", "--help"], "distill"),
        (["-m", "contemplative_agent", "init"], "identity.md"),
        (["-m", "self_agent", "--help"], "chat"),
    ):
        done = subprocess.run([sys.executable, *arguments], env=env, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, expected in done.stdout) == (0, True), done.stderr
