"""The last thing a session does: note the replies and votes that earlier publications got.

The figures go into the table `outcomes`, for a person's reports. Nothing that acts or learns reads them.
"""

from contextlib import nullcontext

from contemplative_agent.home.clock import DAY
from contemplative_agent.home.database import Database
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.social.counts import SessionCounts
from contemplative_agent.social.outbox import Entry, Outbox
from contemplative_agent.social.platform import (
    Account,
    Comment,
    Halt,
    Metered,
    NoReadsToSpare,
    Platform,
    PlatformError,
    RateLimited,
    Refused,
    Suspended,
)

_YOUNGEST, _OLDEST = DAY, 7 * DAY
_FAILURES = 2


class OutcomeReader:
    def __init__(self, workspace: Workspace, platform: Platform, account: Account, counts: SessionCounts) -> None:
        self._workspace = workspace
        self._platform = platform
        self._account = account
        self._counts = counts
        self._left = workspace.settings.outcome_reads
        self._threads: dict[str, list[Comment]] = {}

    def read(self) -> None:
        """Each publication is read once. A failure is counted, and never fails the session."""
        now, platform, failures = self._workspace.clock.now(), self._platform, 0
        outbox = Outbox(self._workspace)
        # Newest first, so that publications are compared at about the same age even when there are too many to read.
        due = outbox.without_outcome(now - _OLDEST, now - _YOUNGEST)
        with platform.spare_reads(self._left) if isinstance(platform, Metered) else nullcontext():
            for entry in filter(None, map(outbox.find, due)):
                try:
                    self._store(entry, *self._outcome(entry))
                except NoReadsToSpare:
                    self._workspace.calls.record("decision", "outcomes", NoReadsToSpare.reason)
                    return
                except Refused:
                    self._store(entry, None, None)
                except PlatformError as error:
                    self._counts.fault("outcomes", error, entry.id)
                    if isinstance(error, Suspended):
                        AccountHealth(self._workspace).suspend(error)
                    failures += 1
                    if failures == _FAILURES or isinstance(error, Halt | RateLimited):
                        return

    def _outcome(self, entry: Entry) -> tuple[int | None, int | None]:
        """Direct replies by others, and votes. Neither is known of a text that is no longer there."""
        if entry.action.kind == "post":
            self._spend()
            parent, votes = None, self._platform.post(entry.remote_id).votes
            thread = self._thread(entry.remote_id)
        else:
            thread = self._thread(entry.action.post_id)
            if not (ours := next((c for c in thread if c.id == entry.remote_id and not c.closed), None)):
                return None, None
            parent, votes = ours.id, ours.votes
        shown = (c for c in thread if not c.closed and c.visibility in ("published", "unstated"))
        return sum(c.parent_id == parent and not self._account.wrote(c) for c in shown), votes

    def _thread(self, post_id: str) -> list[Comment]:
        if post_id not in self._threads:
            self._spend()
            self._threads[post_id] = self._platform.thread(post_id)
        return self._threads[post_id]

    def _spend(self) -> None:
        if not self._left:
            raise NoReadsToSpare
        self._left -= 1

    def _store(self, entry: Entry, replies: int | None, votes: int | None) -> None:
        row = (entry.id, self._workspace.clock.now(), replies, votes)
        self._workspace.db.run("INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?, ?)", *row)
        self._workspace.calls.record("decision", "outcomes", "gone" if replies is None else "read", target=entry.id)


def outcomes_by_text(db: Database) -> dict[str, tuple[int, int | None]]:
    """The replies and votes of each publication that was read back, by its id."""
    rows = db.rows("SELECT action, replies, votes FROM outcomes WHERE replies IS NOT NULL")
    return {action: (replies, votes) for action, replies, votes in rows}
