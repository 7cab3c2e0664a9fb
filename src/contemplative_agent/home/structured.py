"""YAML and Markdown front matter, with limits on nesting and errors that name file and line."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import yaml

from contemplative_agent.home.errors import UsageError

MAX_DEPTH = 20
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # both are safe, and the C one is ten times faster
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)


def parse_mapping(text: str, source: object) -> dict[str, Any]:
    """A YAML mapping with its keys in lower case."""
    text = text.replace("\xa0", " ")  # text copied from a web page has no-break spaces, which YAML takes for letters
    try:
        depth = 0
        for event in yaml.parse(text, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH or isinstance(event, yaml.AliasEvent):
                raise UsageError(
                    f"{source} uses YAML aliases or nests deeper than {MAX_DEPTH} levels.",
                    "Write the values out plainly.",
                )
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
    _refuse_repeats(text, source)
    return {str(key).strip().lower(): value for key, value in data.items()}


def _refuse_repeats(text: str, source: object) -> None:
    """The parser would keep the last value without a word."""
    first_lines: dict[str, int] = {}
    root = yaml.compose(text, _LOADER)
    for key, _ in root.value if root else ():
        name, line = str(key.value).strip().lower(), key.start_mark.line + 1
        if name in first_lines:
            raise UsageError(f"{source} sets {name} on line {first_lines[name]} and on line {line}.", "Keep one.")
        first_lines[name] = line


def split_front_matter(text: str) -> tuple[str, str]:
    """The front matter without its fences, and the body."""
    match = _FRONT_MATTER.match(text)
    return (match[1], text[match.end() :].strip()) if match else ("", text.strip())


def suggest(name: str, known: Iterable[str]) -> str:
    """A cure for a name that is not one of `known`."""
    names = sorted(known)
    nearest = get_close_matches(name, names, n=1)
    if nearest:
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
