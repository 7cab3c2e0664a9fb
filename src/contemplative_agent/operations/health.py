"""`status`: the home, its account and its scheduled jobs, and what of them needs a person."""

from dataclasses import replace
from typing import Any

from contemplative_agent.adapters.moltbook.access import API_ROOT, find_access, origin_of, stored_credentials
from contemplative_agent.home.binding import ORIGIN
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.settings import MOLTBOOK
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.reports.jobs import job_health, needs_attention
from contemplative_agent.reports.status import home_status
from contemplative_agent.social.pacing import ACCOUNT_CREATED_AT

_TIMEOUT_SECONDS = 5
_NEEDS_A_PERSON = ("usage", "no_key", "unauthorized", "suspended", "unclaimed", "redirected")


def health(workspace: Workspace, *, offline: bool = False) -> dict[str, Any]:
    """A platform that cannot be reached needs nobody: the last session says so if that did harm."""
    account, error = account_state(workspace, offline=offline)  # first, since the caps depend on the account's age
    report = home_status(workspace)
    needs = list(report["needs"].values())
    if account["claimed"] is False:
        needs.insert(0, claim_advice(account))
    if error and error.reason in _NEEDS_A_PERSON and not any(error.cause in need for need in needs):
        needs.append(str(error))
    try:
        schedule = job_health(workspace.home, workspace.clock.now())
    except UsageError as damage:
        schedule = None
        needs.append(str(damage))
    if schedule:
        needs += [job["problem"] for job in schedule["jobs"] if needs_attention(job, report["last_session"])]
    report["platform"] = workspace.settings.platform
    return report | {"account": account, "schedule": schedule, "needs": needs, "healthy": not needs}


def account_state(workspace: Workspace, *, offline: bool = False) -> tuple[dict[str, Any], AgentError | None]:
    """What is known of the account, and what kept it from being checked."""
    known: dict[str, Any] = {"name": None, "claimed": None, "problem": None}
    if workspace.settings.platform != MOLTBOOK:
        return _installed_account(workspace, known, offline=offline)
    if origin := other_platform(workspace):
        return known | {"problem": f"This home belongs to {origin}, which has an adapter of its own."}, None
    try:
        stored = stored_credentials(workspace.home)
        known |= {"name": stored.get("agent_name"), "claim_url": stored.get("claim_url")}
        access = find_access(workspace)
        if offline:
            return known | {"problem": "--offline was given."}, None
        from contemplative_agent.adapters.moltbook.client import Moltbook

        account = Moltbook(workspace, access, timeout=_TIMEOUT_SECONDS).account()
        if account.created_at is not None:
            ACCOUNT_CREATED_AT.put(workspace.db, account.created_at)
    except AgentError as error:
        return known | {"problem": str(error)}, error
    return known | {"name": account.name, "claimed": account.claimed}, None


def _installed_account(
    workspace: Workspace, known: dict[str, Any], *, offline: bool
) -> tuple[dict[str, Any], AgentError | None]:
    from contemplative_agent.adapters.installed import open_installed

    hasty = replace(workspace, settings=workspace.settings.model_copy(update={"platform_timeout": _TIMEOUT_SECONDS}))
    try:
        platform = open_installed(hasty)
        if offline:
            return known | {"problem": "--offline was given."}, None
        account = platform.account()
    except AgentError as error:
        return known | {"problem": str(error)}, error
    return known | {"name": account.name, "claimed": account.claimed}, None


def other_platform(workspace: Workspace) -> str | None:
    """The origin that the home is bound to, if that is neither Moltbook nor a stand-in for it on this machine."""
    if (origin := ORIGIN.get(workspace.db)) is None:
        return None
    try:
        origin_of(origin + API_ROOT)
    except UsageError:
        return origin
    return None


def claim_advice(account: dict[str, Any]) -> str:
    return f"Claim the agent: {account.get('claim_url') or 'open the link from its registration'}"
