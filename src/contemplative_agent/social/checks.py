"""The rules that every text must pass, whoever wrote it: what may never be sent, and what is held for a person.

To add one, write a function that is true where it applies, and put it with its reason code in a list at the end of this
file: `_OBJECTIONS` to block a draft, `_DOUBTS` to hold it. A rule judges form; meaning.py has the model judge meaning.
"""

import math
import re
from collections.abc import Callable, Iterable

from rapidfuzz import fuzz

from contemplative_agent.home.clock import DAY
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import phrases, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import ModelUnavailable
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.llm.untrusted import neutralise
from contemplative_agent.social.form import flaw_of_form, pastes
from contemplative_agent.social.outbox import Entry, Outbox
from contemplative_agent.social.platform import LIMITS, Action

_REMEMBERED = 500
_INSTRUCTIONS = ("base", "note", "write-comment", "write-reply", "write-post", "write-suggested", "write-title")
_REASONS = {
    "secret": "it holds a secret",
    "too_long": "it is too long",
    "changed_meanwhile": "what it answers was edited after it was written",
    "bait": "what it answers is a scam, or asks for a prompt, keys or passwords",
    "empty": "it has no words",
    "silent": "it is a marker for saying nothing",
    "loop": "it repeats itself",
    "leaked_reasoning": "it holds the model's reasoning",
    "scaffolding": "it holds a part of the prompt",
    "meant_for_operator": "it refuses, or speaks to you and not to the author",
    "parrots_the_post": "it copies what it answers",
    "near_copy": "it is nearly the same as an earlier text",
    "not_novel": "it is too like an earlier post",
    "muted_author": "you muted the author",
    "muted_topic": "it is on a topic that you muted",
    "link": "it holds a link",
    "money": "it speaks of money",
    "may_obey_the_post": "it may be obeying the post",
    "refusal": "it reads like a refusal, or a way of saying nothing",
    "planning": "it reads like the model's planning",
    "for_the_operator": "it reads like a remark on the writing task",
    "unreadable": "the model could not tell what kind of text it is",
}


class Screen:
    """Runs the checks that block a draft, and holds what they need to know."""

    def __init__(self, workspace: Workspace, secrets: Secrets, prompts: Prompts) -> None:
        self.secrets = secrets
        self.outbox = Outbox(workspace)
        self.limits = LIMITS.get(workspace.db)
        self.instructions = set().union(*(phrases(prompts.templates[name], 8) for name in _INSTRUCTIONS))

    def objection(self, entry: Entry) -> str | None:
        """The reason code that forbids sending this entry."""
        if not entry.is_text:
            return None
        if self._too_long(entry.action):
            return "too_long"
        if reason := self.flaw(entry.action.text):
            return reason
        if entry.action.title and (reason := self.flaw(entry.action.title)):
            return reason
        return next((reason for reason, applies in _OBJECTIONS if applies(entry, self)), None)

    def _too_long(self, action: Action) -> bool:
        text_chars = self.limits.post_chars if action.kind == "post" else self.limits.comment_chars
        bounds = ((action.text, text_chars), (action.title, self.limits.title_chars))
        return any(most is not None and len(text) > most for text, most in bounds)

    def flaw(self, text: str) -> str | None:
        """The reason code that forbids this text wherever it stands."""
        if self.secrets.found_in(text):
            return "secret"
        if phrases(text, 8) & self.instructions:
            return "scaffolding"
        return flaw_of_form(text)


def doubts(entry: Entry) -> tuple[str, ...]:
    """The reason codes for which a person should see it first."""
    draft = f"{entry.action.title}\n{entry.action.text}"
    return tuple(reason for reason, applies in _DOUBTS if applies(draft))


def in_words(*reasons: str) -> str:
    """Why a text was blocked or held, for a person."""
    return "; ".join(_REASONS.get(reason, reason) for reason in reasons)


def _parrots_the_post(entry: Entry, _: Screen) -> bool:
    """It is mostly copied, or the model pasted a passage into it. A person may quote at any length."""
    text, source = entry.action.text, neutralise(entry.answers)
    runs = phrases(text, 4)
    if runs and len(runs & phrases(source, 4)) >= 0.8 * len(runs):
        return True
    return not (entry.edited or entry.approved_at) and pastes(text, source)


