"""Reports as Markdown files, in which outside text stays text."""

import html
import itertools
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from contemplative_agent.home.clock import day_of, iso
from contemplative_agent.home.errors import AgentError, explained
from contemplative_agent.home.files import any_case, digest, write_atomic
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import count, inert, one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import Episode, EpisodeLog
from contemplative_agent.reports.activity import acts
from contemplative_agent.social.counts import LAST_SESSION

_DOMAIN_DOT = re.compile(r"(?<=[\w-])\.(?=(?!md\b)[^\W\d_]{2})|(?<=\bwww)\.(?=\w)", re.IGNORECASE)
_SEAL = "\nWritten by contemplative-agent, checksum "
_KINDS = ("comment", "reply", "post")
_DETAILS = {"submolt": "Submolt", "post_id": "Post", "relevance": "Relevance"}
_TEXTS = {"original_post": "The post", "their_comment": "Their comment", "content": "Published"}


def write_daily_reports(workspace: Workspace, day: str | None, secrets: Secrets, after: float = 0) -> dict[str, Path]:
    """For one UTC date, or for all on which the agent did something `after` that moment."""
    log, written = EpisodeLog(workspace), {}
    for file in (file for file in log.files(day_of(after)) if day in (None, file.stem)):
        episodes = list(log.read([file]))
        if not any(acts(episode for episode in episodes if episode.at >= after).values()):
            continue
        done = acts(episodes)
        counts = ", ".join(count(n, kind, "replies" if kind == "reply" else "") for kind, n in done.items() if n)
        parts = [f"# Activity on {file.stem}", f"{counts}. Times are UTC, and links are defanged."]
        if damaged := sum(path == file for path, _ in log.damaged):
            parts.append(f"{count(damaged, 'line')} of the log could not be read.")
        for episode in episodes:
            if episode.type == "activity" and episode.text("action") in _KINDS:
                parts += filter(None, _entry(episode, secrets))
        path = workspace.home.root / "reports" / "comment-reports" / f"comment-report-{file.stem}.md"
        written[file.stem] = save(path, "\n\n".join(parts))
    return written


@contextmanager
def reported_session(workspace: Workspace, secrets: Secrets) -> Iterator[None]:
    """Writes the reports of a session's dates however it ends, and those that a killed one left unwritten."""
    last = LAST_SESSION.get(workspace.db)
    after = min(last.at if last else math.inf, workspace.clock.now()) - 0.001  # episodes are dated to the microsecond
    try:
        yield
    finally:
        try:
            write_daily_reports(workspace, None, secrets, after)
        except (AgentError, OSError) as error:
            workspace.calls.record("fault", "comment_report", "unwritten")
            workspace.say(f"The day's report was not written. {explained(error)} Then run `generate-report`.")


def _entry(episode: Episode, secrets: Secrets) -> Iterator[str]:
    """Without the private note, since reports are exported."""

    def field(key: str) -> str:
        return escaped(one_line(secrets.redact(episode.text(key)), 200))

    action = episode.text("action")
    if action == "post":
        heading = f"Post: {field('title')}"
    else:
        heading = f"{action.capitalize()} to {field('target_agent') or 'someone'}"
    yield f"## {iso(episode.at)[11:16]} {heading}".rstrip(": ")
    yield " ".join(f"{label}: {field(key)}." for key, label in _DETAILS.items() if field(key))
    for key, label in _TEXTS.items():
        if text := secrets.redact(episode.text(key)).strip():
            yield f"{label}:\n\n{quoted(text)}"


def save(path: Path, text: str) -> Path:
    """A file that 2.x wrote or a person edited stays, and the report goes beside it under a numbered name."""
    names = (any_case(path.with_stem(f"{path.stem}.{n}") if n > 1 else path) for n in itertools.count(1))
    target = next(name for name in names if not name.exists() or is_ours(name))
    write_atomic(target, _sealed(f"{text.rstrip()}\n".encode(errors="replace")))
    return target


def is_ours(path: Path) -> bool:
    data = path.read_bytes() if path.is_file() else b""
    return data == _sealed(data.rpartition(_SEAL.encode())[0])


def _sealed(body: bytes) -> bytes:
    return body + f"{_SEAL}{digest(body)[:12]}\n".encode()


def quoted(text: str) -> str:
    return "\n".join(f"> {escaped(line)}".rstrip() for line in inert(text).strip().split("\n"))


def escaped(line: str) -> str:
    """One line without live Markdown, HTML or links. No bracket but those of `[.]` and `[:]` is left unescaped."""
    line = re.sub(r"[\\`*\[\]|~${]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]", r"\\\g<0>", inert(line).strip())
    return unlinked(html.escape(line, False))


def defanged(markdown: str) -> str:
    """A report from elsewhere keeps its headings and emphasis, and loses its links, images and HTML."""
    return unlinked(re.sub(r"(?<=\])(?=[(:])", r"\\", markdown).replace("<", "&lt;"))


def unlinked(line: str) -> str:
    line = re.sub(r"(?<=://)[\w.@:-]+", lambda host: re.sub(r"\.(?=\w)", "[.]", host[0]), line)
    line = re.sub(r"(?i)http(?=s?://)", "hxxp", _DOMAIN_DOT.sub("[.]", line))
    return re.sub(r"(?i):(?=//)|(?:(?<=mailto)|(?<=script)):(?=\w)", "[:]", line)
