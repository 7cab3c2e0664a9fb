"""2.x's record of which skills its model was offered and chose: logs/skill-selection-DATE.jsonl."""

from collections.abc import Sequence
from pathlib import Path

from contemplative_agent.home.clock import parse_time
from contemplative_agent.home.journal import read_records
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.legacy.parts import PartResult, texts_of
from contemplative_agent.values.documents import take_inventory
from contemplative_agent.values.usage import OF_2X, Choice, record_choice


def import_choices(workspace: Workspace, files: Sequence[Path]) -> PartResult:
    """Only where the model did choose: the files also tell of failed calls, and of publications.
    2.x names a skill by its front matter or its file, and a name that is no skill's any more is dropped."""
    skills = take_inventory(workspace.home).values.skills
    paths = {Path(s.path).stem.casefold(): s.path for s in skills} | {s.name.casefold(): s.path for s in skills}

    def known(names: object) -> tuple[str, ...]:
        return tuple(dict.fromkeys(paths[name.casefold()] for name in texts_of(names) if name.casefold() in paths))

    result = PartResult({"choices": 0})
    for path in files:
        damaged: list[int] = []
        with workspace.db.transaction():
            for number, record in enumerate(read_records(path, damaged.append)):
                if record.get("verdict") != "judged" or (at := parse_time(record.get("ts"))) is None:
                    continue
                chosen = known(record.get("selected"))
                choice = Choice(at, OF_2X, known(record.get("catalog_names")) or chosen, chosen)
                record_choice(workspace.db, f"2.x:{path.stem.lower()}:{number}", choice)
                result.taken["choices"] += 1
        if damaged:
            result.left.append(f"{path}: {count(len(damaged), 'line')} could not be read. The others are imported.")
    return result
