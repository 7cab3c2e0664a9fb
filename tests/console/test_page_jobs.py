import threading
import time

from tests.support.console import stage
from tests.support.ollama import prose


def test_one_job_runs_at_a_time_and_says_why_it_did_not_finish(agent, visitor):
    def start(status=200):
        page = visitor.open(f"inbox/{proposal}")
        action, fields = page.form("approve")
        page.forms = [(action.replace("/approve", "/start"), fields)]
        return visitor.submit(page, "start", {"job": "rehearsal"}, status)

    def when_ended():
        while visitor.http.get(f"{visitor.link}progress", timeout=60).json()["running"]:
            time.sleep(0.2)
        return visitor.open(f"inbox/{proposal}").text

    proposal, may_go_on = stage(agent, "I am new.\n"), threading.Event()
    agent.ollama.script["comment"] = lambda call: may_go_on.wait(60) and prose(1)
    running = start()
    assert "is still running" in start(409).text
    visitor.submit(running, "stop")
    may_go_on.set()
    assert "You stopped it" in when_ended()

    agent.ollama.models.clear()
    start()
    assert "did not finish" in (text := when_ended()) and "ollama pull" in text
