"""The `memory`, `skills` and `review` commands. The chat's slash commands print with the same functions."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from contemplative_agent.home.clock import iso
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.program import AsJson
from contemplative_agent.home.structured import suggest
from contemplative_agent.home.terminal import ask, confirmed, has_terminal, say, show, show_json
from contemplative_agent.home.text import count, one_line

if TYPE_CHECKING:
    from self_agent.memory.review import ReviewItem
    from self_agent.memory.service import MemoryService
    from self_agent.memory.store import Memory

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Decide without asking; needed without a terminal.")]
Zone = Annotated[str | None, typer.Option(help="core, work, project, project:NAME, episode or general.")]
Words = Annotated[list[str], typer.Argument(metavar="TEXT")]
Id = Annotated[str, typer.Argument(metavar="ID")]
_NO_MEMORIES = 'No memories yet. Say "Remember that I..." in a chat, or use `self-agent memory add`.'


def register(app: typer.Typer) -> None:
    def group(name: str, parent: typer.Typer, **commands: Callable[..., None]) -> None:
        for verb, command in commands.items():
            parent.command(verb, short_help=command.__doc__)(command)
        app.add_typer(parent, name=name)

    parent = typer.Typer(help="Add, search and list memories.", no_args_is_help=True)
    group(
        "memory",
        parent,
        add=add,
        search=search,
        list=list_memories,
        history=history,
        delete=delete,
        move=move,
        undo=undo,
    )
    parent = typer.Typer(callback=skills, invoke_without_command=True)
    group("skills", parent, list=skills, show=show_skill, history=skill_history, revert=revert)
    parent = typer.Typer(callback=review, invoke_without_command=True)
    group("review", parent, list=review, approve=approve, reject=reject)


def _confirmed(question: str, yes: bool) -> str:
    if source := confirmed(question, yes):
        return source
    say("Nothing was changed.")
    raise typer.Exit


def add(
    ctx: typer.Context,
    text: Words,
    zone: Zone = None,
    supersedes: Annotated[str | None, typer.Option(metavar="ID", help="The memory that this one replaces.")] = None,
    as_json: AsJson = False,
) -> None:
    """Save a memory."""
    with ctx.obj.open_memory() as service:
        zone = zone or (service.store.get(supersedes).zone if supersedes else "general")
        show_memories([service.add(" ".join(text), zone, [supersedes] if supersedes else [])], as_json)


def search(
    ctx: typer.Context,
    text: Words,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=10_000, help="How many to show.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Find memories by words and meaning, best first."""
    with ctx.obj.open_memory() as service:
        show_matches(service, " ".join(text), limit, as_json)


def list_memories(ctx: typer.Context, zone: Zone = None, as_json: AsJson = False) -> None:
    """List the active memories that are visible here."""
    with ctx.obj.open_memory() as service:
        show_memories(service.store.active(zone), as_json)


def history(
    ctx: typer.Context, memory: Annotated[str | None, typer.Argument(metavar="[ID]")] = None, as_json: AsJson = False
) -> None:
    """Show one memory's chain, or every memory with those superseded and retired."""
    with ctx.obj.open_memory() as service:
        show_history(service, memory, as_json)


def delete(ctx: typer.Context, memory: Id, yes: Yes = False, as_json: AsJson = False) -> None:
    """Retire a memory. It stays in the history."""
    with ctx.obj.open_memory() as service:
        source = _confirmed(f'Retire "{one_line(service.store.standing(memory).text)}"?', yes)
        show_memories([service.store.retire(memory, source)], as_json)


def move(
    ctx: typer.Context,
    what: Annotated[str, typer.Argument(metavar="ID|project:NAME")],
    zone: Annotated[str, typer.Argument(metavar="ZONE")],
    as_json: AsJson = False,
) -> None:
    """Move a memory, or all of a project's, to another zone."""
    with ctx.obj.open_memory() as service:
        show_memories(service.move(what, zone), as_json)


def undo(
    ctx: typer.Context, memory: Annotated[str, typer.Argument(metavar="[ID]")] = "", as_json: AsJson = False
) -> None:
    """Take back the last change to the memories, or to one of them."""
    with ctx.obj.open_memory() as service:
        show_memories(service.store.undo(memory, "command"), as_json)


