"""Secrets: finding them in text, and in the files and variables that a home can reach."""

import io
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import yaml
from dotenv import dotenv_values

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import decode_loosely, read_bytes, read_text
from contemplative_agent.home.paths import Home
from contemplative_agent.home.structured import parse_mapping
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
NOTIFY_URL = "MOLTBOOK_NOTIFY_URL"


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


SECRET_NAME = re.compile(r"(?i)KEY|TOKEN(?!S\b)|(?:API|ACCESS)_TOKENS|SECRET|PASSW|CREDENTIAL|AUTH(?!OR)|NOTIFY_URL")
"""Finds the settings and variables that are named like a secret. `context_tokens` and `author` are not."""
_SURELY_SECRET_NAME = re.compile(r"(?i)SECRET|PASSW|(?:KEY|TOKEN|CREDENTIAL|AUTH)S?[\d_]*$")
_PLAIN_WORDS = re.compile(r"[A-Za-z][a-z _-]{0,19}")
_PASSWORD_IN_URL = re.compile(r"(?<![^\s/@])[^\s/@][^\s/@:]*+:[^\s/@]++@")
_ASSIGNMENT = re.compile(r"""\b(\w+)["']?[ \t]*[:=]\s*["']?([^\s"',]{8,})""")


def is_secret(name: str, value: object) -> bool:
    return bool(SECRET_NAME.search(name) or _PASSWORD_IN_URL.search(str(value)))


def holds_secret(name: str, value: str) -> bool:
    """Whether no draft may hold this variable's value. A plain word counts only under a name that leaves no doubt,
    so that KEYBOARD_LAYOUT=standard or AUTH_METHOD=password bans no word."""
    if len(value) < 8 or not SECRET_NAME.search(name):
        return False
    return bool(_SURELY_SECRET_NAME.search(name)) or not _PLAIN_WORDS.fullmatch(value)


def _loose_text(path: Path) -> str:
    try:
        return decode_loosely(read_bytes(path)) if path.is_file() else ""
    except UsageError:
        return ""


def variables_in(path: Path) -> dict[str, str]:
    found = dotenv_values(stream=io.StringIO(_loose_text(path), newline=None), interpolate=False)
    return {name.upper(): value for name, value in found.items() if value}


def notice_addresses(home: Home, environ: Mapping[str, str], cwd: Path) -> list[str]:
    """Where notices go. Never stopped by broken settings, which is when a notice is wanted."""
    sources = (environ, variables_in(cwd / ".env"), variables_in(home.root / ".env"))
    given = next((value for source in sources if (value := source.get(NOTIFY_URL, "").strip())), "")
    return list(dict.fromkeys(filter(None, re.split(r"[\s,]+(?=\w{1,32}://)", given.rstrip(",")))))


def _keys_in(text: str) -> set[str]:
    """By pattern, so that a broken file or a line that is commented out gives its key up too."""
    return {value for name, value in _ASSIGNMENT.findall(text) if SECRET_NAME.search(name)}


def held_keys(home: Home, environ: Mapping[str, str], cwd: Path) -> set[str]:
    """Never stopped by broken settings, which is when a backup is wanted.

    These are blanked out of copies, so of other programs' variables only API keys count: a password may be a word.
    """
    variables = [*environ.items(), *variables_in(cwd / ".env").items()]
    keys = {value.strip() for name, value in variables if name.endswith("API_KEY") and len(value.strip()) >= 8}
    keys |= {url for url in notice_addresses(home, environ, cwd) if len(url) >= 8}
    return keys.union(*(_keys_in(_loose_text(path)) for path in (home.credentials, home.config, home.root / ".env")))


def keyless_settings(path: Path, keys: Collection[str] = (), unwanted: str = "") -> bytes:
    """A `.env` or `config.yaml` as it is if it holds no secret, and otherwise its other settings, written anew."""
    text, secrets = read_text(path), Secrets(keys)
    settings = variables_in(path) if path.name == ".env" else parse_mapping(text, path)
    kept = {k: v for k, v in settings.items() if k != unwanted and not is_secret(k, v) and not secrets.found_in(str(v))}
    if kept == settings and not (_keys_in(text) or secrets.found_in(text) or _PASSWORD_IN_URL.search(text)):
        return read_bytes(path)
    if path.name != ".env":
        return yaml.safe_dump(kept, allow_unicode=True, sort_keys=False).encode() if kept else b""
    quoted = {name: re.sub(r"(['\\])", r"\\\1", value) for name, value in kept.items()}
    return "".join(f"{name}='{value}'\n" for name, value in quoted.items()).encode()


def keys_in_variables(environ: Mapping[str, str], names: Collection[str]) -> set[str]:
    values = (value.strip() for name, value in environ.items() if name.upper() in names)
    return {value for value in values if len(value) >= 8}


def child_environment(environ: Mapping[str, str], names: Collection[str], keys: Iterable[str] = ()) -> dict[str, str]:
    """Without the variables of these names, and without their keys or `keys` under any other name."""
    hidden = keys_in_variables(environ, names).union(keys)
    return {
        name: value
        for name, value in environ.items()
        if name.upper() not in names and not any(key in value for key in hidden)
    }
