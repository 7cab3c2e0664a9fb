"""Clauses that a person has pinned, so that no proposal touches them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from contemplative_agent.home.database import State
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.text import count, one_line, words
from contemplative_agent.home.workspace import Records
from contemplative_agent.values.clauses import Clause, clauses_of, split_clauses
from contemplative_agent.values.documents import load_values
from contemplative_agent.values.proposal import Edit

PINNED_CLAUSES: State[list[str]] = State("pinned_clauses", list[str], [])


class Pins:
    """A pin holds to a clause's words and to its headings, so it survives reordering and reformatting."""

    def __init__(self, workspace: Records) -> None:
        self._workspace = workspace

    def all(self) -> list[str]:
        return PINNED_CLAUSES.get(self._workspace.db)

    def holds(self, clause: str) -> bool:
        return any(_key(pin) in _key(clause) for pin in self.all())

    def touched(self, edits: Sequence[Edit]) -> list[str]:
        """The pins whose clauses these edits would reword, extend, remove, or put under another heading or lead-in."""
        if not (pins := self.all()):
            return []
        gone = Counter(clause.key for edit in edits for clause in split_clauses(edit.before))
        gone -= Counter(clause.key for edit in edits for clause in split_clauses(edit.after))
        return [pin for pin in pins if any(_key(pin) in f" {key[-1]} " for key in gone)]

    def held(self) -> list[Clause]:
        """The pinned clauses as they stand in the value files, with their headings."""
        values, pins = load_values(self._workspace.home), [_key(pin) for pin in self.all()]
        clauses = (clause for file in (*values.core, *values.skills) for clause in split_clauses(file.body))
        return [clause for clause in clauses if any(pin in _key(clause.text) for pin in pins)]

    def clauses(self) -> list[str]:
        """The constitution's, in the order in which they are numbered."""
        return [text for file in load_values(self._workspace.home).constitution for text in clauses_of(file.written)]

    def in_force(self) -> list[str]:
        """The clauses of every value file."""
        values = load_values(self._workspace.home)
        return [text for file in (*values.core, *values.skills) for text in clauses_of(file.written)]

    def listing(self) -> list[dict[str, Any]]:
        """The constitution's clauses, then the pins that hold none of them."""
        clauses, present = self.clauses(), self.in_force()
        others = [pin for pin in self.all() if not any(_key(pin) in _key(clause) for clause in clauses)]
        return [
            {
                "number": number if number <= len(clauses) else None,
                "text": text,
                "pinned": self.holds(text),
                "in_force": any(_key(text) in _key(clause) for clause in present),
            }
            for number, text in enumerate([*clauses, *others], 1)
        ]

    def pin(self, which: str, source: str) -> str:
        """`which` is a constitution clause's number, or words from one clause of any value file."""
        clause = self._find(which, self.in_force())
        self._save([*(pin for pin in self.all() if _key(pin) != _key(clause)), clause], "pinned", source, clause)
        return clause

    def unpin(self, which: str, source: str) -> str:
        clause = self._find(which, self.all())
        if len(kept := [pin for pin in self.all() if _key(pin) not in _key(clause)]) == len(self.all()):
            raise UsageError(f"Clause {which} is not pinned.", "`contemplative-agent pin` lists the pins.")
        self._save(kept, "unpinned", source, clause)
        return clause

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


def _key(text: str) -> str:
    """Padded, so that one key is within another only as whole words."""
    return f" {' '.join(words(text))} "
