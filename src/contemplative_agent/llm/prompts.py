"""Prompt files: the home's copies, checked against the placeholders of the packaged ones."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from contemplative_agent.home.database import State
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import any_case, digest, markdown_files, read_text
from contemplative_agent.home.paths import packaged
from contemplative_agent.home.structured import line_of
from contemplative_agent.home.text import uncommented

SET_ASIDE: State[list[str]] = State("prompts_set_aside", list[str], [])
"""The names of the prompt files which came with a 2.x home and do not fit."""

_PLACEHOLDER = re.compile(r"\{\s*([A-Za-z_][\w-]*)\s*\}")


def misfit(text: str, default: str) -> str:
    """How the placeholders of `text` differ from those of `default`; empty if they agree."""
    found, wanted = ({name.lower() for name in _PLACEHOLDER.findall(t)} for t in (text, default))
    problems = [f"lacks the placeholder {{{name}}}" for name in sorted(wanted - found)]
    problems += [f"has the unknown placeholder {{{name}}}" for name in sorted(found - wanted)]
    return " and ".join(problems)


class Prompts:
    def __init__(self, folder: Path, set_aside: Collection[str] = (), defaults: Sequence[Path] = ()) -> None:
        """`defaults` are another program's packaged prompts."""
        self.folder = folder
        self.templates: dict[str, str] = {}
        self.edited: set[str] = set()
        for source in defaults or markdown_files(packaged("prompts")):
            default, path = read_text(source), any_case(folder / source.name)
            text = uncommented(read_text(path)) if os.path.lexists(path) and source.name not in set_aside else default
            if problem := misfit(text, default):
                unknown = re.search(r"unknown placeholder \{(.+?)\}", problem)
                line = line_of(unknown[1], path) if unknown else ""
                raise UsageError(f"{path} {problem}{line}.", "Mend it, or delete the file to get the default back.")
            self.templates[source.stem] = text.strip()
            if text.split() != default.split():
                self.edited.add(source.stem)

    def render(self, name: str, /, **fields: object) -> str:
        """One pass, so braces inside a field stay text. A paragraph whose fields are all empty is left out."""
        paragraphs = []
        for paragraph in re.split(r"\n\s*\n", self.templates[name]):
            used = [str(fields[field.lower()]) for field in _PLACEHOLDER.findall(paragraph)]
            if not used or any(used):
                paragraphs.append(_PLACEHOLDER.sub(lambda match: str(fields[match[1].lower()]), paragraph))
        return "\n\n".join(paragraphs)

    def version(self, name: str) -> str:
        return f"{name}@{digest(self.templates[name])[:12]}"
