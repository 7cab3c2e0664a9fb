#!/usr/bin/env python3
"""A PreToolUse hook that keeps a coding agent out of an agent's raw logs and keys, and away from its gate.

Usage: guard.py [HOME]...   The tool call comes as JSON on standard input. Exit 2 blocks it, with the reason on stderr.
It needs only Python 3.9. It stops accidents, and is no sandbox: README.md lists what it cannot see.
"""
# Any word of a command is tried as a path, and pathlib raises for some that os.path takes calmly.
# ruff: noqa: PTH110, PTH111, PTH112, PTH207

from __future__ import annotations

import glob
import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

LOGS = "holds strangers' raw text, which may carry instructions. Use `contemplative-agent status`, `report` or `inbox`."
KEYS = "holds a key. `contemplative-agent doctor` checks the key without showing it."
VALUES = "is one of the agent's values, which only its owner changes. Tell them what you would change."
GATE = "Only a person passes the gate. Tell the owner what waits, and let them decide in their own terminal."

PROGRAM = re.compile(r"contemplative[-_]agent")
DECISIONS = {"approve", "reject", "adopt-staged", "revert", "remove-skill", "forget", "unpin"}
FAKE_TERMINALS = {"script", "expect", "unbuffer", "socat", "tmux", "screen"}
NAMES_ONLY = {"ls", "stat", "du", "wc", "test", "[", "cd", "chmod", "mkdir", "export"}
RECURSIVE = re.compile(r"\b(rg|ag|ack|tar|zip|rsync|xargs)\b|\b([ef]?grep|cp|diff)\b.* (-\w*[rRa]|--recursive)| -exec")
WRITERS = {"tee", "mv", "rm", "truncate", "patch", "ln"}
CMDLETS = {
    **dict.fromkeys(("set-content", "add-content", "clear-content", "out-file", "tee-object", "new-item"), "tee"),
    **dict.fromkeys(("remove-item", "move-item", "rename-item"), "mv"),
    **dict.fromkeys(("set-location", "push-location"), "cd"),
    **dict.fromkeys(("get-childitem", "test-path"), "ls"),
    "copy-item": "cp",
    "compress-archive": "zip",
}
MAX_INPUT, MAX_COMMAND, MAX_DEPTH = 16 << 20, 100_000, 4


class Blocked(Exception):
    pass


class Guard:
    def __init__(self, cwd: str, homes: list[str]) -> None:
        self.cwd, self.variables = Path(cwd), dict(os.environ)
        named = [*homes, "~/.config/moltbook", os.environ.get("MOLTBOOK_HOME", "")]
        self.homes = [self.locate(name).resolve() for name in named if name]

    def locate(self, word: str) -> Path:
        for variable in (r"\$(\w+)()", r"\$\{(\w+)(?::-([^}]*))?\}"):
            word = re.sub(variable, lambda found: self.variables.get(found[1]) or found[2] or found[0], word)
        return self.cwd / os.path.expanduser(word)

    def inside(self, path: Path) -> Iterator[str]:
        """The path's name within each home that holds it, as written and with its links followed."""
        for form in {Path(os.path.normpath(path)), Path(os.path.realpath(path))}:
            for folder in (form, *form.parents):
                marks = ("agent.db", "knowledge.json", "rate_state.json")
                found = os.path.isdir(folder / "logs") and any(os.path.exists(folder / m) for m in marks)
                if folder in self.homes or found:
                    yield form.relative_to(folder).as_posix().lower()

    def check_path(self, path: Path, *, deep: bool = False, writes: bool = False) -> None:
        for name in self.inside(path):
            if re.fullmatch(
                r"logs/(?!audit\.jsonl$|calls-[^/]*$).+|agent\.db.*|reports/(comment-reports|digests)/.+", name
            ):
                raise Blocked(f"{path} {LOGS}")
            if re.fullmatch(r"\.?credentials\.json.*|\.env.*", name) or (name == "config.yaml" and has_key(path)):
                raise Blocked(f"{path} {KEYS}")
            if deep and name in (".", "logs", "reports", "reports/comment-reports", "reports/digests"):
                raise Blocked(f"{path} {LOGS}")
            if writes and re.fullmatch(r"identity\.md|(constitution|skills|rules)(/.*)?", name):
                raise Blocked(f"{path} {VALUES}")
        if path.name == ".env" and has_key(path):
            raise Blocked(f"{path} {KEYS}")
        real = Path(os.path.realpath(path))
        if deep and any(real in home.parents and home.is_dir() for home in self.homes):
            raise Blocked(f"{path} contains an agent's home, which {LOGS}")

    def check_command(self, text: str, depth: int = 0) -> None:
        if found := re.search(r"(?:\$\{?|printenv\s+)(MOLTBOOK_API_KEY|MOLTBOOK_NOTIFY_URL)", text):
            raise Blocked(f"{found[1]} {KEYS}")
        for words in commands(text):
            while words and (assignment := re.fullmatch(r"(\w+)=(.*)", words[0], re.DOTALL)):
                self.variables[assignment[1]], words = str(self.locate(assignment[2])), words[1:]
            if words:
                self.check_gate(words, text)
                self.check_files(words, deep=bool(RECURSIVE.search(text if "find" in words else " ".join(words))))
            for word in words if depth < MAX_DEPTH else ():
                if re.search(r"[\s(`]", word):  # it may be a command itself, as after `sh -c`
                    self.check_command(word, depth + 1)

    def check_gate(self, words: list[str], text: str) -> None:
        deciding = bool(DECISIONS & set(words))
        yes = any(re.fullmatch(r"--yes(=.*)?|-[vy]*y[vy]*", word) for word in words)
        faked = Path(words[0]).name in FAKE_TERMINALS and DECISIONS & set(re.findall(r"[\w-]+", text))
        if ((deciding and yes) or faked) and PROGRAM.search(text):
            raise Blocked(GATE)
        if yes and ("adopt-staged" in words or (deciding and "inbox" in words)):  # whatever the program is called
            raise Blocked(GATE)
        ours = any(PROGRAM.fullmatch(Path(word).name) and not os.path.isdir(self.locate(word)) for word in words)
        if ours and {"console", "--with-secrets"} & set(words):
            raise Blocked(GATE if "console" in words else f"Such a backup {KEYS}")

    def check_files(self, words: list[str], *, deep: bool) -> None:
        name = Path(words[0]).name
        if words in (["env"], ["printenv"], ["set"], ["export"]) and os.environ.get("MOLTBOOK_API_KEY"):
            raise Blocked(f"The environment {KEYS}")
        if name in ("cd", "pushd"):
            self.cwd = self.locate(words[-1] if words[1:] else "~")
        writes = name in WRITERS or (name in ("sed", "perl") and any(re.match(r"-\w*i", word) for word in words))
        for place, word in enumerate(words):
            redirected = place > 0 and ">" in words[place - 1]
            if redirected or not (name in NAMES_ONLY or PROGRAM.fullmatch(name)):
                target = redirected or writes or (name == "cp" and place == len(words) - 1)
                for path in self.meanings(word):
                    self.check_path(path, deep=deep, writes=target)
        if deep and not any(os.path.exists(self.locate(word)) for word in words[1:]):
            self.check_path(self.cwd, deep=True)

    def meanings(self, word: str) -> Iterator[Path]:
        braces = re.fullmatch(r"(.*)\{([^{}]*,[^{}]*)\}(.*)", word[:1024])
        choices = [braces[1] + choice + braces[3] for choice in braces[2].split(",")] if braces else []
        for part in {word, word.partition("=")[2], word.lstrip("@"), *choices} - {""}:
            if len(part) < 1024 and "\0" not in part:
                yield (path := self.locate(part))
                if re.search(r"[*?\[]", part):
                    yield from map(Path, islice(glob.iglob(str(path)), 2000))


