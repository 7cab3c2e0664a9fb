"""What lies in the value folders. Going by names alone, each entry is used, ignored for a reason, or a fault."""

# Before Python 3.14, the tests of `Path` raise where permission is lacking. Those of `os.path` never do.
# ruff: noqa: PTH110, PTH112, PTH114, PTH208

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from contemplative_agent.home.paths import Home

FOLDERS = ("constitution", "rules", "skills")
PARTS = ("identity", *FOLDERS)
SKILL_FILE = "skill.md"

_SYSTEM_FILE = re.compile(r"(?i)\..*|~\$.*|#.*#|.*~|thumbs\.db|desktop\.ini|icon\r|__macosx")
_SET_ASIDE = re.compile(r"(?i).*\.(off|disabled|bak|old|orig|swp|tmp)")
_FOR_PEOPLE = re.compile(r"(?i)(readme|licen[cs]e|changelog)(\.\w+)?")
_DOCUMENT_ENDING = r"\.(md|markdown|te?xt|rtf|docx?|odt|pages|html?|pdf)"
_IN_CLOUD = re.compile(r"(?i)\.(.+\.md)\.icloud")
_MISNAMED = re.compile(r"(?i)(.+?)\.(md\s*\.(txt|text|rtf|docx?|odt|pages|html?)|md\s+|markdown|mdown|mkd)")
_CONFLICT = re.compile(r"(?i)conflicted copy|[(\[]conflict(ed)?[)\]]|sfconflict|[-_]conflict-\d{8}-\d{6}")
# What sync tools, file managers and merge tools put after a name, in any language where there is a date.
_COPY_MARK = re.compile(
    r"(?i)\s*\((\d+|[^()]*(\d{4}-\d\d-\d\d|conflict|\bcopy\b)[^()]*)\)| \d\d?|( -)? copy( \d+| \(\d+\))?"
    r"|-(desktop-|laptop-|.*macbook).*|[._](backup|base|local|remote)[._]\d+|\.conflict\d*"
)
# OneDrive adds the computer's name, which Windows writes in capitals and a Mac ends with its model.
_HOST_MARK = re.compile(
    r"-(?=.*[A-Z]{2})[A-Z\d][A-Z\d-]{3,14}|-.*\b(iMac|Mac[ -](mini|Studio|Pro))\b.*|-.*safeBackup-\d+"
)


@dataclass(frozen=True)
class ValueFile:
    path: str
    """Relative to the home, where the file lies inside it."""
    part: str
    """One of `PARTS`."""
    state: Literal["used", "ignored", "fault"] = "used"
    reason: str = ""
    """Completes a sentence that begins with the path."""
    cure: str = ""
    """An ignored file has one if the owner may have meant it to be used."""

    def ignored(self, reason: str, cure: str = "") -> "ValueFile":
        return replace(self, state="ignored", reason=reason, cure=cure)

    def fault(self, reason: str, cure: str) -> "ValueFile":
        return replace(self, state="fault", reason=reason, cure=cure)

    def __str__(self) -> str:
        return f"{self.path} {self.reason}. {self.cure}".strip() if self.reason else self.path


def stem_of(path: str) -> str:
    """What a value is called by its place: NAME for both `NAME.md` and `NAME/SKILL.md`."""
    file = PurePosixPath(path)
    return file.parent.name if file.name.lower() == SKILL_FILE and len(file.parts) > 2 else file.stem


def value_files(home: Home) -> list[Path]:
    return [home.root / file.path for file in survey(home) if file.state == "used"]


def survey(home: Home, constitution_dir: Path | None = None) -> list[ValueFile]:
    """In the order of the prompt. No file is opened."""
    beside = sorted(os.listdir(home.root)) if os.path.isdir(home.root) else []
    found: list[ValueFile] = []
    for part in PARTS:
        place = home.identity if part == "identity" else home.root / part
        if part == "constitution" and constitution_dir:
            found += _folder(home, constitution_dir, part)
        else:
            found += [*_place(home, place, part), *_near_misses(home, place, part, beside)]
    return with_lacks(found)


def with_lacks(files: Sequence[ValueFile]) -> list[ValueFile]:
    """With no identity or no constitution in use, a file that may have been meant as one is a fault."""
    lacking = {"identity", "constitution"} - {file.part for file in files if file.state == "used"}
    return [replace(file, state="fault") if file.cure and file.part in lacking else file for file in files]


def _place(home: Home, place: Path, part: str) -> Iterator[ValueFile]:
    if os.path.lexists(place):
        yield from [_regular(_named(home, place, part), place)] if part == "identity" else _folder(home, place, part)


def _near_misses(home: Home, place: Path, part: str, names: Collection[str]) -> Iterator[ValueFile]:
    """Such as `identity.md.txt`, `constitution.md` or `Rules/`."""
    alike = re.compile(rf"(?i){part}((?![a-z]).*{_DOCUMENT_ENDING}.*)?|\.{part}\.md\.icloud")
    for name in filter(alike.fullmatch, names):
        if name == place.name or _is_same(home.root / name, place):
            continue
        file = ValueFile(name, part)
        if _SET_ASIDE.fullmatch(name) or name.endswith("~"):
            yield file.ignored("is set aside by its ending")
        elif part == "identity":
            yield file.ignored("is not named identity.md", "If it is the identity, give it that name; else move it.")
        elif name.lower() == part:
            yield file.fault(f"is not named {part}", f"Move its files into {part}/, and remove it.")
        else:
            yield file.ignored(f"is not inside {part}/", f"To use it, move its text into {part}/; else move it away.")


