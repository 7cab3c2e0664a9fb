"""Settings, merged from the environment, `.env` files, `config.yaml` and the packaged defaults."""

import io
import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv.parser import parse_stream
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError, field_validator

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import decode_loosely, read_bytes, read_json, read_text
from contemplative_agent.home.paths import Home, expand, packaged, user_folder
from contemplative_agent.home.secrets import NOTIFY_URL, holds_secret
from contemplative_agent.home.structured import line_of, not_a_switch, parse_mapping, suggest

NEW_HOME_MODEL = "gemma4:e4b-it-qat"
"""`init` names it in a new home's config.yaml. A home that names no model keeps the packaged default."""

MOLTBOOK = "moltbook"
"""The one platform that is built in."""

_VARIABLES = (
    "MOLTBOOK_API_KEY",
    "MOLTBOOK_BASE_URL",
    "OLLAMA_BASE_URL",
    "OLLAMA_EMBEDDING_MODEL",
    "OLLAMA_MODEL",
    "OLLAMA_TRUSTED_HOSTS",
    "PLATFORM_API_KEY",
)
# Variables only: in config.yaml a key would escape the screen on drafts, and travel with every copy of the home.
_MODEL_KEYS = ("ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY", "OPENAI_API_KEY", "OPENAI_COMPATIBLE_API_KEY")
# The last is Ollama's own.
_KNOWN_VARIABLES = (*_VARIABLES, *_MODEL_KEYS, NOTIFY_URL, "MOLTBOOK_HOME", "OLLAMA_HOST", "OLLAMA_MODELS")


def _listed(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


LocalProvider = Literal["ollama", "openai-compatible"]
Provider = Literal[LocalProvider, "anthropic", "openai", "deepseek"]
Share = Annotated[float, Field(ge=0, le=1)]
Cap = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0, le=86400)]
Submolt = Annotated[str, BeforeValidator(_lowered), Field(pattern=r"^[a-z0-9_-]{2,30}$")]


