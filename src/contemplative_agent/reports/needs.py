"""What needs the owner now, the most pressing first. The digest opens with it, and notices are made of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from contemplative_agent.home.clock import DAY, HOUR, parse_time
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.schedule import NOTIFY, last_attempt, load_schedule
from contemplative_agent.home.text import count, one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.reports.dates import local_time
from contemplative_agent.reports.jobs import job_health, needs_attention
from contemplative_agent.reports.status import home_status
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.values.gate import Gate

_HALTS = ("suspended", "challenge_streak", "writes_failing")
STOPS = (*_HALTS, "no_values", "value_fault")
"""Nothing is published while one of these stands."""
_STANDSTILLS = ("idle", "no_sessions")  # what `status` says of silence
_IN_OUR_WORDS = (*_HALTS, "no_values", "paused", "distill_gave_up", "marked_spam", "clock", *_STANDSTILLS)
_SEE_STATUS = "`contemplative-agent status` gives the cause and the cure."


@dataclass(frozen=True)
class Need:
    cause: str
    text: str
    unquoted: str
    """The same without anything that the platform, another agent or the model wrote."""
    key: str = ""
    """Tells two occasions of one cause apart."""
    ids: tuple[str, ...] = ()


def owner_needs(workspace: Workspace) -> list[Need]:
    status = home_status(workspace)
    needs = [*_from_status(workspace, status), *_from_jobs(workspace, status), *_from_inbox(workspace)]
    explained = any(need.cause in (*STOPS, "paused", "inbox_full") for need in needs)
    if not explained and (silence := list(_silence(workspace, status))):
        return [need for need in needs if need.cause not in _STANDSTILLS] + silence
    return needs


def _from_status(workspace: Workspace, status: Mapping[str, Any]) -> Iterator[Need]:
    for cause, text in status["needs"].items():
        if cause in _IN_OUR_WORDS:
            # It is news again when it comes to stop the agent, or to take the owner's `resume`.
            obstacle = AccountHealth(workspace).obstacle()
            yield Need(cause, text, text, obstacle.cure if obstacle and obstacle.reason == cause else "")
        elif cause == "session_failed":
            # A stop has a need of its own while it stands, and is no news once it is lifted.
            if (reason := status["last_session"]["reason"] or "fault") not in (*STOPS, "marked_spam"):
                yield Need(cause, text, f"The last session failed ({reason}). {_SEE_STATUS}", reason)
        elif cause != "inbox":
            yield Need(cause, text, f"The agent needs you ({cause}). {_SEE_STATUS}")


def _from_jobs(workspace: Workspace, status: Mapping[str, Any]) -> Iterator[Need]:
    try:
        schedule = job_health(workspace.home, workspace.clock.now())
    except UsageError as damage:
        yield Need("job_failed", str(damage), f"The schedule is damaged. {damage.cure}")
        return
    for job in schedule["jobs"] if schedule else ():
        if not needs_attention(job, status["last_session"]):
            continue
        if job["outcome"] == "overdue":
            yield Need("job_overdue", job["problem"], job["problem"], job["name"])
        else:
            # The first failure is often a network that was not yet up, and the catch-up tries once more.
            last = last_attempt(workspace.home, job["name"])
            final = job["name"] != NOTIFY and (last.retry or workspace.clock.now() - last.at > HOUR)
            unquoted = f"The {job['name']} job failed. {_SEE_STATUS}"
            yield Need("job_failed" if final else "job_to_retry", job["problem"], unquoted, job["name"])


def _from_inbox(workspace: Workspace) -> Iterator[Need]:
    outbox = Outbox(workspace)
    if drafts := outbox.in_state("waiting"):
        full = sum(entry.is_text for entry in drafts) >= workspace.settings.inbox_drafts
        text = "The inbox is full, so the agent drafts nothing more. " if full else ""
        text += f"{count(len(drafts), 'draft waits', 'drafts wait')} for you in `contemplative-agent inbox`."
        text += f" {'The first' if drafts[1:] else 'It'} expires on {local_time(min(map(outbox.deadline, drafts)))}."
        yield Need("inbox_full" if full else "drafts", text, text, ids=tuple(entry.id for entry in drafts))
    for proposal in (proposal for proposal in Gate(workspace).waiting() if not proposal.held):
        days = int((workspace.clock.now() - proposal.created_at) // DAY)
        waits = f"A proposal ({proposal.kind}) " + (f"has waited {count(days, 'day')}" if days > 0 else "waits")
        show = f"`contemplative-agent inbox show {proposal.id}`"
        text = f"{waits}: {one_line(proposal.title, 120).rstrip('.')}. See {show}."
        yield Need("proposal", text, f"{waits}. See {show}.", ids=(proposal.id,))


def _silence(workspace: Workspace, status: Mapping[str, Any]) -> Iterator[Need]:
    """Counted from the last publication, else from the first episode, and never from before the schedule.
    An agent whose new drafts wait for its owner is not silent."""
    try:
        schedule = load_schedule(workspace.home)
    except UsageError:
        schedule = None
    log, published, session = EpisodeLog(workspace), status["last_publication"], status["last_session"]
    last = parse_time(published["at"]) if published else next((e.at for e in log.read(log.files()[:1])), None)
    drafted = [entry.created_at for entry in Outbox(workspace).in_state("waiting") if entry.is_text]
    now = workspace.clock.now()
    since = max((at for at in (last or 0, schedule.since if schedule else 0, *drafted) if at <= now), default=0)
    if not since or not 0 < workspace.settings.silent_hours * HOUR < workspace.clock.now() - since:
        return
    text = (
        f"Nothing has been published since {local_time(last)}." if last and published else "Nothing is published yet."
    )
    if not session or (parse_time(session["at"]) or 0) < workspace.clock.now() - workspace.settings.silent_hours * HOUR:
        text += " No session has ended lately: `contemplative-agent doctor` checks the schedule."
    elif session["why_little"]:
        text += f" In the last session, {session['why_little']}."
    yield Need("silent", text, text, published["id"] if published else "")
