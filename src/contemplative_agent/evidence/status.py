"""How a home stands, read from disk alone."""

from typing import Any

from contemplative_agent.home.clock import iso
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.social.drafts import Drafts
from contemplative_agent.social.outbox import UNSETTLED, Outbox
from contemplative_agent.social.pacing import Pacing
from contemplative_agent.social.platform import Kind
from contemplative_agent.social.standing import Standing
from contemplative_agent.values.documents import value_files
from contemplative_agent.values.gate import Gate


def home_status(workspace: Workspace) -> dict[str, Any]:
    pacing, standing, outbox = Pacing(workspace), Standing(workspace), Outbox(workspace)
    pending = len(Drafts(workspace).waiting()) + len(Gate(workspace).waiting())
    last, obstacle = workspace.db.get("last_session"), standing.obstacle()
    given_up = workspace.db.value("SELECT count(*) FROM distilled WHERE outcome GLOB 'gave_up*'")
    needs = [
        not value_files(workspace.home) and "There are no values. Run `contemplative-agent init`.",
        obstacle and str(obstacle),
        not obstacle and last and last["problem"] and f"The last session failed. {last['problem']}",
        pending and f"{count(pending, 'item')} in the inbox. See `contemplative-agent inbox`.",
        given_up
        and f"Distill gave up on {count(given_up, 'episode')}."
        " `distill --all` tries them again after a change of model or prompt.",
    ]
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
        "challenge_streak": standing.streak,
        "last_session": last and last | {"at": iso(last["at"])},
        "needs": [need for need in needs if need],
    }
