"""Steering the agent: mute, unmute, pause, suggest, and the list of what stands. None of them asks to be confirmed."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import one_line

if TYPE_CHECKING:
    from contemplative_agent.home.steering import MuteKind
    from contemplative_agent.social.steering import Steer

Authors = Annotated[list[str] | None, typer.Option("--author", metavar="NAME", help="Another agent. It may repeat.")]
Subjects = Annotated[list[str] | None, typer.Option("--topic", metavar="TEXT", help="In a few words. It may repeat.")]
Listing = Annotated[bool, typer.Option("--list", hidden=True)]  # which is what the command does alone
NeverAsks = Annotated[bool, typer.Option("--yes", "-y", hidden=True)]


def mute(
    ctx: typer.Context,
    authors: Authors = None,
    topics: Subjects = None,
    listing: Listing = False,
    yes: NeverAsks = False,
    as_json: AsJson = False,
) -> None:
    """Keep the agent away from an author or a topic. Alone, it lists what is muted."""
    _steer(ctx, lambda steer: (steer.mute(kind, name) for kind, name in _named(authors, topics)), as_json)


def unmute(
    ctx: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="An author, a topic or a mute's id.")] = None,
    authors: Authors = None,
    topics: Subjects = None,
    yes: NeverAsks = False,
    as_json: AsJson = False,
) -> None:
    """Take a mute back."""
    named = [*([] if name is None else [(None, name)]), *_named(authors, topics)]
    if not named:
        raise UsageError("Say what to unmute.", "Give --author or --topic. `contemplative-agent steering` lists them.")
    _steer(ctx, lambda steer: (steer.unmute(kind, one) for kind, one in named), as_json)


def pause(ctx: typer.Context, yes: NeverAsks = False, as_json: AsJson = False) -> None:
    """Stop all writes until `resume`, even in a session under way."""
    _steer(ctx, lambda steer: [steer.pause()], as_json)


def suggest(
    ctx: typer.Context,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="A subject, or a question.")] = None,
    withdraw: Annotated[str | None, typer.Option(metavar="ID", help="Take back one that is not yet written.")] = None,
    yes: NeverAsks = False,
    as_json: AsJson = False,
) -> None:
    """Give the subject of the next own post."""
    if text is not None and withdraw is None:
        _steer(ctx, lambda steer: [steer.suggest(text)], as_json)
    elif withdraw is not None and text is None:
        _steer(ctx, lambda steer: [steer.withdraw_suggestion(withdraw)], as_json)
    else:
        raise UsageError("suggest takes a subject, or --withdraw ID.", 'For example: suggest "Why logs mislead".')


def steering(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List the pause, the mutes and the suggested subjects."""
    _steer(ctx, lambda steer: [], as_json)


def _named(authors: list[str] | None, topics: list[str] | None) -> list[tuple["MuteKind", str]]:
    given: dict[MuteKind, list[str] | None] = {"author": authors, "topic": topics}
    return [(kind, name) for kind, names in given.items() for name in names or ()]


def _steer(ctx: typer.Context, decide: Callable[["Steer"], Iterable[str]], as_json: bool) -> None:
    """Says what came of each decision, or lists what stands if there was none."""
    from contemplative_agent.social.steering import Steer, steering_report

    with context(ctx).workspace(needs="review") as workspace:
        decided = False
        for line in decide(Steer(workspace, "command")):
            (say if as_json else show)(line)
            decided = True
        report = steering_report(workspace)
    if as_json:
        show_json(report)
    elif not decided:
        rows = [
            f"{'' if number else label:15}{line}"
            for label, lines in steering_rows(report).items()
            for number, line in enumerate(filter(None, lines))
        ]
        show("\n".join(rows) or "The agent is not paused, nothing is muted and no subject waits.")


def steering_rows(report: Mapping[str, Any]) -> dict[str, list[str]]:
    authors = [f"{row['name']}{' (forgotten too)' if row['forgotten'] else ''}" for row in report["authors"]]
    return {
        "Paused": [f"since {report['paused_at']}" if report["paused_at"] else ""],
        "Muted authors": [", ".join(authors)],
        "Muted topics": [*(f"“{row['name']}”" for row in report["topics"]), report["topic_method"]],
        "Suggested": [f"{row['id']}  “{one_line(row['text'], 60)}”, {row['state']}" for row in report["suggestions"]],
    }
