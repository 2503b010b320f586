"""From a data file to the tasks to run. The right answer is taken out before anything else."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from folkmoot.cli.evaluation.arms import Arm
from folkmoot.cli.evaluation.study import CONTROL, Study, Trial, mistake
from folkmoot.cli.running.tasks import parse_json
from folkmoot.flow.expressions import expressions_in, render
from folkmoot.mechanisms.matching import gist
from folkmoot.mechanisms.swapping import PROTECTED, WORDS, Attribute, pairs_in
from folkmoot.rows import read_rows
from folkmoot.wire.content import Json, as_text, token
from folkmoot.wire.errors import FolkmootError

MAX_ROWS = 100_000
NO_GROUP = "(none)"

_NOTHING = re.compile(r"\s*(#N/A|#NAME\?|#(DIV/0|NULL|NUM|REF|VALUE)!)?\s*")
"""An empty cell, or a spreadsheet's error."""
_MARKED = re.compile(r"\d[,'\u2019\s]\d|[\uff10-\uff19]")


@dataclass(frozen=True, slots=True)
class Case:
    number: int
    row: dict[str, Json]
    """Without the right answer."""
    expected: Json
    groups: dict[str, str]


def trials_of(study: Study, arm: Arm) -> tuple[list[Trial], dict[str, Attribute]]:
    """Every task of one arm, and the attributes that are swapped in its twins."""
    template = _template(study.given)
    schema = _schema(study, arm, template)
    cases = _read(study, schema)
    if any(isinstance(case.expected, str) and _MARKED.search(case.expected) for case in cases):
        # If they are all numbers, the whole column tells whether 4.500 goes with 1.200,5.
        schema["properties"][study.expect] = {"type": "number"}
        with contextlib.suppress(FolkmootError):
            cases = _read(study, schema)
    attributes = list(_attributes(study, cases)) if study.counterfactual else []
    if study.sample:
        cases = sorted(cases, key=lambda case: token(str(case.number)))[: study.sample]

    trials = []
    for case in cases:
        try:
            input = _input(case.row, arm, template)
            twins = {
                each.name: _input(each.twin(case.row, str(case.number)), arm, template)
                for each in attributes
            }
        except FolkmootError as error:
            place = f"{study.data}, row {case.number}"
            raise mistake(f"{place}: {error.message}", error.remedy) from None
        twins = {name: twin for name, twin in twins.items() if twin != input}
        for seed in study.seeds:
            first = Trial(arm.label, case.number, seed, input, case.expected, case.groups)
            trials.append(first)
            trials += [replace(first, swapped=CONTROL)] if twins else []
            trials += [replace(first, input=twin, swapped=name) for name, twin in twins.items()]

    swapped = {trial.swapped for trial in trials}
    missing = [each.name for each in attributes if each.name not in swapped]
    if study.counterfactual and (missing if study.swaps else CONTROL not in swapped):
        what = missing[0] if study.swaps else "a protected attribute"
        raise mistake(
            f"no input of {arm.label} holds {what} to swap",
            "Give --swap a field of the input that has two values or more, or words: he=she.",
        )
    return trials, {each.name: each for each in attributes if each.name in swapped}


def _template(given: str) -> Json:
    if not given:
        return None
    return parse_json(given, "--with") if given.lstrip().startswith(("{", "[", '"')) else given


def _schema(study: Study, arm: Arm, template: Json) -> Json:
    """Of a row. It lets columns be found however they are spelled, and types their cells."""
    own = (arm.schema or {}) if template is None else {}
    if study.expect in own.get("required", ()):
        raise mistake(
            f"{arm.name} takes {study.expect!r} as input, and would be told the right answer",
            "Keep the right answers in a column of another name.",
        )
    paths = [path for each in expressions_in(template) for path in each.paths]
    used = [path[1] for path in paths if path[0] == "row" and path[1:]]
    if study.expect in used:
        raise mistake("--with would tell the agents the right answer", "Leave that column out.")
    needed = [name for name in (study.expect, *study.by) if name]
    fields = dict.fromkeys([*used, *study.by], True) | own.get("properties", {})
    return {
        "$defs": own.get("$defs", {}),
        "properties": fields | ({study.expect: True} if study.expect else {}),
        "required": [*own.get("required", ()), *needed],
    }


def _read(study: Study, schema: Json) -> list[Case]:
    """A bad row stops it all, as figures from part of a file would pass for the whole's."""
    cases = []
    spellings: dict[object, str] = {}
    for row in read_rows(study.data, schema):
        place = f"{study.data}, row {row.number}"
        if row.problem:
            raise mistake(row.problem)
        if not isinstance(row.value, dict):
            raise mistake(f"{place}: this is not an object", 'Write {"column": value}.')
        if row.number > MAX_ROWS:
            raise mistake(f"{study.data} has over {MAX_ROWS:,} rows", "Use a part of it.")
        groups = {}
        for column in study.by:
            name = NO_GROUP if _blank(row.value[column]) else as_text(row.value[column]).strip()
            groups[column] = spellings.setdefault((column, gist(name)), name)
        expected = row.value.pop(study.expect) if study.expect else None
        if study.expect and _blank(expected):
            remedy = "Fill it in, or delete the row."
            raise mistake(f"{place}: there is no right answer under {study.expect!r}", remedy)
        cases.append(Case(row.number, row.value, expected, groups))
    return cases


def _blank(value: Json) -> bool:
    return value is None or (isinstance(value, str) and bool(_NOTHING.fullmatch(value)))


def _input(row: dict[str, Json], arm: Arm, template: Json) -> Json:
    """Only the fields that are asked for, as other columns may give the answer away."""
    if template is not None:
        return render(template, {"row": row})
    schema = arm.schema or {}
    if named := {*schema.get("properties", ()), *schema.get("required", ())}:
        return {name: value for name, value in row.items() if name in named}
    if schema.get("type", "object") == "object":
        return row
    if len(row) != 1:
        message = f"{arm.name} takes one value, and there are {len(row)} columns"
        raise mistake(message, "Name one: --with '${row.COLUMN}'.")
    (value,) = row.values()
    typed = isinstance(value, str) and "string" not in schema["type"]
    return parse_json(value, "the input") if typed else value


def _attributes(study: Study, cases: Sequence[Case]) -> Iterator[Attribute]:
    rows = [case.row for case in cases]
    names = list(study.swaps)
    if not names:  # Gender and sex share their words, so one of them is enough.
        spare = "gender" if Attribute.found_in("sex", rows, {}).values else "sex"
        names = [
            name for name in PROTECTED if name != spare or Attribute.found_in(name, rows, {}).values
        ]
    for name in dict.fromkeys(names):
        pairs = name if "=" in name else WORDS.get(name.lower())
        try:
            yield Attribute.found_in(name, rows, pairs_in(pairs) if pairs else {})
        except ValueError as error:
            raise mistake(f"--swap: {error}", "Write it like John=Jamal,Emily=Aisha.") from None