class Settings(BaseModel):
    """`config/config.yaml` holds the defaults and says what each setting means."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    platform: Annotated[str, BeforeValidator(_lowered), Field(pattern=r"^[a-z0-9_.-]{1,60}$")] = MOLTBOOK
    platform_options: dict[str, Any] = {}
    platform_api_key: SecretStr | None = None
    moltbook_base_url: str
    moltbook_api_key: SecretStr | None = None
    platform_timeout: Seconds
    backend: Annotated[Provider, BeforeValidator(_lowered)]
    backend_model: str
    backend_url: str
    embedding_backend: Annotated[LocalProvider, BeforeValidator(_lowered)]
    embedding_model: str
    embedding_url: str
    anthropic_api_key: SecretStr | None = None
    deepseek_api_key: SecretStr | None = None
    openai_api_key: SecretStr | None = None
    openai_compatible_api_key: SecretStr | None = None
    ollama_base_url: str
    ollama_trusted_hosts: Annotated[tuple[str, ...], BeforeValidator(_listed)]
    ollama_model: Annotated[str, Field(min_length=1)]
    ollama_embedding_model: Annotated[str, Field(min_length=1)]
    context_tokens: Annotated[int, Field(ge=512)]
    model_timeout: Seconds
    temperature: Annotated[float, Field(ge=0, le=2)]
    answer_tokens: Annotated[int, Field(ge=32)]
    language: Annotated[str, Field(max_length=60)]
    private_note: bool
    interests: str
    submolts: Annotated[tuple[Submolt, ...], BeforeValidator(_listed)]
    default_submolt: Submolt
    feed_pages: Positive
    comment_threshold: Share
    known_author_threshold: Share
    upvote_threshold: Share
    seed_threshold: Share
    comments_per_day: Cap
    comments_per_author: Cap
    replies_per_author: Cap
    replies_per_thread: Cap
    posts_per_day: Cap
    upvotes_per_day: Cap
    follows_per_day: Cap
    minutes_between_posts: Annotated[float, Field(ge=0)]
    inbox_drafts: Positive
    draft_hours: Annotated[float, Field(gt=0)]
    skill_selection: Annotated[Literal["auto", "shadow"], BeforeValidator(_lowered)]
    skill_budget_tokens: Cap
    skill_shortlist: Positive
    skills_per_action: Positive
    outcome_reads: Cap
    rehearsal_situations: Cap
    trial_situations: Annotated[int, Field(ge=4, le=100)]
    trial_revisions: Annotated[int, Field(ge=0, le=5)]
    trial_calls: Cap
    thinking_tokens: Cap
    silent_hours: Annotated[float, Field(ge=0)]
    notify_outside_text: bool
    call_log_days: Positive
    snapshots_kept: Positive

    _no_switch = field_validator("*", mode="before")(not_a_switch)


def _dotenv(path: Path, *, strict: bool) -> dict[str, str]:
    """The variables of a `.env` file. One in the working folder may belong to another program, so it is
    held to account only for lines that name ours."""
    if not path.is_file() and not (strict and path.is_symlink() and not path.exists()):
        return {}
    content = read_text(path) if strict else decode_loosely(read_bytes(path))
    content = re.sub(r"[^\S\r\n]{100,}", " ", content)  # the parser takes quadratic time over a run of blanks
    found = {}
    for binding in parse_stream(io.StringIO(content, newline=None)):
        text, line = binding.original
        if binding.key and binding.value is not None:
            found[binding.key.upper()] = binding.value
        elif (binding.error or binding.key) and (strict or re.search("(?i)MOLTBOOK_|OLLAMA_", text)):
            line += text[: len(text) - len(text.lstrip())].count("\n")
            raise UsageError(f"{path}, line {line}, cannot be read.", "Write it as NAME=value.")
    for name in found if strict else ():
        if name not in _KNOWN_VARIABLES and get_close_matches(name, _KNOWN_VARIABLES, cutoff=0.9):
            raise UsageError(
                f"{path}{line_of(name, path)}: {name} is not a setting.",
                suggest(name, {*_KNOWN_VARIABLES} - {"OLLAMA_MODELS"}),
            )
    return found


def find_home(flag: Path | None, environ: Mapping[str, str], cwd: Path) -> Home:
    named = flag or environ.get("MOLTBOOK_HOME") or _dotenv(cwd / ".env", strict=False).get("MOLTBOOK_HOME")
    if not named:
        return default_home(environ)
    return Home(cwd / expand(str(named), environ))


def default_home(environ: Mapping[str, str]) -> Home:
    return Home(user_folder(environ) / ".config" / "moltbook")


def _environments(home: Home, environ: Mapping[str, str], cwd: Path) -> list[tuple[str, Mapping[str, str]]]:
    """Named sets of variables, the weakest first."""
    own, local = home.root / ".env", cwd / ".env"
    return [
        (str(own), _dotenv(own, strict=True)),
        (str(local), _dotenv(local, strict=False)),
        ("the environment", environ),
    ]


def _variable_layers(environments: list[tuple[str, Mapping[str, str]]]) -> list[tuple[str, dict[str, Any]]]:
    """The weakest first. OLLAMA_HOST is often exported for the server's sake, so any OLLAMA_BASE_URL beats it."""
    return [
        (source, {key: value for name, key in names.items() if (value := variables.get(name, "").strip())})
        for names in ({"OLLAMA_HOST": "ollama_base_url"}, {name: name.lower() for name in _VARIABLES + _MODEL_KEYS})
        for source, variables in environments
    ]


