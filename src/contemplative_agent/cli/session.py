"""Running the agent: a session, how it stands, resuming it, and the platform's challenges."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.cli.steer import NeverAsks, steering_rows
from contemplative_agent.home.clock import DAY, HOUR, MINUTE, parse_time
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import has_terminal, say, show, show_json
from contemplative_agent.home.text import count

if TYPE_CHECKING:
    from contemplative_agent.llm.mind import Mind
    from contemplative_agent.social.session import SessionReport

MAX_PIPED_BYTES = 16 << 20
_IGNORED_SHOWN = 10


def run(
    ctx: typer.Context,
    session: Annotated[int, typer.Option(min=1, max=1440, metavar="MIN", help="How many minutes it lasts.")] = 60,
    once: Annotated[bool, typer.Option("--once", help="Make one cycle over all that is waiting.")] = False,
    no_pacing: Annotated[
        bool, typer.Option("--no-pacing", help="Drop the waits, not the caps. Loopback only.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Hold a session: reply, read, comment and post, under --approve, --guarded or --auto."""
    from contemplative_agent.adapters.sessions import open_session
    from contemplative_agent.cli.review import TerminalReviewer
    from contemplative_agent.llm.mind import open_mind
    from contemplative_agent.reports.files import reported_session
    from contemplative_agent.social.session import Plan
    from contemplative_agent.social.stop import Stopped

    given = context(ctx)
    plan = Plan(session, given.autonomy, once, not no_pacing)
    reviewer = TerminalReviewer() if has_terminal() and not as_json else None
    with given.workspace(needs="session") as workspace:
        for notice in given.inventory().notices():
            say(notice)
        live = open_session(workspace, open_mind(workspace), given.values, plan, given.secrets(), reviewer)
        try:
            with reported_session(workspace, live.secrets), live.stop.on_signals():
                report = live.run()
        except Stopped:
            say("Stopped.")
            return
    if as_json:
        show_json(vars(report) | {"problem": str(report.problem) if report.problem else None})
    else:
        show_session(report)
    if report.problem:
        raise report.problem


def show_session(report: "SessionReport") -> None:
    done = report.done
    rows = {
        "Sent": sent(done),
        "Judged": count(done.get("judged", 0), "post"),
        "Held": f"{done['held']} in the inbox" if done.get("held") else "",
        "Queued": f"{report.queued} for a later run" if report.queued else "",
        "Skipped": counted(report.skips),
        "Faults": counted(report.faults),
    }
    show(f"Session {'stopped' if report.stopped else 'ended'} after {count(report.cycles, 'cycle')}.")
    for label, value in rows.items():
        if value:
            show(f"  {label:9}{value}")


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number} {name}" for name, number in sorted(counts.items(), key=lambda pair: -pair[1]))


def sent(done: Mapping[str, int]) -> str:
    kinds = (kind for kind in ("comment", "reply", "post", "upvote", "follow", "unfollow") if done.get(kind))
    return ", ".join(count(done[kind], kind, "replies" if kind == "reply" else "") for kind in kinds) or "nothing"


