"""Allow, confirm or deny. Deny wins."""

import re
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock

from contemplative_agent.home.files import read_bytes, write_atomic
from self_agent.config import RULE, Permissions, config_path, parse_config
from self_agent.tools.base import ToolAction
from self_agent.tools.commands import prefix_of
from self_agent.tools.files import TextFile
from self_agent.tools.shell import simple_commands

_FILE_TOOLS = ("read", "grep", "glob", "write", "edit")
_SAME_EFFECT = {"grep": ["read"], "glob": ["read"], "write": ["edit"], "edit": ["write"]}


def _fits(pattern: str, text: str) -> bool:
    r"""`*` is any text and `\*` a star. `pytest *` also covers `pytest` alone."""
    special = {"*": "*", r"\*": "[*]", "\\\\": "\\", "?": "[?]", "[": "[[]"}
    glob = re.sub(r"\\[\\*]|[*?\[]", lambda found: special[found[0]], pattern)
    return fnmatchcase(text, glob) or (glob.endswith(" *") and fnmatchcase(text, glob[:-2]))


def _exactly(text: str) -> str:
    return re.sub(r"[\\*]", r"\\\g<0>", text)


def _rules_for(tool: str, rules: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    """Each rule that names `tool`, with its pattern."""
    for rule in rules:
        if (parts := RULE.fullmatch(rule)) and fnmatchcase(tool.lower(), parts[1].lower()):
            yield rule, parts[2]


class Policy:
    def __init__(self, permissions: Permissions, home: Path, user_folder: Path) -> None:
        self._allow, self._deny = list(permissions.allow), permissions.deny
        self._home, self._user_folder = home, user_folder

    def _spelt_out(self, pattern: str) -> str:
        return f"{self._user_folder}{pattern[1:]}" if pattern.startswith("~/") else pattern.removeprefix("./")

    def denial(self, tool: str, names: Sequence[str]) -> str:
        """The deny rule that covers any of these names of a subject."""
        covers = self._covers_path if tool in _FILE_TOOLS else self._covers
        return next((rule for rule, p in _rules_for(tool, self._deny) if p is None or covers(p, names)), "")

    def _covers(self, pattern: str, names: Sequence[str]) -> bool:
        return any(_fits(form, name) for form in (pattern, self._spelt_out(pattern)) for name in names)

    def _covers_path(self, pattern: str, names: Sequence[str]) -> bool:
        """Much as in .gitignore: with all below it, and at any depth if it has no slash. Also in any letter case."""
        path = self._spelt_out(pattern).rstrip("/").lower().removeprefix("**/")
        deep = names[:1] if "/" not in path or pattern.startswith("**/") else ()  # not the working folder's parents
        subjects = [*names, *(name.split("/", at)[-1] for name in deep for at in range(name.count("/") + 1))]
        return any(_fits(form, name.lower()) for form in (path, f"{path}/*") for name in subjects)

    def denies(self, tool: str, action: ToolAction) -> str:
        """A rule with a pattern also holds for the other tools that could do the same."""
        names = [action.subject, *action.aliases]
        related = dict.fromkeys(_SAME_EFFECT.get(tool, ()), names)
        if tool in ("git", "bash"):
            calls = names if tool == "git" else [name[4:] for name in names if name.startswith("git ")]
            for words in [call.split() for call in calls if call.startswith("-")]:  # as in `-C folder push`
                calls += [" ".join(words[start:]) for start in range(1, min(len(words), 20))]
            related = {"git": calls, "bash": [f"git {call}" for call in calls]}
        found = (self.denial(other, subjects) for other, subjects in related.items())
        return self.denial(tool, names) or next((rule for rule in found if "(" in rule), "")

    def allows(self, tool: str, action: ToolAction) -> bool:
        found = [pattern for _, pattern in _rules_for(tool, self._allow)]
        patterns = [pattern for pattern in found if pattern is not None]
        if (None in found and not action.named_only) or _exactly(action.subject) in patterns:
            return True
        if tool == "bash":
            commands = simple_commands(action.subject)
            each_fits = bool(commands) and all(any(_fits(p, part) for p in patterns) for part in commands or ())
            return "*" in patterns or each_fits
        if tool in _FILE_TOOLS:
            # `*.md` means in the working folder, and not in git's own files.
            spelt = (self._spelt_out(pattern) for pattern in patterns)
            patterns = [p for p in spelt if not action.named_only or p.startswith(("/", ".git"))]
            return any(_fits(p, action.aliases[1] if p.startswith("/") else action.subject) for p in patterns)
        return any(_fits(pattern, action.subject) for pattern in patterns)

    def rules_for(self, tool: str, action: ToolAction) -> list[str]:
        """What "always" means: a development command with any arguments, this very command or path, else the tool."""
        if tool == "git" and (prefix := prefix_of(f"git {action.subject}")):
            return [f"git({prefix.removeprefix('git ')} *)"]
        if tool != "bash":
            return [f"{tool}({_exactly(action.subject)})" if action.named_only else tool]
        parts = simple_commands(action.subject) or []
        if not any(map(prefix_of, parts)):
            return [f"bash({_exactly(action.subject)})"]
        new = (part for part in parts if not self.allows(tool, replace(action, subject=part)))
        patterns = (f"{_exactly(prefix)} *" if (prefix := prefix_of(part)) else _exactly(part) for part in new)
        return [f"bash({pattern})" for pattern in dict.fromkeys(patterns)]

    def remember(self, *rules: str) -> None:
        """Adds to `allow` in config.toml, and keeps the file's comments, layout, encoding and line ends."""
        self._allow += rules
        path = config_path(self._home)
        with FileLock(self._home / ".config.lock", mode=0o600):
            file = TextFile.of(read_bytes(path) if path.exists() else b"")
            parse_config(file.text, path)
            document = tomlkit.parse(file.text.replace("\xa0", " "))
            permissions = document.setdefault(_as_written("permissions", document), tomlkit.table())
            key = _as_written("allow", permissions)
            allowed = permissions.get(key, [])
            if isinstance(allowed, str):
                allowed = [allowed]
            allowed.extend(rules)
            permissions[key] = allowed
            write_atomic(path, file.encode(file.in_style(tomlkit.dumps(document))))


def _as_written(name: str, table: MutableMapping[str, Any]) -> str:
    return next((key for key in table if key.strip().lower() == name), name)
