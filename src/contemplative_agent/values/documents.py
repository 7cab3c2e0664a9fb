"""The value files as they are now, and the system prompt that they make."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import decode, digest, markdown_files, read_bytes
from contemplative_agent.home.paths import Home
from contemplative_agent.home.structured import parse_mapping, split_front_matter
from contemplative_agent.home.text import one_line

FOLDERS = ("constitution", "rules", "skills")


@dataclass(frozen=True)
class Document:
    path: str
    """Relative to the home, where the file lies inside it."""
    hash: str
    name: str
    description: str
    body: str
    problem: str = ""
    """What is wrong with the front matter. The body is used all the same."""
    repeated: bool = False
    """A rule or skill whose front matter says `repeat: true` is said again after each writing task."""

    @property
    def prose(self) -> str:
        """The body on one line, without its headings."""
        lines = [line for line in self.body.splitlines() if not line.startswith("#")]
        return " ".join(" ".join(lines).split())


def parse_document(path: str, data: bytes) -> Document:
    front, body = split_front_matter(decode(data, path))
    try:
        fields, problem = parse_mapping(f"\n{front}", path), ""
    except UsageError as error:
        fields, problem = dict(re.findall(r"(?m)^(name|description):[ \t]*(.+)", front)), error.cause
    name = one_line(str(fields.get("name") or Path(path).stem), 100)
    description = one_line(str(fields.get("description") or body.lstrip("# ")), 300)
    return Document(path, digest(data), name, description, body, problem, fields.get("repeat") is True)


@dataclass(frozen=True)
class Values:
    identity: Document | None
    constitution: tuple[Document, ...]
    rules: tuple[Document, ...]
    skills: tuple[Document, ...]

    @property
    def core(self) -> tuple[Document, ...]:
        """What every acting prompt holds."""
        identity = [self.identity] if self.identity else []
        return (*identity, *self.constitution, *self.rules)

    def system_prompt(self, base: str, skills: Sequence[Document] = ()) -> str:
        """Ordered from stable to changing, since a server reads again all that follows the first new byte."""
        return "\n\n".join([base, *(document.body for document in (*self.core, *skills))])

    def with_files(self, files: Mapping[str, bytes | None]) -> "Values":
        """As they would be with these files written, or removed where the content is None."""
        documents = {document.path: document for document in (*self.core, *self.skills)}
        documents |= {path: parse_document(path, data or b"") for path, data in files.items()}
        kept = [document for _, document in sorted(documents.items()) if document.body]
        folders = [tuple(d for d in kept if d.path.startswith(f"{folder}/")) for folder in FOLDERS]
        return Values(next((d for d in kept if "/" not in d.path), None), *folders)


def constitution_of(text: str) -> Values:
    """Values that consist of this constitution alone."""
    return Values(None, (), (), ()).with_files({"constitution/text.md": text.encode()})


def value_files(home: Home) -> list[Path]:
    found = [path for folder in FOLDERS for path in markdown_files(home.root / folder)]
    return [home.identity, *found] if home.identity.is_file() else found


def load_values(home: Home, *, constitution_dir: Path | None = None, axioms: bool = True) -> Values:
    def load(paths: Sequence[Path]) -> tuple[Document, ...]:
        names = (path.relative_to(home.root) if path.is_relative_to(home.root) else path for path in paths)
        documents = (parse_document(str(name), read_bytes(home.root / name)) for name in names)
        return tuple(document for document in documents if document.body)

    constitution = markdown_files(constitution_dir or home.root / "constitution")
    if constitution_dir and not constitution:
        raise UsageError(f"{constitution_dir} holds no Markdown file.", "Check --constitution-dir.")
    return Values(
        next(iter(load([home.identity] if home.identity.is_file() else [])), None),
        load(constitution) if axioms else (),
        load(markdown_files(home.root / "rules")),
        load(markdown_files(home.root / "skills")),
    )
