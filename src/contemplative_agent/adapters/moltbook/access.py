"""Which server may be spoken to, and with which key."""

import json
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from contemplative_agent.adapters.moltbook.wire import mapping
from contemplative_agent.home.binding import ORIGIN, RESTORED, permitted
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_json, write_atomic
from contemplative_agent.home.http import is_loopback
from contemplative_agent.home.paths import Home
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.workspace import Workspace

LIVE_ORIGIN = "https://www.moltbook.com"
API_ROOT = "/api/v1"


def origin_of(base_url: str) -> str:
    url = base_url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc}".lower()
        local = parts.scheme in ("http", "https") and is_loopback(parts.hostname) and parts.port != 0
        plain = "@" not in parts.netloc and url.lower() in (origin + API_ROOT, LIVE_ORIGIN)
        if plain and (local or origin == LIVE_ORIGIN):
            return origin
    except ValueError:
        pass
    raise UsageError(
        "MOLTBOOK_BASE_URL names neither Moltbook nor a server on this machine.",
        f"Use {LIVE_ORIGIN}{API_ROOT}, or a loopback URL that ends in {API_ROOT}.",
    )


def stored_credentials(home: Home) -> dict[str, str]:
    if not home.credentials.exists():
        return {}
    stored = mapping(read_json(home.credentials))
    if not isinstance(stored.get("api_key"), str) or not stored["api_key"].strip():
        raise UsageError(f"{home.credentials} has no api_key.", "Restore it, or remove the file.")
    return {key: value.strip() for key, value in stored.items() if isinstance(value, str)}


def store_credentials(home: Home, credentials: dict[str, str]) -> None:
    write_atomic(home.credentials, json.dumps(credentials, indent=2).encode() + b"\n")


def held_secrets(workspace: Workspace, others: set[str]) -> Secrets:
    key = workspace.settings.moltbook_api_key
    stored = stored_credentials(workspace.home).get("api_key", "")
    return Secrets({*others, key.get_secret_value() if key else "", stored})


@dataclass(frozen=True)
class Access:
    origin: str
    key: str = field(repr=False)


def find_access(workspace: Workspace) -> Access:
    origin = permitted(workspace, origin_of(workspace.settings.moltbook_base_url))
    if given := workspace.settings.moltbook_api_key:
        key = given.get_secret_value().strip()
    elif stored := stored_credentials(workspace.home):
        key, issuer = stored["api_key"], stored.get("origin", LIVE_ORIGIN)  # other programs store no origin
        if issuer != origin:
            raise UsageError(
                f"The key in {workspace.home.credentials} was issued by {issuer} and is not sent to {origin}.",
                "Use another --home, or give that server's key in MOLTBOOK_API_KEY.",
            )
    else:
        cure = "Run `contemplative-agent register`, or set MOLTBOOK_API_KEY."
        if RESTORED.get(workspace.db) or ORIGIN.get(workspace.db):  # registering would make a second account
            cure = f"Copy credentials.json back into {workspace.home.root}, or set MOLTBOOK_API_KEY."
        raise UsageError("There is no Moltbook key.", cure, reason="no_key")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise UsageError("The Moltbook key holds spaces or other stray characters.", "Copy it again.")
    return Access(origin, key)
