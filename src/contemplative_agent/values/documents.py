"""The one loader of values: what each file says or why it is not used, and the system prompt that they make."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import UnreadableFile, decode, digest, markdown_files, read_bytes
from contemplative_agent.home.paths import Home
from contemplative_agent.home.structured import parse_mapping, split_front_matter
from contemplative_agent.home.text import comment_spans, inert, one_line, uncommented
from contemplative_agent.values.folders import FOLDERS as FOLDERS
from contemplative_agent.values.folders import PARTS, ValueFile, stem_of, survey, with_lacks
from contemplative_agent.values.folders import value_files as value_files

_OTHER_FORMATS = {
    "{\\rtf": "rich text (RTF)",
    "<!doctype html": "a web page",
    "<html": "a web page",
    "%pdf-": "a PDF",
    "pk\x03\x04": "an archive or an office document",
    "version https://git-lfs": "a Git LFS pointer",
}
_MERGE_CONFLICT = re.compile(r"(?m)^(<{7}|>{7}) \S")


@dataclass(frozen=True)
class Document:
    path: str
    """Relative to the home, where the file lies inside it."""
    hash: str
    name: str
    description: str
    body: str
    """What the model is given: without front matter, HTML comments and invisible characters."""
    problem: str = ""
    """What is wrong with the front matter. The body is used all the same."""
    repeated: bool = False
    """A rule or skill whose front matter says `repeat: true` is put to the model again, with each draft."""
    written: str = ""
    """The whole file, whose clauses are those that a pin or an amendment refers to."""

    @property
    def prose(self) -> str:
        """The body on one line, without its headings."""
        lines = [line for line in self.body.splitlines() if not line.startswith("#")]
        return " ".join(" ".join(lines).split())


def parse_document(path: str, data: bytes) -> Document:
    written = decode(data, path)
    front, body = split_front_matter(inert(uncommented(written)))
    try:
        fields, problem = parse_mapping(f"\n{front}", path), ""
    except UsageError as error:
        fields, problem = dict(re.findall(r"(?m)^(name|description|repeat):[ \t]*(.*\S)", front)), error.cause
    name = one_line(str(fields.get("name") or stem_of(path)), 100)
    description = one_line(str(fields.get("description") or body.lstrip("# ")), 300)
    repeated = str(fields.get("repeat")).lower() in ("true", "yes", "on")
    return Document(path, digest(data), name, description, body, problem, repeated, written)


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


def load_text(path: Path, data: bytes) -> Values:
    """A file's content as the whole constitution, or an error."""
    document = parse_document(str(path), data)
    if flaw := _flaw(document.written) or (None if document.body else ("holds no text for the model", "Write some.")):
        raise UsageError(f"{path} {flaw[0]}.", flaw[1])
    return Values(None, (document,), (), ())


@dataclass(frozen=True)
class Inventory:
    """Every file in the value folders, and the values that those in use make. Only `load_values` is fit to act on."""

    files: tuple[ValueFile, ...]
    values: Values
    textless: tuple[Document, ...] = ()
    """Those with nothing but front matter or comments."""

    def in_state(self, state: str) -> list[ValueFile]:
        return [file for file in self.files if file.state == state]

    def problem(self, home: Home) -> UsageError | None:
        """Why nothing may be written under these values."""
        if not (faults := self.in_state("fault")):
            return None
        first, others = faults[0], ", ".join(file.path for file in faults[1:6])
        cause = f"{home.root / first.path} {first.reason}." + (f" Also at fault: {others}." if others else "")
        return UsageError(cause, f"{first.cure} Until then nothing is published.", reason="value_fault")

    def notices(self) -> list[str]:
        """A line for each ignored file that the owner may have meant to be used."""
        return [f"Not used: {file}" for file in self.in_state("ignored") if file.cure]


def take_inventory(
    home: Home, *, constitution_dir: Path | None = None, axioms: bool = True, parts: Collection[str] = PARTS
) -> Inventory:
    """Never raises for the sake of a file, so it also serves those who only report."""
    files: list[ValueFile] = []
    read: dict[str, list[Document]] = {part: [] for part in PARTS}
    for file in (file for file in survey(home, constitution_dir) if file.part in parts):
        if file.part == "constitution" and not axioms:
            file = file.ignored("is left out by --no-axioms")
        elif file.state == "used":
            file, document = _read(home, file)
            read[file.part] += [document] if document else []
        files.append(file)
    files = with_lacks(files)
    for part, path in (("identity", "identity.md"), ("constitution", "constitution")):
        if all(file.state == "ignored" for file in files if file.part == part) and (axioms or part == "identity"):
            cure = "Write one, or `revert` the change that removed it."
            files.append(ValueFile(path, part).ignored(f"is missing or empty, so the agent has no {part}", cure))
    identity, *folders = (tuple(document for document in read[part] if document.body) for part in PARTS)
    textless = tuple(document for part in PARTS for document in read[part] if not document.body)
    return Inventory(tuple(files), Values(next(iter(identity), None), *folders), textless)


def _read(home: Home, file: ValueFile) -> tuple[ValueFile, Document | None]:
    try:
        document = parse_document(file.path, read_bytes(home.root / file.path))
    except UnreadableFile as error:
        return file.fault(error.what, error.cure), None
    if flaw := _flaw(document.written):
        return file.fault(*flaw), None
    if not document.body:
        emptied = "" if document.written.strip() else "Write it, delete it, or `revert` the change that emptied it."
        return file.ignored("holds no text for the model", emptied), document
    if document.problem:
        file = replace(file, reason="has front matter that is not valid YAML", cure="Its text is used all the same.")
    return file, document


def _flaw(text: str) -> tuple[str, str] | None:
    """Why this text is not what its writer meant the model to read, and the cure."""

    def line(offset: int) -> int:
        return text.count("\n", 0, offset) + 1

    opening = text.lstrip()[:40].lower()
    if kind := next((kind for mark, kind in _OTHER_FORMATS.items() if opening.startswith(mark)), None):
        return f"is {kind}, not Markdown", "Save it as plain text."
    if (marks := list(_MERGE_CONFLICT.finditer(text))) and marks[0][1] < marks[-1][1]:
        return f"holds an unresolved merge (line {line(marks[0].start())})", "Keep one side, and remove the markers."
    for start, end in comment_spans(text)[-1:]:
        if not text.endswith("-->", start + len("<!--"), end):
            return f"never closes a comment (line {line(start)}), which hides all that follows", "End it with -->."
    return None


def load_values(
    home: Home, *, constitution_dir: Path | None = None, axioms: bool = True, parts: Collection[str] = PARTS
) -> Values:
    """All of them, or an error."""
    inventory = take_inventory(home, constitution_dir=constitution_dir, axioms=axioms, parts=parts)
    if constitution_dir and axioms and not inventory.values.constitution and not markdown_files(constitution_dir):
        raise UsageError(f"{constitution_dir} holds no Markdown file.", "Check --constitution-dir.")
    if problem := inventory.problem(home):
        raise problem
    return inventory.values
