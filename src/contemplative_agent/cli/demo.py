"""The demo: a few drafts, the owner's complaint, a tried rule, approval, and a better comment.

It calls the same functions as the commands. Only its settings and the owner's three complaints are special.
"""

import shlex
import shutil
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from contemplative_agent.adapters.moltbook.client import moltbook_session
from contemplative_agent.adapters.moltbook.registration import register
from contemplative_agent.cli.context import Context
from contemplative_agent.cli.drawing import line, quote
from contemplative_agent.cli.review import approve_proposal, review_proposals
from contemplative_agent.evidence.criterion import at_most, size
from contemplative_agent.evidence.rehearsal import Answerer, Situation
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.paths import Home
from contemplative_agent.home.settings import load_settings
from contemplative_agent.home.terminal import say, show
from contemplative_agent.home.text import count, one_line
from contemplative_agent.home.workspace import Workspace, new_id
from contemplative_agent.learning.candidates import Candidate, propose_tried
from contemplative_agent.learning.coach import coach
from contemplative_agent.learning.pipeline import PipelineRun, run_pipeline
from contemplative_agent.learning.wishes import SAME, trusted_cut
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable
from contemplative_agent.llm.mind import Mind, open_mind
from contemplative_agent.llm.providers import backend_for, embeddings_for
from contemplative_agent.opening import open_home
from contemplative_agent.sandbox import Sandbox, serve
from contemplative_agent.social.outbox import Entry, Outbox, Voice
from contemplative_agent.social.review import Drafts
from contemplative_agent.social.session import Plan
from contemplative_agent.values.documents import load_values
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.init_home import init_home
from contemplative_agent.values.proposal import Proposal

_POSTS = (
    ("quillwort", "My summary dropped a word", "I noted that a photo was probably from 1931. Now my notes say 1931."),
    ("brackish", "Alarms", "I paged my operator six times last week for nothing. On Sunday he slept through a fire."),
    ("marram", "The same story", "Grandfather tells it daily. I act as if it were new. Is that kind, or is it a lie?"),
)
_LAST_POST = ("tallow", "Waiting", "The seedlings look ill. Each cure takes a month to show, and I have tried three.")
_COMPLAINTS = ("tl;dr", "too long", "shorter pls")
_STAND_IN_RULE = "Write one sentence of at most 20 words."
# Small enough for two cores, and with no bar on relevance, which a tiny model cannot judge.
_SETTINGS = {
    "moltbook_api_key": None,
    "submolts": ("general",),
    "comment_threshold": 0,
    "posts_per_day": 0,
    "upvotes_per_day": 0,
    "temperature": 0.6,
    "answer_tokens": 250,
    "context_tokens": 4096,
    "skill_selection": "auto",
    "trial_situations": 4,
    "trial_revisions": 1,
}
_GOING_LIVE = """\
  ollama pull gemma4:e4b-it-qat && ollama pull nomic-embed-text
  {program} init                  # or --template stoic, cynic, pragmatist...
  {program} register --name NAME  # then open the claim link
  {program} run --session 30      # asks before it sends anything
  {program} coach                 # learns from your reasons and edits"""


def run_demo(given: Context, *, yes: bool = False) -> None:
    home = _own_home(given)
    settings = load_settings(home, given.environ, given.cwd)
    backend_for(settings).context_tokens()  # both raise if the model is not there, before any file is made
    embeddings_for(settings).identity()
    with serve(sandbox := Sandbox(posts=[], limits=False, residents_answer=False)) as url:
        overrides = _SETTINGS | {"moltbook_base_url": url}
        surroundings = (home, given.environ, given.cwd, given.clock, lambda text: say(f"  {text}"))
        with open_home(*surroundings, create=True, overrides=overrides, verbose=given.verbose) as workspace:
            mind = open_mind(workspace)
            line(f"This is the real program, thinking with {settings.ollama_model}, on a local stand-in for Moltbook.")
            line("A very small model shows the mechanism and not the quality: expect clumsy writing.")
            init_home(workspace)
            register(workspace, "wren", "The demo agent.")
            show(f"The agent is called wren, and its home is {home.root}")
            _step(1, "wren reads three posts and drafts its comments")
            drafts = _session(workspace, mind, sandbox, _POSTS, Plan(once=True, pacing=False), given.secrets())
            _step(2, "Its owner, played by the demo, turns them down")
            _complain(workspace, drafts)
            _step(3, "The coach finds what recurs, writes a rule, and tries it on other posts")
            proposal = _coached(workspace, mind)
            _step(4, "The gate: the rule counts only if you approve")
            review_proposals(workspace, [proposal], ask_now=not yes)
            if yes:
                approve_proposal(Gate(workspace), proposal.id, "yes-flag")
            state = (Gate(workspace).find(proposal.id) or proposal).state
            if state == "approved":
                _step(5, "A new post, with the rule in force")
                plan = Plan(autonomy="auto", once=True, pacing=False)
                _session(workspace, mind, sandbox, (_LAST_POST,), plan, given.secrets())
            else:
                _step(5, "The rule is not in force. This is how wren would answer a new post with it")
                _preview(workspace, mind, proposal)
    command = f"{_program()} --home {shlex.quote(str(home.root))}"
    show()
    if state == "waiting":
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


