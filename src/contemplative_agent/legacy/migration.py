"""`migrate`: read every part of a 2.x home, embed its patterns, and account for it all."""

from dataclasses import dataclass, field

from contemplative_agent.adapters.moltbook.access import LIVE_ORIGIN, stored_credentials
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.files import markdown_files
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.legacy.domain import DOMAIN
from contemplative_agent.legacy.opening import PARTS, is_old_home, read_parts, untold
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.memory.vectors import embed_missing
from contemplative_agent.values.documents import FOLDERS

_COUNTS = "patterns live traced distilled episodes answered upvoted comments_today follows staged rejected embedded"


@dataclass
class Migration:
    taken: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_COUNTS.split(), 0))
    key_for: str | None = None
    """The origin that the stored key goes to."""
    domain: str | None = None
    left: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def migrate(workspace: Workspace) -> Migration:
    done, home = Migration(), workspace.home
    for _, finding in read_parts(workspace, list(PARTS) if is_old_home(workspace) else [], again=True):
        done.taken |= finding.taken
        done.left += finding.left
        done.errors += [str(finding.error)] if finding.error else []
    untold(workspace, done.left)
    done.taken |= {folder: len(markdown_files(home.root / folder)) for folder in FOLDERS}
    done.domain = workspace.db.get(DOMAIN, {}).get("path")
    try:
        if stored := stored_credentials(home):
            done.key_for = stored.get("origin", LIVE_ORIGIN)
    except AgentError as error:
        done.errors.append(str(error))
    if PatternStore(workspace.db).live_count():
        try:
            done.taken["embedded"] = embed_missing(workspace.db, open_mind(workspace).embedder, workspace.say)
        except AgentError as error:
            later = "The rest is imported, and the next command that needs vectors embeds them."
            done.left.append(f"Not every pattern is embedded. {error} {later}")
    return done
