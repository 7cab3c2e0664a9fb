"""A rehearsal or a trial that the page has started. One runs at a time, beside the requests."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from flask import current_app, redirect, url_for
from flask.typing import ResponseReturnValue

from contemplative_agent.console.site import Site, site
from contemplative_agent.evidence.inbox import explained
from contemplative_agent.evidence.rehearsal import examine, rehearse
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.retrial import try_again
from contemplative_agent.llm.mind import Mind, open_mind
from contemplative_agent.values.proposal import Proposal


class _JobStopped(Exception):
    """No `AgentError`, which the work might take for a model's failure and go on."""


@dataclass
class PageJob:
    kind: str
    proposal: Proposal
    link: str
    """The page that shows its result."""
    line: str = "Starting"
    running: bool = True
    stopping: bool = False
    problem: str = ""

    @property
    def share(self) -> float | None:
        """How far its present step has come, if that counts."""
        counted = re.search(r"(\d+) of ([1-9]\d*)$", self.line)
        return (int(counted[1]) - 1) / int(counted[2]) if counted else None

    def say(self, line: str) -> None:
        if self.stopping:
            raise _JobStopped
        self.line = one_line(line, 200)

    def run(self, home: Site) -> None:
        try:
            with replace(home, say=self.say).open(patient=True) as workspace:
                JOBS[self.kind](workspace, open_mind(workspace), self.proposal)
        except _JobStopped:
            self.problem = "You stopped it. The answers so far are kept, and a new start goes on from them."
        except AgentError as error:
            self.problem = str(error)
        except Exception as error:
            home.on_fault(error)
            self.problem = f"An unexpected {type(error).__name__}. `contemplative-agent console --verbose` shows where."
        finally:
            self.running = False


def _exam(workspace: Workspace, mind: Mind, proposal: Proposal) -> None:
    mind.check()
    examine(workspace, mind, proposal)
    workspace.say("Reading the changed clauses")
    explained(workspace, proposal, mind.embedder, mind)  # which keeps the readings


def _rehearsal(workspace: Workspace, mind: Mind, proposal: Proposal) -> None:
    _exam(workspace, mind, proposal)
    rehearse(workspace, mind, proposal)


JOBS: dict[str, Callable[[Workspace, Mind, Proposal], object]] = {
    "exam": _exam,
    "rehearsal": _rehearsal,
    "trial": try_again,
}


def current_job() -> PageJob | None:
    """The one that runs, or else the last."""
    found: PageJob | None = current_app.extensions.get("job")
    return found


def start(job: PageJob) -> None:
    if (other := current_job()) and other.running:
        raise AgentError(f"The {other.kind} of {other.proposal.id} is still running.", "Wait for it, or stop it.")
    current_app.extensions["job"] = job
    threading.Thread(target=job.run, args=(site(),), name=job.kind, daemon=True).start()


def progress() -> dict[str, Any]:
    job = current_job()
    if not job or not job.running:
        return {"running": False, "line": job.problem if job else ""}
    return {"running": True, "line": "Stopping after this answer" if job.stopping else job.line, "share": job.share}


def stop() -> ResponseReturnValue:
    if job := current_job():
        job.stopping = True
    return redirect(job.link if job else url_for("inbox"), 303)
