"""Recording what went out: in the outbox, then as an episode, exactly once whatever is killed in between."""

from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.home.database import State
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.social.outbox import Entry, Outbox
from contemplative_agent.social.seen import Follows

UNLOGGED: State[list[str]] = State("unlogged", list[str], [])  # published entries that have no episode yet


class Recorder:
    def __init__(self, workspace: Workspace, secrets: Secrets) -> None:
        self._db = workspace.db
        self._clock = workspace.clock
        self._secrets = secrets
        self._steering = workspace.steering
        self._outbox = Outbox(workspace)
        self._log = EpisodeLog(workspace)
        self._just_marked: set[str] = set()

    def mark_published(self, entry: Entry) -> None:
        """Also notes, in the same transaction, that `catch_up` has its episode to write."""
        action = entry.action
        with self._db.transaction():
            self._outbox.update(entry, state="published", reason="")
            UNLOGGED.put(self._db, [*UNLOGGED.get(self._db), entry.id])
            if action.kind == "follow":
                Follows(self._db).add(action.author, self._clock.now())
            elif action.kind == "unfollow":
                Follows(self._db).remove(action.author)
        self._just_marked.add(entry.id)

    def catch_up(self) -> None:
        if not (owed := UNLOGGED.get(self._db)):
            return
        for entry in filter(None, map(self._outbox.find, owed)):
            fresh = entry.id in self._just_marked
            self._just_marked.discard(entry.id)
            if fresh or not self._is_logged(entry):
                self._log.append("activity", self._episode(entry), entry.id)
        UNLOGGED.put(self._db, [])

    def _is_logged(self, entry: Entry) -> bool:
        files = self._log.files(day_of(entry.created_at - DAY))
        return any(episode.id == entry.id for episode in self._log.read(files))

    def _episode(self, entry: Entry) -> dict[str, object]:
        action, redact = entry.action, self._secrets.redact
        data: dict[str, object] = {
            "action": action.kind,
            "post_id": entry.remote_id if action.kind == "post" else action.post_id,
            "target_agent": action.author,
            "relevance": None if entry.relevance is None else f"{entry.relevance:.2f}",
        }
        if entry.is_text:
            # A reply may have been written before the author of the post above it was muted.
            posts = [post for post in entry.posts if not (entry.thread and self._steering().mutes_author(post.author))]
            data |= {
                "remote_id": entry.remote_id,
                "parent_id": action.parent_id,
                "submolt": action.community,
                "title": action.title,
                "content": action.text,
                "original_post": redact("\n\n".join(voice.text for voice in posts)),
                "their_comment": redact(entry.thread[-1].text) if entry.thread else "",
                "seed_authors": [voice.author for voice in entry.posts] if action.kind == "post" else [],
                "internal_note": entry.note,
                "values": entry.values,
                "edited": entry.edited,
            }
        return {key: value for key, value in data.items() if value}
