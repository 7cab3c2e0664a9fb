"""Looking back: `why`, `verify` and `replay`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count

_SOURCES = {
    "init": "Founded from the template {cause}",
    "found": "Already there when this program first opened the home",
    "hand-edit": "Edited by hand",
}


def why(
    ctx: typer.Context,
    subject: Annotated[str, typer.Argument(help="A value file, an episode's id or a pattern's id.")],
    as_json: AsJson = False,
) -> None:
    """Trace a value to its approval, patterns and episodes, or an episode to the values in its prompt."""
    from contemplative_agent.cli.evidence import draw_lineage
    from contemplative_agent.evidence import lineage as tracing

    given = context(ctx)
    with given.workspace() as workspace:
        found = tracing.why(workspace, subject, given.cwd)
    if as_json:
        show_json(found)
    elif found["kind"] == "episode":
        _show_episode(found)
    else:
        if found["kind"] == "value":
            _show_changes(found)
        draw_lineage(found["patterns"], found["lineage"])


def _show_changes(found: dict[str, Any]) -> None:
    show(found["path"] + " (retired)" * found["retired"])
    for change in found["changes"]:
        what = _SOURCES.get(change["source"], "{cause} ({source})").format(**change)
        if proposal := change["proposal"]:
            what = f"{'Edited and approved' if proposal['edited'] else 'Approved'} {what}: {proposal['title']}"
        show(f"  {change['id']}  {change['ts']}  {what}")
        for key in ("command", "model", "snapshot", "why", "skills") if proposal else ():
            if value := proposal[key]:
                show(f"    {key:10}{', '.join(value) if key == 'skills' else value}")


def _show_episode(found: dict[str, Any]) -> None:
    from contemplative_agent.cli.display import quote

    show(f"{found['id']}  {found['ts']}  {found['action']} {found['author']}".rstrip())
    if found["text"]:
        quote("What was written", found["text"])
    show("Values in its prompt:" if found["values"] else "No values are on record for it.")
    for value in found["values"]:
        since = f", as of change {value['change']}" if value["change"] else ""
        show(f"  {value['path']}{since}{' (changed since)' if value['current'] is False else ''}")
    for pattern in found["patterns"]:
        quote(f"Pattern {pattern['id']} ({pattern['state']})", pattern["text"])


def verify(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Check the hash chains of the episode and audit logs, and the database."""
    from contemplative_agent.evidence import verify as checking

    with context(ctx).workspace() as workspace:
        verdict = checking.verify(workspace)
    if as_json:
        show_json({"ok": verdict.ok} | asdict(verdict))
    else:
        show(f"Checked {count(verdict.episodes, 'episode')}, {count(verdict.decisions, 'decision')} and the database.")
        if verdict.unlinked:
            show(f"Without a hash of their own, as 2.x wrote them: {count(verdict.unlinked, 'record')}.")
        for finding in verdict.findings:
            show(f"{finding.kind.capitalize():9}{finding.where} {finding.what}")
        if verdict.ok:
            show("The home is sound.")
    if not verdict.ok:
        raise AgentError("The home's records are not as they were written.", "Compare those files with a backup.")


def replay(
    ctx: typer.Context,
    snapshot: Annotated[str | None, typer.Argument(help="A folder in snapshots/. Without one, list them.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a pipeline again from what it saw. Nothing is staged or stored."""
    from contemplative_agent.cli.display import line
    from contemplative_agent.cli.evidence import draw_change
    from contemplative_agent.evidence.inbox import proposal_item
    from contemplative_agent.learning import replay as replaying
    from contemplative_agent.values.gate import Gate

    with context(ctx).workspace() as workspace:
        if snapshot is None:
            names = [folder.name for folder in replaying.snapshots(workspace.home)]
            show_json(names) if as_json else show("\n".join(names) or "There is no snapshot yet.")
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


def register(app: typer.Typer) -> None:
    for command in (why, verify, replay):
        app.command()(command)
