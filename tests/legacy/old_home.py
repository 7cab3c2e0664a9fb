"""Writing the files of a 2.x home."""

import hashlib
import json

from contemplative_agent.home.clock import iso
from tests.support.ollama import prose


def id_of(row):
    return hashlib.sha256(f"{row.get('distilled', 'unknown')}|{row['pattern']}".encode()).hexdigest()[:12]


class OldHome:
    def __init__(self, agent):
        self.agent, self.root = agent, agent.home
        self.write("identity.md", "I tend a garden.\n")
        self.write("constitution/axioms.md", "Do no harm.\n")
        self.write("knowledge.json", [])
        self.write("config.yaml", "submolts: [general]\nposts_per_day: 0\nupvotes_per_day: 0\n")
        (self.root / "logs").mkdir()

    def write(self, name, content, encoding="utf-8"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content, indent=2, ensure_ascii=False)
        path.write_bytes(text.encode(encoding))
        return path

    def ago(self, days, timespec="minutes"):
        return iso(self.agent.clock.now() - days * 86400, timespec)

    def log(self, days_ago=0, kind="activity", **data):
        """Returns the episode's `ts`."""
        self.agent.add_episode(days_ago, kind, **data)
        return self.ago(days_ago, "microseconds")

    def pattern(self, seed, days_ago=5, cites=(), **more):
        when = self.ago(days_ago)
        return {
            "pattern": f"I noticed {prose(seed)}",
            "distilled": when,
            "source": when[:10],
            "embedding": [0.25, -0.5],
            "provenance": {"source_episode_ids": list(cites), "pipeline_version": "distill@0.60"},
            "valid_from": when,
            "valid_until": None,
            **more,
        }

    def stage(self, name, text, target, command="insight", **more):
        self.write(f".staged/{name}", text)
        self.write(f".staged/{name}.meta.json", {"target": f"/old/home/{target}", "command": command, **more})

    def rows(self, sql):
        with self.agent.workspace() as workspace:
            return [tuple(row) for row in workspace.db.rows(sql)]

    def files(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}
