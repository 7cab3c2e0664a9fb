"""One Markdown file a day: what the agent published, to whom, and in answer to what."""

from collections.abc import Iterator
from pathlib import Path

from contemplative_agent.evidence.instruments import acts
from contemplative_agent.evidence.report_files import escaped, quoted, save
from contemplative_agent.home.clock import iso
from contemplative_agent.home.redaction import Secrets
from contemplative_agent.home.text import count, one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import Episode, EpisodeLog

_KINDS = {"comment": "Comment to", "reply": "Reply to", "post": "Post"}
_DETAILS = {"submolt": "Submolt", "post_id": "Post", "relevance": "Relevance"}
_TEXTS = {"original_post": "The post", "their_comment": "Their comment", "content": "Published"}


def _entry(episode: Episode, secrets: Secrets) -> Iterator[str]:
    """Without the private note, since reports are exported."""

    def field(key: str) -> str:
        return escaped(one_line(secrets.redact(episode.text(key)), 200))

    action = episode.text("action")
    subject = field("title") if action == "post" else field("target_agent") or "someone"
    yield f"## {iso(episode.at)[11:16]} {_KINDS[action]}{':' * (action == 'post')} {subject}".rstrip(": ")
    yield " ".join(f"{label}: {field(key)}." for key, label in _DETAILS.items() if field(key))
    for key, label in _TEXTS.items():
        if text := secrets.redact(episode.text(key)).strip():
            yield f"{label}:\n\n{quoted(text)}"


def write_daily_reports(workspace: Workspace, day: str | None, secrets: Secrets) -> dict[str, Path]:
    """For one UTC date, or for all. A date on which the agent did nothing gets no file."""
    log, written = EpisodeLog(workspace), {}
    for file in (file for file in log.files() if day in (None, file.stem)):
        episodes = list(log.read([file]))
        if not any((done := acts(episodes)).values()):
            continue
        counts = ", ".join(count(n, kind, "replies" * (kind == "reply")) for kind, n in done.items() if n)
        parts = [f"# Activity on {file.stem}", f"{counts}. Times are UTC, and links are defanged."]
        if damaged := sum(path == file for path, _ in log.damaged):
            parts.append(f"{count(damaged, 'line')} of the log could not be read.")
        for episode in episodes:
            if episode.type == "activity" and episode.text("action") in _KINDS:
                parts += filter(None, _entry(episode, secrets))
        path = workspace.home.root / "reports" / "comment-reports" / f"comment-report-{file.stem}.md"
        written[file.stem] = save(path, "\n\n".join(parts))
    return written
