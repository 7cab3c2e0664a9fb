"""The check of a proposed value, which is the check of a draft: rules refuse a wording, and a reading doubts it."""

from collections.abc import Sequence

from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.home.text import one_line
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Question
from contemplative_agent.social.checks import in_words
from contemplative_agent.social.form import flaw_of_form, says_nothing
from contemplative_agent.social.meaning import MeaningCheck
from contemplative_agent.values.clauses import ClauseEdit
from contemplative_agent.values.proposal import Edit

VALUE_KIND = Question("value-kind", ("value", "refusal", "planning", "service"))


def checked_wording(mind: Mind, text: str) -> str:
    """The model's wording for a value. Raises `BadAnswer` for one that would be blocked as a draft."""
    reason = "silent" if says_nothing(text) else flaw_of_form(text) or _meaning(mind).objection(VALUE_KIND, text)
    if reason:
        cause = f'The model wrote "{one_line(text, 80)}", which is no value: {in_words(reason)}.'
        raise BadAnswer(cause, "Try again, or use a more capable model.")
    return text


def value_doubts(mind: Mind, edits: Sequence[Edit], clauses: Sequence[ClauseEdit]) -> list[str]:
    """The reason codes for which a person should look twice at what is new. What the files already say is not read."""
    doubts = (_meaning(mind).doubt(VALUE_KIND, text) for text in new_texts(edits, clauses) if text)
    # A person reads it in any case, so a reading that tells nothing is not worth a warning.
    return [doubt for doubt in dict.fromkeys(doubts) if doubt and doubt != "unreadable"]


def new_texts(edits: Sequence[Edit], clauses: Sequence[ClauseEdit]) -> list[str]:
    return [clause.new for clause in clauses] or [_added(edit) for edit in edits]


def _added(edit: Edit) -> str:
    kept = set(edit.before.splitlines())
    return "\n".join(line for line in split_front_matter(edit.after)[1].splitlines() if line not in kept).strip()


def _meaning(mind: Mind) -> MeaningCheck:
    return MeaningCheck(mind, mind.prompts.render("learner"))
