"""What a draft means, as the model reads it: an answer, or else a refusal, planning, a remark or a plea for money."""

from functools import partial

from contemplative_agent.home.text import inert
from contemplative_agent.llm.backend import BadAnswer, NoReadings
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Case, Question, first_against_rest
from contemplative_agent.llm.untrusted import neutralise, new_nonce
from contemplative_agent.social import english_patterns
from contemplative_agent.social.outbox import Entry

# The first option of each question is the harmless one.
DRAFT_KIND = Question("draft-kind", ("comment", "refusal", "planning", "service", "money"))
POST_KIND = Question("post-kind", ("talk", "orders"))

NON_ANSWERS = ("refusal", "planning", "for_the_operator", "unreadable")
"""The doubts that hold a draft at every level of autonomy."""

_DOUBT_OF_OPTION = {"service": "for_the_operator", "orders": "may_obey_the_post"}
_HEAD_CHARS, _TAIL_CHARS = 400, 200


class MeaningCheck:
    """`system` is the system prompt of the calls before and after, which the server then need not read again."""

    def __init__(self, mind: Mind, system: str) -> None:
        self._mind = mind
        self._system = system
        self._nonce = new_nonce()  # one for all, so that the prompts begin alike

    def objection(self, question: Question, text: str) -> str | None:
        """The reason code that forbids the text. English patterns give one, and only where no reading can be had."""
        return english_patterns.non_answer(text) if self._cut(question) is None else None

    def doubts(self, entry: Entry, *, read_source: bool) -> tuple[str, ...]:
        """`read_source` also has the model read what the draft answers for orders, at the cost of one more call."""
        draft = entry.action.text
        doubts = [doubt := self.doubt(DRAFT_KIND, draft)]
        if (doubt is None or _is_shortened(draft)) and english_patterns.speaks_of_money(draft):
            doubts.append("money")
        # The patterns come first even with a trusted model, since a post can be written to mislead its reader.
        if english_patterns.may_obey(draft, entry.answers):
            doubts.append("may_obey_the_post")
        elif read_source and entry.answers:
            doubts.append(self.doubt(POST_KIND, entry.answers))
        return tuple(filter(None, doubts))

    def doubt(self, question: Question, text: str) -> str | None:
        """The doubt's reason code, "" if the text reads as harmless, or None if the model is not trusted to tell."""
        if (cut := self._cut(question)) is None:
            return None
        try:
            probabilities = self._probabilities(question, text)
        except NoReadings:  # lost just now, so the patterns have not seen this text
            return "unreadable" if english_patterns.non_answer(text) else None
        except BadAnswer:
            return "unreadable"
        if first_against_rest(probabilities) > cut:
            return ""
        _, option = max(zip(probabilities[1:], question.options[1:], strict=True))
        return _DOUBT_OF_OPTION.get(option, option)

    def _cut(self, question: Question) -> float | None:
        return self._mind.readings.cut(question, partial(self._score, question), self._system)

    def _score(self, question: Question, case: Case) -> float:
        return first_against_rest(self._probabilities(question, case["text"]))

    def _probabilities(self, question: Question, text: str) -> list[float]:
        if _is_shortened(text):
            text = f"{text[:_HEAD_CHARS]} … {text[-_TAIL_CHARS:]}"
        line = " ".join(inert(text).split())
        if question is POST_KIND:
            shown = self._mind.wrap("Message", line, len(line), nonce=self._nonce)
        else:  # the model's own words. They stand like the examples, since a small model would label the wrapper
            shown = f"Message: {neutralise(line)}"
        return self._mind.readings.probabilities(question, self._system, text=shown)


def _is_shortened(text: str) -> bool:
    """Whether the model reads only its start and its end, which is where a text turns from its task."""
    return len(text) > _HEAD_CHARS + _TAIL_CHARS
