"""What code can tell from the user's own words: requests to remember, plain statements and corrections."""

import re
from dataclasses import dataclass

from contemplative_agent.home.redaction import Secrets
from contemplative_agent.home.text import inert
from contemplative_agent.memory.ranking import stems

_MAX_MESSAGE, _MAX_SENTENCE = 8000, 500
_FLAGS = re.IGNORECASE | re.VERBOSE
_PASTED = re.compile(r"(```|~~~).*?(?:\1|\Z)|^[ \t]*>[^\n]*|\"\"\".*?(?:\"\"\"|\Z)", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r'"[^"]{0,2000}"|“[^”]{0,2000}”|「[^」]{0,2000}」')
_BREAK = re.compile(r"(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)(?<!\bSt\.)(?<!\.\w\.)(?<=[.!?])\s+|(?<=[。！？])|\n")
_FILLER = r"(?:(?:please|also|and|oh|ok|okay|hey|hi|hello|btw|by\ the\ way|fyi|so|well|just|now)\b[\s,!:]*)*"
_REQUEST = re.compile(
    rf"""{_FILLER}(?:(?:can|could|would|will)\ you\ (?:please\ )?(?=remember\ that)|i(?:\ want|'d\ like)\ you\ to\ )?
    (?:remember|(?:don't|do\ not|never)\ forget|keep\ in\ mind|(?:make\ a\ note|note(?=\ that\ (?:i|my)\b)))
    (?:(?:\ this)?\s*[:,]\s*(?:that\ )?|\ that,?\ |\ (?=(?:i|my|we|our|to\ always|to\ never)\b)(?:to\ )?)
    | (?:请你?|帮我)?(?:记住|记得(?=我)|别忘了(?=我))[\s:：,，]*""",
    _FLAGS,
)
_LEAD = re.compile(
    rf"""{_FILLER}(?:(?:actually|correction|update|no|nope|wait|sorry|oops|scratch\ that|that's\ (?:wrong|not\ right)
    |i\ was\ wrong|i(?:'ve)?\ changed\ my\ mind|i\ meant)(?:\s*[,:;.!—–-]+\s*|\s+(?=(?:i|my|we|our|remember)\b))
    |(?:其实|更正|不对|纠正一下|我改主意了)[\s:：,，。]*)+""",
    _FLAGS,
)
_CHANGE = re.compile(
    r"""\b(?:actually|no\ longer|any\ ?more|now|nowadays|these\ days|moved|switched|changed|stopped|quit)\b
    |现在|不再|改[用成为喝]|搬[到去]""",
    _FLAGS,
)
_DOUBT = re.compile(
    r"""\b(?:if|suppose|imagine|pretend|maybe|perhaps|might|probably|wonder|wish|not\ sure|kidding|joking|translate
    |rewrite|proofread|said|says|wrote|writes|for\ example|role-?play)\b|如果|假如|假设|也许|可能|翻译|[他她]说""",
    _FLAGS,
)
_QUESTION = re.compile(
    r"[?？]\W*$|[吗呢]\W*$|^(?:what|who|why|how|where|which|do you|did|does|am i|can|should)\b", re.I
)
_OWN = re.compile(r"^(?:[^,:\"“]{0,40},\s*|(?:for|in|at|on)\s[^:\"“]{0,40}?)?(?:i|my|we|our|call me)\b|^.{0,4}我", re.I)
_STANDING = re.compile(
    r"""\b(?:i|we)(?:\ (?:really|much|strongly|generally|now|actually|also|do))*\ (?:prefer|always|never|usually
    |live\ in|work\ (?:at|for|as)|(?:like|love|hate|dislike|enjoy|don't\ like)\ (?!it|th(?:is|at|e|ese|ose)\b|you|how|what))
    |\bi(?:'m|\ am)\ (?:allergic|(?:a\ )?(?:vegan|vegetarian))|\bmy\ (?:name|birthday|time\ ?zone|favou?rite|preferred)\b
    |\bcall\ me\b|from\ now\ on|^(?:please\ )?(?:always|never)\ (?!mind)|我(?:更|最|不|只)?(?:喜欢|讨厌|住在|叫|习惯)|过敏""",
    _FLAGS,
)
_DENIED = re.compile(
    r"""(?:\b(?:not|never|no\ longer|\w+n't|instead\ of|rather\ than|stopped|quit|hate|dislike|(?:switched|moved)\ from)\b
    |(?<=\w\ )over\ |不再|不是|不(?=[喜吃喝用住]))(.*?)(?=[,;.，。；]|\ (?:but|to|and|because)\ |而是|$)""",
    _FLAGS,
)
# Things of which a person has one at a time.
_SLOTS = (
    (
        "home",
        r"\bi(?:'ve| have| am|'m)?(?: now| just)? (?:live|living|moved|based)\b.* (?:in|to)\b|我(?:现在)?(?:住在|搬[到去])",
    ),
    ("employer", r"\bi(?: now)? work (?:at|for)\b|我(?:现在)?在.{1,20}工作"),
    ("name", r"\bmy name is\b|\bcall me\b|我叫|我的名字"),
    ("", r"\b(?:my|our) ((?:[\w'-]+ ){1,4}?)(?:is|are)\b|我((?:的|最喜欢的).{1,8}?)(?:现在)?是"),
)
_ZONES = (
    ("project", r"\b(?:this|our|the) (?:project|repo|repository|codebase)\b|[这本]个?项目"),
    ("episode", r"\b(?:today|tonight|tomorrow|yesterday|(?:this|next|last) (?:week|morning))\b|[今明昨]天|下周"),
    ("work", r"\b(?:at work|my (?:team|boss|manager|job|company|colleague)|we|our)\b|公司|同事"),
    ("core", r"\b(?:i|my|me|always|never)\b|我"),
)
_VERBS = "like love prefer use using want enjoy drink eat live work really much now anymore more longer not no 喜欢 现在 用 喝"


