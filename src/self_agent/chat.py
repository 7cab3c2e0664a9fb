"""The chat: its slash commands and its loop."""

import re
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.structured import suggest
from contemplative_agent.home.terminal import show
from contemplative_agent.home.text import count, one_line
from self_agent import handles
from self_agent.assembly import Workbench, workbench
from self_agent.context import AssistantContext, explained, needs_extra
from self_agent.conversation import EVERY_TURNS, Conversation
from self_agent.history import id_of, show_conversations
from self_agent.memory_cli import go_through, show_history, show_matches, show_memories, show_skills
from self_agent.screen import ChatScreen
from self_agent.transcript import open_transcript

COMMANDS = {
    "/undo": "Take back the last turn's edits",
    "/model": "Show the model, or go on with another",
    "/compact": "Summarise the conversation to make room; you may say what matters",
    "/cost": "Show the tokens used since the start",
    "/mcp": "List the MCP servers and their tools",
    "/conversations": "List this folder's conversations",
    "/resume": "Go on with the conversation that has this id",
    "/memory": "List memories; also search TEXT, add TEXT, history [ID], delete ID, undo [ID]",
    "/skills": "List skills, or show one",
    "/reflect": "Look through the whole conversation for what to keep",
    "/compile": "Make a short profile from the memories",
    "/review": "Decide on the memories and skills that wait",
    "/clear": "Start a new conversation",
    "/help": "Show this list",
    "/quit": "Leave",
}
_COMMAND = re.compile(r"(/[A-Za-z]+)(?:\s+(.*))?", re.DOTALL)  # so that a path can begin a message
_KEYS = (
    "!COMMAND runs a shell command, and @PATH attaches a file.\n"
    "Tab completes, Up and Ctrl-R search the history, Alt-Enter adds a line.\nCtrl-C stops an answer, Ctrl-D leaves."
)


@dataclass(frozen=True)
class _Next:
    """What a command asks for that ends the open conversation."""

    log: Path | None = None
    model: AssistantContext | None = None
    leave: bool = False


def chat(context: AssistantContext, *, resume: bool | str) -> int:
    """Without a terminal it takes one message a line, and a fault shows in the exit code."""
    screen, worst = ChatScreen(), 0
    if screen.can_ask:
        with needs_extra("The chat"):
            from self_agent.line_editor import line_editor
    with workbench(context, screen) as bench:
        read = line_editor(context.home, context.cwd, COMMANDS) if screen.can_ask else _next_line
        step = _Next(bench.earlier_log("chat", resume))
        if resume and not step.log:
            screen.notice("There is nothing to resume in this folder. After an `ask`, /conversations has its id.")
        while not step.leave:
            if step.model:
                bench.use_model(step.model)
            with bench.conversation("chat", step.log) as conversation:
                if step.log and not step.model:
                    _recap(conversation)
                elif screen.can_ask and not step.log:
                    screen.notice("A new conversation. /help lists the commands.")
                step, code = _converse(bench, conversation, read)
                worst = max(worst, code)
                if step.model:
                    with suppress(KeyboardInterrupt):
                        conversation.await_reflection()
                else:
                    conversation.end(thorough=True)
    return 0 if screen.can_ask else worst


def _recap(conversation: Conversation) -> None:
    entries, screen = conversation.transcript.entries, conversation.screen
    screen.notice(f"Resumed {id_of(conversation.transcript.path)}, with {count(len(entries), 'message')}.")
    for entry in [entry for entry in entries if entry.said or entry.message.role == "assistant"][-4:]:
        calls = " ".join(f"● {call.name}" for call in entry.message.calls)
        screen.notice(one_line(f"> {entry.said}" if entry.said else f"{entry.message.text} {calls}", 200))
    if entries and entries[-1].interrupted:
        screen.notice("A tool call was interrupted and has not been repeated. Say whether to go on.")


