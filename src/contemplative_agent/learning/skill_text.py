"""A skill as the model writes it, and as a Markdown file."""

import json
from typing import Self

from pydantic import BaseModel

from contemplative_agent.learning.wording import sentences, slug, tidy, tidy_title, title_field, usable
from contemplative_agent.llm.backend import BadAnswer

ANSWER_TOKENS = 500
_WHEN, _ACTION, _WHY = 240, 600, 300


class SkillText(BaseModel):
    when: str = sentences(_WHEN, opening="When")
    action: str = sentences(_ACTION)
    why: str = sentences(_WHY)
    title: str = title_field()

    def tidied(self) -> Self:
        parts = {"when": tidy(self.when, _WHEN), "action": tidy(self.action, _ACTION), "why": tidy(self.why, _WHY)}
        if not usable(parts["when"], parts["action"]) or not (title := tidy_title(self.title)):
            raise BadAnswer("The model's skill had no usable title, trigger or action.", "Use a more capable model.")
        return self.model_copy(update=parts | {"title": title, "why": parts["why"] if usable(parts["why"]) else ""})

    @property
    def name(self) -> str:
        return slug(self.title)

    def markdown(self, name: str = "") -> str:
        fields = {"name": name or self.name, "description": self.when}
        front = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()]
        body = [
            f"# {self.title}",
            f"**When:** {self.when}",
            f"**Do:** {self.action}",
            self.why and f"**Why:** {self.why}",
        ]
        return "\n".join(["---", *front, "origin: insight", "---", "", "\n\n".join(filter(None, body)), ""])
