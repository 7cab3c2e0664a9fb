"""Which skills were offered and chosen for which actions."""

import json
from dataclasses import dataclass

from contemplative_agent.home.database import Database


@dataclass(frozen=True)
class Choice:
    at: float
    mode: str
    offered: tuple[str, ...]
    chosen: tuple[str, ...]

    @property
    def by_model(self) -> bool:
        """In the other modes all skills fitted, or retrieval stood in, which says nothing of their worth."""
        return self.mode in ("chosen", "shadow")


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