def _is_same(one: Path, other: Path) -> bool:
    """Many file systems ignore letter case."""
    try:
        return os.path.samestat(one.lstat(), other.lstat())
    except OSError:
        return False


def _named(home: Home, path: Path, part: str) -> ValueFile:
    return ValueFile(str(path.relative_to(home.root) if path.is_relative_to(home.root) else path), part)


def _unreachable(file: ValueFile, path: Path, error: OSError) -> ValueFile:
    if os.path.islink(path) and not isinstance(error, PermissionError | NotADirectoryError):
        return file.fault(f"links to {path.readlink()}, which is not there", "Mend the link, or remove it.")
    return file.fault(f"cannot be read: {error.strerror}", "Check the path and its permissions.")


def _regular(file: ValueFile, path: Path) -> ValueFile:
    try:
        path.stat()
    except OSError as error:
        return _unreachable(file, path, error)
    return file if path.is_file() else file.fault("is not a plain file", "Put a Markdown file in its place.")


def _folder(home: Home, folder: Path, part: str, *, one_skill: bool = False) -> Iterator[ValueFile]:
    try:
        names = sorted(path.name for path in folder.iterdir())
    except OSError as error:
        yield _unreachable(_named(home, folder, part), folder, error)
        return
    if one_skill and not any(name.lower().lstrip(".").startswith("skill.") for name in names):
        file = _named(home, folder, part)
        yield file.ignored("is a folder without a SKILL.md", "Move each skill up into skills/." if names else "")
        return
    lowered = {name.lower() for name in names}
    stems = {name.removesuffix(".md") for name in lowered}
    for name in names:
        path = folder / name
        file = _named(home, path, part)
        if one_skill and not name.lower().lstrip(".").startswith("skill"):
            yield file.ignored("is not read: of a skill, only SKILL.md is")
        elif passed_over := _by_name(file, name, lowered, stems):
            yield passed_over
        elif os.path.isdir(path):
            if part == "skills" and not one_skill:
                yield from _folder(home, path, part, one_skill=True)
            else:
                yield file.ignored("is a folder, which is not read", f"To use its files, move them up into {part}/.")
        elif name.lower() == SKILL_FILE if one_skill else name.lower().endswith(".md"):
            yield _regular(file, path)
        elif (part == "skills" or not path.suffix) and not os.path.exists(path):
            yield _regular(file, path)  # a link to a folder that has gone
        else:
            wanted = "SKILL.md" if one_skill else f"{path.stem}.md"
            yield file.ignored(f"is not named {wanted}", "To use it, save it as plain text under that name.")


def _by_name(file: ValueFile, name: str, beside: Collection[str], stems: Collection[str]) -> ValueFile | None:
    """None if nothing in the name speaks against it. `beside` and `stems` are the folder's names in lower case."""
    if (match := _IN_CLOUD.fullmatch(name)) and match[1].lower() not in beside:
        return file.fault(f"stands for {match[1]}, which iCloud took off this disk", "Download it, and keep it here.")
    if _SYSTEM_FILE.fullmatch(name):
        return file.ignored("is hidden, or belongs to an editor or the system")
    if _SET_ASIDE.fullmatch(name):
        return file.ignored("is set aside by its ending")
    if _FOR_PEOPLE.fullmatch(name):
        return file.ignored("is for people")
    if _CONFLICT.search(name):
        return file.ignored("is a sync tool's conflicted copy", "Carry over what you want of it, then delete it.")
    if original := _original(name.lower().removesuffix(".md"), stems) or _copied_by_host(name, stems):
        return file.ignored(f"is named like a copy of {original}", "Delete it, or give it a name of its own.")
    if match := _MISNAMED.fullmatch(name):
        verdict = file.ignored if f"{match[1].lower()}.md" in beside else file.fault
        return verdict("does not end in .md", f"Save it as plain text named {match[1]}.md, or move it away.")
    return None


def _original(stem: str, stems: Collection[str]) -> str | None:
    if stem.startswith("copy of ") and stem.removeprefix("copy of ") in stems:
        return stem.removeprefix("copy of ")
    cuts = (cut for cut in range(1, len(stem)) if stem[:cut] in stems)
    return next((stem[:cut] for cut in cuts if _COPY_MARK.fullmatch(stem, cut)), None)


def _copied_by_host(name: str, stems: Collection[str]) -> str | None:
    """Capitals tell nothing in a name that is all capitals."""
    stem = name[:-3] if name.lower().endswith(".md") else name
    starts = (stem[:cut] for cut in range(1, len(stem)) if _HOST_MARK.fullmatch(stem, cut))
    return next((start for start in starts if start.lower() in stems and not stem.isupper()), None)
