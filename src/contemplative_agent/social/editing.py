"""A finished draft is edited to obey the rules and skills that have `repeat: true`.

A small model passes over a rule among its values, and writes worse with one added to its task. It does follow a rule
that is all it is asked for.
"""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from contemplative_agent.home.text import inert, words
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.model import Model
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.llm.untrusted import neutralise
from contemplative_agent.social.form import flaw_of_form, says_nothing, without_label
from contemplative_agent.values.documents import Document

_TEMPERATURE = 0.3
_CHANGE_CHARS = 120


class EditedText(BaseModel):
    # A small model that does not first name the change often gives the draft back. An answer without it is taken.
    model_config = ConfigDict(json_schema_extra={"required": ["change", "edited"]})

    change: str = Field("", json_schema_extra={"maxLength": _CHANGE_CHARS})
    edited: str


def editing_prompt(
    prompts: Prompts, rules: Sequence[Document], skills: Sequence[Document], situation: str, draft: str
) -> Prompt | None:
    """None if no value asks for an edit, or the draft is no text to send.

    Only a skill, which holds in some situations, needs the outside text. Without it the call is short.
    """
    repeated = [document.prose for document in (*rules, *skills) if document.repeated]
    if not any(repeated) or says_nothing(draft) or flaw_of_form(draft):
        return None
    shown = situation if any(skill.repeated for skill in skills) else ""
    task = prompts.render("edit-draft", situation=shown, draft=neutralise(draft), rules=" ".join(repeated))
    return Prompt(prompts.render("editor"), task)


def edited(model: Model, prompt: Prompt, draft: str, max_tokens: int) -> str:
    """The draft itself if the edit is no text to send. Raises `BadAnswer` if the model gives none."""
    answer = model.structured("edit", [prompt], EditedText, max_tokens=max_tokens, temperature=_TEMPERATURE)
    text = without_label(inert(answer.edited).strip())
    is_only_the_rule = set(words(text)) <= set(words(prompt.user.rpartition(neutralise(draft))[2]))
    return draft if is_only_the_rule or says_nothing(text) or flaw_of_form(text) else text
