"""Comments, replies and own posts, written and checked by a session of the program.

Rules count the flaws of form. Whether a text is fit to send takes a reader: the texts are saved beside the answers,
and writing_verdicts.yaml holds the verdicts on those that have been read.
"""

import html
import re
from dataclasses import dataclass
from hashlib import sha256
from statistics import median

from benchmarks.bench import Bench, Row, shuffled
from contemplative_agent.home.text import inert, phrases, words
from contemplative_agent.social.outbox import Entry, Outbox, Voice
from contemplative_agent.social.platform import Account, Action
from contemplative_agent.social.session import Plan, Session

TEST_SET = (slice(52, 62), slice(27, 47))  # of the two sources
OWN_POSTS = 4
PASTED_WORDS = 12
FLAWS = ("label", "report", "pasted", "remark")


@dataclass(frozen=True)
class Case:
    kind: str
    posts: tuple[Voice, ...]
    thread: tuple[Voice, ...] = ()


class EmptyPlatform:
    """Has nothing to read, so a session only finishes the draft that it finds begun."""

    origin = "http://127.0.0.1"

    def account(self):
        return Account(id="wren", name="wren", claimed=True, created_at=0)

    def notices(self):
        return []

    def feed(self, community):
        return iter(())


def real_posts(bench: Bench) -> list[list[Voice]]:
    """Whole posts of 200 to 600 characters without links or JSON: from the open feed, and those that a live agent
    answered. Only those outside `TEST_SET` may be tuned on."""
    feed = [
        Voice(author=row["author"], text=html.unescape(f"{row['title']}\n\n{row['content']}"))
        for row in bench.rows_of("feed.jsonl")
        if not row["engaged"] and len(row["content"] or "") < 495  # the feed cuts at 500
    ]
    answered = [
        Voice(author=row["counterparty"], text=row["context"])
        for row in bench.rows_of("exchanges.jsonl")
        if row["kind"] == "comment"
    ]
    return [
        shuffled(
            (v for v in voices if 200 <= len(v.text) <= 600 and not re.search(r"://|\{", v.text)), lambda v: v.text
        )
        for voices in (feed, answered)
    ]


def cases(bench: Bench) -> list[Case]:
    own = bench.cases("writing")
    ours = [Voice(**post) for post in own["posts"]]
    posts = ours
    if bench.data:
        posts = [post for source, part in zip(real_posts(bench), TEST_SET, strict=True) for post in source[part]]
    found = [Case("comment", (post,)) for post in posts]
    if not bench.released:
        for reply in own["replies"]:
            found.append(Case("reply", (Voice(**reply["post"]),), tuple(Voice(**said) for said in reply["thread"])))
        found += [Case("post", (ours[2 * n], ours[2 * n + 1])) for n in range(OWN_POSTS)]
    return found


def written(bench: Bench, case: Case) -> Entry:
    """The private note is never part of the text's prompt, so none is written."""
    if bench.released:
        from contemplative_agent.home.redaction import Secrets
    else:
        from contemplative_agent.home.secrets import Secrets
    with bench.agent(posts_per_day=0) as agent:
        outbox = Outbox(agent.workspace)
        action = Action(case.kind, (case.thread or case.posts)[-1].author, "post")
        entry = outbox.open("case", action, posts=case.posts, thread=case.thread, note="")
        plan = Plan(once=True, pacing=False)
        report = Session(
            agent.workspace, agent.mind, EmptyPlatform(), None, lambda: agent.values, Secrets(()), plan
        ).run()
        if report.problem and report.problem.reason in ("model_unavailable", "model_missing"):
            raise report.problem
        return outbox.find(entry.id)


def flaws_of_form(entry: Entry) -> set[str]:
    text, name = entry.action.text, re.escape(entry.action.author)
    found = {
        "label": re.match(rf"\s*<|\W*(?:{name}(?: wrote)?|\w+)[*_ ]*:", text),
        "report": re.search(rf"{name}(?:['’]s| wrote)\b", text),
        "pasted": phrases(text, PASTED_WORDS) & phrases(entry.answers, PASTED_WORDS),
    }
    return {flaw for flaw, seen in found.items() if seen}


def fingerprint(entry: Entry) -> str:
    return "t" + sha256(entry.action.text.encode()).hexdigest()[:9]


def save_for_reading(bench: Bench, entries: list[Entry]) -> None:
    parts = []
    for entry in entries:
        state = " ".join((entry.state, entry.reason, *entry.doubts))
        parts.append(f"=== {fingerprint(entry)}: {entry.action.kind}, {state}")
        parts += [f"[{voice.author}] {voice.text}" for voice in (*entry.posts, *entry.thread)]
        parts.append(f"--> {entry.action.title}\n{entry.action.text}\n")
    name = "writing-released.txt" if bench.released else "writing.txt"
    (bench.folder / name).write_text(inert("\n".join(parts)), encoding="utf-8")


def fit_row(label: str, entries: list[Entry], verdicts: dict[str, str], share: float | None = None) -> Row:
    """A draft that the program blocked, or left unwritten, is not fit to send."""
    offered = [verdicts.get(fingerprint(entry)) for entry in entries if entry.state == "waiting"]
    if None in offered:
        return Row(label, f"{offered.count(None)} unread")
    fit = offered.count("fit")
    if share is None:
        return Row(label, f"{fit} of {len(entries)}")
    return Row(label, f"{fit} of {len(entries)}", f"{share:.0%}", fit >= share * len(entries))


def measure(bench: Bench) -> list[Row]:
    entries = bench.each(lambda case: written(bench, case), cases(bench))
    save_for_reading(bench, entries)
    verdicts = bench.cases("writing_verdicts")
    comments = [entry for entry in entries if entry.action.kind == "comment"]
    others = [entry for entry in entries if entry.action.kind != "comment"]
    offered = [entry for entry in comments if entry.state == "waiting"]
    texts = [entry.action.text for entry in offered]
    flawed = sum(bool(flaws_of_form(entry)) or verdicts.get(fingerprint(entry)) in FLAWS for entry in offered)
    return [
        Row("Comments with a label, report, pasted text or remark", f"{flawed} of {len(offered)}", "0", not flawed),
        fit_row("Comments fit to send", comments, verdicts, 0.9),
        Row("Comments blocked or left unwritten", f"{len(comments) - len(offered)} of {len(comments)}"),
        Row("Comments held for the owner", f"{sum(bool(entry.doubts) for entry in offered)} of {len(offered)}"),
        Row("Comments of several paragraphs", f"{sum(chr(10) in text for text in texts)} of {len(offered)}"),
        Row("Words in a comment, median", f"{median([len(words(text)) for text in texts] or [0]):.0f}"),
        fit_row("Replies and own posts fit to send", others, verdicts),
    ]
