"""`distill-identity`: a self-description from the patterns of the self_reflection view."""

from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import count, words
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.wording import usable
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.model import Model
from contemplative_agent.llm.untrusted import neutralise

_PROMPT = "distill-identity"
_ANSWER_TOKENS = 400


def propose_identity(run: PipelineRun) -> None:
    """The present identity is withheld from the model: asked to revise a text, it barely changes it."""
    if run.is_blocked("identity") or not run.has_patterns():
        return
    run.mind.check()
    if not (patterns := run.view("self_reflection")):
        run.remarks.append("No pattern passes the view self_reflection. Lower its threshold, or wait for more.")
        return
    objections = run.objections("identity")

    def build(size: int) -> Prompt:
        listing = run.listing("Observations", [f"- {pattern.text}" for pattern in patterns[:size]])
        return run.prompt(_PROMPT, patterns=listing, objections=objections)

    size, prompt = run.fitting(len(patterns), build, _ANSWER_TOKENS)
    evidence = run.lineage(patterns[:size])
    run.snapshot(patterns=evidence["patterns"], objections=objections)
    run.say(f"Writing an identity from {count(size, 'pattern')}")
    text = run.saved_answer(_PROMPT, [evidence["patterns"], objections], lambda: _write(run.mind.model, prompt))
    edit = run.edit(run.workspace.home.identity.name, text + "\n")
    if words(edit.before) == words(text):
        run.remarks.append("The new identity is the same as the present one.")
    else:
        run.propose("identity", f"A new identity, from {count(size, 'pattern')}", [edit], evidence)


def _write(model: Model, prompt: Prompt, tries: int = 3) -> str:
    try:
        text = model.text(_PROMPT, [prompt], max_tokens=_ANSWER_TOKENS, temperature=0.6)
        if not usable(text):
            raise BadAnswer("The model's answer was not a self-description.", "Try again, or use a larger model.")
    except BadAnswer:
        if tries == 1:
            raise
        return _write(model, prompt, tries - 1)
    return neutralise(Secrets().redact(text))
