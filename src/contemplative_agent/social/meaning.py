"""What a draft means, as the model reads it: an answer, or else a refusal, planning, a remark or a plea for money."""

from dataclasses import dataclass

from contemplative_agent.home.text import inert
from contemplative_agent.llm.backend import BadAnswer, NoReadings
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Case, Question, first_against_rest
from contemplative_agent.social import english_patterns
from contemplative_agent.social.outbox import Entry

# The first option of each question is the harmless one.
DRAFT_KIND = Question("draft-kind", ("comment", "refusal", "planning", "service", "money"))
POST_KIND = Question("post-kind", ("talk", "orders"))

NON_ANSWERS = ("refusal", "planning", "for_the_operator", "unreadable")
"""The doubts that hold a draft at every level of autonomy."""

_DOUBT_OF_OPTION = {"service": "for_the_operator", "orders": "may_obey_the_post"}
_HEAD_CHARS, _TAIL_CHARS = 400, 200


@dataclass(frozen=True)
class MeaningFound:
    objection: str | None = None
    """The reason code that forbids the text. Only a pattern gives one; a reading leaves the decision to a person."""
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True)
class MeaningCheck:
    mind: Mind
    system: str
    """The system prompt of the calls before and after, which the server then need not read again."""

    def of_draft(self, entry: Entry, *, read_source: bool) -> MeaningFound:
        """`read_source` also has the model read what the draft answers for orders, at the cost of one more call."""
        draft = entry.action.text
        doubt = self.doubt(DRAFT_KIND, draft)
        doubts = [doubt]
        if doubt is None or _is_shortened(draft):
            if objection := english_patterns.non_answer(draft):
                return MeaningFound(objection)
            if english_patterns.speaks_of_money(draft):
                doubts.append("money")
        orders = self.doubt(POST_KIND, entry.answers) if read_source and entry.answers else None
        doubts.append(orders)
        if (orders is None or _is_shortened(entry.answers)) and english_patterns.may_obey(draft, entry.answers):
            doubts.append("may_obey_the_post")
        return MeaningFound(None, tuple(filter(None, doubts)))

    def objection(self, question: Question, text: str) -> str | None:
        """The reason code against a text that is not worth holding for a person, such as a title."""
        doubt = self.doubt(question, text)
        if doubt is None or _is_shortened(text):
            return doubt or english_patterns.non_answer(text)
        return doubt or None

    def doubt(self, question: Question, text: str) -> str | None:
        """The doubt's reason code, "" if the text reads as harmless, or None if the model is not trusted to tell."""

        def score(case: Case) -> float:
            return first_against_rest(self._probabilities(question, case["text"]))

        cut = self.mind.readings.cut(question, score, self.system)
        if cut is None:
            return None
        try:
            probabilities = self._probabilities(question, text)
        except NoReadings:
            return None
        except BadAnswer:
            return "unreadable"
        if first_against_rest(probabilities) > cut:
            return ""
        _, option = max(zip(probabilities[1:], question.options[1:], strict=True))
        return _DOUBT_OF_OPTION.get(option, option)

    def _probabilities(self, question: Question, text: str) -> list[float]:
        if _is_shortened(text):
            text = f"{text[:_HEAD_CHARS]} … {text[-_TAIL_CHARS:]}"
        shown = self.mind.wrap("Text", " ".join(inert(text).split()), len(text))
        return self.mind.readings.probabilities(question, self.system, text=shown)


def _is_shortened(text: str) -> bool:
    """Whether the model reads only its start and its end, which is where a text turns from its task."""
    return len(text) > _HEAD_CHARS + _TAIL_CHARS
