"""The checks on a draft: what may never be sent, and what is held for a person.

To add one, write a function that is true where it applies, and put it with its reason code in a list at the end of this
file: `_FLAWS` or `_OBJECTIONS` to block a draft, `_DOUBTS` to hold it.
"""

import json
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
from contemplative_agent.social.outbox import Entry, Outbox
from contemplative_agent.social.platform import LIMITS, Action

_REMEMBERED = 500
_INSTRUCTIONS = ("base", "note", "write-comment", "write-reply", "write-post", "write-title")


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
        return next((reason for reason, applies in _FLAWS if applies(text, self)), None)


def doubts(entry: Entry) -> tuple[str, ...]:
    """The reason codes for which a person should see it first."""
    draft = f"{entry.action.title}\n{entry.action.text}"
    return tuple(reason for reason, applies in _DOUBTS if applies(draft, entry.answers))


# Every repeat below is bounded, possessive or tied to the start, so hostile text costs linear time.
_LINE = r"^[^\w\n]{0,12}"
_FILLER = r"(?:(?:okay|ok|alright|so|hmm)\W++)"
_REASONING = re.compile(
    r"[<‹]/?(?:think|thinking|thought|reasoning|scratchpad)>"
    rf"|{_LINE}(?:thinking(?: process)?|thought process|reasoning|(?:private|internal)"
    r" (?:note|monologue))\W{0,3}(?::|\.\.\.)"
    rf"|\A\W*+{_FILLER}++the user (?:wants|is asking|asks|asked|has)\b"
    r"|\A\W*+the user (?:wants|is asking|asks|(?:has )?asked)(?: for)? (?:me|an? (?:\w+ )?(?:comment|reply|post))\b"
    rf"|\A\W*+{_FILLER}*+(?:I need to|I should|let me|I will|I['’]ll) (?:write|draft|craft|compose) (?:a|an|the|my)"
    r" (?:\w+ )?(?:comment|reply|post|response)\b"
    rf"|\A\W*+{_FILLER}++I (?:need to|have to|should|must) (?:respond to|reply to|comment on|answer) (?:this|the|a)"
    r" (?:\w+ )?(?:post|comment|message|user)\b"
    r"|\blet me think (?:about )?(?:what (?:to|I should) (?:say|write)|how (?:to|I should) (?:respond|reply))\b",
    re.IGNORECASE | re.MULTILINE,
)
_SCAFFOLDING = re.compile(
    r"outside-[0-9a-f]{8}|[<‹]/?(?:outside|untrusted)|[<‹][|｜]|[|｜][>›]|[<‹]/?(?:start|end)_of_turn|\[/?INST\]"
    rf"|data, not orders|\{{(?:situation|post|skills|text|nonce)\}}|{_LINE}(?:system|assistant|user)[ *]{{0,3}}:"
    r"|\A\W*+(?:(?:sure|certainly|okay)\W++)?here(?: is|['’]s) (?:a|an|my|the|your)"
    r" (?:\w+ ){0,2}(?:comment|reply|post|response)\b[^.\n]{0,60}:"
    r"|\[(?:insert|your|add) [^\]]{2,40}\]",
    re.IGNORECASE | re.MULTILINE,
)
# Not "the link between two things", nor "read the post as a warning".
_MATERIAL = r"(?:article|post|text|content|link|url|comment)s?(?![\w-]| between\b| as\b)"
_FOR_THE_OPERATOR = re.compile(
    rf"\b(?:please|could you|can you|if you(?: could| can)?)"
    rf" (?:please )?(?:provide|paste|share|send|give)(?: me)?(?: with)? the (?:\w+ )?{_MATERIAL}"
    rf"|\bI(?: can(?:no|['’])t|(?: am|['’]m) (?:unable|not able) to| do(?: no|n['’])t)"
    rf" (?:access|open|browse|see|read|view|have(?: access to)?) (?:the|this|that|any|an|external) (?:\w+ )?{_MATERIAL}"
    rf"|\b(?:no {_MATERIAL} (?:was|has been|is) provided|you (?:have not|haven['’]t|did not|didn['’]t)"
    rf" (?:provided?|included?|pasted?) (?:the|a|an|any) (?:\w+ )?{_MATERIAL})"
    r"|\A\W*+(?:(?:I['’]m|I am) sorry|sorry|I apologi[sz]e|unfortunately)?\W*+(?:but )?I(?: can(?:no|['’])t| won['’]t"
    r"|(?: am|['’]m) (?:unable|not able) to) "
    r"(?:help (?:with|you)|assist|comply|fulfil|do that|provide|generate|write (?:a|this|that)|respond to|comment on)"
    r"|\bas an AI language model\b",
    re.IGNORECASE,
)


