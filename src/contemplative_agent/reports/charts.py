"""Line charts as SVG, without styles or scripts: they pass a strict content policy and suit light and dark."""

import html
import math
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import cycle, groupby, pairwise, product

from contemplative_agent.home.clock import DAY, HOUR, MINUTE
from contemplative_agent.home.text import one_line

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 440, 46, 428, 50, 200
_LETTER = 6.8  # a generous width of one letter
# Each has a contrast of 3:1 on white and on near-black. Dashes tell lines apart without colour.
_COLOURS = ("#2a8f7f", "#c9692c", "#6f7fd8", "#c25b93", "#8a8a2e", "#7d8791")
_DASHES = ("none", "7 3", "2 3", "9 3 2 3")
_DOTTED = 16  # a line of more points gets no dots
_TIME_STEPS = (1, 5, 15, *(n * MINUTE for n in (1, 5, 15, 30)), *(n * HOUR for n in (1, 3, 6, 12)))


def line_chart(
    series: Mapping[str, Sequence[tuple[float, float]]],
    *,
    title: str,
    x_labels: Mapping[float, str] | None = None,
    y_label: str = "",
    bands: Mapping[str, Sequence[tuple[float, float, float]]] | None = None,
    steps: bool = False,
) -> str:
    """`bands` gives (x, low, high) under the name of a series. With `steps`, a value holds until the next.

    A value that is not finite is not known, and leaves a gap in its line.
    """
    given = {name: sorted((p for p in ps if math.isfinite(p[0])), key=lambda p: p[0]) for name, ps in series.items()}
    lines = {name: [point for point in points if math.isfinite(point[1])] for name, points in given.items()}
    lines = {name: points for name, points in lines.items() if points}
    ranges = {name: sorted(p for p in (bands or {}).get(name, ()) if all(map(math.isfinite, p))) for name in lines}
    parts = [_text(0, 15, one_line(title, 54), 'font-size="14" font-weight="600"')]
    if not lines:
        parts.append(_text(_WIDTH / 2, 66, "Nothing to show yet", 'text-anchor="middle" opacity=".75"'))
        return _svg(title, "No data.", parts, 110)

    groups: list[Sequence[tuple[float, ...]]] = [*lines.values(), *ranges.values()]
    everything = [point for group in groups for point in group]
    xs = sorted({point[0] for point in everything} | {x for points in given.values() for x, _ in points})
    ys = [y for point in everything for y in point[1:]]
    ticks = _ticks(min(0, *ys), max(0, *ys), whole=all(y == int(y) for y in ys))

    def across(x: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * ((x - xs[0]) / (xs[-1] - xs[0]) if len(xs) > 1 else 0.5)

    def up(y: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * (y - ticks[0]) / (ticks[-1] - ticks[0])

    def path(points: Sequence[tuple[float, float]]) -> str:
        return " ".join(f"{across(x):.1f},{up(y):.1f}" for x, y in points)

    parts.append(_text(0, 34, one_line(y_label, 64), 'opacity=".75"'))
    for tick in ticks:
        opacity = 0.13 if tick else 0.5
        parts.append(f'<path d="M{_LEFT} {up(tick):.1f}H{_RIGHT}" stroke="currentColor" opacity="{opacity}"/>')
        parts.append(_text(_LEFT - 7, up(tick) + 4, _number(tick), 'text-anchor="end" opacity=".75"'))
    known = {point[0] for point in everything}
    for is_known, places in groupby(range(len(xs)), lambda n: xs[n] in known):
        if not is_known and (gap := list(places)):
            start, end = (across((xs[n] + xs[beside]) / 2) for n, beside in _edges(gap, len(xs)))
            box = f'x="{start:.1f}" y="{_TOP}" width="{end - start:.1f}" height="{_BOTTOM - _TOP}"'
            parts.append(f'<rect {box} fill="currentColor" opacity=".08"><title>Not known</title></rect>')
            if end - start > 10 * _LETTER:
                parts.append(_text((start + end) / 2, _TOP + 22, "not known", 'text-anchor="middle" opacity=".75"'))
    labels = x_labels or {x: f"{x:.10g}" for x in xs}
    parts += _x_axis([(across(x), one_line(labels[x], 24)) for x in sorted(labels) if xs[0] <= x <= xs[-1]])

    left, row = 0.0, _BOTTOM + 42
    dashes = (dash for dash, _ in product(_DASHES, _COLOURS)) if len(lines) > len(_DASHES) else iter(_DASHES)
    for (name, points), colour, dash in zip(lines.items(), cycle(_COLOURS), cycle(dashes)):
        pen = f'fill="none" stroke="{colour}" stroke-width="2" stroke-linejoin="round" stroke-dasharray="{dash}"'
        if band := ranges[name]:
            outline = path([*((x, low) for x, low, _ in band), *((x, high) for x, _, high in reversed(band))])
            parts.append(f'<polygon points="{outline}" fill="{colour}" stroke="{colour}" opacity=".18"/>')
        for run in (list(run) for finite, run in groupby(given[name], lambda p: math.isfinite(p[1])) if finite):
            corners = [corner for (_, y), after in pairwise(run) for corner in ((after[0], y), after)]
            parts.append(f'<polyline points="{path([run[0], *corners] if steps else run)}" {pen}/>')
            for x, y in run if len(points) <= _DOTTED or len(run) == 1 else ():
                dot = f'cx="{across(x):.1f}" cy="{up(y):.1f}" r="3" fill="{colour}"'
                parts.append(f"<circle {dot}><title>{escaped(name)}: {y:,.6g}</title></circle>")
        label = one_line(name, 56)
        if left and left + 26 + len(label) * _LETTER > _WIDTH:
            left, row = 0, row + 18
        parts += [f'<path d="M{left:.1f} {row - 4}h20" {pen}/>', _text(left + 26, row, label)]
        left += 40 + len(label) * _LETTER
    summary = " ".join(f"{name}: from {_number(p[0][1])} to {_number(p[-1][1])}." for name, p in lines.items())
    return _svg(title, f"{y_label}. {summary}" if y_label else summary, parts, row + 8)


def _edges(gap: Sequence[int], places: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """Each end of a gap with its neighbour, halfway to which the gap reaches."""
    return (gap[0], max(gap[0] - 1, 0)), (gap[-1], min(gap[-1] + 1, places - 1))


def time_labels(first: float, last: float, *, dates: bool) -> dict[float, str]:
    """Evenly spaced labels for a time axis: of UTC `dates`, or of round times in the machine's zone."""
    rough = (last - first) / 4
    step = next((s for s in _TIME_STEPS if s >= rough and not dates), max(1, math.ceil(rough / DAY)) * DAY)
    form = "%-d %b %Y" if last - first > 300 * DAY else "%-d %b"
    if dates:
        moments = [last - n * step for n in range(int((last - first) // step) + 1)]
        return {at: datetime.fromtimestamp(at, UTC).strftime(form) for at in moments}
    if step < DAY:
        form += ", %H:%M" if step >= MINUTE or not rough else ", %H:%M:%S"
    start = first + -(first + time.localtime(first).tm_gmtoff) % min(step, DAY) if rough else first
    moments = [start + n * step for n in range(int((last - start) // step) + 1)] or [first]
    return {at: datetime.fromtimestamp(at).strftime(form) for at in moments}


def local_zone(moment: float) -> str:
    """Such as JST, UTC+09:00."""
    local = datetime.fromtimestamp(moment).astimezone()
    name, offset = local.tzname() or "", f"UTC{local.isoformat()[-6:]}".removesuffix("+00:00")
    return f"{name}, {offset}" if name.isalpha() and name != offset else offset


def _ticks(low: float, high: float, *, whole: bool) -> list[float]:
    """Round values that enclose the range, in at most five steps."""
    rough = (high - low or 1) / 4
    unit = 10.0 ** math.floor(math.log10(rough))
    step = max(next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough), 1 if whole else 0)
    first = math.floor(low / step)
    return [n * step for n in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _x_axis(labels: Sequence[tuple[float, str]]) -> list[str]:
    """As many of the labels as fit side by side. The first and the last go first."""
    parts: list[str] = []
    taken: list[tuple[float, float]] = []
    for x, label in (*labels[-1:], *labels[:-1]):
        half = len(label) * _LETTER / 2
        middle = min(max(x, half), _WIDTH - half)
        if all(abs(middle - other) > half + reach + 14 for other, reach in taken):
            taken.append((middle, half))
            parts.append(f'<path d="M{x:.1f} {_BOTTOM}v4" stroke="currentColor" opacity=".5"/>')
            parts.append(_text(middle, _BOTTOM + 18, label, 'text-anchor="middle" opacity=".75"'))
    return parts


def _svg(title: str, summary: str, parts: Sequence[str], height: int) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}" height="{height}"'
        f' role="img" aria-label="{escaped(title)}" font-family="system-ui, sans-serif" font-size="12">'
        f"<title>{escaped(title)}</title><desc>{escaped(summary, 2000)}</desc>{''.join(parts)}</svg>"
    )


def _text(x: float, y: float, text: str, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="currentColor" {more}>{escaped(text)}</text>'


def _number(value: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.4g}{letter}"
    return f"{value:.4g}"


def escaped(text: str, width: int = 200) -> str:
    return html.escape(one_line(text, width).replace("\ufffe", "").replace("\uffff", ""))
