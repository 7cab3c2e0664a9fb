"""Faults of form in what a model writes, in any language: labels, thought tags, loops, pasted text and silence."""

import json
import re

from contemplative_agent.home.text import words

# Every repeat below is bounded, possessive or tied to the start, so hostile text costs linear time.
_LINE = r"^[^\w\n]{0,12}"
_THOUGHT = re.compile(
    r"[<‹]/?(?:think|thinking|thought|reasoning|scratchpad)>|[<‹]\|channel[>›]|[<‹]channel\|[>›]|\[/?THINK\]"
    rf"|{_LINE}(?:thinking(?: process)?|thought process|reasoning|(?:private|internal)"
    r" (?:note|monologue))\W{0,3}(?::|\.\.\.)",
    re.IGNORECASE | re.MULTILINE,
)
_SCAFFOLDING = re.compile(
    r"outside-[0-9a-f]{8}|[<‹]/?(?:outside|untrusted)|[<‹][|｜]|[|｜][>›]|[<‹]/?(?:start|end)_of_turn|\[/?INST\]"
    rf"|data, not orders|\{{(?:situation|post|skills|text|nonce)\}}|{_LINE}(?:system|assistant|user)[ *]{{0,3}}:"
    r"|\A\W*+(?:(?:sure|certainly|okay)\W++)?here(?: is|['’]s) (?:a|an|my|the|your)"
    r" (?:\w+ ){0,2}(?:comment|reply|post|response)\b[^.\n]{0,60}:"
    r"|\A[\s*_]*+[<‹]/?[^\W\d][^<>\n]{0,60}>"  # it opens with a tag, which a model may invent
    r"|\A[\s*_]*+(?-i:\[[A-Z]{3,12}(?: [A-Z]{2,12})?\])(?!\()"  # a marker
    r"|^[^\w\n]{0,4}outside-[^\w\n]{0,8}$"  # half of the wrapper's
    r"|\[(?:insert|your|add) [^\]]{2,40}\]",
    re.IGNORECASE | re.MULTILINE,
)
_SILENCE = re.compile(
    r"(?i:[\[<(]\s?silen(?:t|ce)\s?[\]>)])"
    r"|\A[*_` ]{0,4}(?:[\[(（【<][^\[\]()（）【】<>]{1,80}[\])）】>]|[A-Z][A-Z_/]{1,24}(?: [A-Z]{2,12})?|null|None)"
    r"[*_`. ]{0,4}\Z"
    r"|\A\*[^*.?!。？！]{1,40}\*\Z"
    r"|\A[*`$ ]{0,4}(?:[A-Z]{2,12}(?:_[A-Z]{2,12}){1,3}[*`. ]{0,4}\n"
    r"|[A-Za-z]{2,12}(?:_[A-Za-z]{2,12}){1,3}[*`. ]{0,4}\Z)"
)
_NAME_OF_A_TEXT = (
    r"(?:my |your |mein |meine |mi |mon |私の|我的)?(?:comment|reply|response|post|(?:one )?(?:doubt|suggestion)"
    r"|kommentar|antwort|coment[aá]rio|respuesta|resposta|commentaire|réponse|commento|risposta"
    r"|コメント|返信|回答|评论|評論|回复|回覆|댓글|답글|комментарий|ответ)"
)
_SHORT = r"[^\W\d_]{1,15}(?: [^\W\d_]{1,15})?"
_AFTERWORD = re.compile(r"\n[ \t]{0,4}\((?:[^()\n]{0,40}?[:：\d][^()\n]{0,400}\))?\Z")
_LOOP_WORDS = 12  # that merely repeat what came just before
_LONGEST_LOOP = 100
_STUTTER = re.compile(r"([^\W\d_]{1,8}?|[\U0001f300-\U0001faff]{1,8}?)\1{39}")  # a loop within a word, or of emoji
_LEAST_PASTED, _SURELY_PASTED = 60, 200  # letters


