"""The chat: its slash commands and its loop."""

import re
import sys
import traceback
from collections.abc import Callable

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.structured import suggest
from contemplative_agent.home.terminal import show
from contemplative_agent.home.text import count, one_line
from self_agent.assembly import assistant
from self_agent.context import AssistantContext, explained, needs_extra
from self_agent.conversation import EVERY_TURNS, Conversation
from self_agent.memory_cli import go_through, show_history, show_matches, show_memories, show_skills
from self_agent.screen import ChatScreen

COMMANDS = {
    "/memory": "List memories; also search TEXT, add TEXT, history [ID], delete ID",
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
    "Tab completes, Up and Ctrl-R search the history, Alt-Enter adds a line.\nCtrl-C stops an answer, Ctrl-D leaves."
)


def chat(context: AssistantContext, *, resume: bool) -> int:
    """Without a terminal it takes one message a line, and a fault shows in the exit code."""
    screen, again, worst = ChatScreen(), True, 0
    if screen.can_ask:
        with needs_extra("The chat"):
            from self_agent.line_editor import line_editor
    with assistant(context, screen) as opened:
        read = line_editor(context.home, context.cwd, COMMANDS) if screen.can_ask else _next_line
        while again:
            with opened(resume=resume) as conversation:
                if resume:
                    _recap(conversation)
                elif screen.can_ask:
                    screen.notice("A new conversation. /help lists the commands.")
                again, code = _converse(conversation, read, context.verbose)
                resume, worst = False, max(worst, code)
                conversation.reflector.start()
                try:
                    conversation.await_reflection()
                except KeyboardInterrupt:
                    screen.notice("Reflection was not finished. `chat --resume` makes up for it.")
    return 0 if screen.can_ask else worst


def _recap(conversation: Conversation) -> None:
    entries, screen = conversation.transcript.entries, conversation.screen
    if not entries:
        screen.notice("There is nothing to resume in this folder, so this is a new conversation.")
        return
    screen.notice(f"Resumed, with {count(len(entries), 'message')}.")
    for entry in [entry for entry in entries if entry.said or entry.message.role == "assistant"][-4:]:
        calls = " ".join(f"● {call.name}" for call in entry.message.calls)
        screen.notice(one_line(f"> {entry.said}" if entry.said else f"{entry.message.text} {calls}", 200))
    if entries[-1].interrupted:
        screen.notice("A tool call was interrupted and has not been repeated. Say whether to go on.")


def _converse(conversation: Conversation, read: Callable[[], str], verbose: bool) -> tuple[bool, int]:
    """Whether to start anew, and the exit code of the last fault."""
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
            return False, code
        command = _COMMAND.fullmatch(line)
        if command and command[1].lower() in ("/quit", "/exit", "/clear"):
            return command[1].lower() == "/clear", code
        try:
            if command:
                run_command(conversation, command[1].lower(), command[2] or "")
            elif line:
                conversation.turn(line)
                conversation.reflector.start(after_turns=EVERY_TURNS)
        except KeyboardInterrupt:
            screen.notice("Stopped.")
        except BrokenPipeError:
            raise
        except Exception as error:
            if verbose:
                screen.notice(traceback.format_exc())
            screen.notice(f"Error: {explained(error)}", "red")
            code = explained(error).exit_code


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
            show("\n".join([*(f"{command:10}{purpose}" for command, purpose in COMMANDS.items()), _KEYS]))
        case _:
            raise UsageError(f"There is no command {name}.", suggest(name, COMMANDS))


def _next_line() -> str:
    if not (line := sys.stdin.readline() if sys.stdin else ""):
        raise EOFError
    return line.removeprefix("\ufeff")