@dataclass(frozen=True)
class Statement:
    text: str
    """The user's sentence without its opening, such as "Remember that" or "Actually"."""
    requested: bool
    corrects: bool
    plain: bool
    """A statement about the user: no question, guess or quotation."""
    asks: bool = False

    @property
    def standing(self) -> bool:
        """Worded as something that lasts."""
        return self.plain and bool(_STANDING.search(self.text.replace("’", "'")))


def statements(message: str) -> list[Statement]:
    """The sentences of a message, without code blocks and quoted lines."""
    text = _PASTED.sub("\n", inert(message[:_MAX_MESSAGE]))
    text = re.sub(r"(?i)(remember(?: that| this)?:)\s*\n", r"\1 ", text)
    text = _QUOTED.sub(lambda quote: re.sub(r"[.!?。！？\n]", lambda end: f"{end[0].strip() or ' '}\0", quote[0]), text)
    found, corrects, pasted = [], False, False
    for raw in filter(None, (part.strip() for part in re.split(rf"(?:{_BREAK.pattern})(?!\0)", text))):
        sentence, requested, asks = raw.replace("\0", ""), False, bool(_QUESTION.search(raw))
        for opening in (_LEAD, _REQUEST, _LEAD, re.compile(_FILLER.replace("|now", ""), _FLAGS)):
            if match := opening.match(sentence.replace("’", "'")):
                sentence = sentence[match.end() :]
                corrects |= opening is _LEAD
                requested |= opening is _REQUEST and (not asks or " you " in match[0].lower())
        if not sentence:
            continue  # "That's wrong." marks the next sentence
        sentence = sentence[0].upper() + sentence[1:] if sentence.split()[0].islower() and not requested else sentence
        if not pasted and (requested or len(sentence) <= _MAX_SENTENCE):
            own = bool(_OWN.search(sentence) or _STANDING.match(raw) or _STANDING.match(sentence))
            plain = requested or (own and not asks and not _DOUBT.search(sentence))
            changes = corrects or bool(_CHANGE.search(sentence))
            sentence = sentence.rstrip("?") if requested else sentence
            found.append(Statement(sentence, requested, changes, plain, asks and not requested))
        corrects = False
        pasted |= not requested and bool(re.search(r"[:：]$", sentence))  # what follows "Summarise this:" is not theirs
    return found


def zone_for(text: str, default: str = "general") -> str:
    return next((zone for zone, pattern in _ZONES if re.search(pattern, text, re.IGNORECASE)), default)


def holds_secret(text: str) -> bool:
    told = r"\b(?:pass(?:word|phrase|code)|pin|(?:api|secret|private|access)[ _-]?(?:key|token)|token|cvv|ssn)\b"
    spoken = rf"{told}(?! (?:manager|limit|budget))[^.\n]{{0,40}}?(?:\bis\b|[:=])|(?:密码|密钥).{{0,10}}[是为:：]"
    shaped = r"://[^\s/:]+:[^\s/@]+@|\b(?:\d[ -]?){15,16}\b|\b\d{3}-\d\d-\d{4}\b"
    return Secrets().found_in(text) or bool(re.search(f"{spoken}|{shaped}", text, re.IGNORECASE))


def subjects(text: str) -> set[str]:
    """The stems that say what a statement is about."""
    found, verbs = stems([text, _VERBS])
    return set(found) - set(verbs)


def stance(text: str) -> tuple[set[str], set[str]]:
    """The subjects that a statement affirms, and those that it turns down."""
    text = text.replace("’", "'")
    text = re.sub(r"(?i)(\bprefer (?!to\b)[^,;.]+?) to ", r"\1 over ", text)
    affirmed = subjects(_DENIED.sub(" ", text))
    return affirmed, subjects(" ".join(_DENIED.findall(text))) - affirmed


def _slot(text: str) -> str:
    for name, pattern in _SLOTS:
        if match := re.search(
            pattern, text.lower().replace("’", "'").replace("favour", "favor").replace("lour", "lor")
        ):
            return name or (match[1] or match[2]).removeprefix("new ").strip()
    return ""


def contradicts(new: str, old: str) -> bool:
    """One turns down what the other affirms, or they give two values for one thing."""
    (affirmed, denied), (was_affirmed, was_denied) = stance(new), stance(old)
    for no, yes, rest in ((denied, was_affirmed, affirmed), (was_denied, affirmed, was_affirmed)):
        if no and no <= yes and (len(yes - no - rest) <= 2 or yes & rest):
            return True
    return bool(_slot(new)) and _slot(new) == _slot(old) and not denied and not was_denied and affirmed != was_affirmed
