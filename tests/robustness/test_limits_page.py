"""docs/limits.md against the code."""

import re
from pathlib import Path
from pkgutil import resolve_name

ROOT = Path(__file__).parents[2]


def test_every_documented_limit_is_the_one_in_force():
    rows = [line.split(" | ") for line in (ROOT / "docs/limits.md").read_text().splitlines() if line.startswith("| ")]
    assert len(rows) > 1
    for _, limit, _, constant in rows[1:]:
        number, _, unit = limit.partition(" ")
        name = re.sub(r"^(?!self_agent)", "contemplative_agent.", constant.strip("` |"))
        assert resolve_name(name) == int(number.replace(",", "")) << {"KiB": 10, "MiB": 20}.get(unit, 0), name
