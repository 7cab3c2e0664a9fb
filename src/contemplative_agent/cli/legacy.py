"""Moving from 2.x: `migrate`, and answers for the commands and flags that this version lacks."""

from collections.abc import Sequence
from dataclasses import asdict

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count

_SUBMOLTS = "Choose communities with `submolts` in config.yaml; `run --once` counts what it judged and skipped."
_BY_ID = "Use `inbox approve ID` or `inbox reject ID`. An item that you leave alone keeps waiting."
ABSENT_COMMANDS = {
    "sync-data": "`export DIR` brings your data repository up to date. Commit and push it yourself.",
    "submolt-scan": _SUBMOLTS,
}
_FLAGS = {
    "adopt-staged": {
        "--adopt-names": _BY_ID,
        "--hold-names": _BY_ID,
        "--reject-rest": _BY_ID,
        "--archive-names": "Use `remove-skill NAME --reason TEXT`; `history` keeps the text.",
    },
    "report": {"--submolt-scope": _SUBMOLTS},
}
_LINES = {
    "Values": "constitution files: {constitution:,}, skills: {skills:,}, rules: {rules:,}, used in place",
    "Patterns": "{patterns:,} ({live:,} live, {traced:,} traced to the log, {embedded:,} embedded now)",
    "Episodes": "{episodes:,} ({distilled:,} distilled by 2.x)",
    "Answered": "{answered:,} in commented_cache.json, and all in the log",
    "Upvoted": "{upvoted:,}",
    "Rate state": "{comments_today:,} commented in the current day",
    "Follows": "{follows:,}",
    "Staged": "{staged:,} brought to the inbox",
    "Rejected": "{rejected:,} remembered as rejected skills",
    "Skill use": "{choices:,} choices by the model",
}


def migrate(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Take over a 2.x home, embed its patterns and list what was taken. Its files stay as they are."""
    from contemplative_agent.legacy import migration
    from contemplative_agent.legacy.texts import remember_domain

    given = context(ctx)
    with given.workspace(needs="nothing") as workspace:
        if given.domain:
            remember_domain(workspace, given.cwd / given.domain)
        done = migration.migrate(workspace)
    if as_json:
        show_json(asdict(done))
    else:
        rows = {label: line.format(**done.taken) for label, line in _LINES.items()}
        rows["Key"] = f"credentials.json, sent only to {done.key_for}" if done.key_for else "none stored"
        rows["Domain"] = done.domain or "none found; name one with `migrate --domain-config FILE`"
        show(f"Taken from {workspace.home.root}:")
        for label, value in rows.items():
            show(f"  {label:12}{value}")
        if done.left:
            show("\n  ".join(["Not taken, or for you to look at:", *done.left]))
    if done.errors:
        cause = f"{count(len(done.errors), 'file')} could not be read; the rest is imported."
        raise AgentError("\n  ".join([cause, *done.errors]))


def absent_command(ctx: typer.Context) -> None:
    name = str(ctx.info_name)
    if name in ABSENT_COMMANDS:
        raise UsageError(f"`{name}` is not in this version.", ABSENT_COMMANDS[name])
    say(f"`{name}` does nothing, as in 2.x. Patterns are embedded when they are needed.")


def refuse_absent_flags(arguments: Sequence[str]) -> None:
    command = arguments[0] if arguments else ""
    cures = _FLAGS.get(command, {})
    for flag in (word.partition("=")[0] for word in arguments):
        if flag in cures:
            raise UsageError(f"`{command} {flag}` is not in this version.", cures[flag])
