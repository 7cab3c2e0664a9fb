"""Finding secrets in text: the ones the program holds, and anything shaped like a key."""

import re
from collections.abc import Iterable

from contemplative_agent.home.text import inert

_KEY_SHAPES = re.compile(
    r"""
      moltbook_(?:sk_[\w-]{8,}|(?=[\w-]{0,100}\d)[\w-]{16,})
    | \b(?:sk|pk|rk)[-_](?=[\w-]{0,100}(?:\d|(?-i:[A-Z])))[\w-]{16,}
    | \b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|pypi-|AIza)[\w-]{20,}
    | \b(?:AKIA|ASIA)(?-i:[A-Z0-9]{16})\b
    | (?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
    | -----BEGIN[A-Z\ ]*PRIVATE\ KEY-----[\w+/=\s]*
    | \bbearer\s+(?=[\w.~+/-]*\d)[\w.~+/-]{16,}
    | (?:api[_\ -]?key|password|secret|token)["']?\s*[:=]\s*["']?(?=[^\s"']{0,200}\d)(?=[^\s"']{0,200}[a-z])[^\s"']{8,}
    | (?<![\w+/-])(?=[a-z0-9]*\d)(?=[a-z0-9]*(?-i:[a-z]))(?=[a-z0-9]*(?-i:[A-Z]))[a-z0-9]{32,}
    | \b(?:0x)?[0-9a-f]{64}\b
    """,
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_PIECE = 20


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


class Secrets:
    def __init__(self, held: Iterable[str] = ()) -> None:
        self._held = sorted({secret for secret in held if secret}, key=len, reverse=True)
        bare = [piece for piece in map(_bare, self._held) if len(piece) >= 8]
        self._pieces = {s[i : i + _PIECE] for s in bare for i in range(max(1, len(s) - _PIECE + 1))}

    def found_in(self, text: str) -> bool:
        """True also for a held secret that is spaced out, recased or given in part."""
        bare = _bare(text)
        return self.redact(text) != inert(text) or any(piece in bare for piece in self._pieces)

    def redact(self, text: str) -> str:
        text = inert(text)
        for secret in self._held:
            text = text.replace(secret, "[redacted]")
        return _KEY_SHAPES.sub("[redacted]", text)