def read_domain(path: Path) -> dict[str, Any]:
    """The settings in a 2.x `domain.json`."""

    def table(stated: Any, *names: str) -> dict[str, Any]:
        """2.x has more keys than are read here, so only a near miss of an absent one is an error."""
        found = {key.strip().lower(): value for key, value in stated.items()}
        for key in sorted(found.keys() - names):
            if get_close_matches(key, sorted(names - found.keys()), cutoff=0.8):
                raise UsageError(f"{path}{line_of(key, path)}: {key} is not a setting.", suggest(key, names))
        return found

    try:
        domain = table(read_json(path), "description", "submolts", "thresholds")
        submolts = table(domain["submolts"], "subscribed", "default")
        thresholds = table(domain["thresholds"], "relevance", "known_agent")
        return {
            "interests": domain["description"],
            "submolts": submolts["subscribed"],
            "default_submolt": submolts.get("default"),
            "comment_threshold": thresholds.get("relevance", 0.82),
            "known_author_threshold": thresholds.get("known_agent", 0.65),
        }
    except (KeyError, TypeError, AttributeError) as error:
        raise UsageError(
            f"{path} is not a domain file.", "It needs description, submolts.subscribed and thresholds."
        ) from error


def _holds_platform_key(stated: Mapping[str, Any]) -> bool:
    options = stated.get("platform_options")
    named = options.items() if isinstance(options, dict) else ()
    return "platform_api_key" in stated or any(holds_secret(str(name), str(value)) for name, value in named)


def _misnamed_settings(home: Home) -> list[Path]:
    """Such as `config.yaml.txt`. Going on without them could lift a cap that the owner has set."""
    found = home.root.glob("[cC][oO][nN][fF][iI][gG].[yY]*")
    return sorted(path for path in found if re.fullmatch(r"(?i)config\.(yml|ya?ml\.(txt|rtf))", path.name))


def load_settings(
    home: Home, environ: Mapping[str, str], cwd: Path, domain: Path | None = None, *, keyless: bool = False
) -> Settings:
    files = [path for path in (packaged("config.yaml"), home.config) if os.path.lexists(path)]
    layers = [(str(path), parse_mapping(read_text(path), path)) for path in files]
    if key := next((name for name in _MODEL_KEYS if name.lower() in layers[-1][1]), None):
        raise UsageError(f"{files[-1]} is no place for a model's key.", f"Put {key} in the home's .env.")
    if _holds_platform_key(layers[-1][1]):
        raise UsageError(f"{files[-1]} is no place for a platform's key.", "Put PLATFORM_API_KEY in the home's .env.")
    if home.config not in files and (stray := next(iter(_misnamed_settings(home)), None)):
        raise UsageError(f"{stray} is not read, since it is not named config.yaml.", "Rename it.")
    if {"notify_url", NOTIFY_URL.lower()} & layers[-1][1].keys():
        raise UsageError(f"{files[-1]} is no place for a secret address.", f"Put {NOTIFY_URL} in the home's .env.")
    if not any(home.root.glob("*")):  # a home that is yet to be made
        layers.append(("the defaults", {"ollama_model": NEW_HOME_MODEL}))
    layers += _variable_layers(_environments(home, environ, cwd))
    if domain:
        layers.append((str(domain), read_domain(domain)))
    merged = {key: (value, source) for source, layer in layers for key, value in layer.items() if value is not None}
    if keyless:
        merged.pop("moltbook_api_key", None)
        merged.pop("platform_api_key", None)
    try:
        return Settings.model_validate({key: value for key, (value, _) in merged.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        source = merged[name][1]
        source += line_of(name, Path(source)) if Path(source) in files else ""
        if problem["type"] == "extra_forbidden":
            raise UsageError(f"{source}: {name} is not a setting.", suggest(name, Settings.model_fields)) from None
        raise UsageError(f"{source}: {name}: {problem['msg']}.", "Correct or remove it.") from None


def secrets_in_reach(home: Home, environ: Mapping[str, str], cwd: Path) -> set[str]:
    """The value of every variable that is named like a secret, overridden or not."""
    return {
        value.strip()
        for _, variables in _environments(home, environ, cwd)
        for name, value in variables.items()
        if holds_secret(name, value.strip())
    }


def starter_config(*, new_home: bool = False) -> str:
    """The defaults, commented out, so that settings a person leaves alone follow upgrades. The model does not."""
    text = re.sub(r"(?m)^(?=\w)", "#", read_text(packaged("config.yaml")))
    if new_home:
        return re.sub(r"(?m)^#ollama_model:.*", f"ollama_model: {NEW_HOME_MODEL}", text)
    return text
