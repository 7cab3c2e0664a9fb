"""The last thing a session does: note the replies and votes that earlier publications got, and any mark as spam.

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
    MarksSpam,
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
_RECENT = 50


class OutcomeReader:
    def __init__(self, workspace: Workspace, platform: Platform, account: Account, counts: SessionCounts) -> None:
        self._workspace = workspace
        self._platform = platform
        self._account = account
        self._counts = counts
        self._health = AccountHealth(workspace)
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
                        self._health.suspend(error)
                    failures += 1
                    if failures == _FAILURES or isinstance(error, Halt | RateLimited):
                        return
            self._look_for_spam([entry for entry in outbox.recent_texts(_RECENT) if entry.state == "published"])

    def _look_for_spam(self, published: list[Entry]) -> None:
        """With the reads that are left, so that a mark is not first seen when the text is a day old."""
        now, marked = self._workspace.clock.now(), set()
        young = [entry for entry in published if entry.remote_id and 0 <= now - (entry.sent_at or 0) < _YOUNGEST]
        try:
            if isinstance(self._platform, MarksSpam) and any(entry.action.kind != "post" for entry in young):
                self._spend()
                marked.update(self._platform.spam_of(self._account))
            for entry in (entry for entry in young if entry.action.kind == "post"):
                self._spend()
                marked.update([entry.remote_id] if self._platform.post(entry.remote_id).spam else [])
        except PlatformError as error:
            self._workspace.calls.record("decision", "spam_marks", error.reason)
            if isinstance(error, Suspended):
                self._health.suspend(error)
        for entry in reversed(published):
            if entry.remote_id and entry.remote_id in marked:
                self._health.mark_spam(entry.id)

    def _outcome(self, entry: Entry) -> tuple[int | None, int | None]:
        """Direct replies by others, and votes. Neither is known of a text that is no longer there."""
        if entry.action.kind == "post":
            self._spend()
            post = self._platform.post(entry.remote_id)
            parent, votes = None, post.votes
            if post.spam:
                self._health.mark_spam(entry.id)
            thread = self._thread(entry.remote_id)
        else:
            thread = self._thread(entry.action.post_id)
            if any(c.id == entry.remote_id and c.spam for c in thread):
                self._health.mark_spam(entry.id)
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