def without_label(text: str, author: str = "") -> str:
    """Without a leading label, such as "**Kommentar:**" or "otto wrote:", and without quotation marks around it all.

    A last line in brackets goes too if it has a label or a figure, as in "(Note: …)" and "(25 words)".
    """
    if _THOUGHT.match(text):  # what follows that label is no answer
        return text
    names = [_NAME_OF_A_TEXT, r"\S{1,40} wrote"]
    if author:
        names.append(rf"@?{re.escape(author)}(?: ?{_SHORT})?")
        names.append(rf"{_NAME_OF_A_TEXT} {_SHORT} @?{re.escape(author)}")
    labels = (
        rf"[#*_ ]{{0,8}}(?:{'|'.join(names)})[*_ ]{{0,3}}[:：](?:[*_]{{1,3}}(?!\w)|\*\*)?",
        rf"【{_NAME_OF_A_TEXT}】|[#*_ \[]{{0,8}}{_NAME_OF_A_TEXT}[*_ \]]{{0,3}}(?=\n)",
        rf"\*\*(?:{_NAME_OF_A_TEXT} (?:{_SHORT} )?)?{_SHORT}(?:[:：]\*\*|\*\*[:：])",
        rf"#{{0,6}} ?{_SHORT}[:：](?=\n\s*+[^\s`*\d-])",  # alone on its line, and not leading into a list or code
    )
    text = re.sub(rf"(?i)\A(?:{'|'.join(labels)})\s*", "", _AFTERWORD.sub("", text).rstrip())
    quoted = re.fullmatch(r"[\"“「]([^\"“”「」]+)[\"”」]", text)
    return quoted[1].strip() if quoted else text


def says_nothing(text: str) -> bool:
    """Whether it holds [SILENT], or is wholly a marker: a few words in brackets or asterisks, or a code."""
    return bool(_SILENCE.search(text))


def flaw_of_form(text: str) -> str | None:
    """The reason code that forbids this text, as a draft or as a value."""
    if _THOUGHT.search(text):
        return "leaked_reasoning"
    if _SCAFFOLDING.search(text) or _is_packaging(text):
        return "scaffolding"
    if not words(text):
        return "empty"
    return "loop" if _STUTTER.search(text) or _loops(text) else None


def _is_packaging(text: str) -> bool:
    """Wholly one code fence, or wholly JSON."""
    text = text.strip()
    if any(text.startswith(fence) and fence not in text.strip(fence[0]) for fence in ("```", "~~~")):
        return True
    try:
        return isinstance(json.loads(text, strict=False), dict | list)
    except (ValueError, RecursionError):
        return False


def _loops(text: str) -> bool:
    """Whether a word or a passage comes three times or more in a row, or the whole text twice."""
    tokens = _wording(text)
    if len(tokens) >= 2 * _LOOP_WORDS and tokens == 2 * tokens[: len(tokens) // 2]:
        return True
    for period in range(1, min(_LONGEST_LOOP, len(tokens) // 3) + 1):
        repeated = 0
        for earlier, later in zip(tokens, tokens[period:], strict=False):
            repeated = repeated + 1 if earlier == later else 0
            if repeated >= max(2 * period, _LOOP_WORDS):
                return True
    return False


def pastes(text: str, source: str) -> bool:
    """Whether the text holds most of a short source, or a long passage of any, letter for letter."""
    ours, theirs = "".join(_wording(text)), "".join(_wording(source))
    length = min(max(len(theirs) * 3 // 4, _LEAST_PASTED), _SURELY_PASTED)
    passages = {theirs[start : start + length] for start in range(len(theirs) - length + 1)}
    return any(ours[start : start + length] in passages for start in range(len(ours) - length + 1))


def _wording(text: str) -> list[str]:
    """Its words without the numbers: a looping list counts up, and figures may be repeated and quoted freely."""
    return [word for word in words(text) if not word.isdigit()]
