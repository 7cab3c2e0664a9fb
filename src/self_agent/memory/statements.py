"""What code can tell from the user's own words: requests to remember, plain statements and corrections."""

import re
from dataclasses import dataclass
from typing import Literal

from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import inert, words
from contemplative_agent.memory.search import stems

Cue = Literal["", "slight", "firm"]
"""How clearly a sentence is marked as a correction: not at all, as by "actually", or as by "I was wrong"."""


def _pattern(text: str) -> re.Pattern[str]:
    """Line breaks and indentation are layout; other spaces count."""
    return re.compile(re.sub(r"\n *", "", text), re.IGNORECASE)


_MAX_MESSAGE, _MAX_SENTENCE = 8000, 500
_PASTED = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_LIST = re.compile(r"^([^.!?\n]*:)((?:\s*\n[ \t]*(?:[-*•]|\d+[.)]) .*)+)", re.MULTILINE)
_HANDS_OVER = _pattern(r"[:：]$|\b(?:summari[sz]e|translate|rewrite|proofread|reply|review|says|said|wrote)\b.{0,60}:")
_QUOTED = re.compile(r'"[^"]{0,2000}"|“[^”]{0,2000}”|「[^」]{0,2000}」')
_BREAK = _pattern(r"""(?:(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)(?<!\bSt\.)(?<!\.\w\.)(?<=[.!?])\s+|(?<=[。！？])|\n
    |, (?:so |and )?(?=(?:can|could|would) you|(?:what|how) (?:should|do|can)))(?!\0)""")
_FILLER = r"(?:(?:please|also|and|oh|ok|okay|hey|hi|hello|btw|by the way|fyi|so|well|just|thanks)(?:[\s,!:]+|\.$))*"
_REQUEST = _pattern(rf"""{_FILLER}(?:(?:can|could|would|will) you (?:please )?(?=remember that)
    |i(?: want|'d like) you to )?(?:remember|(?:don't|do not|never) forget|keep in mind|make a note)
    (?:(?: this| that)?\s*[:,]\s*(?:that )?| that (?!time\b|day\b)| (?=(?:i|my|we|our)\b)| to (?=always|never))
    |(?:请你?|帮我)?(?:记住|记得(?=我)|别忘了(?=我))[\s:：,，]*""")
_AFTERTHOUGHT = _pattern(r"[,;—–-]\s*(?:so |and )?(?:please )?remember (?:that|this|it)(?:,? please)?[.!]*$")
_POINTS_BACK = _pattern(rf"{_FILLER}remember (?:that|this|it)(?:,? please)?[.!]*$")
_LEAD = _pattern(rf"""{_FILLER}(?:(?:actually|correction|update|no|nope|wait|sorry|oops|scratch that|i was wrong
    |that(?:'s| is) (?:wrong|not right)|i(?:'ve| have)? changed my mind|i meant|i misspoke|my mistake)
    (?:\s*[,:;.!—–-]+\s*|\s+(?=(?:i|my|we|our|the|remember)\b))|(?:其实|更正|不对|纠正一下|我改主意了)[\s:：,，。]*)+""")
_OPENINGS = (_LEAD, _REQUEST, _LEAD, _pattern(_FILLER))
_CHANGE = _pattern(r"""\b(?:actually|no longer|any ?more|now|nowadays|these days|moved|switched|changed|stopped|quit
    |instead|rather than)\b|, not |现在|不再|不是|改[用成为喝]|搬[到去]""")
_FIRM = _pattern(r"correction|wrong|scratch|changed|meant|misspoke|mistake|instead|switched|moved|更正|纠正|不对|改|搬")
_NO_CHANGE = _pattern(r"\b(?:too|also|as well|right now|for now|today|tonight|this time)\b|也")
_DOUBT = _pattern(r"""\b(?:if|suppose|imagine|pretend|maybe|perhaps|might|probably|wonder|wish|not sure|kidding|joking
    |said|says|wrote|writes|for example|role-?play)\b|如果|假如|假设|也许|可能|[他她]说""")
_QUESTION = _pattern(r"[?？]\W*$|[吗呢]\W*$|^(?:what|who|why|how|where|which|do you|did|does|am i|can|should)\b")
_PASSING = _pattern(r"""^(?:write|explain|tell|show|give|fix|list|run|make|create|summari[sz]e|translate|read|find|add
    |edit|change|check|open|say|name|suggest|describe|help|let's|thank|good|great|yes|sure|bye)\b
    |\b(?:i need|i want (?:you|to)|i'd like (?:you|to)|trying to|a question|broken|failing|fails|an error|this error
    |i(?:'m| am| feel) (?:(?:so|very|really|a bit|just) )?
    (?:tired|bored|hungry|confused|stuck|sorry|back|done|here|fine|busy|curious)
    |never (?:got|seen|heard|knew|thought|said|asked))\b|^(?:请|帮我|你好|谢谢)""")
_OWN = _pattern(r"""^(?:[^,:"“]{0,40},\s*|(?:for|in|at|on|these|now)[^:"“]{0,40}?)?\b(?:i|my|we|our)\b|^.{0,4}我
    |^(?:the|this) [^:"“]{1,60} (?:is|are|uses|runs|lives)\b|^[这本]个?项目""")
