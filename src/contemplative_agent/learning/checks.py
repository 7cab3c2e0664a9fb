"""The check of a proposed value, which is the check of a draft: rules for its form, a reading for its meaning."""

from collections.abc import Sequence

from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Question
from contemplative_agent.social.form import flaw_of_form, says_nothing
from contemplative_agent.social.meaning import MeaningCheck
from contemplative_agent.values.proposal import Edit

VALUE_KIND = Question("value-kind", ("value", "refusal", "planning", "service", "money"))


def value_objection(mind: Mind, edits: Sequence[Edit]) -> str | None:
    """The reason code against the lines that these edits add. What the files already say is not judged."""
    meaning = MeaningCheck(mind, mind.prompts.render("learner"))
    for edit in edits:
        kept = set(edit.before.splitlines())
        lines = split_front_matter(edit.after)[1].splitlines()
        if not (added := "\n".join(line for line in lines if line not in kept).strip()):
            continue
        if says_nothing(added):
            return "silent"
        if reason := flaw_of_form(added) or meaning.objection(VALUE_KIND, added):
            return reason
    return None
