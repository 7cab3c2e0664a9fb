"""The chat's commands that are about the work: `!command`, /undo, /compact, /cost and /mcp."""

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import show
from contemplative_agent.home.text import count, one_line
from self_agent.assembly import Workbench
from self_agent.conversation import Conversation
from self_agent.cost import cost_lines


def run_shell(conversation: Conversation, command: str) -> None:
    """The model is not asked, and sees the output with the next message."""
    if not command:
        raise UsageError("There is no command after the !.", "Write one, as in !git status.")
    result = conversation.toolbox.command(command, permitted=True, shown=False)
    show(result.text)
    if result.ran:
        conversation.nudge("ran", outside=True, command=command, output=result.text)


def undo(bench: Workbench, conversation: Conversation) -> None:
    if (done := conversation.toolbox.edits.undo()) is None:
        show("There are no edits to take back.")
        return
    restored, removed, left = (", ".join(map(bench.place.label, p)) for p in (done.restored, done.removed, done.left))
    turn = one_line(done.said, 60)
    if restored or removed:
        show(f"Took back the edits of this turn: {turn}")
        conversation.nudge("undone", files=", ".join(filter(None, (restored, removed))))
    else:
        show(f"No edit of this turn was taken back: {turn}\n/undo again goes one turn further back.")
    for what, files in {"Restored": restored, "Removed": removed, "Changed since, so left alone": left}.items():
        if files:
            show(f"  {what}: {files}")
    if done.commands:
        show("That turn also ran these commands. What they may have changed is not undone:")
        show("\n".join(f"  {one_line(command, 200)}" for command in dict.fromkeys(done.commands)))


def compact(conversation: Conversation, focus: str) -> None:
    window, transcript = conversation.window, conversation.transcript
    before = window.used(transcript)
    with conversation.screen.waiting("Summarising"):
        done = window.compact_all(transcript, focus)
    after = window.used(transcript)
    show(
        f"From about {before:,} tokens to {after:,}, of {window.size:,}." if done else "There is nothing to summarise."
    )


def show_cost(bench: Workbench, conversation: Conversation) -> None:
    context, window = bench.context, conversation.window
    show("\n".join(cost_lines(context.home / "logs", bench.first_day, bench.runs, context.config.prices)))
    show(f"The conversation fills about {window.used(conversation.transcript):,} of {window.size:,} tokens.")


def show_servers(bench: Workbench) -> None:
    servers = bench.context.config.mcp_servers
    for server in servers:
        start = f"{server.name}__"
        names = [tool.spec.name for tool in bench.remote if tool.spec.name.startswith(start)]
        state = count(len(names), "tool") if names else "no tools; it did not start, or offers none"
        show(f"{server.name} ({'HTTP' if server.url else one_line(server.command)}): {state}")
        for name in names:
            show(f"  {name}{' (denied)' if bench.policy.denial(name, ()) else ''}")
    if not servers:
        show("There are no MCP servers. Add one under [[mcp_servers]] in config.toml.")
