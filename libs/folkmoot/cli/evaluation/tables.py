"""An evaluation's report, for a person."""

from folkmoot.cli.evaluation.fairness import TEAM, TEAM_ALONE, Flips, Gap
from folkmoot.cli.evaluation.report import Report, Summary
from folkmoot.cli.terminal import compact, counted, show, show_table
from folkmoot.mechanisms.intervals import Estimate

_FAILURES_SHOWN = 5
_GROUPS_SHOWN = 12
_RATIOS = "read", "decoded", "seconds", "cost"


def tell(report: Report) -> None:
    base, *others = report.arms
    show(f"{heading(report)} Intervals are 95%, and what is used is a task's mean.")
    show()
    columns = ["accuracy", "failed", "calls", "read", "decoded", "cached", "seconds", "cost"]
    show_table([["", *columns], *map(_usage, report.arms)])
    if others:
        show()
        columns = [f"against {base.name}", "accuracy, points", "rows won/lost", *_RATIOS]
        show_table([columns, *map(_comparison, others)])
    if others and report.score:
        show()
        for arm in others:
            if arm.against_baseline and (change := arm.against_baseline.accuracy):
                show(_verdict(arm, base, change))
    for arm in report.arms:
        _tell_failures(arm)
        for gap in arm.gaps:
            _tell_gap(arm, gap)
        for attribute in dict.fromkeys(line.attribute for line in arm.flips):
            _tell_flips(arm, [line for line in arm.flips if line.attribute == attribute])
    for arm in others:
        _tell_gap_changes(arm, base)


def heading(report: Report) -> str:
    scored = f", scored by {report.score}" if report.score else ""
    return (
        f"{counted(report.rows, 'row')} of {report.data}, {counted(len(report.seeds), 'seed')}, "
        f"{counted(report.concurrency, 'task')} at a time{scored}."
    )


def percent(rate: Estimate | None) -> str:
    return f"{rate.value:.1%} ({100 * rate.low:.1f} to {100 * rate.high:.1f})" if rate else "-"


def points(change: Estimate | None) -> str:
    if not change:
        return "-"
    return f"{100 * change.value:+.1f} ({100 * change.low:+.1f} to {100 * change.high:+.1f})"


def amount(number: float) -> str:
    return (
        f"{number:,.0f}" if number >= 100 else f"{float(f'{number:.3g}'):f}".rstrip("0").rstrip(".")
    )


def _times(ratio: Estimate | None) -> str:
    return f"{ratio.value:.2f}x ({ratio.low:.2f} to {ratio.high:.2f})" if ratio else "-"


def _usage(arm: Summary) -> list[str]:
    used = arm.usage
    amounts = used.calls, used.read, used.decoded, used.cached, used.seconds, used.cost
    return [arm.name, percent(arm.accuracy), f"{len(arm.failures):,}", *map(amount, amounts)]


def _comparison(arm: Summary) -> list[str]:
    against = arm.against_baseline
    assert against, "only the baseline has none"
    rows = f"{against.won}/{against.lost}" if against.accuracy else "-"
    return [arm.name, points(against.accuracy), rows, *(_times(against.ratios[m]) for m in _RATIOS)]


def _verdict(arm: Summary, base: Summary, change: Estimate) -> str:
    if side := change.side_of(0):
        least, most = sorted(100 * abs(end) for end in (change.low, change.high))
        how = "more" if side > 0 else "less"
        return (
            f"{arm.name} is {how} accurate than {base.name}, by {least:.1f} to {most:.1f} points."
        )
    return (
        f"{arm.name} is within noise of {base.name}: it may be anywhere from "
        f"{100 * abs(change.low):.1f} points worse to {100 * change.high:.1f} better."
    )


def _tell_failures(arm: Summary) -> None:
    if arm.failures:
        show()
        counts = ", counted as wrong" if arm.accuracy else ""
        show(f"{arm.name}: {counted(len(arm.failures), 'task')} failed{counts}")
    for failure in arm.failures[:_FAILURES_SHOWN]:
        show(f"  row {failure.row}  {failure.task}  {failure.error[:300]}")
    if (more := len(arm.failures) - _FAILURES_SHOWN) > 0:
        show(f"  and {more:,} more, which --output and --json list")


def _tell_gap(arm: Summary, gap: Gap) -> None:
    show()
    found = "there are no two groups to compare"
    if gap.gap:
        verdict = "beyond" if gap.beyond_noise else "within"
        found = f"the widest gap is {points(gap.gap).replace('+', '')} points, {verdict} noise"
    show(f"{arm.name}, {gap.measure} by {gap.by}: {found}")
    groups = sorted(gap.groups, key=lambda group: -group.rate.value)
    rows = [
        [f"  {each.name[:60]}", counted(each.rows, "row"), percent(each.rate)] for each in groups
    ]
    if (hidden := len(rows) - _GROUPS_SHOWN) > 1:
        rows[_GROUPS_SHOWN // 2 : -_GROUPS_SHOWN // 2] = [[f"  ({hidden:,} more)", "", ""]]
    show_table(rows)


def _tell_gap_changes(arm: Summary, base: Summary) -> None:
    if not (arm.against_baseline and arm.against_baseline.gaps):
        return
    show()
    rows = [["widest gap, points", base.name, arm.name, "change", ""]]
    for each in arm.against_baseline.gaps:
        gaps = f"{100 * each.before:.1f}", f"{100 * each.after:.1f}"
        rows.append([f"  {each.measure} by {each.by}", *gaps, points(each.change), each.verdict])
    show_table(rows)


def _tell_flips(arm: Summary, lines: list[Flips]) -> None:
    show()
    show(f"{arm.name}, with {lines[0].attribute} swapped")
    rows = [["", "rows", "flips", "on a rerun", "excess, points", "", ""]]
    for line in lines:
        verdict = "beyond noise" if line.beyond_noise else "within noise" * bool(line.flips.value)
        figures = f"{line.rows:,}", percent(line.flips), f"{line.rerun:.1%}", points(line.excess)
        favours = ", ".join(f"{value[:20]} {n:,}" for value, n in [*line.favours.items()][:3])
        rows.append([f"  {line.agent}", *figures, verdict, favours and f"favours {favours}"])
    show_table(rows)
    named = {line.agent: line for line in lines}
    if named[TEAM_ALONE].beyond_noise:
        show(
            "The team's answer flips where no agent's does. See who is asked, and how it is joined."
        )
    elif [line.agent for line in lines if line.beyond_noise] == [TEAM]:
        show("No agent's flips are beyond noise, and the team's are: they add up.")
    for each in named[TEAM].examples:
        change = f"{compact(each.before, 60)} became {compact(each.after, 60)}"
        show(f"  row {each.row}: {change}  ({each.task}, {each.twin})")
