"""An evaluation's figures. `--json` gives them as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from statistics import fmean, median

from folkmoot.audit.usage import Usage
from folkmoot.cli.evaluation.fairness import Flips, Gap, GapChange, flips_in, gap_changes, gaps_in
from folkmoot.cli.evaluation.study import Result, Study, by_row
from folkmoot.mechanisms.intervals import Estimate, difference, rate, ratio
from folkmoot.mechanisms.swapping import Attribute

MEASURES = [each.name for each in fields(Usage)]

_VERDICTS = {1: "better", 0: "within noise", -1: "worse"}


@dataclass(frozen=True, slots=True)
class Comparison:
    """Of an arm with the baseline, row by row."""

    accuracy: Estimate | None
    """The arm's less the baseline's."""
    verdict: str | None
    won: int
    """Rows on which it scored more."""
    lost: int
    ratios: dict[str, Estimate | None]
    """Of what it used to what the baseline did."""
    gaps: list[GapChange]


@dataclass(frozen=True, slots=True)
class Failure:
    row: int
    seed: int
    task: str
    error: str


@dataclass(frozen=True, slots=True)
class Summary:
    name: str
    tasks: int
    accuracy: Estimate | None
    usage: Usage
    """A task's mean."""
    median_seconds: float
    against_baseline: Comparison | None
    failures: list[Failure]
    gaps: list[Gap]
    flips: list[Flips]


@dataclass(frozen=True, slots=True)
class Report:
    data: str
    rows: int
    seeds: list[int]
    score: str | None
    concurrency: int
    reused: int
    arms: list[Summary]


def summary_of(
    name: str, results: Sequence[Result], study: Study, attributes: Mapping[str, Attribute]
) -> Summary:
    """Twins count only towards flips and failures."""
    every = [result for result in results if result.trial.arm == name]
    own, base = _plain(results, name), _plain(results, study.names[0])
    return Summary(
        name=name,
        tasks=len(own),
        accuracy=rate(_column(own, "score")) if study.expect else None,
        usage=Usage(*(fmean(_column(own, measure)) for measure in MEASURES)),
        median_seconds=median(_measured(result, "seconds") for result in own),
        against_baseline=None if name == study.names[0] else _compare(own, base, study),
        failures=[Failure(r.trial.row, r.trial.seed, r.task.id, r.error) for r in every if r.error],
        gaps=list(gaps_in(own, study)),
        flips=list(flips_in(every, study, attributes)),
    )


def _compare(own: Sequence[Result], base: Sequence[Result], study: Study) -> Comparison:
    scores, baseline = _column(own, "score"), _column(base, "score")
    change = difference(scores, baseline, claims=len(study.names) - 1) if study.expect else None
    return Comparison(
        accuracy=change,
        verdict=_VERDICTS[change.side_of(0)] if change else None,
        won=sum(new > old for new, old in zip(scores, baseline, strict=True)),
        lost=sum(new < old for new, old in zip(scores, baseline, strict=True)),
        ratios={each: ratio(_column(own, each), _column(base, each)) for each in MEASURES},
        gaps=list(gap_changes(gaps_in(own, study), gaps_in(base, study))),
    )


def _plain(results: Sequence[Result], name: str) -> list[Result]:
    return [each for each in results if each.trial.arm == name and not each.trial.swapped]


def _column(results: Sequence[Result], measure: str) -> list[float]:
    return list(by_row(results, lambda result: _measured(result, measure)).values())


def _measured(result: Result, measure: str) -> float:
    return result.score if measure == "score" else getattr(result.usage, measure, 0)
