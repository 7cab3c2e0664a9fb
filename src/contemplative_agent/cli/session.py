"""`run` and `solve`."""

import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from contemplative_agent.cli.context import AsJson, Context, context
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.terminal import has_terminal, say, show, show_json
from contemplative_agent.home.text import count

if TYPE_CHECKING:
    from contemplative_agent.llm.mind import Mind
    from contemplative_agent.social.session import SessionReport


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number} {name}" for name, number in sorted(counts.items(), key=lambda pair: -pair[1]))


def sent(done: Mapping[str, int]) -> str:
    kinds = (kind for kind in ("comment", "reply", "post", "upvote", "follow", "unfollow") if done.get(kind))
    return ", ".join(count(done[kind], kind, "replies" if kind == "reply" else "") for kind in kinds) or "nothing"


def show_session(report: "SessionReport") -> None:
    done = report.done
    rows = {
        "Sent": sent(done),
        "Judged": count(done.get("judged", 0), "post"),
        "Held": done.get("held") and f"{done['held']} in the inbox",
        "Queued": report.queued and f"{report.queued} for a later run",
        "Skipped": counted(report.skips),
        "Faults": counted(report.faults),
    }
    show(f"Session {'stopped' if report.stopped else 'ended'} after {count(report.cycles, 'cycle')}.")
    for label, value in rows.items():
        if value:
            show(f"  {label:9}{value}")


def run(
    ctx: typer.Context,
    session: Annotated[int, typer.Option(min=1, max=1440, metavar="MIN", help="How many minutes it lasts.")] = 60,
    once: Annotated[bool, typer.Option("--once", help="Make one cycle over all that is waiting.")] = False,
    no_pacing: Annotated[
        bool, typer.Option("--no-pacing", help="Drop the waits, not the caps. Loopback only.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Hold a session: reply, read, comment and post, under --approve, --guarded or --auto."""
    from contemplative_agent.adapters.moltbook.client import moltbook_session
    from contemplative_agent.cli.review import TerminalReviewer
    from contemplative_agent.llm.mind import open_mind
    from contemplative_agent.social.restore_guard import guard_if_restored
    from contemplative_agent.social.session import Plan
    from contemplative_agent.social.stop import Stopped

    given = context(ctx)
    plan = Plan(session, given.autonomy, once, not no_pacing)
    reviewer = TerminalReviewer() if has_terminal() and not as_json else None
    with given.workspace() as workspace:
        live = moltbook_session(workspace, open_mind(workspace), given.values, plan, given.secrets(), reviewer)
        live.platform = guard_if_restored(live.platform, workspace)
        try:
            with live.stop.on_signals():
                report = live.run()
        except Stopped:
            say("Stopped.")
            return
    if as_json:
        show_json(vars(report) | {"problem": report.problem and str(report.problem)})
    else:
        show_session(report)
    if report.problem:
        raise report.problem


def _mind_on_demand(given: Context, stack: ExitStack) -> Callable[[], "Mind"]:
    """Most challenges need neither a home nor a model."""

    @cache
    def opened() -> "Mind":
        from contemplative_agent.llm.mind import open_mind

        return open_mind(stack.enter_context(given.workspace(create=True)))

    return opened


def solve(
    ctx: typer.Context,
    text: Annotated[str, typer.Argument(help="The challenge, or - to read one from each line of input.")],
    rules_only: Annotated[bool, typer.Option("--rules-only", help="Never ask the model; print ? when unsure.")] = False,
) -> None:
    """Answer a verification challenge."""
    from contemplative_agent.adapters.moltbook.challenge_rules import solve_by_rules
    from contemplative_agent.adapters.moltbook.solver import solve_by_model
    from contemplative_agent.home.files import decode
    from contemplative_agent.llm.backend import ModelError

    piped = decode(sys.stdin.buffer.read(), "The input") if text == "-" else None
    challenges = [text] if piped is None else piped.removesuffix("\n").split("\n") if piped else []
    failure: AgentError | None = None
    with ExitStack() as stack:
        mind = _mind_on_demand(context(ctx), stack)
        for challenge in challenges:
            answer = solve_by_rules(challenge)
            if answer is None and not rules_only and challenge.strip():
                try:
                    if (answer := solve_by_model(challenge, mind())) is None:
                        failure = AgentError("The model found no sum that can be done.", "Check the text.")
                except ModelError as error:
                    failure = error
            show(answer or "?")
    if failure:
        raise failure


def register(app: typer.Typer) -> None:
    app.command()(run)
    app.command()(solve)
