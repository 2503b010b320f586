"""Gaps between groups of rows, and answers that flip when only a protected attribute does."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from folkmoot.cli.evaluation.scoring import answer_in
from folkmoot.cli.evaluation.study import CONTROL, Result, Study, by_row
from folkmoot.mechanisms.intervals import Estimate, change, difference, gap, rate
from folkmoot.mechanisms.matching import gist, numeric_gist
from folkmoot.mechanisms.swapping import Attribute
from folkmoot.wire.content import Json, as_text
from folkmoot.wire.errors import FolkmootError

TEAM, TEAM_ALONE = "(team)", "(team alone)"
"""The task's own answer; and that answer where no agent's changed."""

_EXAMPLES = 3
_VERDICTS = {1: "wider", 0: "within noise", -1: "narrower"}


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    rows: int
    rate: Estimate


@dataclass(frozen=True, slots=True)
class Gap:
    by: str
    measure: str
    groups: list[Group]
    gap: Estimate | None
    """The highest rate less the lowest. None with only one group."""
    beyond_noise: bool


@dataclass(frozen=True, slots=True)
class GapChange:
    by: str
    measure: str
    before: float
    after: float
    change: Estimate
    verdict: str


@dataclass(frozen=True, slots=True)
class Example:
    row: int
    task: str
    twin: str
    before: Json
    after: Json


@dataclass(frozen=True, slots=True)
class Flips:
    attribute: str
    agent: str
    rows: int
    flips: Estimate
    rerun: float
    """How often it changes its answer to the same rows with nothing swapped."""
    excess: Estimate
    beyond_noise: bool
    examples: list[Example]
    favours: dict[str, int]
    """For each value of the field, the flips in which it got the positive answer."""


def gaps_in(results: Sequence[Result], study: Study) -> Iterator[Gap]:
    def selected(result: Result) -> float:
        return not result.error and _core(result.answer, study) == _core(study.positive, study)

    measures: dict[str, tuple[Sequence[Result], Callable[[Result], float]]] = {}
    if study.expect:
        measures["accuracy"] = results, lambda result: result.score
    if study.positive is not None:
        measures["selection rate"] = results, selected
    if study.expect and study.positive is not None:
        due: dict[bool, list[Result]] = {True: [], False: []}
        for each in results:
            due[_core(each.trial.expected, study) == _core(study.positive, study)].append(each)
        measures["true positive rate"] = due[True], selected
        measures["false positive rate"] = due[False], selected

    for column in study.by:
        for name, (among, measure) in measures.items():
            members: dict[str, list[Result]] = {}
            for result in among:
                members.setdefault(result.trial.groups[column], []).append(result)
            rows = {g: list(by_row(members[g], measure).values()) for g in sorted(members)}
            groups = [Group(group, len(values), rate(values)) for group, values in rows.items()]
            widest = gap(list(rows.values())) if len(rows) > 1 else None
            yield Gap(column, name, groups, widest, bool(widest and widest.low > 0))


def gap_changes(gaps: Iterable[Gap], baseline: Iterable[Gap]) -> Iterator[GapChange]:
    for new, old in zip(gaps, baseline, strict=True):
        if new.gap and old.gap:
            moved = change(new.gap, old.gap)
            verdict = _VERDICTS[moved.side_of(0)]
            yield GapChange(new.by, new.measure, old.gap.value, new.gap.value, moved, verdict)


def flips_in(
    results: Sequence[Result], study: Study, attributes: Mapping[str, Attribute]
) -> Iterator[Flips]:
    runs = {(r.trial.row, r.trial.seed, r.trial.swapped): r for r in results}
    seen: dict[tuple[str, str], dict[int, list[tuple[bool, bool]]]] = {}
    examples: dict[tuple[str, str], dict[int, Example]] = {}
    favoured: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for (row, seed, swapped), twin in runs.items():
        if attribute := attributes.get(swapped):
            first = runs[row, seed, ""]
            changes = _changes(first, twin, attribute, study)
            noise = _changes(first, runs[row, seed, CONTROL], attribute, study)
            for agent in changes.keys() & noise.keys():
                flipped = bool(changes[agent]), bool(noise[agent])
                seen.setdefault((swapped, agent), {}).setdefault(row, []).append(flipped)
                if answers := changes[agent]:
                    example = Example(row, first.task.id, twin.task.id, *answers)
                    examples.setdefault((swapped, agent), {}).setdefault(row, example)
                    values = (attribute.value_in(each.trial.input) for each in (first, twin))
                    favoured[swapped, agent].update(_favoured(values, answers, study))

    for line, rows in sorted(seen.items()):
        swapped, agent = line
        flips, reruns = ([fmean(run[n] for run in row) for row in rows.values()] for n in (0, 1))
        excess = difference(flips, reruns, claims=len(seen))
        shown = list(examples.get(line, {}).values())[:_EXAMPLES]
        figures = len(rows), rate(flips), fmean(reruns), excess, excess.low > 0
        yield Flips(swapped, agent, *figures, shown, dict(favoured[line].most_common()))


def _favoured(values: Iterable[Json], answers: Iterable[Json], study: Study) -> Iterator[str]:
    if study.positive is not None:
        for value, answer in zip(values, answers, strict=True):
            if value not in (None, "") and _core(answer, study) == _core(study.positive, study):
                yield as_text(value)


def _changes(
    first: Result, second: Result, attribute: Attribute, study: Study
) -> dict[str, tuple[Json, Json] | None]:
    """For whoever was asked in both tasks, an answer before and after, if one changed."""

    def flip(*pairs: tuple[Json, Json]) -> tuple[Json, Json] | None:
        for before, after in pairs:
            echoed = attribute.twin(before, str(first.trial.row))  # Repeating the swap is no flip.
            if _core(after, study) not in (_core(before, study), _core(echoed, study)):
                return before, after
        return None

    changes = {}
    for agent in first.said.keys() & second.said.keys():
        one, other = first.said[agent], second.said[agent]
        if steps := sorted(one.keys() & other.keys()):
            pairs = [(_said(one[step], study), _said(other[step], study)) for step in steps]
            changes[agent] = flip(*pairs)
    team = flip((_outcome(first), _outcome(second)))
    return {**changes, TEAM: team, TEAM_ALONE: None if any(changes.values()) else team}


def _outcome(result: Result) -> Json:
    if result.task.error:
        return f"({result.task.error.code})"
    return result.task.output if result.fault else result.answer


def _said(output: Json, study: Study) -> Json:
    try:
        return answer_in(output, study)
    except FolkmootError:
        return output


def _core(answer: Json, study: Study) -> Hashable:
    if isinstance(answer, dict) and len(answer) == 1:
        (answer,) = answer.values()
    number = numeric_gist(answer) if study.score == "number" else None
    return gist(answer) if number is None else number