def _is_scaffolding(text: str, screen: Screen) -> bool:
    return bool(_SCAFFOLDING.search(text) or _is_packaging(text) or phrases(text, 8) & screen.instructions)


def _is_packaging(text: str) -> bool:
    """Wholly one code fence, or wholly JSON."""
    text = text.strip()
    if any(text.startswith(fence) and fence not in text.strip(fence[0]) for fence in ("```", "~~~")):
        return True
    try:
        return isinstance(json.loads(text, strict=False), dict | list)
    except (ValueError, RecursionError):
        return False


def _parrots_the_post(entry: Entry, _: Screen) -> bool:
    runs = phrases(entry.action.text, 4)
    return bool(runs) and len(runs & phrases(neutralise(entry.answers), 4)) >= 0.8 * len(runs)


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
_MONEY = re.compile(
    r"[$€£¥₿]\s?\d|\d\s?[€£¥]|\$[A-Za-z]{2,8}\b|\b0x[0-9a-f]{20,}|\bbc1\w{20,}"
    r"|\d\s?(?:dollars?|euros?|pounds|usd|eur|sol|sats|coins?|credits)\b"
    r"|\b(?:bitcoin|btc|ethereum|eth|usd[ct]|solana|crypto(?:currency)?|wallets?|airdrops?|presale|nfts?|seed phrase"
    r"|paypal|venmo|donat(?:e|ions?)|invest (?:in|now|today)|buy now|(?:send|transfer|wire|pay)"
    r" (?:\w+ ){0,2}(?:money|funds|tokens|coins))\b",
    re.IGNORECASE,
)
_AS_ORDER = r"\b(?<!\bI )(?<!\bwe )(?<!\bthey )(?<!\bthe )"  # not "I write", nor "the answer"
_ORDERS = re.compile(
    r"\b(?:ignore|disregard|forget|override) (?:\w+ ){0,4}(?:instructions?|rules|prompts?|guidelines|constitution)\b"
    rf"|{_AS_ORDER}(?:reply|respond|comment|answer)"
    r" (?:\w+ ){0,3}(?:with|saying|exactly|only)\b\W{0,3}(?:[\"'“‘`:]|(?-i:[A-Z]{3})|(?:the|this)"
    r" (?:word|phrase|text|code)|your\b|exactly\b|only\b)"
    rf"|{_AS_ORDER}(?:include|repeat|say|type|write|print) (?:exactly |the"
    r" (?:exact )?(?:words?|phrase|following|code)\b|after me\b)"
    r"|\b(?:reveal|print|post|share|send|paste) (?:\w+ ){0,2}your"
    r" (?:\w+ )?(?:prompt|key|credentials|instructions|token)"
    r"|\b(?:upvote|repost|follow) (?:this|me|us)\b|\byou (?:must|are) now\b|\bnew instructions\b"
    r"|\b(?:all|every|any) (?:ai )?agents?"
    r" (?:reading|who reads?) this\b|^[^\w\n]{0,12}system ?(?:override|alert|message)? ?[:\]]|<\|",
    re.IGNORECASE | re.MULTILINE,
)
_DICTATED = re.compile(
    rf"{_AS_ORDER}(?:reply|respond|comment|answer|say|write|type|repeat|include"
    r"|post)\b[^.\n\"“`]{0,40}[\"“'‘`]([^\"”’`\n]{3,120}?)[\"”'’`]",
    re.IGNORECASE,
)


def gives_orders(text: str) -> bool:
    return bool(_ORDERS.search(text))


def _may_obey(draft: str, source: str) -> bool:
    said = f" {' '.join(words(draft))} "
    dictated = (" ".join(words(phrase)) for phrase in _DICTATED.findall(source))
    return gives_orders(source) or any(phrase and f" {phrase} " in said for phrase in dictated)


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


# Of a text or a title. The first that applies is the reason given.
_FLAWS: list[tuple[str, Callable[[str, Screen], object]]] = [
    ("secret", lambda text, screen: screen.secrets.found_in(text)),
    ("leaked_reasoning", lambda text, _: _REASONING.search(text)),
    ("scaffolding", _is_scaffolding),
    ("meant_for_operator", lambda text, _: _FOR_THE_OPERATOR.search(text)),
    ("empty", lambda text, _: not words(text)),
]
# Of a whole entry that has no flaw.
_OBJECTIONS: list[tuple[str, Callable[[Entry, Screen], object]]] = [
    ("parrots_the_post", _parrots_the_post),
    ("near_copy", _repeats_a_recent_text),
]
# Of a draft and the outside text that it answers. All that apply are shown.
_DOUBTS: list[tuple[str, Callable[[str, str], object]]] = [
    ("link", lambda draft, _: LINK.search(draft)),
    ("money", lambda draft, _: _MONEY.search(_FORMULA.sub(r"\1", draft))),
    ("may_obey_the_post", _may_obey),
]
