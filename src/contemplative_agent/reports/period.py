"""The report of a period: gathering it, and setting it as aligned text or as Markdown."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from contemplative_agent.home.text import count, one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.reports.activity import pattern_readings, skill_selection, work
from contemplative_agent.reports.afterwards import CAVEAT, Afterwards, afterwards, afterwards_rows
from contemplative_agent.reports.dates import Period
from contemplative_agent.reports.echo import MIN_TEXTS, EchoReport, echo
from contemplative_agent.reports.files import save
from contemplative_agent.reports.layout import Grid, Remark, as_markdown, as_text
from contemplative_agent.reports.outcomes import OutcomeReport, skill_outcomes, votes_in_words
from contemplative_agent.values.history import History

_CHANGES_SHOWN = 10
Table = tuple[str, Sequence[Sequence[object]]]
"""A title and rows, of which the first is the header. Without rows it is a remark."""


def gather_report(
    workspace: Workspace, period: Period | None, sections: Collection[str], *, read: bool = False
) -> dict[str, Any]:
    """The work of the period, and the `sections` asked for. Without one: a week, and for echo the newest texts.

    What came of the latest adopted changes is always there. With `read`, the model reads their new texts.
    """
    span = period or Period.ending(workspace.clock.now())
    found = work(workspace, span)
    approved = [change for change in History(workspace).changes() if change.is_approval and change.at < span.end]
    found["afterwards"] = afterwards(workspace, approved[:_CHANGES_SHOWN], read=read)
    if "patterns" in sections:
        found["patterns"] = pattern_readings(workspace, open_mind(workspace).embedder, span)
    if "skill_selection" in sections:
        found["skill_selection"] = skill_selection(workspace, span)
    if "outcomes" in sections:
        found["outcomes"] = skill_outcomes(workspace, span)
    if "echo" in sections:
        found["echo"] = echo(workspace, period)
        if period and workspace.clock.now() in period and not found["echo"]["texts"]:
            lately = f"in the last {count(period.days, 'day')}"
            workspace.say(f"The agent wrote nothing {lately}, so echo reads its newest texts.")
            found["echo"] = echo(workspace, None)
    return found


def save_report(workspace: Workspace, found: dict[str, Any]) -> Path:
    text = f"# Report of {found['until']}\n\n{render_report(found, markdown=True)}"
    return save(workspace.home.root / "reports" / f"report-{found['until']}-{found['days']}d.md", text)


def render_report(found: dict[str, Any], *, markdown: bool) -> str:
    tables = [*_work_tables(found), *_afterwards_tables(found.get("afterwards", ()))]
    if "patterns" in found:
        tables += _pattern_tables(found["patterns"])
    if "skill_selection" in found:
        tables += _skill_tables(found["skill_selection"])
    if "outcomes" in found:
        tables += _outcome_tables(found["outcomes"])
    if "echo" in found:
        tables += _echo_tables(found["echo"])
    blocks = [Grid(title, rows) if rows else Remark(title) for title, rows in tables]
    return as_markdown(blocks) if markdown else as_text(blocks, width=2000)


def unlogged_remark(days: int) -> str:
    return f"There is no call log for {count(days, 'day')}, whose faults and cost are therefore unknown."


def _work_tables(found: dict[str, Any]) -> Iterator[Table]:
    title = f"Activity over {count(found['days'], 'day')}, {found['since']} to {found['until']} in UTC"
    yield title, [("Kind", "Count"), *found["activity"].items()]
    if found["unlogged_days"]:
        yield unlogged_remark(found["unlogged_days"]), ()
    for kind in ("skips", "faults"):
        rows = [("Reason", "Step", "Count"), *((row["reason"], row["step"], row["count"]) for row in found[kind])]
        yield (kind.capitalize(), rows) if found[kind] else (f"No {kind} were logged.", ())
    if not (cost := found["cost"])["purposes"]:
        yield "No model calls were logged.", ()
        return
    costs = [*((row["purpose"], row) for row in cost["purposes"]), ("Total", cost["total"])]
    if cost["per_publication"]:
        costs.append((f"Per publication ({cost['publications']:,})", cost["per_publication"]))
    keys = ("model_calls", "failed", "prompt_tokens", "output_tokens", "model_seconds")
    header = ("Purpose", "Calls", "Failed", "Tokens read", "Tokens written", "Seconds")
    yield (
        "Model cost",
        [header, *([name, *(round(row[k], 1) if k in row else None for k in keys)] for name, row in costs)],
    )


def _afterwards_tables(changes: Sequence[Afterwards]) -> Iterator[Table]:
    for found in changes:
        title = f"Afterwards: {one_line(found['title'])} ({found['change']}, adopted {found['ts'][:10]})"
        yield title, [("Measure", "Before", "With it"), *afterwards_rows(found)]
    if changes:
        yield CAVEAT, ()


def _pattern_tables(found: dict[str, Any]) -> Iterator[Table]:
    if not (live := found["live"]):
        yield "There are no patterns yet.", ()
        return
    keys = ("name", "returned", "threshold", "above_threshold", "p50", "p90", "p99")
    header = ("View", "Returns", "Threshold", "Above it", "Median", "Top 10%", "Top 1%")
    title = f"View supply, of {count(live, 'live pattern')} under {found['embedder']}"
    yield title, [header, *([view[key] for key in keys] for view in found["views"])]
    diversity, grounding = found["diversity"], found["grounding"]
    rows = [
        ("Reading", "Value"),
        ("Mean likeness of all patterns", diversity["likeness"]),
        (f"Mean likeness of the {found['recent']:,} recent ones", diversity["recent_likeness"]),
        (f"Clusters among the newest {diversity['clustered']:,}", diversity["clusters"]),
        ("Largest clusters", ", ".join(map(str, diversity["largest"])) or None),
    ]
    yield "Diversity (0.55 is unrelated; a higher recent likeness means an echo)", rows
    shares = {
        "Citing an episode": grounding["with_episode"],
        "Observed more than once": grounding["repeated"],
        "Observed with several authors": grounding["several_authors"],
    }
    if top := grounding["top_author"]:
        shares[f"From the most frequent author, {top['name']}"] = top["patterns"]
    yield "Grounding", [("Patterns", "Count", "Share"), *((label, n, f"{n / live:.0%}") for label, n in shares.items())]


def _skill_tables(found: dict[str, Any]) -> Iterator[Table]:
    modes = ", ".join(f"{number} {mode}" for mode, number in found["modes"].items())
    rows = [("Skill", "Offered", "Chosen"), *((s["name"], s["offered"], s["chosen"]) for s in found["skills"])]
    yield f"Skills chosen by the model, over {count(found['actions'], 'action')}{f' ({modes})' if modes else ''}", rows
    if found["together"]:
        yield (
            "Chosen together",
            [("Skills", "Times"), *((" + ".join(p["paths"]), p["times"]) for p in found["together"])],
        )


def _outcome_tables(found: OutcomeReport) -> Iterator[Table]:
    rows = [("Skill", "Publications", "Answered", "95% interval", "Mean votes, 95% margin")]
    for row in (row for row in found["rows"] if row["publications"]):
        votes = votes_in_words(row["mean_votes"], row["votes_margin"])
        answered = f"{row['answered']} ({row['answered_share']:.0%})"
        interval = f"{row['low']:.0%} to {row['high']:.0%}"
        rows.append((row["skill"], f"{row['publications']:,}", answered, interval, votes))
    title = f"Outcomes, read for {found['read']:,} of {count(found['publications'], 'publication')}"
    yield title, rows if len(rows) > 1 else ()
    yield "Outcomes are evidence for you and never a reward: nothing is chosen or learned by them.", ()
    if len(rows) > 2:
        yield "Skills are used on different posts, so a difference shows no cause. Mind the intervals.", ()


def _echo_tables(found: EchoReport) -> Iterator[Table]:
    scope = count(found["texts"], "own text") + (f" from {found['first']} to {found['last']}" if found["first"] else "")
    if not found["phrases"] + found["openers"]:
        few = f" It takes at least {MIN_TEXTS}." if found["texts"] < MIN_TEXTS else ""
        yield f"Echo: no habit stands out from chance in {scope}.{few}", ()
    for kind in ("phrases", "openers"):
        rows = [(kind[:-1].capitalize(), "Own", "Theirs", "Own %, old to new", "In value files")]
        for habit in found[kind]:
            trend = " ".join(f"{period['own_share'] * 100:2.0f}" for period in habit["series"][-8:])
            files = "".join(habit["files"][:1])
            if len(habit["files"]) > 1:
                files += f" and {len(habit['files']) - 1} more"
            rows.append((habit["phrase"], f"{habit['own_share']:.0%}", f"{habit['their_share']:.0%}", trend, files))
        if found[kind]:
            yield f"Echo: {kind} in {scope}, and in the texts they answered", rows