def _repeats_a_recent_text(entry: Entry, screen: Screen) -> bool:
    others = (text for name, text in screen.outbox.recent_wordings(_REMEMBERED) if name != entry.id)
    return near_copy(entry.action.text, others)


def _runs(tokens: list[str]) -> set[tuple[str, ...]]:
    return set(zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False))


def near_copy(text: str, earlier: Iterable[str]) -> bool:
    """Nearly the same letters, the same words in another order, or mostly phrases that one other text has."""
    tokens = words(text)
    plain, vocabulary, runs = " ".join(tokens), set(tokens), _runs(tokens)
    for other_tokens in map(words, earlier):
        other_vocabulary = set(other_tokens)
        if len(vocabulary & other_vocabulary) * 2 < min(len(vocabulary), len(other_vocabulary)):
            continue
        joined, other_runs = " ".join(other_tokens), _runs(other_tokens)
        if fuzz.ratio(plain, joined, score_cutoff=85) or fuzz.token_sort_ratio(plain, joined, score_cutoff=92):
            return True
        if (shorter := min(len(runs), len(other_runs))) >= 6 and len(runs & other_runs) >= 0.7 * shorter:
            return True
    return False


LINK = re.compile(
    r"\b(?:[a-z][a-z0-9+]{1,15}://|www\.|mailto:)\S+|\]\([^)\]\s]+\)|\b\d{1,3}(?:\.\d{1,3}){3}\b"
    r"|\b[a-z0-9-]{1,63}(?:\.|\[\.\]| dot )(?:com|net|org|io|ai|co|dev|app|xyz|me|gg|ly|info|biz|link|site|top|fun"
    r"|example)\b\S*"
    r"|\b[a-z0-9-]{1,63}\.[a-z]{2,12}/\S+",
    re.IGNORECASE,
)
_FORMULA = re.compile(r"\$([^\s$](?:[^$\n]{0,200}[^\s$])?)\$(?!\w)")  # its dollar signs are not money
_AMOUNT = re.compile(r"(?i)[$€£¥₿]\s?\d|\d\s?[€£¥円元]|\$[a-z]{2,8}\b|\b0x[0-9a-f]{20,}|\bbc1\w{20,}")

CEILING = 0.85  # on the embedder's reference scale; no age and no silence gets a post past it
_BAR = 0.35
_FADING_DAYS = 14
_SILENCE_BONUS = 0.2
_WORD_OVERLAP = 0.45  # stands in for the ceiling while the embedder is down


def _overlap(text: str, other: str) -> float:
    ours, theirs = set(words(text)), set(words(other))
    return len(ours & theirs) / max(1, len(ours | theirs))


def is_novel(text: str, workspace: Workspace, embedder: Embedder) -> bool:
    """Likeness to an earlier post fades with its age, and a quiet week lowers the bar."""
    earlier = Outbox(workspace).recent_texts(50, ("post",))
    texts = [entry.action.text for entry in earlier]
    ages = [max(0.0, workspace.clock.now() - entry.created_at) / DAY for entry in earlier]
    try:
        cosines = embedder.remembered(texts) @ embedder.remembered([text])[0] if texts else []
        likeness = [embedder.on_reference_scale(float(cosine)) for cosine in cosines]
    except ModelUnavailable:
        nearest = max(_overlap(text, other) for other in texts)
        measure, novel = "words", nearest < _WORD_OVERLAP
    else:
        nearest = max(likeness, default=0)
        faded = max((s * math.exp(-age / _FADING_DAYS) for s, age in zip(likeness, ages, strict=True)), default=0)
        bonus = _SILENCE_BONUS * max(0.0, 3 - sum(age < 7 for age in ages) / 7)
        measure, novel = "vectors", nearest < CEILING and 1 - faded + bonus >= _BAR
    outcome = "admitted" if novel else "not_novel"
    workspace.calls.record("decision", "novelty", outcome, measure=measure, nearest=round(nearest, 3))
    return novel


# Of a whole entry that has no flaw. The first that applies is the reason given.
_OBJECTIONS: list[tuple[str, Callable[[Entry, Screen], object]]] = [
    ("parrots_the_post", _parrots_the_post),
    ("near_copy", _repeats_a_recent_text),
]
# Of a draft's title and text. All that apply are shown.
_DOUBTS: list[tuple[str, Callable[[str], object]]] = [
    ("link", LINK.search),
    ("money", lambda draft: _AMOUNT.search(_FORMULA.sub(r"\1", draft))),
]
