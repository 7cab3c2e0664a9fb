"""Skills: Markdown files that are loaded when a request matches them. New ones pass through the gate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from contemplative_agent.home.clock import Clock
from contemplative_agent.home.database import Database
from contemplative_agent.home.logs import AuditLog
from contemplative_agent.home.paths import Home
from contemplative_agent.home.structured import parse_mapping, split_front_matter
from contemplative_agent.home.text import uncommented, words
from contemplative_agent.home.workspace import Say
from contemplative_agent.memory.search import bm25, stems
from contemplative_agent.values.documents import Document, parse_document, take_inventory
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.proposal import Edit, Proposal
from self_agent.memory.index import effectiveness
from self_agent.memory.store import MAX_CHARS, MemoryStore
from self_agent.skill_files import folder_skills, unknown_fields
from self_agent.tools.base import disarmed

_MATCHED = 3


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    triggers: tuple[str, ...]
    always_active: bool
    body: str
    path: str
    problem: str
    effectiveness: float


def _fields(document: Document) -> dict[str, Any]:
    front = "" if document.problem else split_front_matter(uncommented(document.written))[0]
    return parse_mapping(front, document.path)


def _triggered(trigger: str, text: str) -> bool:
    """As whole words, where the script has them."""
    phrase = r"\s+".join(map(re.escape, trigger.casefold().split()))
    return bool(re.search(rf"(?<![a-z0-9]){phrase}(?![a-z0-9])" if trigger.isascii() else phrase, text.casefold()))


@dataclass(frozen=True)
class SkillRecords:
    """Where the gate keeps the proposed skills and the history of changes."""

    home: Home
    db: Database
    clock: Clock
    audit: AuditLog


class Skills:
    def __init__(self, records: SkillRecords, store: MemoryStore, say: Say) -> None:
        self.gate = Gate(records)
        self._home = records.home
        self.folder = records.home.root / "skills"
        self.of_project: Sequence[Path] = ()
        """Further folders of skills. Of two skills with one name, the user's own is taken."""
        self._db, self._clock, self._say = store.db, records.clock, say
        self._warned: set[str] = set()

    def all(self) -> list[Skill]:
        """Read afresh, since a person may edit them at any time. A bad file costs only itself."""
        inventory = take_inventory(self._home, parts=("skills",))
        unused = (file for file in inventory.files if file.part == "skills" and file.state != "used")
        problems = [f"A skill is left out. {file}" for file in unused if file.cure]
        documents = [*inventory.values.skills, *inventory.textless]
        for document in folder_skills(self.of_project, problems):
            if all(document.name != other.name for other in documents):
                documents.append(document)
        problems += [problem for each in documents for problem in unknown_fields(each.path, _fields(each))]
        found = [self._skill(document) for document in documents if document.description]
        problems += [f"{skill.problem} Its triggers and always_active are ignored." for skill in found if skill.problem]
        for problem in problems:
            if problem not in self._warned:
                self._warned.add(problem)
                self._say(problem)
        return found

    def _skill(self, document: Document) -> Skill:
        path, fields = document.path, _fields(document)
        listed = fields.get("triggers") or []
        listed = listed if isinstance(listed, list) else re.split("[,，]", str(listed))
        triggers = tuple(filter(None, (str(trigger).strip() for trigger in listed if trigger is not None)))
        always = str(fields.get("always_active", fields.get("always-active"))).lower() in ("true", "yes", "on", "1")
        use = self._db.rows("SELECT loaded, referenced FROM skill_use WHERE name = ?", document.name)
        weight = float(effectiveness(*np.array(tuple(use[0]) if use else (0, 0), np.float64)))
        body = disarmed(document.body or document.description)
        return Skill(document.name, document.description, triggers, always, body, path, document.problem, weight)

    def matching(self, text: str) -> list[Skill]:
        """Those that are always active, then the best few. An exact trigger counts as much as the best BM25 match."""
        skills, text = self.all(), text[:MAX_CHARS]
        others = [skill for skill in skills if not skill.always_active]
        wanted, *labels = stems([text, *(" ".join([s.name, s.description, *s.triggers]) for s in others)])
        counts = [np.array([label.count(stem) for label in labels], np.float64) for stem in set(wanted)]
        by_words = bm25(counts, np.array([len(label) for label in labels], np.float64))
        scored = []
        for skill, label, score in zip(others, labels, by_words / by_words.max(initial=1e-9), strict=True):
            exact = any(_triggered(trigger, text) for trigger in skill.triggers)
            shared = len(set(wanted) & set(label))
            if exact or (score >= 0.4 and (shared >= 2 or 3 * shared >= len(set(wanted)))):
                relevance = score + 1 if exact else score
                scored.append((relevance * skill.effectiveness, skill))
        best = sorted(scored, key=lambda pair: -pair[0])[:_MATCHED]
        return [skill for skill in skills if skill.always_active] + [skill for _, skill in best]

    def count_use(self, name: str, referenced: bool) -> None:
        self._db.run(
            "INSERT INTO skill_use VALUES (?, 1, ?) "
            "ON CONFLICT DO UPDATE SET loaded = loaded + 1, referenced = referenced + excluded.referenced",
            *(name, referenced),
        )

    def propose(self, title: str, description: str, triggers: Sequence[str], body: str, origin: str) -> Proposal | None:
        """None if such a skill exists, waits or was turned down."""
        name = "-".join(words(title))[:50].strip("-")
        earlier = [*self.gate.waiting(), *self.gate.in_state("rejected")]
        known = [*self.all(), *(self._skill(parse_document(p.edits[0].path, p.text.encode())) for p in earlier)]
        new, *old = map(set, stems([body, *(skill.body for skill in known)]))
        path = f"skills/{name}.md"
        if not name or any(name == skill.name or path == skill.path.lower() for skill in known):
            return None
        if any(len(new & other) >= 0.7 * len(new) for other in old):
            return None
        front = {"name": name, "description": description, "triggers": list(triggers), "always_active": False}
        text = f"---\n{yaml.safe_dump(front, allow_unicode=True, sort_keys=False, width=1000)}---\n\n{body}\n"
        proposal = Proposal(
            kind="skill",
            title=name,
            command="/reflect",
            created_at=self._clock.now(),
            edits=(Edit.of(path, None, text),),
            evidence={"origin": origin},
        )
        self.gate.stage(proposal)
        return proposal
