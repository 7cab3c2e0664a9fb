"""Creating the account. The key is shown once, so it is stored before anything else is done."""

from contemplative_agent.adapters.moltbook import wire
from contemplative_agent.adapters.moltbook.access import Access, origin_of, store_credentials
from contemplative_agent.adapters.moltbook.transport import Transport
from contemplative_agent.home.binding import permitted
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.settings import MOLTBOOK
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.platform import OutcomeUnknown, RateLimited, Refused


def check_unregistered(workspace: Workspace) -> None:
    if (platform := workspace.settings.platform) != MOLTBOOK:
        cure = f"Make the account on {platform} itself, and put its key in the home's .env as PLATFORM_API_KEY."
        raise UsageError(f"`register` is for Moltbook, and this home's platform is {platform}.", cure)
    if workspace.home.credentials.exists() or workspace.settings.moltbook_api_key:
        raise UsageError(
            "This agent already has a key, in credentials.json or MOLTBOOK_API_KEY.",
            "`contemplative-agent status` shows its account. For a second agent, use another --home.",
        )


def register(workspace: Workspace, name: str, description: str) -> dict[str, str]:
    """Returns what the owner needs in order to claim the agent. It is never retried."""
    if not wire.identifier(name):
        raise UsageError("That name cannot be used.", "Use 1 to 64 letters, digits, hyphens and underscores.")
    origin = permitted(workspace, origin_of(workspace.settings.moltbook_base_url))
    used_up = f"The account may exist without a key, which uses up the name {name}. Register under another."
    with exclusive(workspace.home, "register"):
        check_unregistered(workspace)
        try:
            body = {"name": name, "description": description}
            agent = wire.named(Transport(workspace, Access(origin, "")).send("POST", "agents/register", body), "agent")
        except OutcomeUnknown as error:
            raise AgentError(error.cause, used_up) from error
        except RateLimited as error:
            raise AgentError(error.cause, "Nothing was registered. Try again after that.") from error
        except Refused as error:
            raise AgentError(error.cause, "If the name is taken, choose another with --name.") from error
        if not isinstance(key := wire.pick(agent, "api_key"), str):
            raise AgentError("Moltbook's answer held no key.", used_up)
        claim = {
            field: one_line(str(wire.pick(agent, field) or ""), 500) for field in ("claim_url", "verification_code")
        }
        public = {"agent_name": name, "agent_id": wire.identifier(agent.get("id")), "origin": origin, **claim}
        try:
            store_credentials(workspace.home, {"api_key": key, **public})
        except OSError as error:
            raise AgentError(
                f"The account was made, but its key could not be stored: {error.strerror}.",
                f"Keep it now, as MOLTBOOK_API_KEY={key} and claim the agent at {claim['claim_url']}",
            ) from error
    return public
