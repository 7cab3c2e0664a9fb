"""Putting a conversation together from the settings and the prompt files."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path

from contemplative_agent.home.clock import day_of
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import markdown_files
from contemplative_agent.home.paths import Home, expand, user_folder
from contemplative_agent.home.secrets import child_environment, keys_in_variables
from contemplative_agent.llm.model import ChatModel
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.values.documents import load_values
from self_agent.context import AssistantContext, needs_extra
from self_agent.conversation import Conversation, Reflector
from self_agent.provider import choose
from self_agent.screen import ChatScreen
from self_agent.tools.base import MAX_OUTPUT, Tool, ToolEnvironment
from self_agent.tools.files import file_tools
from self_agent.tools.git import git_tool
from self_agent.tools.guard import PathGuard
from self_agent.tools.notes import note_tools
from self_agent.tools.permissions import Policy
from self_agent.tools.shell import KEY_VARIABLES, bash_tool
from self_agent.tools.toolbox import Toolbox
from self_agent.transcript import open_transcript
from self_agent.window import ContextWindow

Opener = Callable[..., AbstractContextManager[Conversation]]


@contextmanager
def assistant(context: AssistantContext, screen: ChatScreen) -> Iterator[Opener]:
    """Yields what opens a conversation. The model, the memory and the MCP servers outlast each one."""
    config, environ, home, cwd = context.config, context.environ, context.home, context.cwd.resolve()
    source = cwd / expand(str(context.values), environ) if context.values else None
    prompts = load_prompts(home)
    values = adopted_values(source) if source else ""
    system = prompts.render("assistant", values=values, folder=cwd, date=day_of(context.clock.now()))
    choice, backend = choose(config.provider, environ), context.backend
    screen.notice(f"Using {choice.provider}: {backend.name} ({choice.why}).")
    keys = keys_in_variables(environ, KEY_VARIABLES).union(*(server.keys_in(environ) for server in config.mcp_servers))
    if len(choice.api_key) >= 8:
        keys.add(choice.api_key)
    policy = Policy(config.permissions, home, user_folder(environ))
    place = ToolEnvironment(
        cwd,
        child_environment(environ, KEY_VARIABLES, keys),
        PathGuard(home, cwd, environ, source),
        partial(policy.denial, "read"),
        limit=max(1000, min(MAX_OUTPUT, backend.context_tokens() // 2)),
    )
    with ExitStack() as stack:
        memory = stack.enter_context(context.open_memory(model=True))
        model = ChatModel(backend, context.clock, memory.calls)
        remote: list[Tool] = []
        if config.mcp_servers:
            with needs_extra("An MCP server"):
                from self_agent.tools.servers import connected
            with screen.waiting("Starting MCP servers"):
                remote = stack.enter_context(connected(config.mcp_servers, place, home, screen.notice, environ))
        local = [*file_tools(place), bash_tool(place), git_tool(place)]

        @contextmanager
        def conversation(*, resume: bool = False, goal: bool = False) -> Iterator[Conversation]:
            with open_transcript(home, cwd, context.clock, resume=resume, goal=goal) as transcript:
                if transcript.damaged:
                    screen.notice(f"Damaged lines of {transcript.path} were passed over: {len(transcript.damaged)}.")
                toolbox = Toolbox([*local, *note_tools(transcript, memory), *remote], place, policy, screen, keys)
                window = ContextWindow(model, config.provider, prompts, system, toolbox.specs, screen.notice)
                reflector = Reflector(memory, transcript)
                yield Conversation(model, memory, prompts, window, toolbox, transcript, reflector, screen)

        yield conversation


def load_prompts(home: Path) -> Prompts:
    """A file of the same name in the home's `prompts/` replaces the packaged one."""
    return Prompts(home / "prompts", defaults=markdown_files(Path(__file__).with_name("prompts")))


def adopted_values(root: Path) -> str:
    """The live identity and constitution. No other file of that home is opened, and none is written."""
    values = load_values(Home(root), parts=("identity", "constitution"))
    if not (text := values.system_prompt("").strip()):
        raise UsageError(f"{root} holds no identity or constitution.", "Give --values a contemplative-agent home.")
    return text
