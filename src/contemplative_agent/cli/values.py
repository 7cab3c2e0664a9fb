"""Looking after the values: their history, pins, and where each came from."""

from dataclasses import asdict
from enum import StrEnum
from typing import Annotated, Any

import typer

from contemplative_agent.cli.context import AsJson, Yes, context
from contemplative_agent.home.clock import iso
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import confirmed, has_terminal, say, show, show_json
from contemplative_agent.home.text import one_line

_CLAUSE = "A constitution clause's number, or words from one clause of any value file."


class WritingTask(StrEnum):
    comment = "comment"
    reply = "reply"
    post = "post"


def list_values(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List every file in the value folders: used, ignored or at fault, and why."""
    given = context(ctx)
    with given.workspace(needs="nothing", rescue=True):
        inventory = given.inventory()
    if as_json:
        show_json(list(map(asdict, inventory.files)))
    else:
        for file in inventory.files:
            show(f"{file.state.upper() if file.cure else file.state:9}{file}")
    if problem := inventory.problem(given.home):
        raise problem


def prompt(
    ctx: typer.Context,
    task: Annotated[
        WritingTask | None, typer.Option(case_sensitive=False, help="Also print the message that asks for this text.")
    ] = None,
    skill: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="As if the model had chosen this skill. Repeats.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print exactly what the model is given before it writes. No model is asked."""
    from contemplative_agent.home.structured import suggest
    from contemplative_agent.llm.prompts import SET_ASIDE, Prompts
    from contemplative_agent.social.editing import editing_prompt
    from contemplative_agent.social.skills import all_skills_fit

    given = context(ctx)
    with given.workspace(needs="review") as workspace:
        values, settings = given.values(), workspace.settings
        prompts = Prompts(workspace.home.root / "prompts", SET_ASIDE.get(workspace.db))
    library = {document.name.lower(): document for document in values.skills}
    if unknown := next((name for name in skill or () if name.lower() not in library), None):
        raise UsageError(f"No skill is named {unknown}.", suggest(unknown.lower(), library))
    skills = [library[name.lower()] for name in skill or ()]
    if not skills and (all_skills_fit(values.skills, settings) or settings.skill_selection == "shadow"):
        skills = list(values.skills)
    elif not skills:
        say(f"For each text the model also picks up to {settings.skills_per_action} skills. --skill NAME adds one.")
    system = values.system_prompt(prompts.render("base"), skills)
    situation = "[The outside text stands here.]"
    user = prompts.render(f"write-{(task or WritingTask.comment).value}", situation=situation)
    editing = editing_prompt(prompts, values.rules, skills, situation, "The draft stands here.")
    edit = f"{editing.system}\n\n{editing.user}" if editing else ""
    if as_json:
        files = [document.path for document in (*values.core, *skills)]
        show_json({"system": system, "user": user, "edit": edit, "files": files})
        return
    show(f"{system}\n\n=== The message that follows ===\n\n{user}" if task else system)
    if task and edit:
        show(f"\n=== The draft is then edited, in a call of its own ===\n\n{edit}")


def history(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List every change to the values, newest first."""
    from contemplative_agent.evidence.decisions import title_of_change
    from contemplative_agent.values.gate import Gate

    with context(ctx).workspace(needs="review", rescue=True) as workspace:
        gate = Gate(workspace)
        changes, undone = gate.history.changes(), gate.history.taken_back()
        titles = {change.id: title_of_change(change, gate) for change in changes}
    if as_json:
        show_json(
            [
                {"id": c.id, "path": next(iter(c.after)), "paths": list(c.after), "ts": iso(c.at)}
                | {"source": c.source, "cause": c.cause, "title": titles[c.id], "taken_back_by": undone.get(c.id)}
                for c in changes
            ]
        )
        return
    for change in changes:
        first, *others = change.after
        more = f" and {len(others)} more" if others else ""
        what = f"{change.cause}  {one_line(titles[change.id])}".strip()
        what += f" (taken back by {undone[change.id]})" if change.id in undone else ""
        show(f"{change.id}  {iso(change.at)}  {change.source:9}  {first}{more}  {what}")


def revert(
    ctx: typer.Context,
    change: Annotated[str, typer.Argument(help="As `history` lists it.")],
    yes: Yes = False,
) -> None:
    """Restore the files as they were before a change. This is itself a change."""
    from contemplative_agent.cli.drawing import draw_files
    from contemplative_agent.evidence.diff import file_diffs
    from contemplative_agent.evidence.wording import dead_pin
    from contemplative_agent.values.history import History
    from contemplative_agent.values.pins import Pins

    with context(ctx).workspace(needs="review") as workspace:
        values = History(workspace)
        found = values.get(change.strip().lower())
        now = {path: values.current(path) for path in found.before}
        if not yes and has_terminal():
            draw_files(file_diffs(now, found.before))
        if later := [path for path, data in now.items() if data not in (found.before[path], found.after[path])]:
            say(f"{', '.join(later)} changed again after {found.id}. Reverting undoes that too; history keeps it.")
        source = confirmed(f"Put {', '.join(now)} back as before {found.id}?", yes)
        show(f"Restored {', '.join(now)}, as change {values.revert(found.id, source)}." if source else "Left as it is.")
        for dead in Pins(workspace).dead():
            say(f"{dead_pin(dead)} `contemplative-agent unpin WORDS` removes it.")


def pin(
    ctx: typer.Context, clause: Annotated[str | None, typer.Argument(help=_CLAUSE)] = None, as_json: AsJson = False
) -> None:
    """Pin a clause, so that no proposal touches it. Alone, list the clauses and the pins."""
    from contemplative_agent.values.pins import Pins

    with context(ctx).workspace(needs="review") as workspace:
        pins = Pins(workspace)
        pinned = None if clause is None else pins.pin(clause, "command")
        listing = pins.listing()
    if as_json:
        show_json(listing)
    elif pinned:
        show(f"Pinned: {pinned}")
    else:
        under: list[str] = []
        for row in listing:
            if row["under"] != under:
                under = row["under"]
                show(f"{'':11}  {' / '.join(under)}".rstrip())
            mark = ""
            if row["pinned"]:
                mark = "pinned" if row["in_force"] else "pinned, but no longer in any file:"
            show(f"{row['number'] or '':>3}  {mark:6}  {one_line(row['text'], 400)}")
        say("Next: contemplative-agent pin|unpin NUMBER")


def unpin(ctx: typer.Context, clause: Annotated[str, typer.Argument(help=_CLAUSE)], yes: Yes = False) -> None:
    """Let proposals touch a pinned clause again."""
    from contemplative_agent.values.pins import Pins

    with context(ctx).workspace(needs="review") as workspace:
        if source := confirmed("Let proposals change that clause?", yes):
            show(f"Unpinned: {Pins(workspace).unpin(clause, source)}")


def why(
    ctx: typer.Context,
    subject: Annotated[str, typer.Argument(help="A value file, an episode's id or a pattern's id.")],
    clause: Annotated[int | None, typer.Option(help="Only this clause of the file, as `why FILE` numbers it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Trace a value to its approval, patterns and episodes, or an episode to the values in its prompt."""
    from contemplative_agent.cli.drawing import draw_lineage
    from contemplative_agent.evidence import lineage as tracing

    given = context(ctx)
    with given.workspace() as workspace:
        found = tracing.why(workspace, subject, given.cwd, clause)
    if as_json:
        show_json(found)
    elif found["kind"] == "episode":
        _show_episode(found)
    else:
        if found["kind"] == "value":
            _show_changes(found)
        for row in [found] if found["kind"] == "clause" else found.get("clauses", ()):
            text = one_line(": ".join([*row["under"][-1:], row["text"]]), 400)
            show(f"{row['number']:>3}  {text}\n     {row['origin']}, in {row['change']} on {row['ts'][:10]}")
        draw_lineage(found["patterns"], found["lineage"])


def _show_changes(found: dict[str, Any]) -> None:
    from contemplative_agent.evidence.wording import origin_of_change

    show(f"{found['path']} (retired)" if found["retired"] else found["path"])
    for change in found["changes"]:
        what = origin_of_change(change["source"], change["cause"]) or "{cause} ({source})".format(**change)
        if proposal := change["proposal"]:
            what = f"{'Edited and approved' if proposal['edited'] else 'Approved'} {what}: {proposal['title']}"
        show(f"  {change['id']}  {change['ts']}  {what}")
        for key in ("command", "model", "snapshot", "why", "skills") if proposal else ():
            if value := proposal[key]:
                show(f"    {key:10}{', '.join(value) if key == 'skills' else value}")
        for mark in (proposal and proposal["owner_marks"]) or ():
            show(f"    feedback  {mark['id']} ({mark['label']}): {one_line(mark['reason'], 300)}")


def _show_episode(found: dict[str, Any]) -> None:
    from contemplative_agent.cli.drawing import quote

    show(f"{found['id']}  {found['ts']}  {found['action']} {found['author']}".rstrip())
    if found["text"]:
        quote("What was written", found["text"])
    show("Values in its prompt:" if found["values"] else "No values are on record for it.")
    for value in found["values"]:
        since = f", as of change {value['change']}" if value["change"] else ""
        show(f"  {value['path']}{since}{' (changed since)' if value['current'] is False else ''}")
    for pattern in found["patterns"]:
        quote(f"Pattern {pattern['id']} ({pattern['state']})", pattern["text"])


def replay(
    ctx: typer.Context,
    snapshot: Annotated[str | None, typer.Argument(help="A folder in snapshots/. Without one, list them.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a pipeline again from what it saw. Nothing is staged or stored."""
    from contemplative_agent.cli.drawing import draw_change, line
    from contemplative_agent.evidence.inbox import proposal_item
    from contemplative_agent.learning import replay as replaying
    from contemplative_agent.values.gate import Gate

    with context(ctx).workspace() as workspace:
        if snapshot is None:
            names = [folder.name for folder in replaying.snapshots(workspace.home)]
            if as_json:
                show_json(names)
            else:
                show("\n".join(names) or "There is no snapshot yet.")
            return
        done = replaying.replay(workspace, snapshot)
        items = [proposal_item(proposal, Gate(workspace)) for proposal in done.proposals]
    if as_json:
        proposals = [{"kind": item.kind, "title": item.title, "text": item.text, "diff": item.diff} for item in items]
        show_json(vars(done) | {"proposals": proposals})
        return
    for remark in (*done.remarks, *(f"  - {text}" for text in done.observations)):
        show(remark)
    for item in items:
        line(f"\n{item.title}", "bold")
        draw_change(item.evidence)
    say(f"That was a replay of {done.command}. Nothing was staged or stored.")
