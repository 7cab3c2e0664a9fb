"""A proposed change to the values, bound to the files that it was made against."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema

from contemplative_agent.home.files import decode, decode_loosely, digest
from contemplative_agent.home.workspace import new_id
from contemplative_agent.values.clauses import ClauseEdit, amend, exact_text
from contemplative_agent.values.evidence import Evidence, mended

Kind = Literal["identity", "constitution", "skill", "rule"]


class Edit(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: str
    base: str | None
    """The hash of the file when the proposal was made; None if there was no file."""
    before: str
    text: str | None
    """Exactly what goes live; None retires the file."""
    encoding: str = "utf-8"

    @classmethod
    def of(cls, path: str, current: bytes | None, text: str | None) -> Self:
        base = None if current is None else digest(current)
        before = decode_loosely(current or b"")  # only ever shown
        return cls(path=path, base=base, before=before, text=text)

    @classmethod
    def amending(cls, path: str, current: bytes, clauses: Sequence[ClauseEdit]) -> Self:
        """All that the clause edits do not touch keeps its bytes, line ends and encoding included."""
        text, encoding = exact_text(current)
        amended = amend(text, [clause for clause in clauses if clause.path == path])
        return cls.of(path, current, amended).model_copy(update={"encoding": encoding})

    def reworded(self, text: str) -> Self:
        """With a person's text in place of the proposed one, in the file's own encoding and line ends."""
        old = self.text or ""
        lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        if lines == self.after:
            return self
        if "\r\n" in old:
            lines = lines.replace("\n", "\r\n")
        if old.startswith("\ufeff"):
            lines = "\ufeff" + lines
        return self.model_copy(update={"text": lines})

    @property
    def after(self) -> str:
        """The proposed text as it reads, without a byte-order mark and with plain line ends."""
        return decode(self.data or b"", self.path)

    def fits(self, current: bytes | None) -> bool:
        return self.base == (None if current is None else digest(current))

    @property
    def data(self) -> bytes | None:
        return None if self.text is None else self.text.encode(self.encoding)


class Proposal(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str = Field(default_factory=lambda: new_id("p"))
    kind: Kind
    title: str
    command: str
    created_at: float
    edits: tuple[Edit, ...]
    evidence: Annotated[Evidence, GetPydanticSchema(lambda _, schema_of: schema_of(dict[str, Any]))] = {}
    """Any mapping is taken here, and checked when the proposal is staged."""
    clauses: tuple[ClauseEdit, ...] = ()
    """For an amendment: its parts, of which a person may accept some."""
    refused: tuple[int, ...] = ()
    """The parts that were not accepted, counted from 1."""
    state: Literal["waiting", "approved", "rejected", "withdrawn"] = "waiting"
    reason: str = ""
    held: bool = False
    """Set aside by the person: it waits, and `adopt-staged` passes over it."""
    unedited: tuple[Edit, ...] = ()
    """What had been proposed, if the person reworded it before approving."""

    @classmethod
    def stored(cls, text: str) -> Self:
        """From its row in the database."""
        proposal = cls.model_validate_json(text)
        return proposal.model_copy(update={"evidence": mended(proposal.evidence)})

    @property
    def hashes(self) -> dict[str, str | None]:
        return {edit.path: digest(edit.data) if edit.data else None for edit in self.edits}

    @property
    def digest(self) -> str:
        """Names the proposed bytes together with those that they were made against."""
        return digest(repr([self.hashes, [edit.base for edit in self.edits]]))[:16]

    @property
    def cited(self) -> list[str]:
        """The ids of the patterns behind it, without those of refused clause edits."""
        if self.clauses:
            accepted = (edit for number, edit in enumerate(self.clauses, 1) if number not in self.refused)
            return list(dict.fromkeys(pattern for edit in accepted for pattern in edit.patterns))
        return [pattern["id"] for pattern in self.evidence.get("patterns", ())]

    @property
    def set_aside(self) -> bool:
        """It failed its trial, so nobody is asked about it. A person may still decide on it."""
        trial = self.evidence.get("trial")
        return trial is not None and trial["verdict"] not in ("works", "untried")

    @property
    def is_altered(self) -> bool:
        """A person left a part out or reworded it, so the evidence that it came with is about another text."""
        return bool(self.refused or self.unedited)

    @property
    def retires(self) -> bool:
        return bool(self.edits) and all(edit.text is None for edit in self.edits)

    @property
    def text(self) -> str:
        return next((edit.text for edit in self.edits if edit.text is not None), "")
