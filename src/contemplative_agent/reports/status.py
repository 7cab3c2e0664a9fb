"""How a home stands, read from disk alone."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from contemplative_agent.home.clock import DAY, day_of, iso
from contemplative_agent.home.locks import is_running
from contemplative_agent.home.set_back import SLACK
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.distilled import DistilledEpisodes
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.social.counts import LAST_SESSION, LastSession
from contemplative_agent.social.outbox import TEXT_KINDS, UNSENT, UNSETTLED, Outbox
from contemplative_agent.social.pacing import Pacing
from contemplative_agent.social.platform import Kind
from contemplative_agent.social.steering import pause_notice, steering_report
from contemplative_agent.values.documents import take_inventory

_LITTLE = 3  # texts
_IDLE_SESSIONS, _IDLE_FOR, _NO_SESSION_FOR = 3, 2 * DAY, 7 * DAY
_INBOX = "{items} in the inbox. See `contemplative-agent inbox`."
_WHY = {
    "paused": "you paused it",
    "inbox_full": "the inbox was full, so nothing more was drafted",
    "daily_cap": "a daily cap was reached",
    "rate_limited": "the platform asked for a pause",
    "backing_off": "it was resting after a failed write",
    "outcomes_unknown": "earlier writes are not settled",
    "out_of_time": "its time ran out",
    "author_cap": "some authors had had their share of answers",
}

# Proposals are counted here, since the gate is slow to import. One that failed its trial does not wait.
_WAITING = """SELECT count(*) FROM {} WHERE state = 'waiting'
AND coalesce(json_extract(proposal, '$.evidence.trial.verdict'), 'works') IN ('works', 'untried')"""


def home_status(workspace: Workspace) -> dict[str, Any]:
    """Its `needs` say what needs a person, each under its reason code."""
    pacing, account, outbox = Pacing(workspace), AccountHealth(workspace), Outbox(workspace)
    outbox.expire()
    pending = outbox.count("waiting") + workspace.db.value(_WAITING.format("proposals"))
    due = pending - workspace.db.value(_WAITING.format("proposals") + " AND json_extract(proposal, '$.held')")
    last, obstacle = LAST_SESSION.get(workspace.db), account.obstacle()
    given_up = DistilledEpisodes(workspace.db).count_given_up()
    needs = {}
    if obstacle_to_writing := workspace.home.read_only:
        cure = "Free some space or mend the permissions. `backup PATH` saves it to another disk."
        needs["read_only"] = f"The home cannot be written ({obstacle_to_writing}), so nothing can run. {cure}"
    inventory = take_inventory(workspace.home)
    if fault := inventory.problem(workspace.home):
        needs[fault.reason] = str(fault)
    elif not inventory.values.core:
        needs["no_values"] = "There are no values. Run `contemplative-agent init`."
    if paused := pause_notice(workspace):
        needs["paused"] = paused
    if obstacle:
        needs[obstacle.reason] = str(obstacle)
    elif last and last.problem and last.problem not in needs.values():
        needs["session_failed"] = f"The last session failed. {last.problem}"
    if spam := account.spam():
        needs[spam.reason] = str(spam)
    if last and not needs and not pending:
        needs |= _standstill(workspace, last)
    if due:
        needs["inbox"] = _INBOX.format(items=count(due, "item"))
    if given_up:
        cure = "`distill --all` tries them again after a change of model or prompt."
        needs["distill_gave_up"] = f"Distill gave up on {count(given_up, 'episode')}. {cure}"
    kinds: tuple[Kind, ...] = ("comment", "post", "upvote")
    return {
        "home": str(workspace.home.root),
        "episodes": EpisodeLog(workspace).count(),
        "patterns": PatternStore(workspace.db).live_count(),
        "pending": pending,
        "queued": len(outbox.in_state("ready")),
        "unsettled": len(outbox.in_state(*UNSETTLED)),
        "quota": {f"{k}s": {"used": len(pacing.sent_today(k)), "cap": pacing.daily_cap(k)} for k in kinds},
        "rate_limits": {name: iso(until) for name, until in pacing.holds().items()},
        "challenge_streak": account.streak,
        "last_session": _last_session(workspace, last) if last else None,
        "last_publication": _last_publication(workspace),
        "running": is_running(workspace.home, "run"),
        "paused": bool(paused),
        "steering": steering_report(workspace),
        "values": [asdict(file) for file in inventory.files],
        "needs": needs,
    }


def _standstill(workspace: Workspace, last: LastSession) -> dict[str, str]:
    """An agent that has stopped acting is not well, whatever the cause."""
    now, settings = workspace.clock.now(), workspace.settings
    since, sessions = last.idle or (now, 0)
    if last.at > now + SLACK:
        cure = "If the clock is wrong, set it. If it is right, the next session adapts."
        return {"clock": f"The clock shows {iso(now)}, but the last session ended at {iso(last.at)}. {cure}"}
    if now - last.at > _NO_SESSION_FOR:
        cure = "Check the clock and the schedule, or `pause` the agent."
        return {"no_sessions": f"No session has run since {day_of(last.at)}. {cure}"}
    may_write = settings.comments_per_day or settings.posts_per_day
    if may_write and sessions >= _IDLE_SESSIONS and last.at - since >= _IDLE_FOR:
        cause = f"Nothing was written in the {sessions} sessions since {day_of(since)}."
        return {"idle": f"{cause} In the last, {_last_session(workspace, last)['why_little']}."}
    return {}


def _last_session(workspace: Workspace, last: LastSession) -> dict[str, Any]:
    end, outbox = _end_episode(workspace, last.at), Outbox(workspace)
    skips, stopped = dict(end.get("skips") or {}), bool(end.get("stopped"))
    # A cap on own posts or votes, which may be 0, is no reason for few comments.
    comments = outbox.sent_times(("comment", "reply"), last.at - DAY)
    capped = len(comments) + len(outbox.in_state(*UNSENT)) >= Pacing(workspace).daily_cap("comment")
    why_little = _why_little(last, skips, stopped=stopped, capped=capped)
    told = {name: value for name, value in asdict(last).items() if name != "idle"}
    return told | {"at": iso(last.at), "skips": skips, "stopped": stopped, "why_little": why_little}


def _end_episode(workspace: Workspace, at: float) -> Mapping[str, Any]:
    """What the session that ended then logged last. One that could not start logged nothing."""
    log = EpisodeLog(workspace)
    episodes = log.read(log.files(day_of(at - 1))[:2])
    ends = [e.data for e in episodes if e.type == "session" and e.text("event") == "end" and abs(at - e.at) < 1]
    return ends[-1] if ends else {}


def _why_little(last: LastSession, skips: Mapping[str, int], *, stopped: bool, capped: bool) -> str:
    done = last.done
    if sum(done.get(kind, 0) for kind in TEXT_KINDS) >= _LITTLE:
        return ""
    if last.problem:
        return "it failed"
    reasons = []
    if stopped:
        reasons.append("it was interrupted")
    if done.get("held"):
        reasons.append(f"{count(done['held'], 'draft')} went to the inbox for approval")
    reasons += [words for reason, words in _WHY.items() if reason in skips and (reason != "daily_cap" or capped)]
    if skips.get("low_relevance"):
        reasons.append(f"{count(skips['low_relevance'], 'post')} scored under comment_threshold")
    if last.faults:
        reasons.append("faults cost some of its work")
    usual = {*_WHY, "low_relevance", "no_seed", "post_cooldown", "own_post"}
    if others := [f"{number} {reason}" for reason, number in skips.items() if reason not in usual]:
        reasons.append(f"skipped: {', '.join(others)}")
    if reasons:
        return "; ".join(reasons)
    return "there were few new posts" if done.get("judged") else "there was nothing new to read"


def _last_publication(workspace: Workspace) -> dict[str, str] | None:
    entry = Outbox(workspace).last_publication()
    return {"at": iso(entry.sent_at or 0), "kind": entry.action.kind, "id": entry.id} if entry else None
