"""Putting a conversation together from the settings and the prompt files."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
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
from self_agent.history import latest_log, log_named, new_log
from self_agent.project import instructions
from self_agent.provider import choose
from self_agent.screen import ChatScreen
from self_agent.tools.base import MAX_OUTPUT, Tool, ToolEnvironment
from self_agent.tools.edits import EditJournal
from self_agent.tools.files import file_tools
from self_agent.tools.git import git_tool
from self_agent.tools.guard import PathGuard
from self_agent.tools.notes import note_tools
from self_agent.tools.permissions import Policy
from self_agent.tools.search import search_tools
from self_agent.tools.shell import KEY_VARIABLES, bash_tool
from self_agent.tools.skill import catalogue, skill_tool
from self_agent.tools.toolbox import Toolbox
from self_agent.transcript import open_transcript
from self_agent.window import ContextWindow


class Workbench:
    """What outlasts a conversation: the model, the memory, the permissions and the MCP servers."""

    def __init__(self, context: AssistantContext, screen: ChatScreen, stack: ExitStack) -> None:
        self.context, self.screen, self._with_model = context, screen, stack.enter_context(ExitStack())
        config, environ, home, cwd = context.config, context.environ, context.home, context.cwd.resolve()
        source = cwd / expand(str(context.values), environ) if context.values else None
        self._prompts, self._values = load_prompts(home), adopted_values(source) if source else ""
        self.first_day = day_of(context.clock.now())
        self.runs: list[str] = []
        """The ids under which its model calls are logged."""
        choice = choose(config.provider, environ)
        keys = keys_in_variables(environ, KEY_VARIABLES).union(*(each.keys_in(environ) for each in config.mcp_servers))
        if len(choice.api_key) >= 8:
            keys.add(choice.api_key)
        self.policy = Policy(config.permissions, home, user_folder(environ))
        self.place = ToolEnvironment(
            cwd,
            child_environment(environ, KEY_VARIABLES, keys),
            PathGuard(home, cwd, environ, source),
            partial(self.policy.denial, "read"),
            keys=keys,
        )
        self.use_model(context)
        self.remote: list[Tool] = []
        if config.mcp_servers:
            with needs_extra("An MCP server"):
                from self_agent.tools.servers import connected
            with screen.waiting("Starting MCP servers"):
                servers = connected(config.mcp_servers, self.place, home, screen.notice, environ)
                self.remote = stack.enter_context(servers)

    def use_model(self, context: AssistantContext) -> None:
        """Between two conversations."""
        choice = choose(context.config.provider, context.environ)
        self.screen.notice(f"Using {choice.provider}: {context.backend.name} ({choice.why}).")
        self._size, self.context = context.backend.context_tokens(), context
        self.place = replace(self.place, limit=max(1000, min(MAX_OUTPUT, self._size // 2)))
        self._with_model.close()
        self._memory = self._with_model.enter_context(context.open_memory(model=True))
        self._model = ChatModel(context.backend, context.clock, self._memory.calls)
        self.runs.append(self._memory.calls.run_id)

    def earlier_log(self, mode: str, resume: bool | str) -> Path | None:
        """`resume` is a conversation's id, or True for the latest."""
        if resume and isinstance(resume, str):
            return log_named(self.context.home, self.place.cwd, resume)
        return latest_log(self.context.home, self.place.cwd, mode) if resume else None

    @contextmanager
    def conversation(self, mode: str, log: Path | None = None) -> Iterator[Conversation]:
        context, screen, place, memory, prompts = self.context, self.screen, self.place, self._memory, self._prompts
        log = log or new_log(context.home, place.cwd, context.clock.now())
        with open_transcript(log, context.clock, mode=mode, folder=place.cwd) as transcript:
            if transcript.damaged:
                screen.notice(f"Damaged lines of {transcript.path} were passed over: {len(transcript.damaged)}.")
            edits = EditJournal(context.home / "edits" / log.name)
            skills = "" if self.policy.denial("skill", ()) else catalogue(memory.skills.all(), self._size // 10)
            tools = [*file_tools(place, edits), *search_tools(place), bash_tool(place), git_tool(place)]
            tools += [*note_tools(transcript, memory), *([skill_tool(place, memory.skills)] if skills else [])]
            toolbox = Toolbox([*tools, *self.remote], place, self.policy, screen, edits)
            own = prompts.render("assistant", values=self._values, folder=place.cwd, date=day_of(context.clock.now()))
            told = prompts.render("project", instructions=instructions(place, self._size, screen.notice), skills=skills)
            system = f"{own}\n\n{told}".strip()
            window = ContextWindow(self._model, context.config.provider, prompts, system, toolbox.specs, screen.notice)
            reflector = Reflector(memory, transcript)
            yield Conversation(self._model, memory, prompts, window, toolbox, transcript, reflector, screen)


@contextmanager
def workbench(context: AssistantContext, screen: ChatScreen) -> Iterator[Workbench]:
    with ExitStack() as stack:
        yield Workbench(context, screen, stack)


@contextmanager
def one_conversation(
    context: AssistantContext, screen: ChatScreen, mode: str, resume: bool | str
) -> Iterator[Conversation]:
    with workbench(context, screen) as bench, bench.conversation(mode, bench.earlier_log(mode, resume)) as opened:
        yield opened


def load_prompts(home: Path) -> Prompts:
    """A file of the same name in the home's `prompts/` replaces the packaged one."""
    return Prompts(home / "prompts", defaults=markdown_files(Path(__file__).with_name("prompts")))


def adopted_values(root: Path) -> str:
    """The live identity and constitution. No other file of that home is opened, and none is written."""
    values = load_values(Home(root), parts=("identity", "constitution"))
    if not (text := values.system_prompt("").strip()):
        raise UsageError(f"{root} holds no identity or constitution.", "Give --values a contemplative-agent home.")
    return text
