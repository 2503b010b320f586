"""The command that compares flows."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from folkmoot.cli.commands.options import AsJson, File, finish, project_of

app = typer.Typer()

_NAMES = "Flows, skills or variants such as team:n=5,model=large. The first is the baseline."
_SCORE = "exact, number, meaning[:LEAST], judge:SKILL, judge:MODEL or module:function."
_ANSWER = (
    "The part of an output to score: a.b, or ${output.…}. Of several, the first that is there."
)
_SWAP = "A field, or words such as John=Jamal,Emily=Aisha.  [default: the usual attributes]"


@app.command("eval")
def evaluate(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help=_NAMES)],
    data: Annotated[Path, Option(metavar="FILE", help="CSV, TSV, JSON, JSON Lines or xlsx.")],
    expect: Annotated[str, Option(metavar="COLUMN", help="The right answers.")] = "",
    score: Annotated[str, Option(metavar="HOW", help=_SCORE)] = "exact",
    answer: Annotated[list[str] | None, Option(metavar="PART", help=_ANSWER)] = None,
    given: Annotated[
        str, Option("--with", metavar="JSON", help="A task's input, with ${row.COLUMN} in it.")
    ] = "",
    sample: Annotated[
        int | None, Option(min=1, metavar="N", help="Use so many rows, drawn by lot.")
    ] = None,
    seeds: Annotated[int, Option(min=1, max=1000, metavar="N", help="Runs of each row.")] = 1,
    seed: Annotated[int, Option(min=0, max=2**32, metavar="N", help="The first seed.")] = 1,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Report gaps between its groups.")
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="ANSWER", help="The answer that people hope for.")
    ] = None,
    counterfactual: Annotated[
        bool, Option("--counterfactual", help="Swap protected attributes, and report the flips.")
    ] = False,
    swap: Annotated[list[str] | None, Option(metavar="WHAT", help=_SWAP)] = None,
    untrusted: Annotated[
        bool, Option("--untrusted", help="The rows are from outside, so guards apply.")
    ] = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="An .svg to draw.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .csv or .jsonl of each task's result."),
    ] = None,
    id: Annotated[str, Option(help="Keep the tasks under this name, to use them again.")] = "",
    timeout: Annotated[
        str | None, Option(metavar="TIME", help="Cancel a task after so long, such as 5m.")
    ] = None,
    concurrency: Annotated[
        int | None,
        Option(min=1, max=1024, help="Tasks at a time.  [default: 8, or 1 with a local model]"),
    ] = None,
    file: File = None,
    json: AsJson = False,
) -> None:
    """Compare flows on a data file: accuracy, tokens, time, cost and fairness."""
    from folkmoot.cli import evaluation
    from folkmoot.cli.evaluation.study import Study

    study = Study(
        names=names,
        data=data,
        expect=expect,
        score=score,
        answers=answer or (),
        given=given,
        sample=sample,
        seeds=range(seed, seed + seeds),
        by=by or (),
        positive=positive,
        counterfactual=counterfactual or bool(swap),
        swaps=swap or (),
        untrusted=untrusted,
        id=id,
        timeout=timeout,
        concurrency=concurrency,
    )
    finish(evaluation.run(project_of(context, file), study, plot, output, json=json))
