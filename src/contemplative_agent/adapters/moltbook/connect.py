"""A session on Moltbook, put together from a home."""

from collections.abc import Callable

from contemplative_agent.adapters.moltbook.access import LIVE_ORIGIN, find_access, held_secrets, origin_of
from contemplative_agent.adapters.moltbook.client import Moltbook
from contemplative_agent.adapters.moltbook.solver import session_solver
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.mind import Mind
from contemplative_agent.social.drafts import Reviewer
from contemplative_agent.social.session import Plan, Session
from contemplative_agent.values.documents import Values


def moltbook_session(
    workspace: Workspace,
    mind: Mind,
    values: Callable[[], Values],
    plan: Plan,
    secrets: set[str],
    reviewer: Reviewer | None = None,
) -> Session:
    if not plan.pacing and origin_of(workspace.settings.moltbook_base_url) == LIVE_ORIGIN:
        raise UsageError("--no-pacing is for a loopback server only.", "Leave it out on the real platform.")
    platform = Moltbook(workspace, find_access(workspace), paced=plan.pacing)
    solve = session_solver(mind, workspace.calls, lambda: values().system_prompt(mind.prompts.render("base")))
    return Session(workspace, mind, platform, solve, values, held_secrets(workspace, secrets), plan, reviewer)
