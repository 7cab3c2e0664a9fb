"""Choosing and opening a backend. It connects to nothing until it is used."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from urllib.parse import urlsplit

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.http import is_loopback
from contemplative_agent.home.settings import LocalProvider, Settings
from contemplative_agent.home.settings import Provider as Provider
from contemplative_agent.llm.backend import EmbeddingBackend, LLMBackend
from contemplative_agent.llm.backends.address import compatible_url, ollama_url, vendor_url
from contemplative_agent.llm.backends.anthropic import AnthropicBackend
from contemplative_agent.llm.backends.ollama import OllamaBackend, OllamaEmbeddings
from contemplative_agent.llm.backends.openai import (
    CompatibleBackend,
    CompatibleEmbeddings,
    DeepSeekBackend,
    OpenAIBackend,
)
from contemplative_agent.llm.backends.wire import Endpoint, Wire
from contemplative_agent.llm.chat import ChatBackend


@dataclass(frozen=True)
class ProviderDefaults:
    title: str
    url: str
    model: str
    context_tokens: int
    key_variable: str
    cloud: bool = False


PROVIDERS: Mapping[str, ProviderDefaults] = MappingProxyType(
    {
        "ollama": ProviderDefaults("Ollama", "http://127.0.0.1:11434", "gemma4:e4b", 16_384, "the API key"),
        "openai-compatible": ProviderDefaults(
            "The model server", "http://127.0.0.1:8080/v1", "", 16_384, "OPENAI_COMPATIBLE_API_KEY"
        ),
        "anthropic": ProviderDefaults(
            "Anthropic", "https://api.anthropic.com", "claude-sonnet-5-6", 200_000, "ANTHROPIC_API_KEY", cloud=True
        ),
        "openai": ProviderDefaults(
            "OpenAI", "https://api.openai.com/v1", "gpt-5.4-mini", 128_000, "OPENAI_API_KEY", cloud=True
        ),
        "deepseek": ProviderDefaults(
            "DeepSeek", "https://api.deepseek.com", "deepseek-flash", 128_000, "DEEPSEEK_API_KEY", cloud=True
        ),
    }
)


def _endpoint(
    provider: str,
    model: str | None,
    base_url: str | None,
    api_key: str | None,
    context_tokens: int | None,
    timeout: float,
    trusted_hosts: Collection[str],
) -> Endpoint:
    if not (defaults := PROVIDERS.get(provider)):
        raise UsageError(f"{provider} is not a provider.", f"Choose from {', '.join(PROVIDERS)}.")
    address = base_url or defaults.url
    if defaults.cloud:
        url = vendor_url(address)
    elif provider == "ollama":
        url = ollama_url(address, trusted_hosts)
    else:
        url = compatible_url(address, trusted_hosts)
    if provider == "anthropic":
        url = url.removesuffix("/v1")
    window, key = context_tokens or defaults.context_tokens, (api_key or "").strip()
    return Endpoint(
        defaults.title, url, model or defaults.model, timeout, window, key, defaults.key_variable, defaults.cloud
    )


def open_backend(
    provider: Provider,
    *,
    model: str | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    context_tokens: int | None = None,
    timeout: float = 600,
    trusted_hosts: Collection[str] = (),
    retries: int = 0,
) -> ChatBackend:
    """None means the provider's default. A missing key or SDK is reported at first use, as by `context_tokens()`."""
    endpoint = _endpoint(provider, model, base_url, api_key, context_tokens, timeout, trusted_hosts)
    endpoint = replace(endpoint, retries=retries)
    if provider == "ollama":
        return OllamaBackend(endpoint)
    if provider == "openai-compatible":
        return CompatibleBackend(endpoint)
    if provider == "anthropic":
        return AnthropicBackend(endpoint)
    if provider == "openai":
        return OpenAIBackend(Wire(endpoint))
    return DeepSeekBackend(Wire(endpoint))


def open_embeddings(
    model: str,
    base_url: str,
    timeout: float = 600,
    trusted_hosts: Collection[str] = (),
    *,
    provider: LocalProvider = "ollama",
    api_key: str | None = None,
) -> EmbeddingBackend:
    """Embeddings are always local."""
    endpoint = _endpoint(provider, model, base_url, api_key, None, timeout, trusted_hosts)
    return OllamaEmbeddings(endpoint) if provider == "ollama" else CompatibleEmbeddings(endpoint)


def _key(settings: Settings, provider: Provider) -> str | None:
    secret = getattr(settings, PROVIDERS[provider].key_variable.lower(), None)  # Ollama takes none
    return str(secret.get_secret_value()) if secret else None


def backend_for(settings: Settings) -> LLMBackend:
    ollama = settings.backend == "ollama"
    return open_backend(
        settings.backend,
        model=settings.ollama_model if ollama else settings.backend_model,
        base_url=settings.ollama_base_url if ollama else settings.backend_url,
        api_key=_key(settings, settings.backend),
        context_tokens=settings.context_tokens,
        timeout=settings.model_timeout,
        trusted_hosts=settings.ollama_trusted_hosts,
    )


def embeddings_for(settings: Settings) -> EmbeddingBackend:
    if (provider := settings.embedding_backend) == "ollama":
        model, url = settings.ollama_embedding_model, settings.ollama_base_url
    else:
        shared = settings.backend_url if settings.backend == provider else ""
        model, url = settings.embedding_model, settings.embedding_url or shared
    key = _key(settings, provider)
    return open_embeddings(
        model, url, settings.model_timeout, settings.ollama_trusted_hosts, provider=provider, api_key=key
    )


def announcement(settings: Settings) -> str:
    """Empty for a local model. A trusted host is named too, since nothing shows whether it is the person's own."""
    if settings.backend == "ollama":
        return ""
    defaults = PROVIDERS[settings.backend]
    address = settings.backend_url or defaults.url
    if not defaults.cloud:
        host = urlsplit(compatible_url(address, settings.ollama_trusted_hosts)).hostname
        return "" if is_loopback(host) else f"Prompts go to the trusted host {host}."
    return (
        f"Cloud backend: prompts, with your values and what the agent reads, go to {defaults.title} "
        f"({settings.backend_model or defaults.model} at {urlsplit(vendor_url(address)).netloc}). "
        "Embeddings stay local. To stop this, remove `backend` from config.yaml."
    )
