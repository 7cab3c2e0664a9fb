"""The assistant's `config.toml`. Nothing is read from the working folder."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    SecretStr,
    ValidationError,
    model_validator,
)

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import any_case, read_text
from contemplative_agent.home.http import is_loopback
from contemplative_agent.home.secrets import SECRET_NAME
from contemplative_agent.home.settings import Provider
from contemplative_agent.home.structured import line_of, suggest
from contemplative_agent.home.text import one_line

_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){20}""")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
MAX_CONFIG_BYTES = 256 << 10
RULE = re.compile(r"([\w*.-]+)\s*(?:\((.*)\))?", re.DOTALL)
"""A permission rule: `tool` or `tool(pattern)`."""
TOOLS = (
    *("read", "write", "edit", "bash", "grep", "glob", "git", "skill"),
    *("think", "todo_add", "todo_update", "memory_save", "memory_search", "memory_delete"),
)


def _provider_name(value: object) -> object:
    if not isinstance(value, str):
        return value
    return re.sub("[_ ]", "-", value.strip().lower()) or None


Texts = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class _UnknownSettingError(ValueError):
    def __init__(self, key: str, cure: str) -> None:
        super().__init__(f"{key} is not a setting. {cure}")
        self.key = key


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        found: dict[str, Any] = {}
        for key, value in table.items():
            name = key.strip().lower().replace("-", "_")
            if name not in cls.model_fields:
                raise _UnknownSettingError(one_line(key), suggest(name, cls.model_fields))
            if name in found:
                raise ValueError(f"{name} is set twice. Keep one.")
            found[name] = value
        return found


class ProviderSettings(_Table):
    provider: Annotated[Provider | None, BeforeValidator(_provider_name)] = None
    api_key: SecretStr = SecretStr("")
    model: str = ""
    base_url: str = ""
    max_tokens: Annotated[int, Field(ge=16, le=1_000_000)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    model_limit: Annotated[int, Field(ge=1024, le=100_000_000)] | None = None
    headroom: Annotated[float, Field(ge=0.05, le=0.8)] = 0.18
    timeout: Annotated[float, Field(gt=0, le=86400)] = 600

    @model_validator(mode="after")
    def _addressed(self) -> Self:
        if not self.provider and (self.base_url or self.api_key.get_secret_value()):
            names = ", ".join(get_args(Provider))
            raise ValueError(f"api_key and base_url belong to a provider. Set provider to one of: {names}.")
        return self


class Permissions(_Table):
    allow: Texts = ()
    deny: Texts = ()

    @model_validator(mode="after")
    def _readable(self) -> Self:
        for rule in (*self.allow, *self.deny):
            if not RULE.fullmatch(rule):
                raise ValueError(f'"{one_line(rule)}" is not a rule. Write a tool, or one like "bash(pytest *)".')
            name = rule.partition("(")[0].strip().lower()
            if name not in TOOLS and "*" not in name and "__" not in name:  # a misspelt deny rule would deny nothing
                raise ValueError(f"{name} is not a tool. {suggest(name, TOOLS)}")
        return self


class McpServer(_Table):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,29}$")]
    command: str = ""
    args: Texts = ()
    env: dict[str, str] = {}
    url: Annotated[str, Field(pattern=r"^(https?://.+)?$")] = ""
    headers: dict[str, str] = Field({}, repr=False)
    """A value may hold `${NAME}`, for a variable of the environment."""

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError(f"{self.name} needs either command or url. Give one of them.")
        return self

    @model_validator(mode="after")
    def _sendable_headers(self) -> Self:
        if self.headers and not self.url:
            raise ValueError(f"{self.name} has headers, which need a url. For a command, use env.")
        if self.headers and self.url.startswith("http:") and not is_loopback(urlsplit(self.url).hostname):
            raise ValueError(f"The headers of {self.name} would be sent unencrypted. Use an https url.")
        if not all(re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in self.headers):
            raise ValueError(f'A header of {self.name} has no valid name. Write {{ Authorization = "Bearer ..." }}.')
        return self

    def headers_in(self, environ: Mapping[str, str]) -> dict[str, str]:
        filled = {}
        for name, value in self.headers.items():
            if unset := [found for found in _VARIABLE.findall(value) if not environ.get(found, "").strip()]:
                raise UsageError(f"its header {name} needs {unset[0]}.", "Set that variable.")
            filled[name] = _VARIABLE.sub(lambda found: environ[found[1]].strip(), value)
            if not re.fullmatch("[ -~]*", filled[name]):  # an HTTP library would quote it in its own error
                raise UsageError(f"its header {name} holds a line break or a stray character.", "Copy it anew.")
        return filled

    def keys_in(self, environ: Mapping[str, str]) -> set[str]:
        """What the headers hold that neither the model nor a child process may get."""
        keys = set()
        for name, value in self.headers.items():
            variables = _VARIABLE.findall(value)
            if SECRET_NAME.search(" ".join([name, *variables])) or name.lower() in ("authorization", "cookie"):
                keys |= {environ.get(found, "").strip() for found in variables} or {value.rpartition(" ")[2]}
        return {key for key in keys if len(key) >= 8}


