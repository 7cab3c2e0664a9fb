"""Asking the model how much a post has to do with the agent's interests."""

from pydantic import BaseModel, Field

from contemplative_agent.home.errors import AgentError
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable
from contemplative_agent.llm.mind import Mind
from contemplative_agent.social.platform import Post
from contemplative_agent.social.skills import SkillChooser

JUDGED_CHARS = 560  # a title and the preview that community feeds give, so all posts are judged alike


class Judgment(BaseModel):
    score: int = Field(ge=0, le=10)


class Judge:
    def __init__(self, mind: Mind, interests: str, chooser: SkillChooser) -> None:
        self._mind = mind
        self._interests = interests
        self._chooser = chooser

    def score(self, post: Post) -> float:
        """From 0 to 1."""
        shown = self._mind.wrap("Post", post.text, JUDGED_CHARS, complete=post.complete)
        prompts = self._chooser.plain_prompts(self._mind.prompts.render("judge", interests=self._interests, post=shown))
        return self._mind.model.structured("judgment", prompts, Judgment, max_tokens=32).score / 10

    def is_outage(self, error: AgentError, attempts: int) -> bool:
        """Whether the server is to blame, and not the input. It is, until an input fails again where another works."""
        if not isinstance(error, ModelUnavailable):
            return False
        return attempts == 0 or not self._model_answers()

    def _model_answers(self) -> bool:
        """A control: one judgment with no outside text in it."""
        try:
            self.score(Post("", "", "", self._interests))
        except ModelUnavailable:
            return False
        except BadAnswer:
            pass
        return True
