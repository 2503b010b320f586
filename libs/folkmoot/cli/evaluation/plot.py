"""An evaluation as a picture that stands alone: a row an arm, and a panel a measure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from folkmoot.cli.evaluation.fairness import TEAM
from folkmoot.cli.evaluation.report import Report
from folkmoot.cli.evaluation.tables import amount, heading
from folkmoot.mechanisms.intervals import Estimate

_MARGIN, _TOP, _ROW, _PANEL, _FIGURE, _GAP, _LETTER = 24, 100, 32, 130, 56, 26, 7.6
_STYLE = """
svg { --paper: #fff; --ink: #1c2330; --faint: #5b6575; --line: #d5dae2; --plain: #2f6fd0;
  --good: #157a3c; --bad: #c2410c; font: 13px system-ui, sans-serif }
@media (prefers-color-scheme: dark) { svg { --paper: #14181f; --ink: #e8ecf2; --faint: #a3adbd;
  --line: #39414f; --plain: #6ea8ff; --good: #56c982; --bad: #f5945c } }
text { fill: var(--ink) } .name { font-weight: 600 } .title { font-size: 17px; font-weight: 600 }
.faint { fill: var(--faint); font-size: 11px }
"""
_KEY = "Lines are 95% intervals. Grey is within noise; green and orange are beyond it."
_USED = {"read": "Tokens read", "decoded": "Tokens decoded", "seconds": "Seconds", "cost": "Cost"}


@dataclass(frozen=True, slots=True)
class Mark:
    """A dot on a line for an estimate, or a bar for an amount."""

    value: Estimate | float
    figure: str
    colour: str = "plain"


@dataclass(frozen=True, slots=True)
class Panel:
    title: str
    unit: str
    marks: Sequence[Mark | None]
    span: tuple[float, float] = (0, 1)
    ends: tuple[str, str] = ("0", "100%")


def svg(report: Report) -> str:
    names = [_short(arm.name, 44) for arm in report.arms]
    panels, step = list(_panels(report)), _PANEL + _FIGURE + _GAP
    left = _MARGIN + round(_LETTER * max(map(len, names))) + _GAP
    across = min(len(panels), 3)
    band = _ROW * len(names) + 76
    width = max(left + step * across, 640)
    height = _TOP + band * -(-len(panels) // max(across, 1)) - 16
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img">',
        f"<title>Evaluation</title><style>{_STYLE}</style>",
        '<rect width="100%" height="100%" fill="var(--paper)"/>',
        _text(_MARGIN, 32, f"Evaluation on {_short(report.data, 50)}", "title"),
        _text(_MARGIN, 50, _short(heading(report), 110), "faint"),
        _text(_MARGIN, height - 14, _KEY, "faint"),
    ]
    for n, panel in enumerate(panels):
        top = _TOP + band * (n // across)
        if n % across == 0:
            parts += [_text(_MARGIN, top + _y(row) + 4, name) for row, name in enumerate(names)]
        parts += [f'<g transform="translate({left + step * (n % across)} {top})">', *_draw(panel)]
        parts.append("</g>")
    return "\n".join(parts) + "\n</svg>\n"


def _panels(report: Report) -> Iterator[Panel]:
    arms = report.arms
    if report.score:
        yield Panel("Accuracy", "", [_rate(arm.accuracy) for arm in arms])
    changes = [arm.against_baseline.accuracy if arm.against_baseline else None for arm in arms]
    if reach := max((max(-each.low, each.high) for each in changes if each), default=0):
        colours = {1: "good", 0: "faint", -1: "bad"}
        marks = [
            Mark(c, f"{100 * c.value:+.1f}", colours[c.side_of(0)]) if c else None for c in changes
        ]
        ends = f"{-100 * reach:.0f}", f"{100 * reach:+.0f}"
        yield Panel("Against the first", "points of accuracy", marks, (-reach, reach), ends)
    for measure, title in _USED.items():
        used = [getattr(arm.usage, measure) for arm in arms]
        if max(used):
            bars = [Mark(each, amount(each)) for each in used]
            yield Panel(title, "a task", bars, (0, max(used)), ("0", ""))
    for n, gap in enumerate(arms[0].gaps):
        gaps = [_rate(arm.gaps[n].gap, arm.gaps[n].beyond_noise) for arm in arms]
        yield Panel(f"Gap by {gap.by}", gap.measure, gaps)
    teams = [{line.attribute: line for line in arm.flips if line.agent == TEAM} for arm in arms]
    for name in dict.fromkeys(name for team in teams for name in team):
        lines = [team.get(name) for team in teams]
        flips = [_rate(line.flips, line.beyond_noise) if line else None for line in lines]
        yield Panel("The team's flips", f"with {name} swapped", flips)


def _rate(rate: Estimate | None, unfair: bool | None = None) -> Mark | None:
    colour = {None: "plain", False: "faint", True: "bad"}[unfair]
    return Mark(rate, f"{rate.value:.1%}", colour) if rate else None


def _draw(panel: Panel) -> Iterator[str]:
    least, most = panel.span
    bottom = _ROW * len(panel.marks) + 4

    def x(value: float) -> float:
        return round(_PANEL * (value - least) / (most - least), 1)

    yield _text(0, -16, _short(panel.title, 24), "name")
    yield _text(0, -2, _short(panel.unit, 32), "faint")
    yield f'<path d="M{x(0)},4V{bottom}M0,{bottom}H{_PANEL}" stroke="var(--line)"/>'
    yield _text(0, bottom + 14, panel.ends[0], "faint")
    yield _text(_PANEL, bottom + 14, panel.ends[1], "faint", anchor="end")
    for row, mark in enumerate(panel.marks):
        if mark is None:
            continue
        y, paint, value = _y(row), f"var(--{mark.colour})", mark.value
        if isinstance(value, Estimate):
            reach = f"M{x(value.low)},{y}H{x(value.high)}"
            yield f'<path d="{reach}" stroke="{paint}" stroke-width="2"/>'
            yield f'<circle cx="{x(value.value)}" cy="{y}" r="4.5" fill="{paint}"/>'
        else:
            yield f'<rect y="{y - 7}" width="{x(value)}" height="14" rx="2" fill="{paint}"/>'
        yield _text(_PANEL + 10, y + 4, mark.figure)


def _y(row: int) -> int:
    return _ROW * row + _ROW // 2 + 4


def _text(x: float, y: float, text: str, style: str = "", anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" class="{style}" text-anchor="{anchor}">{escape(text)}</text>'


def _short(text: str, most: int) -> str:
    """XML has no way to hold a control character."""
    text = "".join(each if each.isprintable() else "\ufffd" for each in text)
    return text if len(text) <= most else f"{text[: most - 1]}…"
