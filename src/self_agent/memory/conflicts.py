"""Whether a new statement goes against an old one, as far as their words show. English and Chinese."""

import re

from contemplative_agent.home.text import words
from contemplative_agent.memory.ranking import stems
from self_agent.memory.statements import subjects

_DENIED = re.compile(
    r"""(?:\b(?:not|never|no\ longer|(?:do|does|is|are)n't|instead\ of|rather\ than|stopped|quit
    |hate|dislike|(?:switched|moved)\ from|over)\b|不再|不是|不(?=[喜吃喝用住]))
    (.*?)(?=[,;.，。；]|\ (?:but|to|and|because)\ |而是|$)""",
    re.VERBOSE,
)
_SOMEONE_ELSE = re.compile(
    r"^(?:(?:my|our) )?(?!user|it\b)(\w+)(?:'s | (?:likes|loves|hates|prefers|uses|drinks|eats|lives|works|does|is)\b)"
    r"|^我的?([妈爸妻丈老儿女朋同哥姐弟妹])"
)
# Things of which a person has one at a time.
_SLOTS = (
    r"\b(?:i(?: now| actually)? live|i(?:'m| am)(?: now)? (?:living|based)|user lives) in\b|我(?:现在)?住在",
    r"\b(?:i(?: now)? work|user works) (?:at|for)\b(?! (?:night|weekends|hours))|我(?:现在)?在.{1,20}工作",
    r"\bmy name is\b|\bcall me (?!(?:when|if|once|back|later|at|on|in|after|before)\b)|我叫|我的名字",
)
_PROPERTY = re.compile(r"(?:\b(?:my|our|the user's|user's)|^the) (?:new )?((?:[\w'-]+ ){1,4}?)(?:is|are) (.+)")
_CHINESE_PROPERTY = re.compile(r"我(?:现在)?((?:的|最喜欢的).{1,8}?)(?:现在)?是(.+)")
_SINGLE = re.compile(r"favorite|preferred|default|main|name|birthday|zone|editor|address|number|最喜欢")
_HOME = r"\blives? in\b|\bmoved to\b(?! (?:the|an?|my|another)\b)|住在|搬[到去]"
_OCCASION = re.compile(r"(?<!live) (?:in|for|at|on|when) (.+)")
_CHINESE_CHOICE = re.compile(r"(我(?:喜欢)?[喝吃用]|我喜欢)\w{1,8}\W*")
_VERBS = (
    r"\b(?:prefers?|(?:like|love)s?(?! (?:it|this|that|the|your?)\b)|drinks?|favorite|switched to)\b|喜欢|喝",
    r"\b(?:prefers?|uses?|using|(?:switched|changed) to)\b|用",
    _HOME,
    r"\bdrives?\b",
    r"\b(?:works? as|i(?:'m| am) an?)\b",
)


def _plain(text: str) -> str:
    return text.lower().replace("’", "'").replace("favour", "favor").replace("colour", "color")


def _stance(text: str) -> tuple[set[str], set[str]]:
    """The subjects that a statement affirms, and those that it turns down."""
    text = re.sub(r"(\bprefers? (?!to\b)[^,;.]+?) to ", r"\1 over ", text)
    text = re.sub(
        r"\b(?:cannot|(?:ca|could|did|wo|have)n't|(?:could|did) not)\b[^,;.]*", "", text
    )  # no matter of taste
    affirmed = subjects(_DENIED.sub(" ", text))
    return affirmed, subjects(" ".join(_DENIED.findall(text))) - affirmed


def _holder(text: str) -> str:
    match = _SOMEONE_ELSE.search(text)
    return "" if not match or _SINGLE.search(match[0]) else match[1] or match[2]


def _one_thing(new: str, old: str) -> bool:
    """Both give a value for the same thing."""
    if any(re.search(pattern, new) and re.search(pattern, old) for pattern in _SLOTS):
        return True
    first, second = (_PROPERTY.search(text) or _CHINESE_PROPERTY.search(text) for text in (new, old))
    if first and second and first[1] == second[1]:
        return bool(_SINGLE.search(first[1])) or swapped(first[2], second[2])
    return "prefer" in new and len(subjects(new)) > 1 and swapped(new, old)


def swapped(new: str, old: str) -> bool:
    """The same sentence but for one word."""
    bare = [re.sub(r"\b(?:now|actually)\b|现在|[更改]", "", text.replace("switched to", "use")) for text in (new, old)]
    if (one := _CHINESE_CHOICE.fullmatch(bare[0])) and (other := _CHINESE_CHOICE.fullmatch(bare[1])):
        return one[1] == other[1]
    first, second = map(words, bare)
    return len(first) == len(second) and sum(a != b for a, b in zip(first, second, strict=True)) == 1


def contradicts(new: str, old: str, *, surely: bool = False) -> bool:
    """One turns down what the other affirms, or they give two values for one thing. It is not sure when they have
    only a word in common, as "I am allergic to nuts" and "I don't like nuts", or "The fault is not Docker"."""
    new, old = _plain(new), _plain(old)
    if _holder(new) != _holder(old):
        return False
    (affirmed, denied), (was_affirmed, was_denied) = _stance(new), _stance(old)
    for no, yes, rest in ((denied, was_affirmed, affirmed), (was_denied, affirmed, was_affirmed)):
        if no and no <= yes and (len(yes - no - rest) <= 2 or yes & rest):
            shared, personal = set.intersection(*map(set, stems([new, old]))), re.search(r"\b(?:i|we|my)\b|我", new)
            return not surely or bool(yes & rest or (personal and (yes <= no or len(shared) > 1)))
    return bool(affirmed and was_affirmed) and affirmed != was_affirmed and _one_thing(new, old)


def parallel(new: str, old: str) -> bool:
    """They say the same kind of thing about the same person, so that a correction may mean this one."""
    new, old = _plain(new), _plain(old)
    same_verb = any(re.search(verb, new) and re.search(verb, old) for verb in _VERBS)
    return same_verb and _holder(new) == _holder(old) and bool(_stance(new)[0]) and bool(_stance(old)[0])


def exclusive(new: str, old: str) -> bool:
    """Parallel statements of which one can hold at a time: where one lives, or a preference with one word changed."""
    new, old = _plain(new), _plain(old)
    moved = re.match(r"i\b|我", new) and re.search(_HOME, new) and re.search(_HOME, old)
    return bool(moved) or ("prefer" in new and swapped(new, old))


def other_occasion(new: str, old: str) -> bool:
    """As "tabs in Go" and "spaces in Python"."""
    first, second = (subjects(" ".join(_OCCASION.findall(_plain(text)))) for text in (new, old))
    return bool(first and second) and not first & second and not swapped(new, old)
