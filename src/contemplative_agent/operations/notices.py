"""Telling the owner: once for each cause, and the digest once a week.

What was told is kept for each address, in a file of its own, so that a home whose database or settings are broken can
still say so. It is noted after the sending: a kill in between repeats a notice and loses none.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

from contemplative_agent.evidence.decisions import standing_of
from contemplative_agent.home.clock import DAY, HOUR, Clock, day_of
from contemplative_agent.home.errors import AgentError, UsageError, explained
from contemplative_agent.home.files import read_json, write_atomic
from contemplative_agent.home.locks import exclusive, is_running
from contemplative_agent.home.paths import Home
from contemplative_agent.home.schedule import FOLDER, Job, load_schedule
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import count, one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.opening import no_home
from contemplative_agent.operations.addresses import NoticeAddress, as_one, titled
from contemplative_agent.reports.dates import Period, local_time
from contemplative_agent.reports.files import unlinked
from contemplative_agent.reports.needs import STOPS, Need, owner_needs
from contemplative_agent.social.outbox import UNSENT, Entry, Outbox
from contemplative_agent.social.review import title_of

_PRINTED = "standard output"
_WEEKLY = Job("report", (), weekday=1, hour=9)  # without a schedule
_MONTH = 31 * DAY
_LISTED = 15
_FOR_THE_DIGEST = (
    "drafts",
    "proposal",
    "paused",
    "distill_gave_up",
    "job_overdue",
    "job_to_retry",
    "idle",
    "no_sessions",
)
# These come and go by themselves, so each must be gone this long before it is news again.
_RECURRING = {"session_failed": DAY, "job_failed": DAY, "inbox_full": DAY, "silent": _MONTH}
_SUBJECTS = dict.fromkeys((*STOPS, "session_failed"), "stopped") | {"suspended": "suspended"}
_UNUSABLE = "The home cannot be opened, so no job can run. `contemplative-agent doctor` gives the cause and the cure."


@dataclass(frozen=True)
class _News:
    """One paragraph of a notice."""

    cause: str
    subject: str
    keys: dict[str, float]
    """What it is about, and for how long after this check each stays told."""
    words: Callable[[set[str]], str]
    """For the keys that are new to an address. Empty if they can wait."""


class _Told(BaseModel):
    keys: dict[str, dict[str, float]] = {}
    """For each address, until when each key stays told once its cause is gone."""
    excused_at: float = 0
    """When something last explained why nothing is published."""


def _list(items: Sequence[str]) -> str:
    more = [f"and {len(items) - _LISTED} later ones"] if items[_LISTED:] else []
    return "\n".join(f"- {item}" for item in (*items[:_LISTED], *more))


@dataclass
class Notifier:
    home: Home
    clock: Clock
    urls: Sequence[str]
    secrets: Secrets
    print: Callable[[str], None]

    def run(
        self, open_home: Callable[[], AbstractContextManager[Workspace]]
    ) -> tuple[list[dict[str, Any]], AgentError | None]:
        """The notices that were given, and why an address got none. What could not be sent is printed, and tried
        again the next time."""
        if not self.home.root.is_dir():
            raise no_home(self.home)
        with exclusive(self.home, "notify"):
            self._now, self._told, self._file = self.clock.now(), _Told(), self.home.root / FOLDER / "told.json"
            with suppress(UsageError, ValueError):  # nothing yet, or damaged: better told twice than never
                self._told = _Told.model_validate(read_json(self._file))
            try:
                with open_home() as workspace:
                    return self._tell([[*self._needs(workspace), *self._drafts(workspace)], self._digest(workspace)])
            except (AgentError, OSError, sqlite3.Error) as error:
                if explained(error).reason == "locked":
                    raise
                unusable = _News("home_unusable", "stopped", {"home_unusable": 0}, lambda _: _UNUSABLE)
                return self._tell([[unusable]], forget=False)[0], explained(error)

    def _tell(
        self, notices: Sequence[Sequence[_News]], *, forget: bool = True
    ) -> tuple[list[dict[str, Any]], AgentError | None]:
        standing = {key: self._now + kept for notice in notices for news in notice for key, kept in news.keys.items()}
        self._told.keys = {
            address: {
                k: standing.get(k, until)
                for k, until in keys.items()
                if k in standing or until > self._now or not forget
            }
            for address, keys in self._told.keys.items()
        }
        given: list[dict[str, Any]] = []
        failures: dict[NoticeAddress | None, AgentError] = {}
        addresses: list[NoticeAddress | None] = [NoticeAddress(url, n) for n, url in enumerate(self.urls, 1)]
        for address in addresses or [None]:
            for notice in notices:
                try:
                    given += self._give(notice, address, standing)
                except AgentError as error:
                    failures[address] = error
                    given += self._give(notice, None, standing)
        self._save()
        return given, as_one([*failures.values()])

    def _give(
        self, notice: Sequence[_News], address: NoticeAddress | None, standing: dict[str, float]
    ) -> list[dict[str, Any]]:
        told = self._told.keys.setdefault(address.key if address else _PRINTED, {})
        fresh = [
            (news, text) for news in notice if (new := news.keys.keys() - told.keys()) and (text := news.words(new))
        ]
        if not fresh:
            return []
        title = titled(self.home, ", ".join(dict.fromkeys(news.subject for news, _ in fresh)))
        body = self.secrets.redact("\n\n".join(text for _, text in fresh))
        if address:
            address.send(title, body)
        else:
            self.print(f"{title}\n\n{body}\n")
        told |= {key: standing[key] for news, _ in fresh for key in news.keys}
        self._save()
        causes = [news.cause for news, _ in fresh]
        return [{"to": address.name if address else _PRINTED, "title": title, "body": body, "causes": causes}]

    def _save(self) -> None:
        write_atomic(self._file, json.dumps(self._told.model_dump()).encode())

    def _needs(self, workspace: Workspace) -> list[_News]:
        """Silence is told only when nothing else has explained it for as long."""
        needs, settings = owner_needs(workspace), workspace.settings
        if any(need.cause in (*STOPS, "session_failed", "inbox_full", "drafts", "paused") for need in needs):
            self._told.excused_at = self._now
        excused = 0 <= self._now - self._told.excused_at <= settings.silent_hours * HOUR

        def news(need: Need) -> _News:
            text = unlinked(need.text) if settings.notify_outside_text else need.unquoted
            keys = {f"{need.cause}:{need.key}": _RECURRING.get(need.cause, 0)}
            return _News(need.cause, _SUBJECTS.get(need.cause, need.cause.replace("_", " ")), keys, lambda _: text)

        untold = (*_FOR_THE_DIGEST, "silent") if excused else _FOR_THE_DIGEST
        return [news(need) for need in needs if need.cause not in untold]

    def _drafts(self, workspace: Workspace) -> list[_News]:
        """When one draft is near its deadline, all are announced, so that a stream of drafts makes few notices."""
        outbox, settings = Outbox(workspace), workspace.settings
        warning = min(DAY, max(2 * HOUR, settings.draft_hours * HOUR / 2))
        stale = [entry for entry in outbox.in_state("expired") if entry.reason == "stale"]
        lost, living, failed = (
            {
                f"draft:{entry.id}:{entry.reopened_at or ''}:{entry.approved_at or ''}": entry
                for entry in sorted(entries, key=outbox.deadline)
                if (entry.action.text or not entry.is_text) and outbox.deadline(entry) > self._now - _MONTH
            }
            for entries in (stale, outbox.in_state(*UNSENT), outbox.failed_after_approval())
        )

        def named(entry: Entry) -> str:
            title = unlinked(one_line(title_of(entry), 120)) if settings.notify_outside_text else entry.action.kind
            return f"{entry.id}, {title}" + (", cleared but not yet sent" if entry.state == "ready" else "")

        def listed(entries: Iterable[Entry]) -> str:
            return _list([f"{local_time(outbox.deadline(entry))}: {named(entry)}" for entry in entries])

        def expiring(new: set[str]) -> str:
            if min(outbox.deadline(living[key]) for key in new) - self._now > warning:
                return ""
            cure = "Decide with `contemplative-agent inbox` or `console`."
            return f"{count(len(living), 'draft')} will expire unsent. {cure}\n{listed(living.values())}"

        def expired(new: set[str]) -> str:
            entries = [entry for key, entry in lost.items() if key in new]
            return f"{count(len(entries), 'draft')} expired unsent.\n{listed(entries)}"

        def not_sent(new: set[str]) -> str:
            lines = [
                f"{named(entry)}. {standing_of(entry)}" for key, entry in failed.items() if f"not_sent:{key}" in new
            ]
            cure = "`contemplative-agent inbox show ID` has the text."
            return f"{count(len(lines), 'draft')} that you approved did not go out. {cure}\n{_list(lines)}"

        return [
            _News("drafts_expiring", "drafts about to expire", dict.fromkeys(living, _MONTH), expiring),
            _News("drafts_expired", "drafts expired", dict.fromkeys(lost, DAY), expired),
            _News("drafts_not_sent", "drafts not sent", {f"not_sent:{key}": DAY for key in failed}, not_sent),
        ]

    def _digest(self, workspace: Workspace) -> list[_News]:
        """Of the seven whole days before the weekly report was last due, once that job has ended."""
        try:
            schedule = load_schedule(self.home)
        except UsageError:
            schedule = None
        job = next((job for job in schedule.jobs if job.name == "report"), None) if schedule else _WEEKLY
        if not job or is_running(self.home, "job-report"):
            return []
        due, files = job.last_due(self._now), EpisodeLog(workspace).files()
        if not files or files[0].stem >= day_of(due):
            return []
        week = Period.ending(due - DAY)

        @cache
        def text() -> str:
            from contemplative_agent.reports.digest import gather_digest
            from contemplative_agent.reports.digest_wording import digest_blocks, save_digest
            from contemplative_agent.reports.layout import as_text

            found, quotes = gather_digest(workspace, week, self.secrets), workspace.settings.notify_outside_text
            path = save_digest(workspace, found).relative_to(self.home.root)
            body = as_text(digest_blocks(found, quotes=quotes), width=72)
            return f"{unlinked(body) if quotes else body}\n\nThe whole digest is in the home, as {path}."

        return [
            _News("digest", f"digest of {week.first} to {week.last}", {f"digest:{week.last}": _MONTH}, lambda _: text())
        ]
