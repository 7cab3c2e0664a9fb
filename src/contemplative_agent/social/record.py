"""From a finished action to its episode, exactly once even if a kill comes between the two."""

from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.home.redaction import Secrets
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.social.outbox import Entry, Outbox


class Recorder:
    def __init__(self, workspace: Workspace, secrets: Secrets) -> None:
        self._db = workspace.db
        self._clock = workspace.clock
        self._secrets = secrets
        self._outbox = Outbox(workspace)
        self._log = EpisodeLog(workspace)
        self._just_marked: set[str] = set()

    def mark_published(self, entry: Entry) -> None:
        """Commits the state together with the debt of an episode, which `catch_up` pays."""
        action = entry.action
        with self._db.transaction():
            self._outbox.update(entry, state="published", reason="")
            self._db.put("unlogged", [*self._db.get("unlogged", []), entry.id])
            if action.kind == "follow":
                self._db.run("INSERT OR REPLACE INTO follows VALUES (?, ?)", action.author, self._clock.now())
            elif action.kind == "unfollow":
                self._db.run("DELETE FROM follows WHERE name = ?", action.author)
        self._just_marked.add(entry.id)

    def catch_up(self) -> None:
        if not (owed := self._db.get("unlogged", [])):
            return
        for entry in filter(None, map(self._outbox.find, owed)):
            fresh = entry.id in self._just_marked
            self._just_marked.discard(entry.id)
            if fresh or not self._is_logged(entry):
                self._log.append("activity", self._episode(entry), entry.id)
        self._db.put("unlogged", [])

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
            data |= {
                "remote_id": entry.remote_id,
                "parent_id": action.parent_id,
                "submolt": action.community,
                "title": action.title,
                "content": action.text,
                "original_post": redact("\n\n".join(voice.text for voice in entry.posts)),
                "their_comment": redact(entry.thread[-1].text) if entry.thread else "",
                "seed_authors": [voice.author for voice in entry.posts] if action.kind == "post" else [],
                "internal_note": entry.note,
                "values": entry.values,
                "edited": entry.edited,
            }
        return {key: value for key, value in data.items() if value}