def skills(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List the skills."""
    if ctx.invoked_subcommand is None:
        with ctx.obj.open_memory() as service:
            show_skills(service, "", as_json)


def show_skill(ctx: typer.Context, name: str, as_json: AsJson = False) -> None:
    """Show one skill."""
    with ctx.obj.open_memory() as service:
        show_skills(service, name, as_json)


def skill_history(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List the changes to skills, newest first."""
    with ctx.obj.open_memory() as service:
        service.gate.history.catch_up()
        changes = service.gate.history.changes()
    rows = [{"id": c.id, "ts": iso(c.at), "source": c.source, "path": path} for c in changes for path in c.after]
    if as_json:
        show_json(rows)
    else:
        show("\n".join("  ".join(row.values()) for row in rows) or "No changes yet.")


def revert(ctx: typer.Context, change: str, yes: Yes = False) -> None:
    """Take back a change to a skill."""
    with ctx.obj.open_memory() as service:
        if not (found := [c for c in service.gate.history.changes() if c.id == change]):
            raise UsageError(f"There is no change {one_line(change)}.", "`self-agent skills history` lists them.")
        source = _confirmed(f"Take back the change to {', '.join(found[0].after)}?", yes)
        show(f"Reverted, as {service.gate.history.revert(change, source)}.")


def review(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Go through the memories and skills that wait for you."""
    if ctx.invoked_subcommand is None:
        with ctx.obj.open_memory() as service:
            if as_json:
                show_json([vars(item) for item in service.queue.waiting()])
            else:
                go_through(service, asking=has_terminal() and ctx.info_name == "review")


def approve(
    ctx: typer.Context,
    item: Id,
    keep_both: Annotated[bool, typer.Option("--keep-both", help="Do not supersede what it contradicts.")] = False,
    yes: Yes = False,
) -> None:
    """Save a waiting memory or adopt a waiting skill."""
    with ctx.obj.open_memory() as service:
        draw(service.queue.get(item))
        show(f"Approved, as {service.queue.approve(item, _confirmed('Approve?', yes), keep_both=keep_both)}.")


def reject(ctx: typer.Context, item: Id, yes: Yes = False) -> None:
    """Turn an item down. It is not proposed again."""
    with ctx.obj.open_memory() as service:
        draw(service.queue.get(item))
        service.queue.reject(item, _confirmed("Reject?", yes))
        show("Rejected.")


def show_memories(memories: Sequence["Memory"], as_json: bool = False, scores: Sequence[float] | None = None) -> None:
    if as_json:
        rows: list[dict[str, Any]] = [vars(memory) | {"state": memory.state} for memory in memories]
        for row in rows:
            row.update({key: iso(value) for key, value in row.items() if key.endswith("_at") and value is not None})
        for row, score in zip(rows, scores or (), strict=False):
            row["score"] = round(score, 4)
        show_json(rows)
        return
    width = max((len(memory.zone) for memory in memories), default=0)
    for memory in memories:
        end = f"superseded by {memory.superseded_by}" if memory.superseded_by else "retired"
        note = "  (on every turn)" if memory.instruction else ""
        note = note if memory.ended_at is None else f"  ({end} on {iso(memory.ended_at)[:10]})"
        show(f"{memory.id}  {memory.zone:{width}}  {one_line(memory.text, len(memory.text))}{note}")
    if not memories:
        say(_NO_MEMORIES if scores is None else "No memory matches.")


def show_matches(service: "MemoryService", text: str, limit: int = 10, as_json: bool = False) -> None:
    if not text.strip():
        raise UsageError("There is nothing to search for.", "Give a few words.")
    hits = service.find(text, limit, patient=True)
    show_memories([hit.memory for hit in hits], as_json, [hit.score for hit in hits])


def show_history(service: "MemoryService", memory_id: str | None, as_json: bool = False) -> None:
    store = service.store
    show_memories(store.history(store.get(memory_id).id) if memory_id else store.all(), as_json)


def show_skills(service: "MemoryService", name: str = "", as_json: bool = False) -> None:
    skills = service.skills.all()
    chosen = [skill for skill in skills if name.lower() in ("", skill.name.lower())]
    if name and not chosen:
        raise UsageError(f"There is no skill {one_line(name)}.", suggest(name, (skill.name for skill in skills)))
    if as_json:
        show_json([vars(skill) for skill in chosen])
        return
    for skill in chosen:
        when = "always active" if skill.always_active else f"triggers: {', '.join(skill.triggers) or 'none'}"
        show(f"{skill.name}  {skill.description}\n  {one_line(when, 200)}; effectiveness {skill.effectiveness:.2f}")
        if name:
            show(f"\n{skill.body}")
    if not skills:
        say(f"No skills yet. Put Markdown files in {service.skills.folder}.")


def draw(item: "ReviewItem") -> None:
    if item.kind == "forget":
        show(f"{item.id}  a memory to forget, waiting since {item.why}")
        show("\n".join(f"  | {one_line(text, 600)}" for text in item.replaces.values()))
        return
    show(f"{item.id}  {item.kind}{f' for {item.zone}' if item.zone else ''}, waiting since {item.why}")
    show("\n".join(f"  | {line}" for line in item.text.splitlines()))
    for memory_id, text in item.replaces.items():
        show(f"  It would replace {memory_id}: {one_line(text, 200)}")


def go_through(service: "MemoryService", *, asking: bool) -> None:
    """No answer is no decision."""
    if not (items := service.queue.waiting()):
        say("Nothing waits for review.")
        return
    for item in items:
        # An earlier decision can settle it, or change what it replaces.
        if not (current := [each for each in service.queue.waiting() if each.id == item.id]):
            continue
        draw(item := current[0])
        if not asking:
            continue
        both = "keep [b]oth, " if item.replaces and item.kind == "memory" else ""
        answer = ask(f"[a]pprove, {both}[r]eject, [s]kip, [q]uit? ", fresh=True)
        if answer is None or (answer := answer.lower()) in ("q", "quit"):
            break
        if answer in ("a", "approve", "y", "yes", "b", "both"):
            show(f"Approved, as {service.queue.approve(item.id, 'prompt', keep_both=answer[0] == 'b')}.")
        elif answer in ("r", "reject"):
            service.queue.reject(item.id, "prompt")
            show("Rejected.")
    if left := len(service.queue.waiting()):
        say(f"{count(left, 'item')} waiting. Decide with `self-agent review approve ID` or `reject ID`.")
