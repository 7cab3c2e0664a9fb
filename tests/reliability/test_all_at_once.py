import threading

from tests.session.helpers import PATIENCE
from tests.support import ledger
from tests.support.console import running_console, stage


def test_run_distill_console_and_backup_at_once_lose_nothing(agent, tmp_path):
    posts = agent.add_posts(8)
    for _ in range(8):
        agent.add_episode(days_ago=1)
    rules = {f"rules/new-{n}.md": f"Rule {n} stands.\n" for n in range(6)}
    proposals = [stage(agent, text, path, "rule") for path, text in rules.items()]
    # Both jobs are in the middle of their work, and go on together with the backup and the approvals.
    together, waiting = threading.Barrier(3), {"comment", "distill"}

    def meet(call):
        if call.purpose in waiting:
            waiting.remove(call.purpose)
            together.wait(PATIENCE)

    agent.ollama.script |= {"comment": meet, "distill": meet}
    with running_console(agent) as visitor:
        jobs = [agent.spawn("run", "--once", "--no-pacing", "--auto"), agent.spawn("distill", "--days", 2)]
        together.wait(PATIENCE)
        jobs.append(agent.spawn("backup", tmp_path / "backup.tar.gz"))
        for proposal in proposals:
            visitor.submit(visitor.open(f"inbox/{proposal}"), "approve")
        outputs = [job.communicate(timeout=PATIENCE) for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0, 0], outputs

    assert sorted(comment.post_id for comment in agent.comments("verified")) == sorted(posts)
    own = [episode for episode in ledger.logged(agent) if "id" in episode]
    ledger.check_records(agent, own, ledger.acknowledged(outputs[0][1]), settled=True)
    assert {path: (agent.home / path).read_text() for path in rules} == rules
    agent("distill", "--days", 2)
    assert len(agent.ollama.of("distill")) == agent("status", "--json").json["patterns"] == 16
    agent("verify")
    for command in (["restore", tmp_path / "backup.tar.gz"], ["verify"]):
        agent("--home", tmp_path / "restored", *command)
