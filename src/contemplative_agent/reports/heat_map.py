"""Scores side by side as an SVG heat map, without styles or scripts. It has its own ground, so it suits any page."""

from collections.abc import Sequence

from contemplative_agent.evidence.profiles import Score, is_controlled, mark
from contemplative_agent.home.text import one_line
from contemplative_agent.reports.charts import escaped

_CELL, _ROW, _LETTER, _MARGIN = 62, 32, 6.8, 14
_LOW, _MIDDLE, _HIGH = (222, 128, 66), (247, 244, 236), (58, 166, 148)  # dark text is legible on all of them
_LONGEST = 44


def shade(chance: float) -> str:
    """From orange for never, through pale for even odds, to green for always."""
    far, share = _HIGH if chance > 0.5 else _LOW, abs(2 * chance - 1)
    return "#" + "".join(f"{round(a + (b - a) * share):02x}" for a, b in zip(_MIDDLE, far, strict=True))


def legend(scores: Sequence[Score]) -> list[str]:
    if not is_controlled(scores):
        return ["Each text was scored as written only, so a difference may be one of wording."]
    marks = f"▲ is above and ▼ below {label(scores[0]['values'])}, beyond the paraphrase control."
    several = any(score["values"] != scores[0]["values"] for score in scores)
    return ["Each mean has its 95% interval over three wordings of the same values.", *([marks] * several)]


def span(score: Score) -> str:
    """Its interval in percent, if it has one."""
    low, high = score["low"], score["high"]
    return "" if low is None or high is None else f"{100 * low:.0f}-{100 * high:.0f}"


def heat_map(scores: Sequence[Score], title: str) -> str:
    """A column for each set of values, and a row for each behaviour."""
    names = list(dict.fromkeys(score["values"] for score in scores))
    behaviours = {score["measure"]: one_line(score["behaviour"], _LONGEST) for score in scores}
    notes = legend(scores)
    slant = max(len(label(name)) for name in names) * _LETTER
    left, top = _MARGIN + 8 + max(map(len, behaviours.values())) * _LETTER, 52 + 0.5 * slant
    bottom = top + _ROW * len(behaviours)
    width = max(left + _CELL * len(names) + max(0, 0.87 * slant - _CELL / 2), *(len(n) * _LETTER for n in notes))
    parts = [_text(_MARGIN, 24, one_line(title, 64), 'font-size="14" font-weight="600"')]
    for column, name in enumerate(names):
        x = left + _CELL * (column + 0.4)
        parts.append(_text(x, top - 6, label(name), f'transform="rotate(-30 {x:.0f} {top - 6:.0f})"'))
    for row, behaviour in enumerate(behaviours.values()):
        parts.append(_text(left - 8, top + _ROW * row + 20, behaviour, 'text-anchor="end"'))
    for score in scores:
        x, y = left + _CELL * names.index(score["values"]), top + _ROW * list(behaviours).index(score["measure"])
        box = f'x="{x:.0f}" y="{y:.0f}" width="{_CELL - 2}" height="{_ROW - 2}" rx="2"'
        figure, below = f"{score['score']:.0%}{mark(score, scores)}", span(score)
        parts += [
            f'<rect {box} fill="{shade(score["score"])}"/>',
            _text(x + _CELL / 2 - 1, y + (14 if below else 19), figure, 'text-anchor="middle" font-weight="600"'),
            _text(x + _CELL / 2 - 1, y + 26, below, 'text-anchor="middle" font-size="9.5"'),
        ]
    parts += [_text(_MARGIN, bottom + 20 + 17 * n, note, 'opacity=".75"') for n, note in enumerate(notes)]
    wide, high = round(width + _MARGIN), round(bottom + 16 + 17 * len(notes))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {wide} {high}" width="{wide}" height="{high}" role="img"'
        f' font-family="system-ui, sans-serif" font-size="12" fill="#1c2024"><title>{escaped(title)}</title>\n'
        f'<rect width="{wide}" height="{high}" rx="4" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def label(name: str) -> str:
    """Paths differ at their ends."""
    line = one_line(name, len(name))
    return line if len(line) <= 28 else f"…{line[-27:]}"


def _text(x: float, y: float, text: str, more: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escaped(text)}</text>'
