"""`register`, `status` and `resume`."""

from typing import Annotated, Any

import typer

from contemplative_agent.cli.asking import ask
from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.cli.session import counted, sent
from contemplative_agent.home.clock import DAY, HOUR, MINUTE, parse_time
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import has_terminal, show, show_json
from contemplative_agent.home.text import count


def register_account(
    ctx: typer.Context,
    name: Annotated[str | None, typer.Option(help="The agent's public name. It can never be changed.")] = None,
    description: Annotated[
        str, typer.Option(help="Its public description.")
    ] = "An agent that thinks with a local model.",
    as_json: AsJson = False,
) -> None:
    """Create the Moltbook account, store its key and show the claim link."""
    import secrets

    from contemplative_agent.adapters.moltbook import registration

    with context(ctx).workspace(create=True) as workspace:
        registration.check_unregistered(workspace)
        if name is None:
            default = f"{workspace.db.get('template', 'contemplative')}-{secrets.token_hex(3)}"
            answer = ask(f"Public name, which can never be changed [{default}]: ") if has_terminal() else ""
            if answer is None:
                raise UsageError("No name was given, so nothing was registered.", "Give one with --name.")
            name = answer or default
        made = registration.register(workspace, name, description)
        if as_json:
            show_json(made)
            return
        show(f"Registered {name}. Its key is in {workspace.home.credentials}; keep a copy.")
        show(f"Claim it before its first session: {made['claim_url']}")
        show(f"The code to post when asked: {made['verification_code']}")


def _ago(at: str, now: float) -> str:
    seconds = max(0, now - (parse_time(at) or now))
    size, unit = (DAY, "days") if seconds >= 2 * DAY else (HOUR, "h") if seconds >= 2 * HOUR else (MINUTE, "min")
    return f"{seconds // size:.0f} {unit} ago"


def _status_rows(report: dict[str, Any], now: float) -> dict[str, list[str]]:
    account, last, published = report["account"], report["last_session"] or {}, report["last_publication"]
    claim = {True: "claimed", False: "not claimed", None: f"not checked. {account['problem']}"}[account["claimed"]]
    session = f"{_ago(last['at'], now)} ({last['at']}): sent {sent(last['done'])}" if last else "none yet"
    schedule = report["schedule"] or {"jobs": []}
    jobs = [
        f"{job['name']:8} {job['when']:12} "
        + ("not run yet" if job["outcome"] == "never" else job["outcome"])
        + (f", started {_ago(job['at'], now)}" if job["at"] else "")
        + (f": {job['detail']}" if job["outcome"] == "skipped" else "")
        for job in schedule["jobs"]
    ]
    return {
        "Health": ["well" if report["healthy"] else f"{count(len(report['needs']), 'thing')} for you to see to"],
        "Home": [report["home"]],
        "Account": [f"{account['name']}, {claim}" if account["name"] else claim],
        "Last session": [session, "another is running now" if report["running"] else ""],
        "Why so little": [last.get("why_little", "")],
        "Its faults": [counted(last.get("faults", {}))],
        "Published": [f"a {published['kind']}, {_ago(published['at'], now)}" if published else "nothing yet"],
        "Last 24 h": [", ".join(f"{q['used']} of {q['cap']} {kind}" for kind, q in report["quota"].items())],
        "Rate limit": [f"no {name} until {until}" for name, until in report["rate_limits"].items()],
        "Memory": [f"{count(report['episodes'], 'episode')}, {count(report['patterns'], 'live pattern')}"],
        "Outbox": [f"{report['queued']} ready to send, {report['unsettled']} with an unknown outcome"],
        "Schedule": jobs or ["none; see `contemplative-agent install-schedule`"],
        "Needs you": report["needs"] or ["nothing"],
    }


def status(
    ctx: typer.Context,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if anything needs you.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Do not ask the platform about the account.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show whether the agent is healthy, what it last did and what needs you. Works offline."""
    from contemplative_agent.operations.health import health

    with context(ctx).workspace() as workspace:
        report = health(workspace, offline=offline)
    if as_json:
        show_json(report)
    else:
        for label, lines in _status_rows(report, workspace.clock.now()).items():
            for number, line in enumerate(filter(None, lines)):
                show(f"{'' if number else label:15}{line}")
    if check and not report["healthy"]:
        raise typer.Exit(1)


def resume(ctx: typer.Context) -> None:
    """Let the agent write again after failed challenges, failed writes or a repeated suspension."""
    from contemplative_agent.social.account_health import AccountHealth

    with context(ctx).workspace() as workspace:
        standing = AccountHealth(workspace)
        standing.resume()
        standing.check()
        show("The next session may write.")
        if standing.streak:
            show(f"The streak of failed challenges stands at {standing.streak} until one is passed. Ten suspend.")


def register(app: typer.Typer) -> None:
    app.command("register")(register_account)
    app.command()(status)
    app.command()(resume)
