"""The owner's steering: mute, pause and suggest, each with its way back. `home/steering.py` reads what stands."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from contemplative_agent.home.clock import DAY, HOUR, iso
from contemplative_agent.home.database import State
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.steering import Mute, MuteKind, Suggestion, bare_name, plain
from contemplative_agent.home.text import count, inert, one_line, words
from contemplative_agent.home.workspace import Workspace, new_id
from contemplative_agent.social.outbox import UNSENT, Entry, Outbox
from contemplative_agent.social.seen import SeenPosts

MAX_NAME_CHARS = 200
MAX_SUBJECT_CHARS = 1_000
MAX_TOPICS = 20  # each costs a reading for every text that is about to be answered
_SHOWN_FOR = 7 * DAY

TOPIC_METHOD = State("topic_method", str, "")
"""How the last session that had to know told a muted topic."""
_METHODS = {
    "": "No session has had to look for a topic yet.",
    "reading": "The model reads each text for these before it is answered.",
    "vectors": "The model is not trusted to read for topics, so the embedder and the topic's own words stand in.",
    "words": "Neither the model nor the embedder is trusted with topics, so only the topic's own words are looked for.",
}
_FATES = {"drafting": "being written", "waiting": "in the inbox", "ready": "queued", "unknown": "sent, unconfirmed"}


class Paused(Exception):
    """Ends a cycle. It is no fault, so it is not an `AgentError`."""


def check_not_paused(workspace: Workspace) -> None:
    if workspace.steering().paused_at is not None:
        raise Paused


def pause_notice(workspace: Workspace) -> str:
    """Empty unless the agent is paused."""
    if (at := workspace.steering().paused_at) is None:
        return ""
    return f"Paused since {iso(at)}. Nothing is sent until you run `contemplative-agent resume`."


def is_for_muted_author(workspace: Workspace, entry: Entry) -> bool:
    """To stop following someone is no attention paid to them."""
    authors = [voice.author for voice in entry.posts] if entry.action.kind == "post" else [entry.action.author]
    return entry.action.kind != "unfollow" and workspace.steering().mutes_author(*authors)


def suggestion_key(suggestion: Suggestion) -> str:
    return f"post:{suggestion.id}"


def topic_method(method: str) -> str:
    return _METHODS.get(method, "")


@dataclass
class Steer:
    """Each method records its decision before anything else, does nothing when repeated, and says what came of it."""

    workspace: Workspace
    source: str
    _outbox: Outbox = field(init=False)

    def __post_init__(self) -> None:
        self._outbox = Outbox(self.workspace)

    def _record(self, decision: str, **details: object) -> None:
        self.workspace.audit.record(decision, self.source, **details)

    def pause(self) -> str:
        with self.workspace.db.transaction():
            if self.workspace.steering().paused_at is None:
                self._record("paused")
        return pause_notice(self.workspace)

    def unpause(self) -> str:
        """Empty if there was no pause."""
        with self.workspace.db.transaction():
            if self.workspace.steering().paused_at is None:
                return ""
            self._record("unpaused")
        return "The pause is over."

    def mute(self, kind: MuteKind, name: str) -> str:
        name = _typed(name, f"The {kind}", MAX_NAME_CHARS)
        name = bare_name(name) if kind == "author" else name
        if not (words(name) if kind == "topic" else name):
            raise UsageError(f"The {kind} has no words.", "Give a name, or a few words on what to stay out of.")
        with self.workspace.db.transaction():
            steering = self.workspace.steering()
            if not any(mute.names(kind, name) and not mute.by_forget for mute in steering.mutes):
                if kind == "topic" and len(steering.muted(kind)) >= MAX_TOPICS:
                    raise UsageError(f"No more than {MAX_TOPICS} topics can be muted.", "Unmute one first.")
                self._record("muted", cause=new_id("m"), kind=kind, name=name)
        if kind == "topic":
            said = f"Muted the topic “{name}”: nothing on it is answered, upvoted or written, from the next text on."
            if waiting := self._outbox.count("waiting"):
                said += f" The inbox still holds {count(waiting, 'draft')}, and what you approve from now on is sent."
            return said
        said = f"Muted {name}: no judging, answer, vote, follow or learning."
        if held := self.hold_back():
            said += f" Held back: {count(held, 'draft')}."
        return said + self._doubt_about(name)

    def _doubt_about(self, name: str) -> str:
        known = {plain(author): author for author in (*SeenPosts(self.workspace.db).authors(), *self._outbox.authors())}
        if plain(name) in known:
            return ""
        near = get_close_matches(plain(name), known, 1)
        return " The agent has not met that name so far." + (f" Did you mean {known[near[0]]}?" if near else "")

    def unmute(self, kind: MuteKind | None, name: str) -> str:
        """By name or id. Without a `kind`, an author comes before a topic."""
        with self.workspace.db.transaction():
            mutes = sorted(self.workspace.steering().mutes, key=lambda mute: mute.kind)
            found = [m for m in mutes if kind in (None, m.kind) and plain(name) in (m.id, plain(m.name))]
            if not found:
                near = get_close_matches(plain(name), [plain(mute.name) for mute in mutes], 1)
                cure = f"Did you mean “{near[0]}”?" if near else "`contemplative-agent steering` lists what is."
                raise UsageError(
                    f"No {kind or 'author or topic'} is muted as “{one_line(name)}”.", cure, reason="not_muted"
                )
            self._record("unmuted", kind=found[0].kind, name=found[0].name)
        said = f"Unmuted {found[0].name}." if found[0].kind == "author" else f"Unmuted the topic “{found[0].name}”."
        if back := self.release(found[0].kind):
            said += f" Back from being held: {count(back, 'draft')}."
        if forgetting := next((mute for mute in found if mute.by_forget), None):
            said += f" Nothing is learned from them until `contemplative-agent forget --undo {forgetting.id}`."
        return said

    def hold_back(self) -> int:
        """Close what is not yet sent to muted authors, and say how many. The sender would refuse them in any case."""
        with self.workspace.db.transaction():
            theirs = [entry for entry in self._outbox.in_state(*UNSENT) if is_for_muted_author(self.workspace, entry)]
            for entry in theirs:
                self._outbox.update(entry, state="blocked", reason="muted_author")
        return len(theirs)

    def release(self, kind: MuteKind) -> int:
        """Take up again what a mute closed. A written draft goes to the inbox, since the owner may have moved on.
        Whatever another mute still covers, the next session closes again."""
        workspace, reason = self.workspace, f"muted_{kind}"
        fresh = workspace.clock.now() - workspace.settings.draft_hours * HOUR
        with workspace.db.transaction():
            SeenPosts(workspace.db).reopen(reason)
            held = [e for e in self._outbox.blocked_as(reason, fresh) if not is_for_muted_author(workspace, e)]
            for entry in held:
                unwritten = entry.is_text and not (
                    entry.action.title if entry.action.kind == "post" else entry.action.text
                )
                self._outbox.update(entry, state="drafting" if unwritten else "waiting", reason="", approved_at=None)
        return len(held)

    def suggest(self, text: str) -> str:
        text = _typed(text, "The subject", MAX_SUBJECT_CHARS)
        if Secrets().found_in(text):  # it would be in the logs for good, and before the model
            raise UsageError("The subject holds something shaped like a key.", "Leave that out.")
        with self.workspace.db.transaction():
            waiting = [suggestion.text for suggestion in unused_suggestions(self.workspace)]
            if text not in waiting:
                self._record("suggested", cause=new_id("s"), text=text)
                waiting.append(text)
        ahead = waiting.index(text)
        said = f"It comes after {count(ahead, 'earlier subject')}." if ahead else "The next own post has that subject."
        if not self.workspace.settings.posts_per_day:
            said += " But posts_per_day is 0 in config.yaml, so none is written until you raise it."
        return said

    def withdraw_suggestion(self, name: str) -> str:
        """By its id or its text."""
        with self.workspace.db.transaction():
            found = next((s for s in unused_suggestions(self.workspace) if plain(name) in (s.id, plain(s.text))), None)
            if found is None:
                cure = (
                    "`contemplative-agent steering` lists them. A draft that is written can be rejected in the inbox."
                )
                raise UsageError(f"No suggestion waits as “{one_line(name)}”.", cure, reason="not_suggested")
            self._record("unsuggested", cause=found.id)
        return f"Withdrew the subject “{one_line(found.text)}”."


def _typed(text: str, what: str, most: int) -> str:
    if len(text) > most:
        raise UsageError(f"{what} is longer than the limit of {most:,} characters.", "Shorten it.")
    if not (line := " ".join(inert(text).split())):
        raise UsageError(f"{what} is empty.", "Give a word or more.")
    return line


def unused_suggestions(workspace: Workspace) -> list[Suggestion]:
    outbox = Outbox(workspace)
    return [one for one in workspace.steering().suggestions if not outbox.state_of(suggestion_key(one))]


def steering_report(workspace: Workspace) -> dict[str, Any]:
    """What stands, and for a week what became of each subject."""
    steering, outbox, suggestions = workspace.steering(), Outbox(workspace), []
    for one in steering.suggestions:
        entry = outbox.with_key(suggestion_key(one))
        if entry is None or entry.created_at > workspace.clock.now() - _SHOWN_FOR:
            used = {"draft": entry.id if entry else None, "state": _fate(entry)}
            suggestions.append({"id": one.id, "ts": iso(one.at), "text": one.text} | used)
    topics = steering.muted("topic")
    return {
        "paused_at": None if steering.paused_at is None else iso(steering.paused_at),
        "authors": list(map(_row, steering.muted("author"))),
        "topics": list(map(_row, topics)),
        "topic_method": topic_method(TOPIC_METHOD.get(workspace.db)) if topics else "",
        "suggestions": suggestions,
    }


def _row(mute: Mute) -> dict[str, Any]:
    return {"id": mute.id, "ts": iso(mute.at), "kind": mute.kind, "name": mute.name, "forgotten": mute.by_forget}


def _fate(entry: Entry | None) -> str:
    if entry is None:
        return "not written yet"
    why = f" ({one_line(entry.reason, 40)})" if entry.reason and entry.state in ("blocked", "failed") else ""
    return _FATES.get(entry.state, entry.state) + why
