"""The form of a message: its sentences, which of them are quoted, and the commands "remember" and "forget".

What a sentence means is asked of the model, in `meaning.py`.
"""

import re
from dataclasses import dataclass
from typing import Literal

from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import inert, words
from contemplative_agent.memory.search import stems

Command = Literal["", "remember", "forget"]


def _pattern(text: str) -> re.Pattern[str]:
    """Line breaks and indentation are layout; other spaces count."""
    return re.compile(re.sub(r"\n *", "", text), re.IGNORECASE)


_MAX_MESSAGE = 8000
_PASTED = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_LIST = re.compile(r"^([^.!?\n]*[:：])((?:\s*\n[ \t]*(?:[-*•]|\d+[.)]) .*)+)", re.MULTILINE)
_QUOTED = re.compile(r'"[^"]{0,2000}"|“[^”]{0,2000}”|「[^」]{0,2000}」')
_BREAK = _pattern(
    r"(?:(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)(?<!\bSt\.)(?<!\.\w\.)(?<=[.!?])\s+|(?<=[。！？])|\n)(?!\0)"
)
_QUESTION = re.compile(r"[?？吗嗎]\W*$")
_INTRODUCES = re.compile(r": |：|[,，]$")

_OPENING = r"""(?:(?:please|also|and|oh|ok|okay|hey|hi|btw|by the way|so|just|actually|no|from now on
    |bitte|por favor)[\s,:]+
    |(?:请你?|帮我|另外|还有|对了)[，,]?)*(?P<polite>(?:can|could|would|will) you (?:please )?(?=\w+ (?:that|to)\b))?
    (?:i(?: want|'d like) you to )?"""
_THAT = r"(?:\s*[:,：，—–]\s*|\s+-+\s+|\s+)(?:(?:that|this(?=[:,])|to|about|dass|que|che|что)(?![\w-])[\s:,]*|qu')?"
_COMMANDS: dict[Command, re.Pattern[str]] = {
    "remember": _pattern(rf"""{_OPENING}(?:(?:remember(?! (?:when|how|what|where|me|that time)\b)
        |(?:don't|do not|never) forget|keep in mind|merke? dir|vergiss nicht|recuerda|no olvides|souviens-toi|retiens
        |rappelle-toi|n'oublie pas|ricorda|lembre-se|запомни){_THAT}
        |(?:[记記][住得]|记一下|别忘了|不要忘[记了]|覚えておいて|覚えて|기억해)[\s:：,，、]*)"""),
    "forget": _pattern(rf"""{_OPENING}(?:(?:forget|vergiss|olvida|oublie|dimentica|esqueça|забудь){_THAT}
        |(?:忘掉|忘[记記](?=[我:：])|忘れて|잊어)[\s:：,，、]*)"""),
}
_AFTERWARDS = r"""(?:(?:so |and )?(?:please )?remember (?:that|this|it)(?:,? please)?|merke? dir das
    |(?:请你?|帮我)?[记記]住(?:[这這那]\w{0,4}|它|了|哦|吧)?|覚えて(?:おいて)?(?:ください|ね)?)[.!。！]*$"""
_AFTERTHOUGHT, _POINTS_BACK = _pattern(rf"\s*[,;，；、—–-]\s*{_AFTERWARDS}"), _pattern(_AFTERWARDS)
_THIS_PROJECT = _pattern(r"\bthis (?:project|repo|repository|codebase)\b|[这本]个?(?:项目|仓库)")
_SECRET = _pattern(r"""\b(?:pass(?:word|wd|phrase|code)|pin|(?:api|secret|private|access|ssh)[ _-]?key|token|cvv|ssn)\b
    (?! (?:manager|limit|budget))[^.\n]{0,40}?(?:\bis\b|[:=])|\bis my (?:\w+ )?(?:password|pin|key)\b
    |(?:密码|密钥).{0,10}[是为:：]|://[^\s/:]+:[^\s/@]+@|\b(?:\d[ -]?){15,16}\b|\b\d{3}-\d\d-\d{4}\b""")


@dataclass(frozen=True)
class Statement:
    text: str
    """The sentence, without the words of its command."""
    command: Command
    sentence: str
    """As it was written."""
    introduced: bool
    """A colon or a salutation comes before it, so it may be part of a pasted text."""
    pasted: bool
    """It follows a line that ends in a colon."""

    @property
    def names_project(self) -> bool:
        return bool(_THIS_PROJECT.search(self.text))


def _itemised(found: re.Match[str]) -> str:
    """A command before a list is a command for each item."""
    items = (line.split(maxsplit=1)[-1] for line in found[2].splitlines() if line.strip())
    return "\n".join(f"{found[1]} {item}" for item in items) if _command(found[1])[0] else found[0]


def _sentences(message: str) -> list[str]:
    """Without code blocks and quoted lines. A NUL, which `inert` has removed, holds a quotation together."""
    text = _LIST.sub(_itemised, _PASTED.sub("\n", inert(message[:_MAX_MESSAGE])))
    text = re.sub(r"(?m)^(.{1,40}[:：])\s*\n", lambda line: f"{line[1]} " if _command(line[1])[0] else line[0], text)
    text = _QUOTED.sub(lambda quote: re.sub(r"[.!?。！？]", "\\g<0>\0", quote[0].replace("\n", " ")), text)
    parts = [part for piece in _BREAK.split(text) if (part := piece.replace("\0", "").strip())]
    for place, part in enumerate(parts):
        if _AFTERTHOUGHT.search(part) or (parts[place + 1 :] and _POINTS_BACK.match(parts[place + 1])):
            parts[place] = f"Remember: {_command(_AFTERTHOUGHT.sub('', part))[1]}"
    return [part for part in parts if not _POINTS_BACK.match(part)]


def _command(sentence: str) -> tuple[Command, str]:
    for command, pattern in _COMMANDS.items():
        found = pattern.match(sentence.replace("’", "'"))
        if found and (found["polite"] or not _QUESTION.search(sentence)):
            return command, sentence[found.end() :].rstrip("?")
    return "", sentence


def statements(message: str) -> list[Statement]:
    """Without questions. Of what follows a line that ends in a colon, only commands are given."""
    found, introduced, pasted = [], False, False
    for sentence in _sentences(message):
        command, text = _command(sentence)
        pasted = pasted or (not command and text.endswith((":", "：")))
        if words(text) and (command or not pasted) and not _QUESTION.search(text):
            text = re.sub(r"^(?:i|my|we|our|the|this|always|never)\b", lambda word: word[0].capitalize(), text)
            found.append(Statement(text, command, sentence, introduced or pasted, pasted))
        introduced = introduced or (not command and bool(_INTRODUCES.search(text)))
    return found


def without(message: str, left_out: list[Statement]) -> str:
    """The message on one line, without its code blocks and these sentences."""
    dropped = {statement.sentence for statement in left_out}
    return " ".join(sentence for sentence in _sentences(message) if sentence not in dropped)


def holds_secret(text: str) -> bool:
    return Secrets().found_in(text) or bool(_SECRET.search(text))


def subjects(text: str) -> set[str]:
    """The stems of its words, without the commonest."""
    return set(stems([text])[0])
