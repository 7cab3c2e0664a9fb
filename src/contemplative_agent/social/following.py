"""The third step of a cycle: follow sparingly. The bars for following and unfollowing lie far apart."""

from contemplative_agent.home.clock import DAY
from contemplative_agent.social.desk import Desk
from contemplative_agent.social.platform import Action, Kind

_GOOD_POSTS = 3
_POOR_AVERAGE = 0.4
_WINDOW = 30 * DAY  # also the least time between two changes about one author
_SILENCE = 60 * DAY


def tend_follows(desk: Desk) -> None:
    db, now = desk.workspace.db, desk.workspace.clock.now()
    bar = desk.workspace.settings.comment_threshold
    admired = """
        SELECT author FROM posts WHERE seen_at > ? AND author != '' AND author NOT IN (SELECT name FROM follows)
        GROUP BY author HAVING sum(score >= ?) >= ? AND avg(score) >= ? ORDER BY sum(score) DESC"""
    faded = """
        SELECT name FROM follows LEFT JOIN posts ON author = name AND seen_at > :since AND score IS NOT NULL
        GROUP BY name HAVING (count(score) >= 5 AND avg(score) < :poor) OR (count(score) = 0 AND since < :since)"""
    for author in db.column(admired, now - _WINDOW, bar, _GOOD_POSTS, _POOR_AVERAGE + 0.2):
        _change(desk, "follow", author)
    for (author,) in db.connection.execute(faded, {"since": now - _SILENCE, "poor": _POOR_AVERAGE}).fetchall():
        _change(desk, "unfollow", author)


def _change(desk: Desk, kind: Kind, author: str) -> None:
    now = desk.workspace.clock.now()
    last = desk.outbox.last_opened(("follow", "unfollow"), author)
    if author.casefold() == desk.account.name.casefold() or (last is not None and now - last < _WINDOW):
        return
    if reason := desk.no_room(kind):
        desk.tally.skip(kind, reason)
    else:
        desk.begin(f"{kind}:{author}:{now:.0f}", Action(kind, author))
