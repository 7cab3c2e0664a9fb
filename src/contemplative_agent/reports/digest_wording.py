"""The digest in words, once for the terminal, the page, the file and the weekly notice."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from contemplative_agent.home.clock import MINUTE
from contemplative_agent.home.text import count, one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.reports.afterwards import afterwards_rows
from contemplative_agent.reports.dates import WEEK, short_date
from contemplative_agent.reports.echo import MIN_TEXTS
from contemplative_agent.reports.files import save
from contemplative_agent.reports.layout import Block, Grid, Heading, Quotation, Remark, as_markdown
from contemplative_agent.reports.period import unlogged_remark
from contemplative_agent.reports.standouts import MIN_COMPARED

_Found = Mapping[str, Any]
_ROWS = 5
_STANDOUTS = {"best": "Best received", "worst": "Worst received", "unlike": "Most unlike the agent"}
_TOTALS = {
    "session": "Sessions",
    "comment": "Comments",
    "reply": "Replies",
    "post": "Own posts",
    "upvote": "Upvotes",
    "follow": "Follows",
    "agents": "Agents answered",
    "words": "Words in a typical text",
    "their_words": "Words in a text it answers",
    "expired": "Drafts that expired",
    "failed": "Drafts that could not be sent",
}


def digest_title(found: _Found) -> str:
    return f"Digest, {short_date(found['since'])} to {short_date(found['until'], '%-d %b %Y')}"


def save_digest(workspace: Workspace, found: _Found) -> Path:
    path = workspace.home.root / "reports" / "digests" / f"digest-{found['since']}-to-{found['until']}.md"
    return save(path, digest_markdown(found))


def digest_markdown(found: _Found) -> str:
    return f"# {digest_title(found)}\n\n{as_markdown(digest_blocks(found))}"


def digest_blocks(found: _Found, *, quotes: bool = True) -> list[Block]:
    """Without `quotes`, it holds no text, name or title that the platform, another agent or the model wrote."""
    sections: dict[str, Callable[[_Found, bool], Iterator[Block]]] = {
        "Needs you now": _needs,
        "The days": _days,
        "Changes to its values": _changes,
        "Worth reading": _exchanges,
        "Echo": _echo,
        "Faults and cost": _faults_and_cost,
    }
    filled = {title: list(section(found, quotes)) for title, section in sections.items()}
    return [block for title, blocks in filled.items() if blocks for block in (Heading(title), *blocks)]


def _periods(found: _Found) -> tuple[str, str]:
    is_week = sum(row["days"] for row in found["days"]) == WEEK
    return ("This week", "Week before") if is_week else ("These days", "Days before")


def _answered(measures: _Found) -> str | None:
    return f"{measures['answered']:,} of {measures['read']:,}" if measures["read"] else None


def _needs(found: _Found, quotes: bool) -> Iterator[Block]:
    for need in found["needs_you"]:
        item = "inbox" if need["ids"][1:] else "".join(need["ids"])
        yield Remark(need["text" if quotes else "unquoted"], urgent=True, item=item)
    if not found["needs_you"]:
        yield Remark("Nothing.")


def _days(found: _Found, quotes: bool) -> Iterator[Block]:
    (now, before), totals = _periods(found), found["totals"]
    if not totals["texts"]:
        last = found["last_text_on"]
        yield Remark("Nothing was published." + (f" For its latest texts: `digest --until {last}`." if last else ""))
    if totals["texts"] or totals["before"]["texts"]:
        header = ("Day" if found["days"][0]["days"] == 1 else "Week from", "Texts", before, "Got a reply", "Faults")
        rows = [
            (short_date(row["day"], "%a %-d %b"), row["texts"], row["before"]["texts"], _answered(row), row["faults"])
            for row in found["days"]
        ]
        yield Grid("", _without_empty_columns([header, *rows]))
        yield Remark("Dates are UTC" + (", and the last is not over yet." if found["unfinished"] else "."))
    sums = [(label, totals[key], totals["before"][key]) for key, label in _TOTALS.items()]
    sums.append(("Got a reply, of those read back", _answered(totals), _answered(totals["before"])))
    if sums := [row for row in sums if any(row[1:])]:
        yield Grid("", [("In all", now, before), *sums])
    partners = [partner for partner in found["partners"] if partner["texts"] > 1]
    if 0 < len(partners) < totals["agents"]:
        share = sum(partner["texts"] for partner in partners) / (totals["comment"] + totals["reply"])
        named = ", ".join(f"{partner['name']} ({partner['texts']})" for partner in partners)
        agents = f"{len(partners)} of {count(totals['agents'], 'agent')}"
        yield Remark(f"{share:.0%} of its comments and replies went to {agents}" + (f": {named}." if quotes else "."))


def _without_empty_columns(rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    columns = [column for column in zip(*rows, strict=True) if any(cell is not None for cell in column[1:])]
    return list(zip(*columns, strict=True))


def _changes(found: _Found, quotes: bool) -> Iterator[Block]:
    for change in found["changes"]:
        paths, before, after, effect = (change[key] for key in ("paths", "before", "after", "afterwards"))
        what = ", ".join(dict.fromkeys(path.partition("/")[0] for path in paths))
        if quotes:
            what = one_line(change["title"] or ", ".join(paths), 120)
        notes = [change["id"], f"{change['tokens']:+,} tokens"]
        if change["taken_back"]:
            notes.append("since taken back")
        title = f"{short_date(change['ts'])}, {change['how']}: {what} ({', '.join(notes)})"
        rows = [
            ("Texts", before["texts"], after["texts"]),
            (_TOTALS["words"], before["words"], after["words"]),
            ("Got a reply", _answered(before), _answered(after)),
        ]
        question = ""
        if effect and effect["criterion"]:
            question, without, with_it = afterwards_rows(effect)[1]
            rows.append(("As its trial wanted", without, with_it))
        if after["texts"]:
            yield Grid(title, [("Measure", "Before it", "Since"), *(row for row in rows if any(row[1:]))], change["id"])
            yield from [Remark(f"Its trial asks: {question}.")] if question and quotes else ()
        else:
            yield Remark(f"{title}. Nothing was published under it, so it has no effect to show.")
    if found["more_changes"]:
        yield Remark(f"`history` lists {count(found['more_changes'], 'earlier change')} of this time.")
    if any(change["after"]["texts"] for change in found["changes"]):
        yield Remark("Posts and other values change too, so a difference shows no cause.")
    if not found["changes"]:
        yield Remark(f"None, nor in the {_periods(found)[1].lower()}.")


def _exchanges(found: _Found, quotes: bool) -> Iterator[Block]:
    totals = found["totals"]
    for name, label in _STANDOUTS.items():
        for one in found["exchanges"][name]:
            what = "own post" if one["kind"] == "post" else one["kind"]
            if quotes and one["author"]:
                what += f" to {one_line(one['author'], 60)}"
            theirs, own = (one["theirs"], one["text"]) if quotes else ("", "")
            title = f"{label}: {what}, {short_date(one['ts'], '%a %-d %b')}"
            yield Quotation(title, one["why"], theirs, own, one["id"])
    if totals["texts"] and not totals["read"]:
        yield Remark("No replies or votes were read back for these texts. A session does that a day after each.")
    if not found["exchanges"]["unlike"] and totals["texts"] >= MIN_COMPARED:
        yield Remark("No text stands apart from the agent's usual words.")


def _echo(found: _Found, quotes: bool) -> Iterator[Block]:
    report = found["echo"]
    habits = [(h["phrase"], h) for h in report["phrases"][:_ROWS]] + [
        (f"{h['phrase']} …", h) for h in report["openers"][:2]
    ]
    texts = count(report["texts"], "text")
    if not habits:
        few = f" It takes at least {MIN_TEXTS}." if report["texts"] < MIN_TEXTS else ""
        yield from [Remark(f"No habit of speech stands out in {texts}.{few}")] if report["texts"] else ()
        return
    top = habits[0][1]
    phrase = f"“{one_line(top['phrase'], 60)}”" if quotes else "Its commonest habit of speech"
    text = f"{phrase} is in {top['own_share']:.0%} of its {texts}, and in {top['their_share']:.0%} of those it answers."
    if top["files"]:
        text += f" It is in {count(len(top['files']), 'value file')}, so the agent may be repeating its own prompt."
    yield Remark(f"{text} `report --echo --stage` proposes a rule against such habits.")
    if quotes:
        shares = ("own_share", "share_before", "their_share")
        rows = [
            (name, *(None if h[k] is None else f"{h[k]:.0%}" for k in shares), len(h["files"])) for name, h in habits
        ]
        yield Grid(
            "", _without_empty_columns([("Phrase", "Agent", _periods(found)[1], "Others", "Value files"), *rows])
        )


def _faults_and_cost(found: _Found, quotes: bool) -> Iterator[Block]:
    (now, before), totals, faults = _periods(found), found["totals"], found["faults"]
    known_before = not totals["before"]["unlogged_days"]
    if totals["unlogged_days"]:
        yield Remark(unlogged_remark(totals["unlogged_days"]))
    if faults:
        rows = [(f"{f['reason']} in {f['step']}", f["count"], f["before"] if known_before else None) for f in faults]
        rows[_ROWS:] = [("Others", sum(row[1] for row in rows[_ROWS:]), None)] if rows[_ROWS:] else []
        yield Grid("", [("Fault", now, before), *rows])
    elif not totals["unlogged_days"]:
        yield Remark("No faults.")
    if skips := found["skips"][:3]:
        listed = ", ".join(f"{skip['count']:,} {skip['reason']} in {skip['step']}" for skip in skips)
        yield Remark(f"Most often skipped: {listed}.")
    if not (purposes := found["cost"]["purposes"]):
        yield from () if totals["unlogged_days"] else [Remark("No model calls.")]
        return
    this, earlier = _costs(found["cost"]), _costs(found["cost_before"]) if known_before else {}
    costs = [(label, amount, earlier.get(label)) for label, amount in this.items() if amount is not None]
    yield Grid("", [("Model cost", now, before), *costs])
    if seconds := found["cost"]["total"]["model_seconds"]:
        yield Remark(f"{purposes[0]['model_seconds'] / seconds:.0%} of that time went to {purposes[0]['purpose']}.")


def _costs(cost: _Found) -> dict[str, float | None]:
    total, each = cost["total"], cost["per_publication"]
    return {
        "Calls": total["model_calls"],
        "Tokens read": total["prompt_tokens"],
        "Tokens written": total["output_tokens"],
        "Minutes": round(total["model_seconds"] / MINUTE, 1),
        "Seconds for each publication": round(each["model_seconds"], 1) if each else None,
    }
