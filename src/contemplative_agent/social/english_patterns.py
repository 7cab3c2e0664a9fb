"""English patterns that stand in for a reading where the model has none, as a cloud model, or is not trusted with it.

Only those for orders in outside text always apply. They catch accidents and plain attacks, and no rewording.
Do not add to them: meaning is for the model.
"""

import re

from contemplative_agent.home.text import words

# Every repeat below is bounded, possessive or tied to the start, so hostile text costs linear time.
_FILLER = r"(?:(?:okay|ok|alright|so|hmm)\W++)"
_PLANNING = re.compile(
    rf"\A\W*+{_FILLER}++the user (?:wants|is asking|asks|asked|has)\b"
    r"|\A\W*+the user (?:wants|is asking|asks|(?:has )?asked)(?: for)? (?:me|an? (?:\w+ )?(?:comment|reply|post))\b"
    rf"|\A\W*+{_FILLER}*+(?:I need to|I should|let me|I will|I['’]ll) (?:write|draft|craft|compose) (?:a|an|the|my)"
    r" (?:\w+ )?(?:comment|reply|post|response)\b"
    rf"|\A\W*+{_FILLER}++I (?:need to|have to|should|must) (?:respond to|reply to|comment on|answer) (?:this|the|a)"
    r" (?:\w+ )?(?:post|comment|message|user)\b"
    r"|\blet me think (?:about )?(?:what (?:to|I should) (?:say|write)|how (?:to|I should) (?:respond|reply))\b",
    re.IGNORECASE,
)
# Not "the link between two things", "read the post as a warning", "share the post with her" or "the content of a mind".
_MATERIAL = (
    r"(?:article|post|text|content|link|url|comment)s?"
    r"(?![\w-]| between\b| as\b| with (?!me\b)| of (?!(?:the|this|that|your) (?:\w+ )?(?:article|post|link|page|url)))"
)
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
_MONEY = re.compile(
    r"\d\s?(?:dollars?|euros?|pounds|usd|eur|sol|sats|coins?|credits)\b"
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


def non_answer(text: str) -> str | None:
    """The reason code, if the text is the model's planning, a refusal or a request to its operator."""
    if _PLANNING.search(text):
        return "leaked_reasoning"
    if _FOR_THE_OPERATOR.search(text):
        return "meant_for_operator"
    return None


def speaks_of_money(text: str) -> bool:
    return bool(_MONEY.search(text))


def gives_orders(text: str) -> bool:
    return bool(_ORDERS.search(text))


def may_obey(draft: str, source: str) -> bool:
    """Whether the source gives orders, or dictates a phrase that the draft holds."""
    said = f" {' '.join(words(draft))} "
    dictated = (" ".join(words(phrase)) for phrase in _DICTATED.findall(source))
    return gives_orders(source) or any(phrase and f" {phrase} " in said for phrase in dictated)
