"""What one exchange shows: the model writes observations, and rules of form and readings weed them."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from contemplative_agent.home.text import phrases, words
from contemplative_agent.learning.wording import has_scaffolding, in_language, sentences, tidy
from contemplative_agent.llm.backend import BadAnswer, NoReadings
from contemplative_agent.llm.budget import Prompt, fit
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Case, Question
from contemplative_agent.memory.exchanges import Exchange

PROMPT = "distill-episode"
MAX_CHARS = 400
_MIN_WORDS = 6
_PART_CHARS = (4000, 1500, 500)
_ANSWER_TOKENS = 500
_DOUBT = 0.75  # in log-odds. True sentences about the agent often score just below a cut.
_EXAMPLE_WORDS = 9  # in a row, which is more than the opening that every observation shares with the example
_SUBSTANCE = Question("distill-substance", ("no", "yes"))
_SPEAKER = Question("distill-speaker", ("yes", "no"))
_SUPPORT = Question("distill-support", ("yes", "no"))


class Observation(BaseModel):
    # Each party has a field of its own, which keeps a small model from merging the two.
    other: str = sentences(MAX_CHARS)
    own: str = sentences(MAX_CHARS)

    @property
    def text(self) -> str:
        return f"{self.other} {self.own}".strip()


class Observations(BaseModel):
    # A prompt that the owner has edited may ask for plain sentences.
    observations: list[Observation | Annotated[str, sentences(MAX_CHARS)]] = Field(max_length=3)


@dataclass(frozen=True)
class Layout:
    """An exchange as the model sees it. It is wrapped once, so that prompts about it begin with the same bytes."""

    exchange: Exchange
    theirs: str
    ours: str
    prompt: Prompt
    """Asks for the observations."""

    @property
    def episode(self) -> str:
        return f"{self.theirs}\n\n{self.ours}".strip()


class Observer:
    def __init__(self, mind: Mind, language: str) -> None:
        self._mind = mind
        self._language = language
        # The example stands before the exchange, or a small model copies the exchange instead of reporting it.
        self._example = mind.prompts.render("distill-example")
        self._system = f"{mind.prompts.render('learner')}\n\n{self._example}"

    def lay_out(self, exchange: Exchange) -> Layout:
        """With as much of each text as fits the window."""
        prompts, layouts = self._mind.prompts, {}
        for limit in _PART_CHARS:
            theirs, ours = exchange.sides(self._mind.wrap, limit)
            task = prompts.render(PROMPT, episode=f"{theirs}\n\n{ours}".strip())
            shed = "" if limit == _PART_CHARS[0] else f"parts_cut_to_{limit}"
            prompt = Prompt(self._system, in_language(prompts, self._language, task), shed)
            layouts[prompt] = Layout(exchange, theirs, ours, prompt)
        fitting, _ = fit(list(layouts), _ANSWER_TOKENS, self._mind.model.backend.context_tokens())
        return layouts[fitting]

    def is_small_talk(self, layout: Layout) -> bool:
        """False where the model is not trusted to tell, or gives no answer."""
        cut = self._substance_cut
        try:
            return cut is not None and self._substance(layout) <= cut
        except BadAnswer:
            return False

    def write(self, layout: Layout) -> list[Observation]:
        answer = self._mind.model.structured(
            "distill", [layout.prompt], Observations, max_tokens=_ANSWER_TOKENS, temperature=0.3
        )
        distinct = {}
        for item in answer.observations:
            other, own = ("", item) if isinstance(item, str) else (item.other, item.own)
            observation = Observation(other=tidy(other, MAX_CHARS), own=tidy(own, MAX_CHARS))
            distinct[observation.text] = observation
        return list(distinct.values())

    def flaw(self, layout: Layout, observation: Observation) -> str | None:
        """The reason code for dropping an observation, if there is one."""
        if phrases(observation.text, _EXAMPLE_WORDS) & phrases(self._example, _EXAMPLE_WORDS):
            return "about_the_task"
        try:
            return _flaw_of_form(layout.exchange, observation) or self._flaw_of_meaning(layout, observation)
        except NoReadings:  # lost just now, so `checks_fully` is false from here on
            return None

    def _flaw_of_meaning(self, layout: Layout, observation: Observation) -> str | None:
        speaker_cut, support_cut = self._speaker_cut, self._support_cut
        if speaker_cut is None and support_cut is None:
            return None
        theirs, other = layout.theirs, observation.other
        if support_cut is not None and theirs and other and self._summarises(_SUPPORT, theirs, other) <= support_cut:
            return "unsupported"
        own_support = self._summarises(_SUPPORT, layout.ours, observation.own)
        if speaker_cut is not None and theirs:
            their_support = self._summarises(_SPEAKER, theirs, observation.own)
            if own_support - their_support <= speaker_cut - _DOUBT:
                return "others_experience"
        if support_cut is not None and own_support <= support_cut - _DOUBT:
            return "unsupported"
        return None

    @property
    def checks_fully(self) -> bool:
        """Whether the model is trusted with both readings of an observation."""
        return self._speaker_cut is not None and self._support_cut is not None

    def _substance(self, layout: Layout) -> float:
        return self._mind.readings.log_odds(_SUBSTANCE, self._system, episode=layout.episode)

    def _summarises(self, question: Question, side: str, sentence: str) -> float:
        """One side is read alone: shown both, a small model finds a sentence true whoever it was true of."""
        summary = self._mind.wrap("Summary", sentence, MAX_CHARS)
        return self._mind.readings.log_odds(question, self._system, message=side, summary=summary)

    @property
    def _substance_cut(self) -> float | None:
        return self._mind.readings.cut(_SUBSTANCE, lambda case: self._substance(self._known(case)), self._system)

    @property
    def _support_cut(self) -> float | None:
        def score(case: Case) -> float:
            return self._summarises(_SUPPORT, self._known(case).ours, case["summary"])

        return self._mind.readings.cut(_SUPPORT, score, self._system)

    @property
    def _speaker_cut(self) -> float | None:
        """For how much better a sentence fits the agent's words than the other's."""

        def score(case: Case) -> float:
            layout, summary = self._known(case), case["summary"]
            return self._summarises(_SUPPORT, layout.ours, summary) - self._summarises(_SPEAKER, layout.theirs, summary)

        setting = self._system + self._mind.prompts.version(_SUPPORT.name)
        return self._mind.readings.cut(_SPEAKER, score, setting)

    def _known(self, case: Case) -> Layout:
        return self.lay_out(Exchange("", (), case.get("theirs", ""), "", case["ours"], ""))


def _flaw_of_form(exchange: Exchange, observation: Observation) -> str | None:
    if not observation.own:
        return "unfinished"
    if len(words(observation.text)) < _MIN_WORDS:
        return "too_short"
    if has_scaffolding(observation.text):
        return "about_the_task"
    heard = " ".join(words(f"{exchange.post} {exchange.addressed}"))
    if any(words(part) and " ".join(words(part)) in heard for part in (observation.other, observation.own)):
        return "copied"
    return None
