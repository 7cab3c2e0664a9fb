"""Which model answers: the configured one, else the first cloud with a key, else the local Ollama."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_text
from contemplative_agent.home.paths import packaged
from contemplative_agent.home.settings import Provider, Settings
from contemplative_agent.home.structured import parse_mapping
from contemplative_agent.llm.backend import EmbeddingBackend
from contemplative_agent.llm.chat import ChatBackend
from contemplative_agent.llm.providers import PROVIDERS, open_backend, open_embeddings
from self_agent.config import ProviderSettings

EMBEDDING_SECONDS = 60
RETRIES = 3
_CLOUDS: tuple[Provider, ...] = ("anthropic", "deepseek", "openai")


@dataclass(frozen=True)
class ChosenProvider:
    provider: Provider
    why: str
    model: str
    base_url: str
    api_key: str = field(repr=False)


def _shared_defaults() -> Settings:
    """The packaged settings of `contemplative-agent`, whose Ollama and models the assistant shares."""
    path = packaged("config.yaml")
    return Settings.model_validate(parse_mapping(read_text(path), path))


def _ollama(environ: Mapping[str, str], *variables: str) -> str:
    """The first of these variables that is set, else the default of the first."""
    given = (environ.get(name, "").strip() for name in variables)
    return next(filter(None, given), "") or str(getattr(_shared_defaults(), variables[0].lower()))


def _trusted(environ: Mapping[str, str]) -> list[str]:
    return environ.get("OLLAMA_TRUSTED_HOSTS", "").replace(",", " ").split()


def choose(settings: ProviderSettings, environ: Mapping[str, str]) -> ChosenProvider:
    keys = {name: environ.get(known.key_variable, "").strip() for name, known in PROVIDERS.items() if name != "ollama"}
    provider = settings.provider or next((name for name in _CLOUDS if keys[name]), "ollama")
    variable = PROVIDERS[provider].key_variable
    if settings.provider:
        why = "config.toml"
    elif provider in keys:
        why = f"{variable} is set"
    else:
        why = "no provider key is set"
    key = settings.api_key.get_secret_value().strip() or keys.get(provider, "")
    if provider in _CLOUDS and not key:
        raise UsageError(f"There is no key for {provider}.", f"Set {variable}, or api_key in config.toml.")
    if provider != "ollama":
        return ChosenProvider(provider, why, settings.model, settings.base_url, key)
    address = settings.base_url or _ollama(environ, "OLLAMA_BASE_URL", "OLLAMA_HOST")
    return ChosenProvider(provider, why, settings.model or _ollama(environ, "OLLAMA_MODEL"), address, key)


def open_chat(settings: ProviderSettings, environ: Mapping[str, str]) -> ChatBackend:
    choice = choose(settings, environ)
    return open_backend(
        choice.provider,
        model=choice.model,
        base_url=choice.base_url,
        api_key=choice.api_key,
        context_tokens=settings.model_limit,
        timeout=settings.timeout,
        trusted_hosts=[*_trusted(environ), settings.base_url],  # to write a host into config.toml is to trust it
        retries=RETRIES,
    )


def open_local_embeddings(settings: ProviderSettings, environ: Mapping[str, str]) -> EmbeddingBackend:
    """Memories are embedded by Ollama, whichever provider answers."""
    configured = settings.base_url if settings.provider == "ollama" else ""
    address = configured or _ollama(environ, "OLLAMA_BASE_URL", "OLLAMA_HOST")
    trusted = [*_trusted(environ), configured]
    return open_embeddings(_ollama(environ, "OLLAMA_EMBEDDING_MODEL"), address, EMBEDDING_SECONDS, trusted)
