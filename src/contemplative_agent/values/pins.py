"""Clauses that a person has pinned, so that no proposal touches them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from contemplative_agent.home.database import State
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.text import count, one_line, words
from contemplative_agent.home.workspace import Records
from contemplative_agent.values.clauses import Clause, split_clauses
from contemplative_agent.values.documents import load_values, take_inventory
from contemplative_agent.values.proposal import Edit

PINNED_CLAUSES: State[list[str]] = State("pinned_clauses", list[str], [])


class Pins:
    """A pin holds to a clause's words and to its headings, so it survives reordering and reformatting.

    If no clause has just those words any more, it holds each one that a person made by adding to them.
    """

    def __init__(self, workspace: Records) -> None:
        self._workspace = workspace

    def all(self) -> list[str]:
        return PINNED_CLAUSES.get(self._workspace.db)

    def holds(self, clause: str) -> bool:
        within = [pin for pin in self.all() if _key(pin) in _key(clause)]
        return bool(within) and any(_key(clause) in _held(pin, [clause, *self.in_force()]) for pin in within)

    def touched(self, edits: Sequence[Edit]) -> list[str]:
        """The pins whose clauses these edits would reword, extend, remove, or put under another heading or lead-in."""
        if not (pins := self.all()):
            return []
        before = [clause for edit in edits for clause in split_clauses(edit.before)]
        gone = Counter(clause.key for clause in before)
        gone -= Counter(clause.key for edit in edits for clause in split_clauses(edit.after))
        present = [*(clause.text for clause in before), *self.in_force()]
        return [pin for pin in pins if _held(pin, present) & {f" {key[-1]} " for key in gone}]

    def held(self) -> list[Clause]:
        """The pinned clauses as they stand in the value files, with their headings."""
        clauses = self._in_force()
        keys = {key for pin in self.all() for key in _held(pin, [clause.text for clause in clauses])}
        return [clause for clause in clauses if _key(clause.text) in keys]

    def dead(self) -> list[str]:
        """The pins that protect nothing, since no value file has their clause any more."""
        if not (pins := self.all()) or take_inventory(self._workspace.home).in_state("fault"):
            return []  # a clause may be in the file that cannot be read
        present = self.in_force()
        return [pin for pin in pins if not _held(pin, present)]

    def clauses(self) -> list[str]:
        """The constitution's, in the order in which they are numbered."""
        return [clause.line for clause in self._numbered()]

    def in_force(self) -> list[str]:
        """The clauses of every value file."""
        return [clause.line for clause in self._in_force()]

    def listing(self) -> list[dict[str, Any]]:
        """The constitution's clauses, then the pinned ones of other files, then the dead pins."""
        numbered, held = self._numbered(), self.held()
        clauses = [*enumerate(numbered, 1), *((None, clause) for clause in held if clause not in numbered)]
        rows = [
            {"number": number, "text": c.line, "under": list(c.context), "pinned": c in held, "in_force": True}
            for number, c in clauses
        ]
        dead: dict[str, Any] = {"number": None, "under": [], "pinned": True, "in_force": False}
        return [*rows, *({"text": pin, **dead} for pin in self.dead())]

    def pin(self, which: str, source: str) -> str:
        """`which` is a constitution clause's number, or words from one clause of any value file."""
        clause = self._find(which, self.in_force())
        self._save([*(pin for pin in self.all() if _key(pin) != _key(clause)), clause], "pinned", source, clause)
        return clause

    def unpin(self, which: str, source: str) -> str:
        present = self.in_force()
        clause = self._find(which, [*(c.line for c in self.held()), *(p for p in self.all() if not _held(p, present))])
        if len(kept := self.without(clause)) == len(self.all()):
            raise UsageError(f"Clause {which} is not pinned.", "`contemplative-agent pin` lists the pins.")
        self._save(kept, "unpinned", source, clause)
        return clause

    def without(self, clause: str) -> list[str]:
        present = self.in_force()
        return [pin for pin in self.all() if _key(clause) not in {_key(pin), *_held(pin, present)}]

    def _numbered(self) -> list[Clause]:
        files = load_values(self._workspace.home, parts=["constitution"]).constitution
        return [clause for file in files for clause in split_clauses(file.written)]

    def _in_force(self) -> list[Clause]:
        values = take_inventory(self._workspace.home).values
        return [clause for file in (*values.core, *values.skills) for clause in split_clauses(file.written)]

    def _find(self, which: str, among: Sequence[str]) -> str:
        numbered = {str(number): clause for number, clause in enumerate(self.clauses(), 1)}
        if which.strip().isdecimal():
            found = [numbered[which.strip()]] if which.strip() in numbered else []
        else:
            found = [clause for clause in among if _key(which) == _key(clause)][:1]
            found = found or list(dict.fromkeys(c for c in among if words(which) and _key(which).strip() in _key(c)))
        if len(found) != 1:
            raise UsageError(
                f'"{one_line(which)}" matches {count(len(found), "clause")}.',
                "Give a number from `contemplative-agent pin`, or words that only one clause has.",
            )
        return found[0]

    def _save(self, pins: list[str], decision: str, source: str, clause: str) -> None:
        with self._workspace.db.transaction():
            PINNED_CLAUSES.put(self._workspace.db, pins)
            self._workspace.audit.record(decision, source, clause=clause)


def _held(pin: str, clauses: Sequence[str]) -> set[str]:
    """The keys of the clauses that a pin holds."""
    key = _key(pin)
    longer = {other for other in map(_key, clauses) if key in other}
    return {key} if key in longer else longer


def _key(text: str) -> str:
    """Padded, so that one key is within another only as whole words."""
    return f" {' '.join(words(text))} "
