"""YAML and Markdown front matter, with limits on nesting and errors that name file and line."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_text

MAX_DEPTH = 20
MAX_ITEMS = 10_000
MAX_NUMBER_CHARS = 100  # YAML reads 1:1:1… in base 60, which takes quadratic time
_FENCED = re.compile(r"(\s*)---[ \t]*\r?\n(.*?)^---[ \t]*\r?$\n?", re.DOTALL | re.MULTILINE)
_OPENS_WITH_FIELD = re.compile(r"(?:\s|#.*\n)*+(?:\{|[a-z_][\w-]*:(?!//))")
_USUAL_FIELD = re.compile(r"""(?im)^[ \t"']*+(?:name|description|title|author|date|version|tags)["' ]*+:""")


def _plain_loader() -> Any:
    """YAML 1.1 reads `010` as 8, `1:30` as 90 and `no` as false. Here those stay text, for the setting to interpret."""
    safe = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # both are safe, and the C one is ten times faster
    loader: Any = type("PlainLoader", (safe,), {"yaml_implicit_resolvers": {}})
    whole = r"[-+]?(?:0|[1-9][0-9]*)"
    forms = {"null": "~|null|", "bool": "true|false", "int": whole, "float": rf"{whole}\.[0-9]+"}
    for tag, form in forms.items():
        loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(rf"(?i)(?:{form})\Z"), None)
    return loader


_LOADER = _plain_loader()


def not_a_switch(value: object) -> object:
    """A validator for numbers, as which pydantic would take `true` for 1. A field for a switch reads it back."""
    return str(value).lower() if isinstance(value, bool) else value


def parse_mapping(text: str, source: object) -> dict[str, Any]:
    """A YAML mapping with its keys in lower case."""
    text = text.replace("\xa0", " ")  # text copied from a web page has no-break spaces, which YAML takes for letters
    try:
        depth = items = 0
        for event in yaml.parse(text, _LOADER):
            if isinstance(event, yaml.NodeEvent):
                items += 1
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if excess := _excess(event, depth, items):
                line = event.start_mark.line + 1 if event.start_mark else 1
                raise UsageError(f"{source}, line {line}, {excess}.", "Write it more plainly.")
        data = yaml.load(text, _LOADER)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # the last three: a value unlike its tag
        mark = getattr(error, "problem_mark", None)
        where = f"{source}, line {mark.line + 1}," if mark else source
        problem = getattr(error, "problem", None) or error
        raise UsageError(
            f"{where} is not valid YAML: {problem}.", "Indent with spaces, and quote text that holds a colon."
        ) from None  # the parser's own message quotes the line, which may hold a key
    if data is None:
        return {}
    if not isinstance(data, dict):
        raise UsageError(f"{source} is not a list of `name: value` lines.", "Write one setting a line.")
    _refuse_repeats(yaml.compose(text, _LOADER), source)
    return {str(key).strip().lower(): value for key, value in data.items()}


def _excess(event: yaml.Event, depth: int, items: int) -> str:
    if depth > MAX_DEPTH or isinstance(event, yaml.AliasEvent):
        return f"uses YAML aliases or nests deeper than {MAX_DEPTH} levels"
    if isinstance(event, yaml.ScalarEvent) and len(event.value) > MAX_NUMBER_CHARS:
        number = event.tag or (not event.style and re.fullmatch(r"[-+]?\d[\da-fA-Fx_:.]*", event.value))
        return f"has a number of more than {MAX_NUMBER_CHARS} characters" if number else ""
    return f"is past the limit of {MAX_ITEMS:,} names and values" if items > MAX_ITEMS else ""


def _refuse_repeats(node: yaml.Node | None, source: object) -> None:
    """The parser would keep the last value without a word."""
    first_lines: dict[str, int] = {}
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeats(item, source)
    if not isinstance(node, yaml.MappingNode):
        return
    for key, value in node.value:
        _refuse_repeats(value, source)
        name, line = str(key.value).strip().lower(), key.start_mark.line + 1
        if name in first_lines:
            raise UsageError(f"{source} sets {name} on line {first_lines[name]} and on line {line}.", "Keep one.")
        first_lines[name] = line


def split_front_matter(text: str, *, always: bool = False) -> tuple[str, str]:
    """The front matter without its fences, and the body. Blank lines above it stay, since errors count lines.

    With `always`, whatever stands between two opening rules is front matter, so that a mistake in it is reported.
    """
    match = _FENCED.match(text)
    if not match or not (always or _holds_fields(match[2])):
        return "", text.strip()
    return "\n" * match[1].count("\n") + match[2], text[match.end() :].strip()


def body_start(text: str) -> int:
    """The offset at which the front matter ends; 0 if there is none."""
    match = _FENCED.match(text)
    return match.end() if match and _holds_fields(match[2]) else 0


def _holds_fields(block: str) -> bool:
    """Markdown's rule is `---` too. In doubt the block is a first section, since losing one is the worse mistake."""
    return not block.strip() or bool(_OPENS_WITH_FIELD.match(block) or _USUAL_FIELD.search(block))


def line_of(name: str, path: Path) -> str:
    """Such as ", line 3", for the first line that sets `name` or has it as a placeholder, in any of our formats."""
    key = re.compile(rf"(?<![\w-]){re.escape(name[:200])}[\"']?\s*[:=}}\]]", re.IGNORECASE)
    lines = enumerate(read_text(path).split("\n"), 1)
    return next((f", line {n}" for n, line in lines if key.search(line.partition("#")[0])), "")


def suggest(name: str, known: Iterable[str]) -> str:
    """A cure for a name that is not one of `known`."""
    names = sorted(known)
    nearest = get_close_matches(name, names, n=1)
    if nearest:
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
