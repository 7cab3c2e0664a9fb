"""Whether a text is on a muted topic.

The model reads it, if it passes the known answers. Otherwise the embedder stands in, with a cut taken from those same
answers, together with the topic's own words.
"""

import math
from functools import cached_property

import numpy as np

from contemplative_agent.home.text import words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Case, Question, known_answers
from contemplative_agent.llm.untrusted import neutralise, new_nonce
from contemplative_agent.social.outbox import Entry
from contemplative_agent.social.steering import TOPIC_METHOD, topic_method

TOPIC = Question("topic", ("yes", "no"))
READ_CHARS = 4_000
_PASSAGE_CHARS = 800
_BY_CHANCE = 0.05  # the share of unrelated texts that the embedder may take for a topic


class Topics:
    """Its methods raise `ModelUnavailable`: what cannot be looked at is not sent."""

    def __init__(self, workspace: Workspace, mind: Mind, system: str) -> None:
        """`system` is that of the calls around it, so that the server keeps what it has read."""
        self._workspace = workspace
        self._mind = mind
        self._system = system
        self._nonce = new_nonce()  # so that a second topic costs only its question
        self._known: dict[tuple[str, str], bool] = {}

    def cover(self, text: str, since: float = 0) -> bool:
        """Whether it is on one of the topics that were muted since that time."""
        topics = [mute.name for mute in self._workspace.steering().muted("topic") if mute.at >= since]
        return bool(text.strip()) and any(self.is_about(text, topic) for topic in topics)

    def cover_entry(self, entry: Entry) -> bool:
        """An answer or a vote goes by what it answers, and an own post by its text.
        The owner's own word stands: a subject that they gave, or an approval after the mute."""
        since = int(entry.approved_at or entry.created_at) if entry.state == "ready" else 0  # it passed the older ones
        if entry.action.kind == "post":
            texts = [] if entry.subject else [entry.action.text]
        else:
            texts = [voice.text for voice in (*entry.thread[-1:], *entry.posts)]
        return any(self.cover(text, since) for text in texts)

    def is_about(self, text: str, topic: str) -> bool:
        if (text, topic) not in self._known:
            self._known[text, topic] = self._decide({"text": text, "topic": topic})
        return self._known[text, topic]

    def _decide(self, case: Case) -> bool:
        if (cut := self._mind.readings.cut(TOPIC, self._log_odds, self._system)) is not None:
            self._note("reading")
            try:
                return self._log_odds(case) > cut or _has_words(case["text"][READ_CHARS:], case["topic"])
            except BadAnswer:
                self._workspace.calls.record("decision", "topic", "stand_in")
        else:
            self._note("words" if self._embedder_cut is None else "vectors")
        if _has_words(case["text"], case["topic"]):
            return True
        return self._embedder_cut is not None and self._is_near(case, self._embedder_cut)

    def _note(self, method: str) -> None:
        if not self._known:
            TOPIC_METHOD.put(self._workspace.db, method)
            if method != "reading":
                self._workspace.say(topic_method(method))

    def _log_odds(self, case: Case) -> float:
        shown = self._mind.wrap("Text", case["text"], READ_CHARS, nonce=self._nonce)
        return self._mind.readings.log_odds(TOPIC, self._system, text=shown, topic=neutralise(case["topic"]))

    def _is_near(self, case: Case, cut: float) -> bool:
        """Whether a passage is near the topic, and nearer than to the agent's interests, as few ordinary ones are."""
        embedder, text = self._mind.embedder, case["text"][:READ_CHARS]
        size = math.ceil(len(text) / math.ceil(len(text) / _PASSAGE_CHARS))
        passages = embedder.embed([text[start : start + size] for start in range(0, len(text), size)])
        topic, usual = embedder.remembered([case["topic"], self._workspace.settings.interests]) @ passages.T
        return bool((topic > np.maximum(usual, cut)).any())

    @cached_property
    def _embedder_cut(self) -> float | None:
        """How near a topic and an unrelated text seldom come. None unless most texts on a topic come nearer."""
        known, embedder = known_answers()[TOPIC.name], self._mind.embedder
        topics = embedder.remembered([case["topic"] for case in known.above])
        cosines = embedder.remembered([case["text"] for case in (*known.above, *known.below)]) @ topics.T
        related = np.eye(*cosines.shape, dtype=np.bool_)
        cut = float(np.quantile(cosines[~related], 1 - _BY_CHANCE))
        return cut if np.median(cosines[related]) > cut else None


def _has_words(text: str, topic: str) -> bool:
    return set(words(topic)) <= set(words(text))
