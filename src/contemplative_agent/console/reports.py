"""The pages on what the agent did and learned: activity with the owner's marks, and trends."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from flask import abort, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from contemplative_agent.console.site import SOURCE, page, paged, with_embedder, workspace
from contemplative_agent.evidence.drift import drift_series
from contemplative_agent.home.clock import parse_time
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.exchanges import exchange_of
from contemplative_agent.reports.activity import comments_today, daily_series, prompt_size_series
from contemplative_agent.reports.charts import line_chart, local_zone, time_labels
from contemplative_agent.reports.dates import Period, short_date
from contemplative_agent.reports.echo import EchoReport, echo
from contemplative_agent.reports.outcomes import skill_outcomes
from contemplative_agent.reports.status import home_status
from contemplative_agent.social.feedback import give_mark, read_marks, withdraw_marks
from contemplative_agent.values.history import last_change_number

_SHOWN = 20
_SPANS = (7, 30, 90)
_Rows = Sequence[Mapping[str, Any]]


def activity() -> str:
    log, span = EpisodeLog(workspace()), _span()
    episodes = (episode for path in reversed(log.files()) for episode in reversed(list(log.read([path]))))
    texts, pager = paged(((episode, found) for episode in episodes if (found := exchange_of(episode))), _SHOWN)
    rows = daily_series(workspace(), span["days"])
    sent = _daily("Published", "texts a day", rows, {"comments": "Comments", "replies": "Replies", "posts": "Posts"})
    outcomes = skill_outcomes(workspace(), Period.ending(workspace().clock.now(), span["days"]))
    span["today"] = comments_today(workspace())
    listed = {"texts": texts, "pager": pager, "marks": {mark.id: mark for mark in read_marks(workspace())}}
    return page("activity", **span, **listed, status=home_status(workspace()), sent=sent, outcomes=outcomes)


def mark() -> ResponseReturnValue:
    text_id, verdict = request.form["id"], request.form["verdict"]
    if verdict == "none":
        fallen = withdraw_marks(workspace(), text_id, SOURCE)
    elif verdict in ("good", "bad"):
        reason = request.form.get("reason", "")
        fallen = give_mark(workspace(), text_id, "good" if verdict == "good" else "bad", reason, SOURCE)
    else:
        abort(400)
    if fallen:  # the inbox says what was withdrawn
        return redirect(url_for("inbox", done=fallen[0]), 303)
    place = {name: request.form.get(name, type=int) for name in ("page", "days")}
    return redirect(url_for("activity", page=place["page"], days=place["days"], _anchor=text_id), 303)


def trends() -> str:
    home, span = workspace(), _span()
    drift = with_embedder(lambda embedder: drift_series(home, embedder))
    drift = drift if len(drift) > 1 else []  # the founding text alone has not drifted
    habits, daily = _habits(), daily_series(home, span["days"])
    echoes: _Rows = [*habits["phrases"][:6], *({**habit, "opener": True} for habit in habits["openers"][:3])]
    phrase = next((h for h in echoes if h["phrase"] == request.args.get("phrase")), echoes[0] if echoes else None)
    verdicts = {"added": "Added", "lost": "Lost", "weakened": "Weakened"}
    sizes = prompt_size_series(home)
    shares = {"own_share": "The agent", "their_share": "Those it answers"}
    echo_title = f"Echo: “{phrase['phrase']}”" if phrase else "Echo"
    charts = {
        "drift": _chart("Drift", "clauses, against the founding constitution", drift, "ts", verdicts),
        "distance": _chart("Distance", "from the founding constitution, 0 to 1", drift, "ts", {"distance": "Distance"}),
        "size": _chart("Prompt size", "estimated tokens", sizes, "ts", {"core": "Identity, constitution and rules"}),
        "skills": _chart("Skill library", "estimated tokens", sizes, "ts", {"skills": "All skills"}),
        "echo": _chart(echo_title, "% of texts that use it", phrase["series"] if phrase else [], "period", shares, 100),
        "tokens": _daily("Model cost", "tokens a day", daily, {"prompt_tokens": "Read", "output_tokens": "Written"}),
        "time": _daily("Model time", "minutes a day", daily, {"model_seconds": "Generating"}, 1 / 60),
    }
    return page("trends", **span, charts=charts, echoes=echoes, charted=phrase, texts=habits["texts"])


def _habits() -> EchoReport:
    """Finding them takes seconds, so they are kept until the log or the values change."""
    home = workspace()
    sizes = [(path.name, path.stat().st_size) for path in EpisodeLog(home).files()]
    stamp = (sizes, last_change_number(home.db))
    kept: tuple[object, EchoReport] = current_app.extensions.get("habits", (None, {}))
    if kept[0] != stamp:
        kept = current_app.extensions["habits"] = (stamp, echo(home, None))
    return kept[1]


def _span() -> dict[str, Any]:
    days = request.args.get("days", type=int)
    return {"days": days if days in _SPANS else _SPANS[1], "spans": _SPANS}


def _daily(title: str, unit: str, rows: _Rows, lines: Mapping[str, str], scale: float = 1) -> Markup:
    """Weeks of zeros are nothing to show."""
    shown = rows if any(row[key] != 0 for row in rows for key in lines) else []
    return _chart(title, unit, shown, "day", lines, scale)


def _chart(title: str, unit: str, rows: _Rows, dated: str, lines: Mapping[str, str], scale: float = 1) -> Markup:
    """A line for each key of `lines`, over time, with its values in a table.

    Rows are `dated` by the moment of a change (`ts`), or by a UTC date. Those of a `day` are added up.
    """
    times, dates = [parse_time(row[dated]) or 0 for row in rows], dated != "ts"
    values = {name: [None if row[key] is None else row[key] * scale for row in rows] for key, name in lines.items()}
    series = {
        name: [(at, math.nan if value is None else value) for at, value in zip(times, column, strict=True)]
        for name, column in values.items()
    }
    labels = time_labels(min(times), max(times), dates=dates) if rows else None
    html = render_template(
        "chart.html",
        svg=Markup(line_chart(series, title=title, x_labels=labels, y_label=unit, steps=not dates)),
        moments=[short_date(row[dated], "%-d %b %Y") if dates else row[dated] for row in rows],
        values=values,
        dated=dated,
        zone=local_zone(workspace().clock.now()),
    )
    return Markup(html)
