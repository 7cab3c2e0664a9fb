"""`distill-identity`: a self-description from the patterns of the self_reflection view."""

from collections.abc import Sequence

from contemplative_agent.home.redaction import Secrets
from contemplative_agent.home.text import count, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.outcome import Outcome, lineage
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt, fit
from contemplative_agent.llm.mind import Mind
from contemplative_agent.memory.patterns import Pattern, PatternStore
from contemplative_agent.memory.vectors import live_matrix
from contemplative_agent.memory.views import load_view, query_view
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.proposal import Edit, Proposal

COMMAND = "distill-identity"
_ANSWER_TOKENS = 400
_TRIES = 3


def distill_identity(workspace: Workspace, mind: Mind) -> Outcome:
    """The present identity is withheld from the model: asked to revise a text, it barely changes it."""
    gate, store = Gate(workspace), PatternStore(workspace.db)
    for proposal in gate.waiting():
        if proposal.kind == "identity" and not gate.changed_since(proposal):
            return Outcome(remarks=(f"The identity proposal {proposal.id} still waits. Decide on it first.",))
    if not store.live_count():
        return Outcome(remarks=("There are no patterns yet. Run a session, then `distill`.",))
    mind.check()
    view = load_view(workspace.home, "self_reflection")
    matches = query_view(view, store, live_matrix(workspace.db, mind.embedder, workspace.say), mind.embedder)
    if not matches:
        return Outcome(remarks=("No pattern passes the view self_reflection. Lower its threshold.",))
    path = workspace.home.identity.name
    current = gate.history.current(path)
    patterns, prompt = _fitting(mind, [match.pattern for match in matches])
    workspace.say(f"Writing an identity from {count(len(patterns), 'pattern')}")
    edit = Edit.of(path, current, _write(mind, prompt) + "\n")
    if words(edit.before) == words(edit.text or ""):
        return Outcome(remarks=("The new identity is the same as the present one.",))
    proposal = Proposal(
        kind="identity",
        title=f"A new identity, from {count(len(patterns), 'pattern')}",
        command=COMMAND,
        created_at=workspace.clock.now(),
        edits=(edit,),
        evidence=lineage(store, patterns) | {"model": mind.model.backend.name, "prompt": mind.prompts.version(COMMAND)},
    )
    gate.stage(proposal)
    return Outcome((proposal,))


def _fitting(mind: Mind, patterns: Sequence[Pattern]) -> tuple[Sequence[Pattern], Prompt]:
    """The best matches that fit the window, so that the evidence names only what the model saw."""
    sizes = [size for halvings in range(8) if (size := len(patterns) >> halvings)]
    forms = []
    for size in sizes:
        listing = "\n".join(f"- {pattern.text}" for pattern in patterns[:size])
        user = mind.prompts.render(COMMAND, patterns=mind.wrap("Observations", listing, len(listing)))
        forms.append(Prompt(mind.prompts.render("learner"), user, "" if size == sizes[0] else f"patterns_to_{size}"))
    form, _ = fit(forms, _ANSWER_TOKENS, mind.model.backend.context_tokens())
    return patterns[: sizes[forms.index(form)]], form


def _write(mind: Mind, prompt: Prompt, tries: int = _TRIES) -> str:
    try:
        text = mind.model.text("identity", [prompt], max_tokens=_ANSWER_TOKENS, temperature=0.6)
        if len(words(text)) < 5 or "outside-" in text or "think>" in text:
            raise BadAnswer("The model's answer was not a self-description.", "Try again, or use a larger model.")
    except BadAnswer:
        if tries == 1:
            raise
        return _write(mind, prompt, tries - 1)
    return Secrets().redact(text)
