"""`console`."""

import os
import sys
from typing import Annotated

import typer

from contemplative_agent.cli.context import context
from contemplative_agent.home.terminal import has_terminal, say, show


def console(
    ctx: typer.Context,
    port: Annotated[int, typer.Option(help="Listen on this port of 127.0.0.1.", show_default="any free one")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link; start no browser.")] = False,
) -> None:
    """Review drafts and proposals in your browser, with history, patterns, activity and charts."""
    import signal
    import threading
    import time
    import traceback
    import webbrowser
    from contextlib import suppress

    from contemplative_agent.console.app import launched
    from contemplative_agent.console.site import Site
    from contemplative_agent.home.errors import UsageError
    from contemplative_agent.legacy.migration import catch_up

    given = context(ctx)
    environ = {name: value for name, value in given.environ.items() if name != "MOLTBOOK_API_KEY"}
    os.environ.pop("MOLTBOOK_API_KEY", None)
    if not given.home.root.is_dir():
        raise UsageError(f"There is no home at {given.home.root}.", "Run `contemplative-agent init`, or check --home.")

    def on_fault(error: Exception) -> None:
        brief = f"A request failed with an unexpected {type(error).__name__}. --verbose shows where."
        say("".join(traceback.format_exception(error)) if given.verbose else brief)

    site = Site(given.home, environ, given.cwd, given.clock, on_fault)
    with site.open(say) as workspace:
        catch_up(workspace, "review")
    with launched(site, port) as launch, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"Reviewing {site.home.root}. Whoever has this link can decide, until you press Ctrl-C.")
        show(launch.link)
        has_screen = sys.platform == "darwin" or "DISPLAY" in environ or "WAYLAND_DISPLAY" in environ
        if not no_open and has_terminal() and has_screen:
            threading.Thread(target=webbrowser.open, args=(launch.single_use_link(),), daemon=True).start()
        while True:
            time.sleep(1)


def register(app: typer.Typer) -> None:
    app.command()(console)
