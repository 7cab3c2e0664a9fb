"""Which model servers and model names count as local."""

import re
from collections.abc import Collection
from urllib.parse import urlsplit

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.http import is_loopback


def _url(address: str, default_port: int, unreadable: UsageError) -> tuple[str, str]:
    """The host and the URL for any form that `OLLAMA_HOST` takes."""
    text = address.strip().strip("\"'").strip()
    has_scheme = "://" in text
    if not has_scheme and text.count(":") > 1 and "[" not in text:
        text = f"[{text}]"
    try:
        parts = urlsplit(text if has_scheme else f"http://{text}")
        port = parts.port or ({"http": 80, "https": 443}[parts.scheme] if has_scheme else default_port)
        if parts.scheme not in ("http", "https") or "@" in parts.netloc:
            raise ValueError
    except (ValueError, KeyError):
        raise unreadable from None
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(parts.hostname or "", parts.hostname or "")
    return host, f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{port}{parts.path.rstrip('/')}"


def _local(host: str, url: str, trusted: Collection[str]) -> str:
    if f".{host}".rstrip(".").endswith(".ollama.com"):
        raise UsageError(f"{host} is Ollama's cloud, and this agent stays local.", "Name your own server.")
    if not is_loopback(host) and host not in map(_host_in, trusted):
        raise UsageError(
            f"The model server {host} is not on this machine.",
            "If it is yours, add it to OLLAMA_TRUSTED_HOSTS.",
        )
    return url


def ollama_url(address: str, trusted: Collection[str]) -> str:
    """The URL of an Ollama on this machine or a trusted host."""
    cure = "Set OLLAMA_BASE_URL to a URL like http://127.0.0.1:11434."
    return _local(*_url(address, 11434, UsageError("The Ollama address cannot be read.", cure)), trusted)


def compatible_url(address: str, trusted: Collection[str]) -> str:
    """The URL of an OpenAI-compatible server on this machine or a trusted host. One without a path gets /v1."""
    unreadable = UsageError("The model server's address cannot be read.", "Write it like http://127.0.0.1:8080/v1.")
    url = _local(*_url(address, 8080, unreadable), trusted).removesuffix("/chat/completions")
    return url if urlsplit(url).path else f"{url}/v1"


def vendor_url(address: str) -> str:
    """A key leaves this machine only over HTTPS."""
    refusal = UsageError("A vendor's address must be an https:// URL, or on this machine.", "Correct or remove it.")
    host, url = _url(address, 443, refusal)
    if "://" not in address or not (url.startswith("https://") or is_loopback(host)):
        raise refusal
    return re.sub(r"\A(https://[^/]+):443(?=/|\Z)", r"\1", url)


def _host_in(entry: str) -> str:
    """A trusted host may be written as it stands in an address, with a scheme or a port."""
    text = entry.lower().rpartition("://")[2].partition("/")[0]
    return (re.sub(r":\d+$", "", text) if "]" in text or text.count(":") == 1 else text).strip("[]")


def cloud_refusal(model: str) -> UsageError:
    cause = f"The model {model} runs in the cloud, and this agent stays local."
    return UsageError(cause, "Name a local model in its place.", reason="cloud_model")


def refuse_cloud_name(model: str) -> None:
    if re.search(r":(.*-)?cloud(:|$)", model.strip(), re.IGNORECASE):
        raise cloud_refusal(model)
