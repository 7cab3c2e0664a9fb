"""What the agent remembers of the platform between runs: the tables `posts`, `handled_notices` and `follows`."""

from typing import NamedTuple

from contemplative_agent.home.database import Database
from contemplative_agent.social.platform import Post


class JudgedPost(NamedTuple):
    id: str
    author: str
    score: float


class SeenPosts:
    """A post gets a score when it is judged, and an outcome once nothing more is to be done about it."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, post: Post, now: float) -> None:
        row = (post.id, post.author, post.community, now)
        self._db.run("INSERT OR IGNORE INTO posts (id, author, community, seen_at) VALUES (?, ?, ?, ?)", *row)

    def needs_judging(self, post_id: str) -> bool:
        query = "SELECT 1 FROM posts WHERE id = ? AND (score IS NOT NULL OR outcome IS NOT NULL)"
        return not self._db.value(query, post_id)

    def any_unjudged(self, since: float, until: float) -> bool:
        query = "SELECT 1 FROM posts WHERE seen_at > ? AND seen_at <= ? AND score IS NULL AND outcome IS NULL"
        return bool(self._db.value(query, since, until))

    def attempts(self, post_id: str) -> int:
        """How often judging it has failed."""
        return int(self._db.value("SELECT attempts FROM posts WHERE id = ?", post_id))

    def set_attempts(self, post_id: str, attempts: int) -> None:
        self._db.run("UPDATE posts SET attempts = ? WHERE id = ?", attempts, post_id)

    def set_score(self, post_id: str, score: float, now: float) -> None:
        self._db.run("UPDATE posts SET score = ?, seen_at = ? WHERE id = ?", score, now, post_id)

    def open_since(self, since: float) -> list[JudgedPost]:
        """Judged and not yet acted on, the most relevant first."""
        query = """SELECT id, author, score FROM posts WHERE seen_at > ? AND score IS NOT NULL AND outcome IS NULL
                   ORDER BY score DESC, rowid"""
        return [JudgedPost(*row) for row in self._db.rows(query, since)]

    def is_open(self, post_id: str) -> bool:
        return bool(
            self._db.value("SELECT 1 FROM posts WHERE id = ? AND score IS NOT NULL AND outcome IS NULL", post_id)
        )

    def close(self, post_id: str, outcome: str) -> None:
        self._db.run("UPDATE posts SET outcome = ? WHERE id = ?", outcome, post_id)

    def reopen(self, outcome: str) -> None:
        """The posts that were closed so are judged afresh, if a feed still shows them."""
        self._db.run("UPDATE posts SET outcome = NULL, score = NULL WHERE outcome = ?", outcome)

    def authors(self) -> list[str]:
        return self._db.column("SELECT DISTINCT author FROM posts")

    def good_posts(self, author: str, since: float, least_score: float) -> list[str]:
        """Those that can still be read, as far as is known. Newest first."""
        query = """SELECT id FROM posts WHERE author = ? AND seen_at > ? AND score >= ?
                   AND coalesce(outcome, '') NOT IN ('gone', 'closed', 'nothing_to_read') ORDER BY seen_at DESC"""
        return self._db.column(query, author, since, least_score)

    def unused_seeds(self, since: float, least_score: float) -> list[str]:
        """Posts that could start an own post, one of each author."""
        query = "SELECT id FROM posts WHERE seen_at > ? AND score >= ? AND NOT seeded GROUP BY author"
        return self._db.column(query, since, least_score)

    def use_seed(self, post_id: str) -> None:
        self._db.run("UPDATE posts SET seeded = 1 WHERE id = ?", post_id)

    def use_all_seeds(self) -> None:
        self._db.run("UPDATE posts SET seeded = 1")


def leave_platform(db: Database) -> None:
    """For a copy of a home. On another platform the same names and ids would be other people's."""
    db.run("DELETE FROM posts")
    db.run("DELETE FROM handled_notices")
    db.run("DELETE FROM follows")


class HandledNotices:
    def __init__(self, db: Database) -> None:
        self._db = db

    def __contains__(self, notice_id: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM handled_notices WHERE id = ?", notice_id))

    def add(self, notice_id: str) -> None:
        self._db.run("INSERT OR IGNORE INTO handled_notices VALUES (?)", notice_id)


class Follows:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, name: str, now: float) -> None:
        self._db.run("INSERT OR IGNORE INTO follows VALUES (?, ?)", name, now)

    def remove(self, name: str) -> None:
        self._db.run("DELETE FROM follows WHERE name = ?", name)

    def worth_following(self, since: float, *, good_score: float, good_posts: int, average: float) -> list[str]:
        """Authors not yet followed who have enough good posts and a high enough average, the best first."""
        query = """
            SELECT author FROM posts WHERE seen_at > ? AND author != '' AND author NOT IN (SELECT name FROM follows)
            GROUP BY author HAVING sum(score >= ?) >= ? AND avg(score) >= ? ORDER BY sum(score) DESC"""
        return self._db.column(query, since, good_score, good_posts, average)

    def worth_dropping(self, since: float, *, posts: int, average: float) -> list[str]:
        """Followed authors who have at least `posts` posts and stay under the average, or have been silent.
        Silence counts only for as long as posts are on record, which after a rebuild is not long."""
        query = """
            SELECT name FROM follows LEFT JOIN posts ON author = name AND seen_at > ? AND score IS NOT NULL
            GROUP BY name HAVING (count(score) >= ? AND avg(score) < ?)
            OR (count(score) = 0 AND max(since, (SELECT min(seen_at) FROM posts)) < ?)"""
        return self._db.column(query, since, posts, average, since)