class Config(_Table):
    provider: ProviderSettings = ProviderSettings()
    permissions: Permissions = Permissions()
    mcp_servers: Annotated[tuple[McpServer, ...], Field(max_length=32)] = ()
    prices: dict[str, tuple[NonNegativeFloat, NonNegativeFloat]] = {}
    """For each model, the dollars for a million tokens read and written."""

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = [server.name.lower() for server in self.mcp_servers]
        if len(set(names)) < len(names):
            raise ValueError("Two MCP servers have the same name. Rename one.")
        return self


def config_path(home: Path) -> Path:
    return any_case(home / "config.toml")


def parse_config(text: str, source: Path) -> Config:
    text = text.replace("\xa0", " ")
    if deep := _DEEP_KEY.search(text):  # which tomllib reads in quadratic time and memory
        line = text.count("\n", 0, deep.start()) + 1
        raise UsageError(f"{source}, line {line}, is nested too deeply.", "Write the values out plainly.")
    try:
        return Config.model_validate(tomllib.loads(text))
    except RecursionError:
        raise UsageError(f"{source} is nested too deeply.", "Write the values out plainly.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(str(part + 1) if isinstance(part, int) else part for part in problem["loc"])
        said = problem["msg"].removeprefix("Value error, ")
        raised = problem.get("ctx", {}).get("error")
        key = raised.key if isinstance(raised, _UnknownSettingError) else where.rpartition(".")[2]
        cause = ": ".join(filter(None, [f"{source}{line_of(key, source) if source.exists() else ''}", where, said]))
        if problem["type"] == "value_error":
            raise UsageError(cause) from None
        headings = where == "mcp_servers" and problem["type"] == "tuple_type"
        cure = "Head each server with [[mcp_servers]]." if headings else "Correct or remove it."
        raise UsageError(f"{cause}.", cure) from None
    except ValueError as error:
        raise UsageError(f"{source} is not valid TOML: {error}.", 'Put text in straight quotes: a = "b".') from None


def for_one_run(config: Config, model: str, allow: Sequence[str]) -> Config:
    """With what the flags add. Nothing of it is saved."""
    try:
        permissions = Permissions(allow=(*config.permissions.allow, *allow), deny=config.permissions.deny)
    except ValidationError as error:
        raise UsageError(f"--allow: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
    provider = config.provider.model_copy(update={"model": model.strip() or config.provider.model})
    return config.model_copy(update={"provider": provider, "permissions": permissions})


def load_config(home: Path) -> Config:
    path = config_path(home)
    return parse_config(read_text(path, MAX_CONFIG_BYTES), path) if path.exists() else Config()
