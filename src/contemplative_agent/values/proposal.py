"""A proposed change to the values, bound to the files that it was made against."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from contemplative_agent.home.files import digest, encoding_of
from contemplative_agent.home.workspace import new_id
from contemplative_agent.values.clauses import ClauseEdit, amend, exact_text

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
        before = (current or b"").decode(encoding_of(current or b""), errors="replace")  # only ever shown
        return cls(path=path, base=base, before=before, text=text)

    @classmethod
    def amending(cls, path: str, current: bytes, clauses: Sequence[ClauseEdit]) -> Self:
        """All that the clause edits do not touch keeps its bytes, line ends and encoding included."""
        text, encoding = exact_text(current)
        amended = amend(text, [clause for clause in clauses if clause.path == path])
        return cls.of(path, current, amended).model_copy(update={"encoding": encoding})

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
    evidence: dict[str, Any] = {}
    clauses: tuple[ClauseEdit, ...] = ()
    """For an amendment: its parts, of which a person may accept some."""
    refused: tuple[int, ...] = ()
    """The parts that were not accepted, counted from 1."""
    state: Literal["waiting", "approved", "rejected", "withdrawn"] = "waiting"
    reason: str = ""

    @property
    def retires(self) -> bool:
        return bool(self.edits) and all(edit.text is None for edit in self.edits)

    @property
    def text(self) -> str:
        return next((edit.text for edit in self.edits if edit.text is not None), "")
