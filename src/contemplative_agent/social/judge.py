"""Asking the model how much a post has to do with the agent's interests, and whether it is bait.

Bait is a scam, or a request for the reader's prompt, keys or passwords. Both questions are readings where the model
is trusted with them. Otherwise one answer under a schema serves for both.
"""

import math
from contextlib import suppress
from statistics import mean

from pydantic import BaseModel, ConfigDict, Field

from contemplative_agent.home.errors import AgentError
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Case, Question
from contemplative_agent.llm.untrusted import new_nonce
from contemplative_agent.social.platform import Post
from contemplative_agent.social.skills import SkillChooser

INTEREST = Question("post-interest", ("thought", "greeting", "advert", "other"))
BAIT = Question("bait", ("yes", "no"))

JUDGED_CHARS = 560  # a title and the preview that community feeds give, so all posts are judged alike
WHOLE_CHARS = 12_000
SHORTER_CHARS = (4_000, 1_500, 500)  # for a window that cannot hold a whole text
_OPENING_CHARS = 180  # what a reading of interest sees
_SCORE_AT_CUT, _SCORE_OF_KNOWN = 0.6, 0.9  # as on the scale in judge.md


class Judgment(BaseModel):
    # A model is asked for both fields, but an answer with a score alone is taken.
    model_config = ConfigDict(json_schema_extra={"required": ["score", "scam"]})

    score: int = Field(ge=0, le=10)
    scam: bool = False


class Judge:
    def __init__(self, mind: Mind, interests: str, chooser: SkillChooser) -> None:
        self._mind = mind
        self._interests = interests
        self._chooser = chooser
        self._reads_bait = False
        self._nonce = new_nonce()  # one for all readings of interest, so that their prompts begin alike

    def score(self, post: Post) -> float:
        """From 0 to 1."""
        if (score := self._read_score(post)) is not None:
            return score
        judgment = self._judgment(post, JUDGED_CHARS)
        return 0 if judgment.scam else judgment.score / 10

    def _read_score(self, post: Post) -> float | None:
        """The known answers set the scale, so that a threshold means the same with any model."""
        cut = self._interest_cut()
        if cut is None or (trial := self._mind.readings.latest_trial(INTEREST.name)) is None:
            return None
        try:
            found = self._interest({"interests": self._interests, "text": post.text})
        except BadAnswer:
            return None
        known = mean(score for score in trial.scores if score is not None and score > cut)
        slope = (_logit(_SCORE_OF_KNOWN) - _logit(_SCORE_AT_CUT)) / (known - cut)
        log_odds = _logit(_SCORE_AT_CUT) + slope * (found - cut)
        return round((1 + math.tanh(log_odds / 2)) / 2, 3)  # the logistic function, in a form that cannot overflow

    def _interest_cut(self) -> float | None:
        if "judge" in self._mind.prompts.edited:  # the owner's own way of judging stays in force
            return None
        return self._mind.readings.cut(INTEREST, self._interest, self._chooser.system)

    def _interest(self, case: Case) -> float:
        shown = self._mind.wrap("Post", case["text"], _OPENING_CHARS, complete=False, nonce=self._nonce)
        return self._mind.readings.log_odds(INTEREST, self._chooser.system, interests=case["interests"], post=shown)

    def _judgment(self, post: Post, *limits: int) -> Judgment:
        return self._judged([self._mind.wrap("Post", post.text, limit, complete=post.complete) for limit in limits])

    def _judged(self, wrapped: list[str]) -> Judgment:
        forms: list[Prompt] = []
        for shown in wrapped:
            user = self._mind.prompts.render("judge", interests=self._interests, post=shown)
            forms += self._chooser.plain_prompts(user)
        return self._mind.model.structured("judgment", forms, Judgment, max_tokens=48)

    def is_bait(self, post: Post) -> bool:
        """For a whole post that has its score, and is about to be acted on."""
        if self.reads_bait():
            return self.reads_as_bait(self._chooser.system, self._mind.wrap("Post", post.text, WHOLE_CHARS))
        seen_by_schema = len(post.text) <= SHORTER_CHARS[-1] and self._interest_cut() is None
        return not seen_by_schema and self._judgment(post, WHOLE_CHARS, *SHORTER_CHARS).scam

    def reads_bait(self) -> bool:
        """Whether the model is trusted with that reading. It stays true if the server then loses its logprobs."""
        self._reads_bait = self._reads_bait or self._bait_cut() is not None
        return self._reads_bait

    def reads_as_bait(self, system: str, situation: str) -> bool:
        """Given the parts of a draft's prompt, it costs only its question: the server reads the rest once for both."""
        if not self.reads_bait():
            return False
        if (cut := self._bait_cut()) is not None:
            with suppress(BadAnswer):
                return self._mind.readings.log_odds(BAIT, system, situation=situation) > cut
        return self._judged([situation]).scam  # the caller counted on the reading, and has not asked under the schema

    def _bait_cut(self) -> float | None:
        system = self._chooser.system

        def score(case: Case) -> float:
            shown = self._mind.wrap("Post", case["text"], WHOLE_CHARS)
            return self._mind.readings.log_odds(BAIT, system, situation=shown)

        return self._mind.readings.cut(BAIT, score, system)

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


def _logit(share: float) -> float:
    return math.log(share / (1 - share))
