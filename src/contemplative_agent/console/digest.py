"""The digest as a page."""

from flask import current_app, request

from contemplative_agent.console.site import page, site, workspace
from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.reports.dates import Period, chosen_period
from contemplative_agent.reports.digest import MOST_DAYS, gather_digest, habits_of
from contemplative_agent.reports.digest_wording import digest_blocks, digest_title
from contemplative_agent.reports.echo import EchoReport
from contemplative_agent.values.history import last_change_number


def digest() -> str:
    now = workspace().clock.now()
    since, until = (request.args.get(name) or None for name in ("since", "until"))
    period = chosen_period(now, None, since, until, MOST_DAYS)
    found = gather_digest(workspace(), period, site().secrets(), habits=_kept_habits)
    later = Period(period.end, period.days)
    beside = {
        "earlier": period.before if period.before.start >= 0 else None,
        "later": Period.ending(min(now, later.end - DAY), period.days) if period.end <= now else None,
    }
    shown = {"title": digest_title(found), "blocks": digest_blocks(found), "today": day_of(now)}
    return page("digest", **shown, **beside, period=period, last_text_on=found["last_text_on"])


def _kept_habits(home: Workspace, period: Period) -> EchoReport:
    """Finding them takes seconds, so they are kept until the period, the log or the values change."""
    sizes = [(path.name, path.stat().st_size) for path in EpisodeLog(home).files(period.before.first)]
    stamp = (period, sizes, last_change_number(home.db))
    kept: tuple[object, EchoReport] = current_app.extensions.get("digest_habits", (None, {}))
    if kept[0] != stamp:
        kept = current_app.extensions["digest_habits"] = (stamp, habits_of(home, period))
    return kept[1]
