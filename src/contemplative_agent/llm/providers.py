"""Opening a backend by its provider's name. Needs no home, reads no environment, and connects to nothing until used."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.settings import LocalProvider
from contemplative_agent.home.settings import Provider as Provider
from contemplative_agent.llm.address import compatible_url, ollama_url, vendor_url
from contemplative_agent.llm.backend import EmbeddingBackend
from contemplative_agent.llm.chat import ChatBackend
from contemplative_agent.llm.claude import AnthropicBackend
from contemplative_agent.llm.compatible import CompatibleBackend, CompatibleEmbeddings
from contemplative_agent.llm.completions import DeepSeekBackend, OpenAIBackend
from contemplative_agent.llm.ollama import OllamaBackend, OllamaEmbeddings
from contemplative_agent.llm.sdk import SdkWire
from contemplative_agent.llm.wire import Endpoint


@dataclass(frozen=True)
class Defaults:
    title: str
    url: str
    model: str
    context_tokens: int
    key_variable: str
    cloud: bool = False


PROVIDERS: Mapping[str, Defaults] = MappingProxyType(
    {
        "ollama": Defaults("Ollama", "http://127.0.0.1:11434", "gemma4:e4b", 16_384, "the API key"),
        "openai-compatible": Defaults(
            "The model server", "http://127.0.0.1:8080/v1", "", 16_384, "OPENAI_COMPATIBLE_API_KEY"
        ),
        "anthropic": Defaults(
            "Anthropic", "https://api.anthropic.com", "claude-sonnet-5-6", 200_000, "ANTHROPIC_API_KEY", cloud=True
        ),
        "openai": Defaults(
            "OpenAI", "https://api.openai.com/v1", "gpt-5.4-mini", 128_000, "OPENAI_API_KEY", cloud=True
        ),
        "deepseek": Defaults(
            "DeepSeek", "https://api.deepseek.com", "deepseek-v4-flash", 128_000, "DEEPSEEK_API_KEY", cloud=True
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
        url = vendor_url(address).removesuffix("/v1" if provider == "anthropic" else "")
    else:
        url = (ollama_url if provider == "ollama" else compatible_url)(address, trusted_hosts)
    window, key = context_tokens or defaults.context_tokens, (api_key or "").strip()
    return Endpoint(defaults.title, url, model or defaults.model, timeout, window, key, defaults.key_variable)


def open_backend(
    provider: Provider,
    *,
    model: str | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    context_tokens: int | None = None,
    timeout: float = 600,
    trusted_hosts: Collection[str] = (),
) -> ChatBackend:
    """None means the provider's default. A missing key or SDK is reported at first use, as by `context_tokens()`."""
    endpoint = _endpoint(provider, model, base_url, api_key, context_tokens, timeout, trusted_hosts)
    if provider == "ollama":
        return OllamaBackend(endpoint)
    if provider == "openai-compatible":
        return CompatibleBackend(endpoint)
    if provider == "anthropic":
        return AnthropicBackend(SdkWire(endpoint, "anthropic"))
    return (OpenAIBackend if provider == "openai" else DeepSeekBackend)(SdkWire(endpoint, "openai"))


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
