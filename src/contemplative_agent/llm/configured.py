"""The backends that a home's settings choose. Only `backend` in its config.yaml can choose a cloud."""

from urllib.parse import urlsplit

from contemplative_agent.home.http import is_loopback
from contemplative_agent.home.settings import Provider, Settings
from contemplative_agent.llm.address import compatible_url, vendor_url
from contemplative_agent.llm.backend import EmbeddingBackend, LLMBackend
from contemplative_agent.llm.providers import PROVIDERS, open_backend, open_embeddings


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
