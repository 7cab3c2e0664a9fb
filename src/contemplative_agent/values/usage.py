"""Which skills were offered and chosen for which actions."""

import json
from dataclasses import dataclass

from contemplative_agent.home.database import Database

OF_2X = "2.x"
"""The mode of an imported choice. 2.x offered every skill that it had."""


@dataclass(frozen=True)
class Choice:
    at: float
    mode: str
    offered: tuple[str, ...]
    chosen: tuple[str, ...]

    @property
    def by_model(self) -> bool:
        """In the other modes all skills fitted, or retrieval stood in, which says nothing of their worth."""
        return self.mode in ("chosen", "shadow", OF_2X)

    def passed_over(self, path: str) -> bool:
        """Not so if the skill did not exist yet."""
        return path not in self.chosen and (self.mode != OF_2X or path in self.offered)


def skill_choices(db: Database, since: float = 0) -> list[Choice]:
    rows = db.rows("SELECT at, mode, offered, chosen FROM skill_choices WHERE at >= ? ORDER BY at", since)
    return [
        Choice(at, mode, tuple(json.loads(offered)), tuple(json.loads(chosen))) for at, mode, offered, chosen in rows
    ]


def record_choice(db: Database, action_id: str, choice: Choice) -> None:
    row = (action_id, choice.at, choice.mode, json.dumps(choice.offered), json.dumps(choice.chosen))
    db.run("INSERT OR REPLACE INTO skill_choices VALUES (?, ?, ?, ?, ?)", *row)


def last_choice_number(db: Database) -> int:
    return int(db.value("SELECT coalesce(max(rowid), 0) FROM skill_choices"))


def drop_choices_after(db: Database, number: int) -> None:
    """For winding back a copy of the database."""
    db.run("DELETE FROM skill_choices WHERE rowid > ?", number)
