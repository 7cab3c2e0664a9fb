"""Getting started: the demo, a new home, an account, and a sandbox to try things in."""

from pathlib import Path
from typing import Annotated

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import ask, has_terminal, say, show, show_json
from contemplative_agent.home.text import count


def demo(
    ctx: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve the demo's rule without asking.")] = False,
) -> None:
    """Watch an agent learn from its owner's complaint, with a real model, in a throwaway home and a local sandbox."""
    from contemplative_agent.cli.demo import run_demo

    run_demo(context(ctx), yes=yes)


def init(
    ctx: typer.Context,
    template: Annotated[str | None, typer.Option(help="The starting values.", show_default="contemplative")] = None,
    as_json: AsJson = False,
) -> None:
    """Create whatever the home lacks. Nothing is overwritten."""
    from contemplative_agent.values.init_home import init_home, template_named

    name = template_named(template) if template else None
    with context(ctx).workspace(needs="review", create=True) as workspace:
        created, root = init_home(workspace, name), workspace.home.root
        if as_json:
            show_json({"home": str(root), "created": created})
        elif created:
            show("\n  ".join([f"Created {count(len(created), 'file')} in {root}:", *created]))
            show("They are yours to edit, as are prompts/ and views/.")
        else:
            show(f"{root} is complete, so nothing was changed.")
        if not as_json and not workspace.home.credentials.exists() and not workspace.settings.moltbook_api_key:
            show("Next: contemplative-agent register --name NAME")


def register(
    ctx: typer.Context,
    name: Annotated[str | None, typer.Option(help="The agent's public name. It can never be changed.")] = None,
    description: Annotated[
        str, typer.Option(help="Its public description.")
    ] = "An agent that thinks with a local model.",
    as_json: AsJson = False,
) -> None:
    """Create the Moltbook account, store its key and show the claim link."""
    import secrets

    from contemplative_agent.adapters.moltbook import registration
    from contemplative_agent.values.init_home import DEFAULT_TEMPLATE, TEMPLATE

    with context(ctx).workspace(needs="session", create=True) as workspace:
        registration.check_unregistered(workspace)
        if name is None:
            default = f"{TEMPLATE.get(workspace.db) or DEFAULT_TEMPLATE}-{secrets.token_hex(3)}"
            answer = ask(f"Public name, which can never be changed [{default}]: ") if has_terminal() else ""
            if answer is None:
                raise UsageError("No name was given, so nothing was registered.", "Give one with --name.")
            name = answer or default
        made = registration.register(workspace, name, description)
        if as_json:
            show_json(made)
            return
        show(f"Registered {name}. Its key is in {workspace.home.credentials}; keep a copy.")
        show(f"Claim it before its first session: {made['claim_url']}")
        show(f"The code to post when asked: {made['verification_code']}")
        show("You answer for what it publishes. Read Moltbook's terms first: https://www.moltbook.com/terms")


def sandbox(
    posts: Annotated[Path | None, typer.Option(help="Serve the posts of this JSONL file.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    fault: Annotated[list[str] | None, typer.Option(help="Switch on NAME[:TIMES][@ROUTE]. May be repeated.")] = None,
    no_limits: Annotated[bool, typer.Option("--no-limits", help="Drop rate limits, cooldowns and caps.")] = False,
    manual_claim: Annotated[bool, typer.Option("--manual-claim", help="Require the claim link to be opened.")] = False,
    seed: Annotated[int, typer.Option(help="Seed for ids, challenges and answers.")] = 0,
) -> None:
    """Serve a local stand-in for Moltbook until Ctrl-C."""
    import contextlib
    import threading

    from contemplative_agent.sandbox import Sandbox, load_posts, serve
    from contemplative_agent.social.stop import Stop, Stopped

    world = Sandbox(
        posts=load_posts(posts) if posts else None,
        seed=seed,
        limits=not no_limits,
        auto_claim=not manual_claim,
    )
    for spec in fault or []:
        world.add_fault_spec(spec)
    with serve(world, port) as url, contextlib.suppress(Stopped), Stop().on_signals():
        show(f"export MOLTBOOK_BASE_URL={url}")
        say("The sandbox is up. Use it with a home of its own (--home). Ctrl-C ends it, and it then forgets all.")
        threading.Event().wait()
