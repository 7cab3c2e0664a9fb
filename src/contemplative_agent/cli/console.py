"""`console`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from contemplative_agent.cli.context import context, has_terminal, say, show

if TYPE_CHECKING:
    from contemplative_agent.console.guards import Launch


def console(
    ctx: typer.Context,
    port: Annotated[int, typer.Option(help="Listen on this port of 127.0.0.1.", show_default="any free one")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link; start no browser.")] = False,
) -> None:
    """Review drafts and proposals in your browser, with history, patterns, activity and charts."""
    import signal
    import threading
    import traceback
    import webbrowser

    from contemplative_agent.console.server import serve
    from contemplative_agent.console.site import Site
    from contemplative_agent.home.errors import UsageError
    from contemplative_agent.legacy.opening import catch_up

    given = context(ctx)
    environ = {name: value for name, value in given.environ.items() if name != "MOLTBOOK_API_KEY"}
    os.environ.pop("MOLTBOOK_API_KEY", None)
    if not given.home.root.is_dir():
        raise UsageError(f"There is no home at {given.home.root}.", "Run `contemplative-agent init`, or check --home.")

    def on_fault(error: Exception) -> None:
        brief = f"A request failed with an unexpected {type(error).__name__}. --verbose shows where."
        say("".join(traceback.format_exception(error)) if given.verbose else brief)

    def ready(launch: "Launch") -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"Reviewing {site.home.root}. Whoever has this link can decide, until you press Ctrl-C.")
        show(launch.link)
        has_screen = sys.platform == "darwin" or "DISPLAY" in environ or "WAYLAND_DISPLAY" in environ
        if not no_open and has_terminal() and has_screen:
            threading.Thread(target=webbrowser.open, args=(launch.single_use_link(),), daemon=True).start()

    site = Site(given.home, environ, given.cwd, given.clock, on_fault)
    with site.open(say) as workspace:
        catch_up(workspace, "review")
    serve(site, port, ready)


def register(app: typer.Typer) -> None:
    app.command()(console)
