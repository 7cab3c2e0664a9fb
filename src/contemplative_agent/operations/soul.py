"""A home's values as one `SOUL.md`."""

import re
from collections.abc import Collection
from pathlib import Path

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_text, write_atomic
from contemplative_agent.home.journal import MAX_LOG_BYTES
from contemplative_agent.home.paths import Home
from contemplative_agent.home.redaction import Secrets
from contemplative_agent.home.text import inert
from contemplative_agent.operations.export import Exported, refuse_inside
from contemplative_agent.values.documents import Values

_SOUL_MARK = "<!-- Written by `contemplative-agent export --soul`. Change the values in the agent's home, not here. -->"


def _demoted(body: str) -> str:
    """Headings two levels down, so that they fall under the section's."""
    return re.sub(r"(?ms)^```.*?^```|^#{1,4}(?= )", lambda found: found[0] + "##" * (found[0][0] == "#"), body)


def export_soul(home: Home, values: Values, place: Path, keys: Collection[str]) -> Exported:
    """Only what is live: nothing that waits at the gate, and no pattern."""
    path = place if place.suffix.lower() == ".md" else place / "SOUL.md"
    refuse_inside(home, path)
    if not values.core:
        raise UsageError(f"{home.root} holds no values.", "Run `contemplative-agent init`.")
    if path.exists() and _SOUL_MARK not in read_text(path, MAX_LOG_BYTES):
        raise UsageError(f"{path} exists, and no export wrote it.", "Move it away, or name another place.")
    parts = ["# Soul", _SOUL_MARK]
    sections = {
        "Identity": [values.identity] if values.identity else [],
        "Constitution": values.constitution,
        "Rules": values.rules,
        "Skills": values.skills,
    }
    for title, documents in sections.items():
        parts += [f"## {title}", *(_demoted(document.body) for document in documents)] if documents else []
    text = inert("\n\n".join(parts)) + "\n"
    write_atomic(path, (clean := Secrets(keys).redact(text)).encode())
    return Exported(str(path), [path.name], [path.name] * (clean != text))
