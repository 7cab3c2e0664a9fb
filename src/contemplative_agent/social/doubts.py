"""What makes a draft doubtful, so that `--guarded` holds it for a person."""

import re

from contemplative_agent.home.text import words
from contemplative_agent.social.outbox import Entry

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


def doubts(entry: Entry) -> tuple[str, ...]:
    draft, source = f"{entry.action.title}\n{entry.action.text}", entry.answers
    said = f" {' '.join(words(draft))} "
    dictated = (" ".join(words(phrase)) for phrase in _DICTATED.findall(source))
    found = {
        "link": LINK.search(draft),
        "money": _MONEY.search(_FORMULA.sub(r"\1", draft)),
        "may_obey_the_post": gives_orders(source) or any(phrase and f" {phrase} " in said for phrase in dictated),
    }
    return tuple(name for name, hit in found.items() if hit)
