"""A session on whichever platform the home's settings name."""

from collections.abc import Callable

from contemplative_agent.adapters.moltbook.access import held_secrets
from contemplative_agent.adapters.moltbook.client import moltbook_session
from contemplative_agent.home.settings import MOLTBOOK
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.mind import Mind
from contemplative_agent.social.review import Reviewer
from contemplative_agent.social.session import Plan, Session
from contemplative_agent.values.documents import Values


def open_session(
    workspace: Workspace,
    mind: Mind,
    values: Callable[[], Values],
    plan: Plan,
    secrets: set[str],
    reviewer: Reviewer | None = None,
) -> Session:
    if workspace.settings.platform == MOLTBOOK:
        return moltbook_session(workspace, mind, values, plan, secrets, reviewer)
    from contemplative_agent.adapters.installed import open_installed  # looking for packages takes a while

    platform = open_installed(workspace, paced=plan.pacing)
    solve = getattr(platform, "solve", lambda challenge: None)
    return Session(workspace, mind, platform, solve, values, held_secrets(workspace, secrets), plan, reviewer)
