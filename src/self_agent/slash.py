"""The chat's slash commands."""

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.structured import suggest
from contemplative_agent.home.terminal import show
from self_agent.conversation import Conversation
from self_agent.memory.display import go_through, show_history, show_matches, show_memories, show_skills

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
_KEYS = (
    "Tab completes, Up and Ctrl-R search the history, Alt-Enter adds a line.\nCtrl-C stops an answer, Ctrl-D leaves."
)


def run_command(conversation: Conversation, name: str, argument: str) -> None:
    keeper, screen = conversation.keeper, conversation.screen
    verb, _, rest = argument.partition(" ")
    match name, verb.lower():
        case "/memory", "" | "list":
            show_memories(keeper.store.active(rest or None))
        case "/memory", "add":
            show_memories([keeper.add(rest)])
        case "/memory", "history":
            show_history(keeper, rest)
        case "/memory", "delete" | "forget":
            show_memories([keeper.store.retire(rest, "command")])
        case "/memory", word if word != "help":
            show_matches(keeper, rest if word == "search" else argument)
        case "/skills", _:
            show_skills(keeper, argument)
        case "/review", _:
            go_through(keeper, asking=screen.can_ask)
        case "/reflect", _:
            conversation.reflector.start(whole=True)
            if not conversation.await_reflection():
                screen.notice("Nothing new to keep.")
        case "/compile", _:
            with screen.waiting("Compiling"):
                profile = keeper.compile()
            show(profile)
        case "/help" | "/memory", _:
            show("\n".join([*(f"{command:10}{purpose}" for command, purpose in COMMANDS.items()), _KEYS]))
        case _:
            raise UsageError(f"There is no command {name}.", suggest(name, COMMANDS))
