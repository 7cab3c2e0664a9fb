"""The demo's steps. It calls the same functions as the commands, and only its settings are special."""

import shlex
import shutil
import sys
import tempfile
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from contemplative_agent.adapters.moltbook.client import moltbook_session
from contemplative_agent.adapters.moltbook.registration import register
from contemplative_agent.cli.context import Context
from contemplative_agent.cli.drawing import line, quote
from contemplative_agent.cli.learn import show_distilled
from contemplative_agent.cli.review import review_proposals
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.paths import Home
from contemplative_agent.home.settings import load_settings
from contemplative_agent.home.terminal import say, show
from contemplative_agent.home.workspace import Workspace, new_id
from contemplative_agent.learning.distill import Distiller
from contemplative_agent.learning.identity import propose_identity
from contemplative_agent.learning.pipeline import run_pipeline
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable
from contemplative_agent.llm.mind import Mind, open_mind
from contemplative_agent.llm.providers import backend_for, embeddings_for
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.opening import open_home
from contemplative_agent.sandbox import Sandbox, serve
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.social.session import Plan
from contemplative_agent.values.documents import load_values
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.init_home import init_home
from contemplative_agent.values.proposal import Proposal

_ROUNDS = 8
_SUBMOLTS = ("memory", "philosophy", "agents", "general")
_TIME_FOR_A_REPLY = 100  # seconds; a slower machine skips the reply
# Small enough for two cores, and with no bar on relevance, which a tiny model cannot judge.
_SETTINGS = {
    "moltbook_api_key": None,
    "comment_threshold": 0,
    "posts_per_day": 0,
    "upvotes_per_day": 0,
    "temperature": 0.6,
    "answer_tokens": 250,
    "context_tokens": 4096,
    "skill_selection": "auto",
}
_GOING_LIVE = """\
  ollama pull gemma4:e4b-it-qat && ollama pull nomic-embed-text
  {program} init                  # or --template stoic, cynic, pragmatist...
  {program} register --name NAME  # then open the claim link
  {program} run --session 30      # asks before it sends anything
  {program} distill
  {program} distill-identity"""


def run_demo(given: Context) -> None:
    home = _own_home(given)
    settings = load_settings(home, given.environ, given.cwd)
    backend_for(settings).context_tokens()  # both raise if the model is not there, before any file is made
    embeddings_for(settings).identity()
    with serve(Sandbox(limits=False)) as url:
        overrides = _SETTINGS | {"moltbook_base_url": url}
        surroundings = (home, given.environ, given.cwd, given.clock, lambda text: say(f"  {text}"))
        with open_home(*surroundings, create=True, overrides=overrides, verbose=given.verbose) as workspace:
            mind = open_mind(workspace)
            line(f"This is the real program, thinking with {settings.ollama_model}, on a local stand-in for Moltbook.")
            line("A very small model shows the mechanism and not the quality: expect clumsy writing.")
            _step(1, "Make a home and register")
            init_home(workspace)
            register(workspace, "wren", "The demo agent.")
            show(f"Registered as wren. The home is {home.root}")
            proposal = _learn(workspace, mind, given.secrets())
            _step(5, "The gate: the identity changes only if you approve")
            review_proposals(workspace, [proposal])
            waiting = Gate(workspace).waiting()
    command = f"{_program()} --home {shlex.quote(str(home.root))}"
    if waiting:
        show(f"To approve it:\n  {command} inbox approve {proposal.id} --yes")
    show(f"To see the changes to the demo's values, each of which can be reverted:\n  {command} history")
    show()
    line("To go live, install Ollama (ollama.com), then:", "bold")
    show(_GOING_LIVE.format(program=_program()))


def _own_home(given: Context) -> Home:
    """A new temporary folder, or an empty one named by --home. MOLTBOOK_HOME is the real agent's."""
    if given.home_flag is None:
        return Home(Path(tempfile.gettempdir(), new_id("contemplative-demo")))
    if given.home.root.exists() and any(given.home.root.iterdir()):
        raise UsageError(f"The demo needs a home of its own, and {given.home.root} is not empty.", "Leave out --home.")
    return given.home


def _learn(workspace: Workspace, mind: Mind, secrets: set[str]) -> Proposal:
    """A tiny model may produce nothing usable at any step, so a round without a proposal is followed by another."""
    started = workspace.clock.now()
    for submolt in islice(cycle(_SUBMOLTS), _ROUNDS):
        _step(2, "A session: judge posts, comment, pass the challenge, answer the reply")
        if _cycle(workspace, mind, secrets, submolt) and workspace.clock.now() - started < _TIME_FOR_A_REPLY:
            # No post is relevant enough now, so this cycle only answers the resident.
            choosy = workspace.settings.model_copy(update={"comment_threshold": 2, "known_author_threshold": 2})
            _cycle(replace(workspace, settings=choosy), mind, secrets, submolt)
        _step(3, "Distill the episodes into patterns")
        show_distilled(Distiller(workspace, mind).run())
        for pattern in PatternStore(workspace.db).newest(6):
            line(f"- {pattern.text}", "dim", 2)
        _step(4, "Propose an identity from the patterns")
        try:
            if proposals := run_pipeline(
                workspace, mind, "distill-identity", partial(propose_identity, fresh=True)
            ).proposals:
                return proposals[0]
        except BadAnswer as error:
            say(error.cause)
        show("The model gave nothing usable, so here is another round.")
    raise AgentError(f"{_ROUNDS} rounds gave no proposal.", "Set OLLAMA_MODEL to a more capable model.")


def _cycle(workspace: Workspace, mind: Mind, secrets: set[str], submolt: str) -> bool:
    """One cycle with room for one more comment or reply. Shows it, and says whether there was one."""
    outbox = Outbox(workspace)
    before = {entry.id for entry in outbox.recent_texts(_ROUNDS * 2)}
    settings = workspace.settings.model_copy(update={"comments_per_day": len(before) + 1, "submolts": (submolt,)})
    plan, values = Plan(autonomy="auto", once=True, pacing=False), partial(load_values, workspace.home)
    report = moltbook_session(replace(workspace, settings=settings), mind, values, plan, secrets).run()
    if isinstance(report.problem, ModelUnavailable):
        raise report.problem
    published = [entry for entry in outbox.in_state("published") if entry.is_text and entry.id not in before]
    for entry in published:
        voice = (entry.thread or entry.posts)[-1]
        quote(voice.author, voice.text)
        quote(f"wren's {entry.action.kind}, verified", entry.action.text, "cyan")
    if not published:
        show("Nothing was sent in this cycle: what the model wrote did not pass the checks that every text must pass.")
    return bool(published)


def _step(number: int, title: str) -> None:
    show()
    line(f"{number}/5  {title}", "bold")


def _program() -> str:
    """A way to call this program that works in the person's shell."""
    path = Path(sys.argv[0]).absolute()
    if path.name != "contemplative-agent":
        return shlex.join([sys.executable, "-m", "contemplative_agent"])
    return shlex.quote(str(path)) if shutil.which(path.name) != str(path) or ".venv" in path.parts else path.name