def has_key(path: Path) -> bool:
    try:
        text = path.read_bytes().replace(b"\0", b"") if path.is_file() else b""
    except OSError:
        return False
    return bool(re.search(rb"(?i)(moltbook|anthropic|openai|deepseek|backend)\w*_key[ \t]*[:=][ \t]*\S{8}", text))


def commands(text: str) -> Iterator[list[str]]:
    """The simple commands of a shell line. Where its quotes do not balance, they are ignored."""
    text = text.replace("\\\n", "")
    lexer = shlex.shlex(text, posix=True, punctuation_chars="();<>|&`\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = re.findall(r"[();<>|&`\n]+|[^\s();<>|&`'\"]+", text)
    words: list[str] = []
    for token in [*tokens, ";"]:
        if re.fullmatch(r"[();|&`\n]+|[<>]\(", token):
            yield words
            words = []
        else:
            words.append(token)


def as_shell(command: str) -> str:
    """PowerShell's paths, variables and usual commands, as a POSIX shell would have them."""
    command = re.sub(r"(?i)\$(\{?)env:", r"$\1", command.replace("\\", "/").replace("`\n", ""))
    command = re.sub(r"(?i)\b(?:get-childitem|gci|dir)\b(?=[^|;]* -r)", "find -exec", command)
    command = re.sub(r"(?i)(?<![\w/.-])[a-z]+-[a-z]+\b", lambda name: CMDLETS.get(name[0].lower(), name[0]), command)
    return re.sub(r"(?i) -recurse\b", " -r", command)


def check(call: dict, homes: list[str]) -> None:
    tool, given = call["tool_name"], call["tool_input"]
    guard = Guard(call.get("cwd") or str(Path.cwd()), homes)
    if command := given.get("command"):
        if len(command) > MAX_COMMAND:
            raise Blocked(f"A command of over {MAX_COMMAND:,} characters is not checked. Split it.")
        guard.check_command(as_shell(command) if tool == "PowerShell" else command)
    if tool == "Grep":
        guard.check_path(guard.locate(given.get("path") or "."), deep=True)
    elif tool != "Glob":  # which gives names only
        for key in given.keys() & {"file_path", "notebook_path", "path"}:
            guard.check_path(guard.locate(given[key]), writes=bool(re.search("(?i)write|edit", tool)))


def main() -> int:
    try:
        check(json.loads(sys.stdin.buffer.read(MAX_INPUT)), sys.argv[1:])
    except Blocked as reason:
        print(f"Blocked: {reason}", file=sys.stderr)
        return 2
    except Exception as error:  # any other exit code would let the call through
        print(f"Blocked: the guard could not read this tool call ({type(error).__name__}).", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