def _converse(bench: Workbench, conversation: Conversation, read: Callable[[], str]) -> tuple[_Next, int]:
    """What comes next, and the exit code of the last fault."""
    screen, code = conversation.screen, 0
    while True:
        try:
            conversation.show_reflections()
            if screen.drawn:
                print()
            line = read().strip()
        except KeyboardInterrupt:
            screen.notice("Ctrl-D or /quit leaves.")
            continue
        except EOFError:
            return _Next(leave=True), code
        command = _COMMAND.fullmatch(line)
        try:
            if command:
                if step := _steer(bench, conversation, command[1].lower(), command[2] or ""):
                    return step, code
            elif line.startswith("!") and not line.startswith("!["):  # which begins an image in Markdown
                handles.run_shell(conversation, line[1:].strip())
            elif line:
                conversation.turn(line)
                conversation.reflector.start(after_turns=EVERY_TURNS)
        except KeyboardInterrupt:
            screen.notice("Stopped.")
        except BrokenPipeError:
            raise
        except Exception as error:
            if bench.context.verbose:
                screen.notice(traceback.format_exc())
            screen.notice(f"Error: {explained(error)}", "red")
            code = explained(error).exit_code


def _steer(bench: Workbench, conversation: Conversation, name: str, argument: str) -> _Next | None:
    context = bench.context
    match name:
        case "/quit" | "/exit" | "/clear":
            return _Next(leave=name != "/clear")
        case "/model" if argument:
            other = replace(context, model=argument)
            other.backend.context_tokens()  # raises if the server has no such model
            return _Next(conversation.transcript.path, other)
        case "/model":
            show(
                f"{context.backend.name}, with a window of {conversation.window.size:,} tokens. /model NAME changes it."
            )
        case "/resume" if argument:
            if (log := bench.earlier_log("chat", argument)) and log != conversation.transcript.path:
                with open_transcript(log, context.clock, mode="chat", folder=bench.place.cwd):  # unless it is in use
                    return _Next(log)
            show("That is this conversation.")
        case "/resume" | "/conversations":
            show_conversations(context.home, bench.place.cwd, 20)
        case "/undo":
            handles.undo(bench, conversation)
        case "/compact":
            handles.compact(conversation, argument)
        case "/cost":
            handles.show_cost(bench, conversation)
        case "/mcp":
            handles.show_servers(bench)
        case _:
            run_command(conversation, name, argument)
    return None


def run_command(conversation: Conversation, name: str, argument: str) -> None:
    memory, screen = conversation.memory, conversation.screen
    verb, _, rest = argument.partition(" ")
    match name, verb.lower():
        case "/memory", "" | "list":
            show_memories(memory.store.active(rest or None))
        case "/memory", "add":
            show_memories([memory.add(rest)])
        case "/memory", "history":
            show_history(memory, rest)
        case "/memory", "delete" | "forget":
            show_memories([memory.store.retire(rest, "command")])
        case "/memory", "undo":
            show_memories(memory.store.undo(rest, "command"))
        case "/memory", "move" if len(named := rest.split()) == 2:
            show_memories(memory.move(*named))
        case "/memory", word if word != "help":
            show_matches(memory, rest if word == "search" else argument)
        case "/skills", _:
            show_skills(memory, argument)
        case "/review", _:
            go_through(memory, asking=screen.can_ask)
        case "/reflect", _:
            conversation.reflector.start(whole=True)
            if not conversation.await_reflection():
                screen.notice("Nothing new to keep.")
        case "/compile", _:
            with screen.waiting("Compiling"):
                profile = memory.compile()
            show(profile)
        case "/help" | "/memory", _:
            show("\n".join([*(f"{command:16}{purpose}" for command, purpose in COMMANDS.items()), _KEYS]))
        case _:
            raise UsageError(f"There is no command {name}.", suggest(name, COMMANDS))


def _next_line() -> str:
    if not (line := sys.stdin.readline() if sys.stdin else ""):
        raise EOFError
    return line.removeprefix("\ufeff")