_STANDING = _pattern(r"""\b(?:i|we)(?: (?:really|much|strongly|generally|now|actually|also|do|only))* (?:prefer|always
    |never|usually|live in|work (?:at|for|as)|(?:like|love|hate|dislike|enjoy|don't like)
    (?= (?!(?:it|this|that|the|these|those|your?|how|what)\b)))|\bi(?:'m| am) (?:allergic|(?:a )?(?:vegan|vegetarian))
    |\bmy (?:name|birthday|time ?zone|favou?rite|preferred)\b|^call me\b|from now on|^(?:always|never) (?!mind)
    |我(?:现在)?[更最不只]?(?:喜欢|讨厌|住在|叫|习惯)|过敏""")
_SECRET = _pattern(r"""\b(?:pass(?:word|wd|phrase|code)|pin|(?:api|secret|private|access|ssh)[ _-]?key|token|cvv|ssn)\b
    (?! (?:manager|limit|budget))[^.\n]{0,40}?(?:\bis\b|[:=])|\bis my (?:\w+ )?(?:password|pin|key)\b
    |(?:密码|密钥).{0,10}[是为:：]|://[^\s/:]+:[^\s/@]+@|\b(?:\d[ -]?){15,16}\b|\b\d{3}-\d\d-\d{4}\b""")
_ZONES = (
    ("project", r"\b(?:this|our|the) (?:project|repo|repository|codebase)\b|[这本]个?项目"),
    ("episode", r"\b(?:today|tonight|tomorrow|yesterday|(?:this|next|last) (?:week|morning))\b|[今明昨]天|下周"),
    ("work", r"\b(?:at work|my (?:team|boss|manager|job|company|colleague)|we|our)\b|公司|同事"),
    ("core", r"\b(?:i|my|me|always|never|from now on)\b|我"),
)
_EMPTY = """like love prefer use using want enjoy drink eat live work really much now anymore more longer not no
    actually instead user don doesn 喜欢 现在 用 喝"""


@dataclass(frozen=True)
class Statement:
    text: str
    """The user's sentence without its opening, such as "Remember that" or "Actually"."""
    requested: bool
    corrects: Cue
    retracts: bool
    """It opens by taking something back. A change such as "I use Docker now" may only add to what is known."""
    plain: bool
    """An assertion of the user's own: no question, guess or quotation."""
    passing: bool
    """A question, a task or small talk."""
    later: tuple[str, ...] = ()
    """What the user said after it, when it is read some turns on."""

    @property
    def standing(self) -> bool:
        """Worded as something that lasts."""
        return self.plain and bool(_STANDING.search(self.text.replace("’", "'")))


def _itemised(found: re.Match[str]) -> str:
    """A request to remember a list is a request for each item."""
    items = (line.split(maxsplit=1)[-1] for line in found[2].splitlines() if line.strip())
    return "\n".join(f"{found[1]} {item}" for item in items) if _REQUEST.match(found[1]) else found[0]


def _sentences(message: str) -> list[str]:
    """Without code blocks and quoted lines. A NUL, which `inert` has removed, holds a quotation together."""
    text = _PASTED.sub("\n", inert(message[:_MAX_MESSAGE]))
    text = _LIST.sub(_itemised, text)
    text = re.sub(r"(?i)(remember(?: that| this)?:)\s*\n", r"\1 ", text)
    text = _QUOTED.sub(lambda quote: re.sub(r"[.!?。！？]", "\\g<0>\0", quote[0].replace("\n", " ")), text)
    parts = [part for piece in _BREAK.split(text) if (part := piece.replace("\0", "").strip())]
    for place, part in enumerate(parts):
        if _AFTERTHOUGHT.search(part) or (parts[place + 1 :] and _POINTS_BACK.match(parts[place + 1])):
            parts[place] = f"Remember: {_AFTERTHOUGHT.sub('', part)}"
    return [part for part in parts if not _POINTS_BACK.match(part)]


def statements(message: str) -> list[Statement]:
    found, lead = [], ""
    for text in _sentences(message):
        requested, asks = False, bool(_QUESTION.search(text))
        for opening in _OPENINGS:
            if match := opening.match(text.replace("’", "'")):
                text = text[match.end() :]
                if opening is _LEAD:
                    lead += match[0]
                elif opening is _REQUEST:
                    requested = not asks or " you " in match[0].lower()
        if not text:
            continue  # "That's wrong." marks the next sentence
        if not requested and _HANDS_OVER.search(text):
            break  # what follows "Summarise this:" is someone else's
        even = text.replace("’", "'")
        passing = not requested and (asks or bool(_PASSING.search(even)))
        own = _OWN.search(even) or _STANDING.match(even)
        plain = requested or bool(own and not passing and not _DOUBT.search(even) and len(text) <= _MAX_SENTENCE)
        corrects: Cue = ""
        if (lead or _CHANGE.search(even)) and not _NO_CHANGE.search(even):
            corrects = "firm" if _FIRM.search(lead + even) else "slight"
        text = re.sub(r"^(?:i|my|we|our|the|this|always|never)\b", lambda word: word[0].capitalize(), text)
        if requested:
            text = text.rstrip("?")
        found.append(Statement(text, requested, corrects, bool(lead), plain, passing))
        lead = ""
    return found


def zone_for(text: str, default: str = "general") -> str:
    return next((zone for zone, pattern in _ZONES if re.search(pattern, text, re.IGNORECASE)), default)


def holds_secret(text: str) -> bool:
    return Secrets().found_in(text) or bool(_SECRET.search(text))


def subjects(text: str) -> set[str]:
    """The stems that say what a statement is about."""
    found, empty = stems([text, _EMPTY])
    return set(found) - set(empty)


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
    # What one cannot do, or did not, is no matter of taste.
    text = re.sub(r"\b(?:cannot|(?:ca|could|did|wo|have)n't|(?:could|did) not)\b[^,;.]*", "", text)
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