def status(
    ctx: typer.Context,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if anything needs you.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Do not ask the platform about the account.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show whether the agent is healthy, what it last did and what needs you. Works offline."""
    from contemplative_agent.operations.health import health

    with context(ctx).workspace(rescue=True) as workspace:
        report = health(workspace, offline=offline)
    if as_json:
        show_json(report)
    else:
        for label, lines in _status_rows(report, workspace.clock.now()).items():
            for number, line in enumerate(filter(None, lines)):
                show(f"{'' if number else label:15}{line}")
    if check and not report["healthy"]:
        raise typer.Exit(1)


def _status_rows(report: dict[str, Any], now: float) -> dict[str, list[str]]:
    account, last, published = report["account"], report["last_session"] or {}, report["last_publication"]
    claim = {True: "claimed", False: "not claimed", None: f"not checked. {account['problem']}"}[account["claimed"]]
    session = f"{_ago(last['at'], now)} ({last['at']}): sent {sent(last['done'])}" if last else "none yet"
    schedule = report["schedule"] or {"jobs": []}
    jobs = [_job_line(job, now) for job in schedule["jobs"]]
    return {
        "Health": ["well" if report["healthy"] else f"{count(len(report['needs']), 'thing')} for you to see to"],
        "Home": [report["home"]],
        "Platform": ["" if report["platform"] == "moltbook" else report["platform"]],
        "Account": [f"{account['name']}, {claim}" if account["name"] else claim],
        "Last session": [session, "another is running now" if report["running"] else ""],
        "Why so little": [last.get("why_little", "")],
        "Its faults": [counted(last.get("faults", {}))],
        "Published": [f"a {published['kind']}, {_ago(published['at'], now)}" if published else "nothing yet"],
        "Last 24 h": [", ".join(f"{q['used']} of {q['cap']} {kind}" for kind, q in report["quota"].items())],
        "Rate limit": [f"no {name} until {until}" for name, until in report["rate_limits"].items()],
        "Memory": [f"{count(report['episodes'], 'episode')}, {count(report['patterns'], 'live pattern')}"],
        "Values": _value_lines(report["values"]),
        "Outbox": [f"{report['queued']} ready to send, {report['unsettled']} with an unknown outcome"],
        "Schedule": jobs or ["none; see `contemplative-agent install-schedule`"],
        **steering_rows(report["steering"]),
        "Needs you": report["needs"] or ["nothing"],
    }


def _value_lines(files: list[dict[str, str]]) -> list[str]:
    """Faults stand under what needs a person."""
    ignored = sorted((file for file in files if file["state"] == "ignored"), key=lambda file: not file["cure"])
    lines = ["not used: {path} {reason}. {cure}".format(**file).strip() for file in ignored[:_IGNORED_SHOWN]]
    if len(ignored) > len(lines):
        lines.append(f"and {len(ignored) - len(lines)} more; see `contemplative-agent values`")
    return [f"{count(sum(file['state'] == 'used' for file in files), 'file')} in use", *lines]


def _job_line(job: Mapping[str, Any], now: float) -> str:
    text = "not run yet" if job["outcome"] == "never" else job["outcome"]
    if job["at"]:
        text += f", started {_ago(job['at'], now)}"
    if job["outcome"] == "skipped":
        text += f": {job['detail']}"
    return f"{job['name']:10} {job['when']:12} {text}"


def _ago(at: str, now: float) -> str:
    seconds = max(0, now - (parse_time(at) or now))
    for size, unit in ((DAY, "days"), (HOUR, "h")):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit} ago"
    return f"{seconds // MINUTE:.0f} min ago"


def resume(ctx: typer.Context, yes: NeverAsks = False) -> None:
    """Let the agent write again after a pause, failed challenges, failed writes or a repeated suspension."""
    from contemplative_agent.social.account_health import AccountHealth
    from contemplative_agent.social.steering import Steer

    with context(ctx).workspace(needs="session") as workspace:
        if lifted := Steer(workspace, "command").unpause():
            show(lifted)
        health = AccountHealth(workspace)
        health.resume()
        health.check()
        show("The next session may write.")
        if health.streak and (fatal := health.failures_to_suspend):
            show(f"The streak of failed challenges stands at {health.streak} until one is passed. {fatal} suspend.")


def solve(
    ctx: typer.Context,
    text: Annotated[str, typer.Argument(help="The challenge, or - to read one from each line of input.")],
    rules_only: Annotated[bool, typer.Option("--rules-only", help="Never ask the model; print ? when unsure.")] = False,
) -> None:
    """Answer a verification challenge."""
    from contemplative_agent.adapters.moltbook.solver import solve_each
    from contemplative_agent.home.files import decode
    from contemplative_agent.llm.mind import open_mind

    challenges = [text]
    if text == "-":
        if len(data := sys.stdin.buffer.read(MAX_PIPED_BYTES + 1)) > MAX_PIPED_BYTES:
            raise UsageError(f"The input is larger than the limit of {MAX_PIPED_BYTES:,} bytes.", "Give it in parts.")
        piped = decode(data, "The input")
        challenges = piped.removesuffix("\n").split("\n") if piped else []
    with ExitStack() as stack:

        @cache
        def mind() -> "Mind":
            return open_mind(stack.enter_context(context(ctx).workspace(needs="session", create=True)))

        for answer in solve_each(challenges, None if rules_only else mind):
            show(answer or "?")
