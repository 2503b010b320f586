"""`eval`: run flows on a data file, score their answers, and compare them."""

import contextlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from folkmoot.cli.evaluation.arms import arm_of
from folkmoot.cli.evaluation.cases import trials_of
from folkmoot.cli.evaluation.plot import svg
from folkmoot.cli.evaluation.report import MEASURES, Report, summary_of
from folkmoot.cli.evaluation.running import Runner, edition_of, unapplied
from folkmoot.cli.evaluation.scoring import mark, scorer_of
from folkmoot.cli.evaluation.study import Result, Study, mistake
from folkmoot.cli.evaluation.tables import tell
from folkmoot.cli.terminal import FAILED, compact, counted, say, show_json
from folkmoot.host.caller import Caller
from folkmoot.host.directory import fetch_roster
from folkmoot.project.folder import Project
from folkmoot.protocols.roster import Roster
from folkmoot.rows import write_rows
from folkmoot.sdk.client import operator
from folkmoot.wire.content import Json

_COLUMNS = ("name", "row", "seed", "swapped", "task", "state", "score", "answer", "expected")


async def run(
    project: Project, study: Study, plot: Path | None, output: Path | None, *, json: bool
) -> int:
    _require_writable(study.data, plot, output)
    async with operator(project.without_secrets()) as caller, contextlib.AsyncExitStack() as held:
        columns = *_COLUMNS, "input", "output", *MEASURES, "error"
        save = held.enter_context(write_rows(output, columns)) if output else None
        report, results = await evaluate(project, caller, study)
        if json:
            show_json(asdict(report))
        else:
            tell(report)
        if plot:
            plot.write_text(svg(report), encoding="utf-8")
        if save:
            for result in results:
                save(_line(result))
    return FAILED if any(result.error for result in results) else 0


async def evaluate(project: Project, caller: Caller, study: Study) -> tuple[Report, list[Result]]:
    for path in unapplied(project, await fetch_roster(caller.member) or Roster()):
        say(f"warning: {path} was saved after the stack read it. `folkmoot apply` takes that up.")
    arms = [await arm_of(name, project, caller) for name in study.names]
    planned = {arm.label: trials_of(study, arm) for arm in arms}
    trials = [trial for own, _ in planned.values() for trial in own]
    runner = Runner(project, caller, study, await edition_of(caller))
    async with scorer_of(study, runner) as scorer:
        say(f"{counted(len(trials), 'task')}, with inputs such as {compact(trials[0].input, 120)}")
        results = await runner.run(arms, trials)
        # Only now may a judge be told the right answers: it is an agent, and could remember them.
        await runner.each(results, partial(mark, study=study, scorer=scorer), "scores")

    report = Report(
        data=study.data.name,
        rows=len({trial.row for trial in trials}),
        seeds=list(study.seeds),
        score=study.score if study.expect else None,
        concurrency=runner.concurrency,
        reused=runner.reused,
        arms=[summary_of(name, results, study, swapped) for name, (_, swapped) in planned.items()],
    )
    _advise(report, results)
    if not any(result.fault for result in results):  # Else a rerun need only score them again.
        runner.finish()
    return report, results


def _advise(report: Report, results: Sequence[Result]) -> None:
    if report.reused:
        say(f"{counted(report.reused, 'task')} had been started before, and did not run again")
    for arm in report.arms:
        own = [r for r in results if r.trial.arm == arm.name and not (r.error or r.trial.swapped)]
        if own and arm.accuracy and not arm.accuracy.value:
            said, right = compact(own[0].answer, 80), compact(own[0].trial.expected, 80)
            say(f"{arm.name} is never right: it said {said} for {right}. See --answer and --score.")
        outputs = {(result.trial.row, compact(result.task.output)) for result in own}
        if len(own) > len(outputs) == report.rows:
            say(f"{arm.name} answers alike with every seed, as a model does at temperature 0")


def _require_writable(data: Path, plot: Path | None, output: Path | None) -> None:
    if plot and plot.suffix.lower() != ".svg":
        raise mistake(f"{plot} is of no format that is drawn", "End its name with .svg.")
    for path in filter(None, (plot, output)):
        if path.is_dir() or not path.parent.is_dir():
            raise mistake(f"{path} cannot be written", "Name a file in a folder that exists.")
        if path.exists() and data.exists() and path.samefile(data):
            raise mistake(f"{path} is the data", "Name another file.")
    if data.exists() and not data.is_file():
        raise mistake(f"{data} is no file", "The data is read more than once, so save it first.")


def _line(result: Result) -> dict[str, Json]:
    trial, task = result.trial, result.task
    scored = trial.expected is not None and not trial.swapped
    return {
        "name": trial.arm,
        "row": trial.row,
        "seed": trial.seed,
        "swapped": trial.swapped or None,
        "task": task.id or None,
        "state": task.state,
        "score": result.score if scored else None,
        "answer": result.answer,
        "expected": trial.expected,
        "input": trial.input,
        "output": task.output,
        **{measure: getattr(result.usage, measure, None) for measure in MEASURES},
        "error": result.error or None,
    }
