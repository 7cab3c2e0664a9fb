"""A home belongs to the platform of its first session, and an experiment's throwaway home to none."""

from contemplative_agent.home.database import State
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import write_atomic
from contemplative_agent.home.workspace import Workspace

ORIGIN: State[str | None] = State("origin", str, None)
"""The platform of the home's first session."""
FROM_2X: State[bool | None] = State("legacy", bool, None)
"""Whether Contemplative Agent 2.x wrote in this home. None until that is known."""
RESTORED: State[float | None] = State("restored_at", float, None)
THROWAWAY = "THROWAWAY"
"""Both a file and a name in the database's state, so that losing either undoes nothing."""
_IS_THROWAWAY = State(THROWAWAY, bool, False)
_NOTICE = b"An experiment changes the values of this home without approval, so it can never use a platform.\n"


def make_throwaway(workspace: Workspace) -> None:
    write_atomic(workspace.home.root / THROWAWAY, _NOTICE)
    _IS_THROWAWAY.put(workspace.db, True)


def throwaway_marks(workspace: Workspace) -> tuple[bool, bool]:
    return (workspace.home.root / THROWAWAY).exists(), _IS_THROWAWAY.get(workspace.db)


def permitted(workspace: Workspace, origin: str) -> str:
    """`origin`, unless the home already belongs to another, or may have none."""
    if any(throwaway_marks(workspace)):  # loopback too, which could be a tunnel
        raise UsageError(
            "This is an experiment's throwaway home. Nobody approved its values, so it can never use a platform.",
            "Use another --home. To keep a clause, write it into that home's constitution yourself.",
            reason="throwaway",
        )
    if (bound := ORIGIN.get(workspace.db)) not in (None, origin):
        cure = (
            "Use another --home, or that platform again: see `platform` in config.yaml, and MOLTBOOK_BASE_URL."
            " `contemplative-agent fork` copies the values and the memory into a home that is free to go elsewhere."
        )
        raise UsageError(f"This home belongs to {bound}, not {origin}.", cure)
    return origin
