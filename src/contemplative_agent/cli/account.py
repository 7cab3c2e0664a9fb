"""`register`, `status` and `resume`."""

import secrets
from typing import TYPE_CHECKING, Annotated, Any

import typer

from contemplative_agent.cli.asking import ask
from contemplative_agent.cli.context import AsJson, context, has_terminal, show, show_json
from contemplative_agent.cli.session import counted
from contemplative_agent.home.errors import AgentError, UsageError

if TYPE_CHECKING:
    from contemplative_agent.home.workspace import Workspace

_STATUS_SECONDS = 5


def register_account(
    ctx: typer.Context,
    name: Annotated[str | None, typer.Option(help="The agent's public name. It can never be changed.")] = None,
    description: Annotated[
        str, typer.Option(help="Its public description.")
    ] = "An agent that thinks with a local model.",
    as_json: AsJson = False,
) -> None:
    """Create the Moltbook account, store its key and show the claim link."""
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


def _account(workspace: "Workspace") -> dict[str, Any]:
    from contemplative_agent.adapters.moltbook.access import find_access, stored_credentials
    from contemplative_agent.adapters.moltbook.client import Moltbook

    known: dict[str, Any] = {"name": None, "claimed": None, "problem": None}
    try:
        stored = stored_credentials(workspace.home)
        known |= {"name": stored.get("agent_name"), "claim_url": stored.get("claim_url")}
        account = Moltbook(workspace, find_access(workspace), timeout=_STATUS_SECONDS).account()
    except AgentError as error:
        return known | {"problem": str(error)}
    return known | {"name": account.name, "claimed": account.claimed}


def status(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Show the account, quota, counts and what needs you. Works offline."""
    from contemplative_agent.evidence.status import home_status

    with context(ctx).workspace() as workspace:
        report, account = home_status(workspace), _account(workspace)
    if account["claimed"] is False:
        report["needs"].insert(0, f"Claim the agent: {account['claim_url'] or 'open the link from its registration'}")
    if as_json:
        show_json(report | {"account": account})
        return
    state = (
        f"not checked. {account['problem']}"
        if account["problem"]
        else "claimed"
        if account["claimed"]
        else "not claimed"
    )
    last = report["last_session"]
    rows = {
        "Home": report["home"],
        "Account": f"{account['name']}, {state}" if account["name"] else state,
        "Last 24 h": ", ".join(f"{q['used']} of {q['cap']} {kind}" for kind, q in report["quota"].items()),
        "Last session": last["at"] if last else "none yet",
        "Its faults": counted(last.get("faults", {})) if last else "",
        "Rate limit": ", ".join(f"no {name} until {until}" for name, until in report["rate_limits"].items()),
        "Memory": f"{report['episodes']:,} episodes, {report['patterns']:,} live patterns",
        "Outbox": f"{report['queued']} ready to send, {report['unsettled']} with an unknown outcome",
        "Needs you": f"\n{'':14}".join(report["needs"]) or "nothing",
    }
    for label, value in rows.items():
        if value:
            show(f"{label:14}{value}")


def resume(ctx: typer.Context) -> None:
    """Let the agent write again after failed challenges, failed writes or a repeated suspension."""
    from contemplative_agent.social.standing import Standing

    with context(ctx).workspace() as workspace:
        standing = Standing(workspace)
        standing.resume()
        standing.check()
        show("The next session may write.")
        if standing.streak:
            show(f"The streak of failed challenges stands at {standing.streak} until one is passed. Ten suspend.")


def register(app: typer.Typer) -> None:
    app.command("register")(register_account)
    app.command()(status)
    app.command()(resume)
