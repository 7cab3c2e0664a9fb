"""Printing memories and skills, and going through the review queue, for commands and chats alike."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from contemplative_agent.home.clock import iso
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.structured import suggest
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count, one_line
from self_agent.screen import ask

if TYPE_CHECKING:
    from self_agent.memory.review import Item
    from self_agent.memory.service import MemoryService
    from self_agent.memory.store import Memory

_NO_MEMORIES = 'No memories yet. Say "Remember that I..." in a chat, or use `self-agent memory add`.'


def show_memories(memories: Sequence["Memory"], as_json: bool = False, scores: Sequence[float] | None = None) -> None:
    if as_json:
        rows: list[dict[str, Any]] = [vars(memory) | {"state": memory.state} for memory in memories]
        for row in rows:
            row.update({key: iso(value) for key, value in row.items() if key.endswith("_at") and value is not None})
        for row, score in zip(rows, scores or (), strict=False):
            row["score"] = round(score, 4)
        return show_json(rows)
    width = max((len(memory.zone) for memory in memories), default=0)
    for memory in memories:
        end = f"superseded by {memory.superseded_by}" if memory.superseded_by else "retired"
        note = "" if memory.ended_at is None else f"  ({end} on {iso(memory.ended_at)[:10]})"
        show(f"{memory.id}  {memory.zone:{width}}  {one_line(memory.text, len(memory.text))}{note}")
    return None if memories else say(_NO_MEMORIES if scores is None else "No memory matches.")


def show_matches(keeper: "MemoryService", text: str, limit: int = 10, as_json: bool = False) -> None:
    if not text.strip():
        raise UsageError("There is nothing to search for.", "Give a few words.")
    hits = keeper.find(text, limit, patient=True)
    show_memories([hit.memory for hit in hits], as_json, [hit.score for hit in hits])


def show_history(keeper: "MemoryService", memory_id: str | None, as_json: bool = False) -> None:
    store = keeper.store
    memories = store.history(store.get(memory_id).id) if memory_id else store.all()
    show_memories(memories, as_json)


def show_skills(keeper: "MemoryService", name: str = "", as_json: bool = False) -> None:
    skills = keeper.skills.all()
    chosen = [skill for skill in skills if name.lower() in ("", skill.name.lower())]
    if name and not chosen:
        raise UsageError(f"There is no skill {one_line(name)}.", suggest(name, (skill.name for skill in skills)))
    if as_json:
        return show_json([vars(skill) for skill in chosen])
    for skill in chosen:
        when = "always active" if skill.always_active else f"triggers: {', '.join(skill.triggers) or 'none'}"
        show(f"{skill.name}  {skill.description}\n  {one_line(when, 200)}; effectiveness {skill.effectiveness:.2f}")
        if name:
            show(f"\n{skill.body}")
    return None if skills else say(f"No skills yet. Put Markdown files in {keeper.skills.folder}.")


def draw(item: "Item") -> None:
    show(f"{item.id}  {item.kind}{f' for {item.zone}' if item.zone else ''}, waiting since {item.why}")
    show("\n".join(f"  | {line}" for line in item.text.splitlines()))
    for memory_id, text in item.replaces.items():
        show(f"  It would replace {memory_id}: {one_line(text, 200)}")


def go_through(keeper: "MemoryService", *, asking: bool) -> None:
    """No answer is no decision."""
    if not (items := keeper.queue.waiting()):
        return say("Nothing waits for review.")
    for item in items:
        draw(item := keeper.queue.get(item.id))  # an earlier decision can change what it replaces
        if not asking:
            continue
        answer = ask(f"[a]pprove, {'keep [b]oth, ' if item.replaces else ''}[r]eject, [s]kip, [q]uit? ")
        if answer is None or (answer := answer.lower()) in ("q", "quit"):
            break
        if answer in ("a", "approve", "y", "yes", "b", "both"):
            show(f"Approved, as {keeper.queue.approve(item.id, 'prompt', keep_both=answer[0] == 'b')}.")
        elif answer in ("r", "reject"):
            keeper.queue.reject(item.id, "prompt")
            show("Rejected.")
    if left := len(keeper.queue.waiting()):
        say(f"{count(left, 'item')} waiting. Decide with `self-agent review approve ID` or `reject ID`.")
    return None
