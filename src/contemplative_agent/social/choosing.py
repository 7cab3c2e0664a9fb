"""What feed.py and replies.py have in common."""

from dataclasses import dataclass

from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.counts import SessionCounts
from contemplative_agent.social.drafting import Drafting
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.social.pacing import Capacity
from contemplative_agent.social.platform import Account, Platform


@dataclass
class ChoosingStep:
    """What every step that chooses actions is given. It asks `capacity`, then hands its choice to `drafting`."""

    workspace: Workspace
    platform: Platform
    account: Account
    capacity: Capacity
    drafting: Drafting
    counts: SessionCounts

    def __post_init__(self) -> None:
        self._clock, self._settings = self.workspace.clock, self.workspace.settings
        self._outbox = Outbox(self.workspace)

    def _is_muted(self, author: str) -> bool:
        return self.workspace.steering().mutes_author(author)
