"""Finding the person's own Ollama, and models on it that run locally."""

import ipaddress
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from .api import NoAnswer, Server, ask
from .process import Environment, say

DEFAULT_PORT = 11434
PREFERRED_MODELS = ("gemma4:e4b-it-qat", "gemma4:e4b")
PREFERRED_EMBEDDERS = ("nomic-embed-text",)


class Unsuitable(Exception):
    """Why the person's Ollama cannot be used, and what would change that."""


def find_server(env: Environment) -> Server:
    url = server_url(env)
    try:
        names = _local_models(ask(url, "/api/tags"))
    except NoAnswer as error:
        raise Unsuitable(f"No Ollama answers at {url} ({error}). If you have one, start it.") from error
    return Server(
        url,
        _choose(url, names, "completion", env.get("OLLAMA_MODEL"), PREFERRED_MODELS),
        _choose(url, names, "embedding", env.get("OLLAMA_EMBEDDING_MODEL"), PREFERRED_EMBEDDERS),
    )


def server_url(env: Environment) -> str:
    """The address to try. OLLAMA_HOST is also a bind address, so it may lack a scheme, host or port."""
    variable = "OLLAMA_BASE_URL" if env.get("OLLAMA_BASE_URL") else "OLLAMA_HOST"
    text = env.get(variable, "").strip().strip("\"'")
    if _is_address(text) and ":" in text:
        text = f"[{text}]"
    has_scheme = "://" in text
    malformed = f"{variable} is not a server address. Write it like http://127.0.0.1:{DEFAULT_PORT}."
    try:
        parts = urlsplit(text if has_scheme else f"http://{text}")
        port = parts.port or (None if has_scheme else DEFAULT_PORT)
    except ValueError as error:
        raise Unsuitable(malformed) from error
    if parts.scheme not in ("http", "https") or parts.username is not None:
        raise Unsuitable(malformed)

    host = parts.hostname or ""
    if host in ("", "0.0.0.0", "::"):
        host = "127.0.0.1"
    loopback = host == "localhost" or (_is_address(host) and ipaddress.ip_address(host).is_loopback)
    trusted = env.get("OLLAMA_TRUSTED_HOSTS", "").lower().replace(",", " ").split()
    if not loopback and host not in trusted:
        raise Unsuitable(f"{variable} names another machine, {host}. To use it, add it to OLLAMA_TRUSTED_HOSTS.")
    netloc = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    return f"{parts.scheme}://{netloc}{parts.path.rstrip('/')}"


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def _local_models(tags: dict[str, Any]) -> list[str]:
    """Smallest first, for a quick demo. Cloud names go here: even /api/show would be forwarded for them."""
    try:
        models = sorted(tags.get("models") or [], key=lambda model: model.get("size", 0))
        return [
            model["name"]
            for model in models
            if not model.get("remote_host") and not model["name"].lower().endswith((":cloud", "-cloud"))
        ]
    except (AttributeError, KeyError, TypeError) as error:
        raise NoAnswer("its list of models is not Ollama's") from error


def _choose(url: str, names: Sequence[str], capability: str, named: str | None, preferred: Sequence[str]) -> str:
    def rank(name: str) -> list[bool]:
        return [not _same(name, wanted) for wanted in (named or "", *preferred)]

    for name in sorted(names, key=rank):
        if _can(url, name, capability):
            if named and not _same(name, named):
                say(f"{named} is not a local {capability} model at {url}, so {name} takes its place.")
            return name.removesuffix(":latest")
    raise Unsuitable(f"The Ollama at {url} has no local {capability} model. To use it, run: ollama pull {preferred[0]}")


def _same(name: str, other: str) -> bool:
    return name.lower().removesuffix(":latest") == other.lower().removesuffix(":latest")


def _can(url: str, name: str, capability: str) -> bool:
    try:
        details = ask(url, "/api/show", {"model": name})
    except NoAnswer:
        return False
    return not details.get("remote_host") and capability in (details.get("capabilities") or [])