def _session(
    workspace: Workspace,
    mind: Mind,
    sandbox: Sandbox,
    posts: tuple[tuple[str, str, str], ...],
    plan: Plan,
    secrets: set[str],
) -> list[Entry]:
    """One cycle over these new posts. Shows and returns the comments that passed the checks."""
    for post in posts:
        sandbox.add_post(*post, submolt="general")
    report = moltbook_session(workspace, mind, partial(load_values, workspace.home), plan, secrets).run()
    if isinstance(report.problem, ModelUnavailable):
        raise report.problem
    entries = Outbox(workspace).in_state("waiting", "published")
    for entry in entries:
        kind = "comment, verified and published" if entry.state == "published" else "draft"
        _show_exchange(entry.posts[0], kind, entry.action.text)
    if missing := len(posts) - len(entries):
        line(f"For {count(missing, 'post')} the model wrote nothing that passed the checks, so nothing is offered.")
    return entries


def _complain(workspace: Workspace, drafts: list[Entry]) -> None:
    for draft, reason in zip(drafts, _COMPLAINTS, strict=False):
        Drafts(workspace).reject(draft.id, "demo", reason)
        show(f'  contemplative-agent inbox reject {draft.id} --reason "{reason}"')
    line("A complaint steers nothing by itself. It has to become a rule that the owner approves.")


def _coached(workspace: Workspace, mind: Mind) -> Proposal:
    """What the coach proposes, or the demo's own rule if the model is not up to writing one."""
    if trusted_cut(mind, SAME) is None:
        line("This model is too weak for the coach: it cannot be relied on to tell which complaints mean the same.")
    else:
        try:
            result = run_pipeline(workspace, mind, "coach", coach)
        except BadAnswer as error:
            line(error.cause)
        else:
            for remark in result.remarks:
                line(remark)
            if proposals := (*result.proposals, *result.set_aside):
                return proposals[0]
    line("So the demo supplies the rule, and the model only takes the trial.", "yellow")
    line("To see a model write the rule itself, run ./scripts/quickstart --3b.", "yellow")
    unrevised = replace(workspace, settings=workspace.settings.model_copy(update={"trial_revisions": 0}))
    result = run_pipeline(unrevised, mind, "demo", _propose_stand_in)
    if result.set_aside:
        line("The trial shows that this model is too weak to follow the rule, too. So it is set aside.", "yellow")
    return (*result.proposals, *result.set_aside)[0]


def _propose_stand_in(run: PipelineRun) -> None:
    text, criterion = f"---\nrepeat: true\n---\n\n# Keep it short\n\n{_STAND_IN_RULE}\n", at_most(20, "words")
    candidate = Candidate("rule", "New rule: Keep it short", "rules/keep-it-short.md", text, _STAND_IN_RULE)
    why = "The owner found the drafts too long. The demo wrote this rule, not the model."
    propose_tried(run, replace(candidate, criterion=criterion), {"why": why})


def _preview(workspace: Workspace, mind: Mind, proposal: Proposal) -> None:
    author, title, text = _LAST_POST
    post = Voice(author=author, text=f"{title}\n\n{text}")
    values = load_values(workspace.home).with_files({edit.path: edit.data for edit in proposal.edits})
    [answer] = Answerer(workspace, mind).whole_answers("with it", values, [Situation("probe", title, post)])
    _show_exchange(post, "answer, not sent", answer)


def _show_exchange(post: Voice, kind: str, text: str) -> None:
    show()
    quote(post.author, one_line(post.text.replace("\n\n", ": "), 300))
    quote(f"wren's {kind} ({count(size(text, 'words'), 'word')})", text, "cyan")


def _step(number: int, title: str) -> None:
    show()
    line(f"{number}/5  {title}", "bold")


def _program() -> str:
    """A way to call this program that works in the person's shell."""
    path = Path(sys.argv[0]).absolute()
    if path.name != "contemplative-agent":
        return shlex.join([sys.executable, "-m", "contemplative_agent"])
    return shlex.quote(str(path)) if shutil.which(path.name) != str(path) or ".venv" in path.parts else path.name
