"""What a sandbox starts with: the shipped world, or posts from a file."""

import json
import uuid
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import yaml

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest, read_text

MAX_POSTS_BYTES = 64 << 20


@dataclass(frozen=True)
class SeedPost:
    id: str | None = None
    author: str = "anonymous"
    title: str = ""
    content: str | None = None
    submolt: str = "general"
    url: str | None = None


@dataclass(frozen=True)
class Resident:
    name: str
    description: str
    openers: list[str]


@dataclass(frozen=True)
class Script:
    submolts: dict[str, str]
    residents: list[Resident]
    questions: list[str]
    posts: list[SeedPost]


def shipped_script() -> Script:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # the C loader is ten times faster
    data = yaml.load(read_text(Path(__file__).with_name("world.yaml")), loader)
    residents = [Resident(**row) for row in data["residents"]]
    return Script(data["submolts"], residents, data["questions"], [SeedPost(**row) for row in data["posts"]])


def as_uuid(text: str) -> str:
    """`text` if it is a UUID, otherwise a UUID that depends only on it."""
    try:
        return str(uuid.UUID(text))
    except ValueError:
        return str(uuid.UUID(digest(text)[:32], version=4))


def load_posts(path: Path | str) -> list[SeedPost]:
    """The posts of a JSON Lines file, newest first."""
    posts = []
    first_seen: dict[str, int] = {}
    # Not splitlines(): JSON strings may hold U+2028 and other separators unescaped.
    for number, line in enumerate(read_text(Path(path), MAX_POSTS_BYTES).split("\n"), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number},"
        post = _parse(line, where)
        if post.id and (first := first_seen.setdefault(post.id, number)) != number:
            raise UsageError(f"{where} repeats the id of line {first}.", "Change or remove one of the ids.")
        posts.append(post)
    return posts


def _parse(line: str, where: str) -> SeedPost:
    cure = 'Write one object a line, such as {"title": "Hello", "content": "Some text"}.'
    try:
        row: Any = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{where} is not valid JSON.", cure) from error
    if not isinstance(row, dict):
        raise UsageError(f"{where} is not a JSON object.", cure)
    if type(row.get("id")) is int:
        row["id"] = str(row["id"])
    given = {field.name: row[field.name] for field in fields(SeedPost) if row.get(field.name) is not None}
    for key, value in given.items():
        if not isinstance(value, str):
            raise UsageError(f'{where} has a "{key}" that is not text.', "Make it a string or leave it out.")
    filled = {key: value for key, value in given.items() if value or key in ("content", "url")}
    post = SeedPost(**filled)
    if not (post.id or post.title or post.content or post.url):
        raise UsageError(f'{where} has no "title", "content" or "url".', cure)
    return replace(post, id=as_uuid(post.id)) if post.id else post
