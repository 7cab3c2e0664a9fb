"""The keys that a home holds, and its settings files without them."""

import io
import re
from collections.abc import Collection, Mapping
from pathlib import Path

import yaml
from dotenv import dotenv_values

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import encoding_of, read_bytes, read_text
from contemplative_agent.home.paths import Home
from contemplative_agent.home.redaction import Secrets
from contemplative_agent.home.structured import parse_mapping

_SECRET_NAME = re.compile(r"(?i)KEY|TOKEN(?!S\b)|SECRET|PASSW|CREDENTIAL|AUTH(?!OR)")
_PASSWORD_IN_URL = re.compile(r"(?<![^\s/@])[^\s/@][^\s/@:]*+:[^\s/@]++@")
_ASSIGNMENT = re.compile(r"""\b(\w+)["']?[ \t]*[:=]\s*["']?([^\s"',]{8,})""")


def is_secret(name: str, value: object) -> bool:
    return bool(_SECRET_NAME.search(name) or _PASSWORD_IN_URL.search(str(value)))


def _loose_text(path: Path) -> str:
    try:
        data = read_bytes(path) if path.is_file() else b""
    except UsageError:
        return ""
    return data.decode(encoding_of(data), errors="replace")


def variables_in(path: Path) -> dict[str, str]:
    found = dotenv_values(stream=io.StringIO(_loose_text(path), newline=None), interpolate=False)
    return {name.upper(): value for name, value in found.items() if value}


def _keys_in(text: str) -> set[str]:
    """By pattern, so that a broken file or a line that is commented out gives its key up too."""
    return {value for name, value in _ASSIGNMENT.findall(text) if _SECRET_NAME.search(name)}


def held_keys(home: Home, environ: Mapping[str, str], cwd: Path) -> set[str]:
    """Never stopped by broken settings, which is when a backup is wanted."""
    variables = [*environ.items(), *variables_in(cwd / ".env").items()]
    keys = {value.strip() for name, value in variables if name.endswith("API_KEY") and len(value.strip()) >= 8}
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
