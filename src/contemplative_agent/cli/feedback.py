"""Telling the agent what you think of its texts: `activity` and `feedback`."""

from itertools import islice
from typing import Annotated

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import one_line

_SHOWN = 20
_TEXT_CHARS = 300


def activity(
    ctx: typer.Context,
    limit: Annotated[
        int | None, typer.Option(min=1, max=1_000_000, help=f"How many: {_SHOWN}, and with --json all.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List what the agent has published, newest first, with your marks."""
    from contemplative_agent.social.feedback import published_texts, read_marks

    if limit is None and not as_json:
        limit = _SHOWN
    with context(ctx).workspace(needs="review") as workspace:
        texts = list(islice(published_texts(workspace), limit))
        marks = {mark.id: mark for mark in read_marks(workspace)}
    if as_json:
        labels = {name: {"mark": mark.label, "reason": mark.reason} for name, mark in marks.items()}
        show_json([vars(text) | labels.get(text.id, {"mark": None, "reason": ""}) for text in texts])
        return
    for text in texts:
        whom = f" to {one_line(text.authors[0], 30) or 'someone'}" if text.kind != "post" else ""
        show(f"{text.id}  {text.ts[:10]}  {text.kind}{whom}")
        show(f"  | {one_line(text.text, _TEXT_CHARS)}")
        if mark := marks.get(text.id):
            show(f"  Your mark: {mark.label}. {one_line(mark.reason, _TEXT_CHARS)}".rstrip())
    say('Next: contemplative-agent feedback ID --good|--bad --reason "..."' if texts else "Nothing is published yet.")


def feedback(
    ctx: typer.Context,
    text_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="As `activity` or `inbox` lists it.")] = None,
    good: Annotated[bool, typer.Option("--good", help="You want more like it.")] = False,
    bad: Annotated[bool, typer.Option("--bad", help="You want no more like it.")] = False,
    reason: Annotated[str, typer.Option(help="Why, in a word or two. This is what `coach` learns from.")] = "",
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take back your feedback on it.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,  # it changes no value, so it never asks
    as_json: AsJson = False,
) -> None:
    """Mark a text as good or bad, for `coach` to learn from. Alone, it lists your feedback."""
    from contemplative_agent.social.feedback import changes_behind, give_mark, read_marks, withdraw_marks

    if text_id is None and (good or bad or withdraw or reason):
        raise UsageError("feedback needs the ID of a text.", "`activity` lists them.")
    if text_id is not None and good + bad + withdraw != 1:
        raise UsageError("feedback takes exactly one of --good, --bad and --withdraw.", "Give one of them.")
    with context(ctx).workspace(needs="review") as workspace:
        if text_id is not None and withdraw:
            for proposal in withdraw_marks(workspace, text_id, "command"):
                say(f"The proposal {proposal} rested on it, and is withdrawn too.")
            for change in changes_behind(workspace, text_id):
                say(f"What you approved from it stays in force. `contemplative-agent revert {change}` takes it back.")
        elif text_id is not None:
            for proposal in give_mark(workspace, text_id, "good" if good else "bad", reason, "command"):
                say(f"The proposal {proposal} rested on your earlier mark, and is withdrawn. `coach` looks again.")
        marks = read_marks(workspace)[::-1]
    if text_id is not None:
        marks = [mark for mark in marks if mark.id.casefold() == text_id.strip().casefold()]
    if as_json:
        show_json([mark.model_dump() for mark in marks])
        return
    for mark in marks:
        show(f"{mark.id}  {mark.ts[:10]}  {mark.label:8}  {one_line(mark.reason, _TEXT_CHARS)}".rstrip())
    if not marks:
        show(f"No feedback stands on {one_line(text_id)}." if text_id else "You have given no feedback yet.")
    elif text_id is not None and not marks[0].reason:
        say("With --reason, even of one word, `coach` can learn from it.")
