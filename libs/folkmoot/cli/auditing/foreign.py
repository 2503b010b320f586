"""`blame FILE`, for a run of another system."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from folkmoot.audit.foreign.heuristics import guess
from folkmoot.audit.foreign.judge import Opinion, TooLong, judge
from folkmoot.audit.foreign.reading import MAX_FILE_BYTES, read_run
from folkmoot.audit.foreign.run import Finding, Run
from folkmoot.cli.terminal import say, show, show_json
from folkmoot.models import Completion, Endpoint, ModelClient, parse_output
from folkmoot.project.folder import Project
from folkmoot.project.redaction import Redactor
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import OPERATOR

_DEFAULT, _NO_MODEL = "default", "none"
_PATIENCE_SECONDS = 2
_EXCERPT = 200
_OPINION = TypeAdapter(Opinion)


@dataclass(frozen=True, slots=True)
class Judged:
    finding: Finding
    model: str | None = None
    """As its server names it. None means that the heuristics judged."""


async def blame_file(path: Path, project: Project | None, model: str | None, *, json: bool) -> None:
    run = load_run(path)
    judged = await _judged(run, project, model)
    report = _report(run, judged)
    if json:
        return show_json(report)
    show(f"{report['agent']}, at step {report['step']} (steps 0 to {len(run.steps) - 1})")
    show(f"  step   {report['excerpt']}")
    show(f"  why    {report['reason']}")
    show(f"  judge  {f'the model {judged.model}' if judged.model else 'heuristics, with no model'}")
    if run.trace:
        others = f", one of {run.traces} in the file" if run.traces > 1 else ""
        show(f"  span   {report['span']} of trace {run.trace}{others}")
    return None


def load_run(path: Path) -> Run:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        return read_run(data)
    except FolkmootError as error:
        raise FolkmootError(error.code, f"{path}: {error.message}", error.remedy) from None


def endpoint_at(url: str) -> Endpoint:
    """The key is a setting, since a command line is there for all to see."""
    name, key = (os.environ.get(f"FOLKMOOT_JUDGE_{each}", "") for each in ("MODEL", "KEY"))
    return Endpoint(url, name, key)


async def ask_model(run: Run, endpoint: Endpoint, redact: Sequence[str] = ()) -> Judged:
    answered = ""

    async def ask(request: Json) -> Opinion:
        nonlocal answered
        try:
            completion = Completion.of(await client.send(await Redactor(redact).chat(request)))
        except FolkmootError as error:
            if "too long for the model's context window" in error.message:
                raise TooLong from None
            raise
        answered = completion.model
        return parse_output(completion, _OPINION)

    async with contextlib.aclosing(ModelClient(endpoint, patience=_PATIENCE_SECONDS)) as client:
        finding = await judge(run, ask)
    return Judged(finding, answered or endpoint.name or endpoint.base_url)


async def _judged(run: Run, project: Project | None, model: str | None) -> Judged:
    """A model that was asked for must answer. The default one need not."""
    if model and "://" in model:
        return await ask_model(run, endpoint_at(model))
    if model and model != _NO_MODEL:
        if project is None:
            message = f"--model {model} names a project's model, and there is no project here"
            remedy = "Name its folkmoot.yaml with -f, or give the model's URL."
            raise FolkmootError(Code.BAD_CONFIG, message, remedy)
        return await _by_project(run, project, model)
    if project and not model:
        try:
            if _DEFAULT in project.config.models:
                return await _by_project(run, project, _DEFAULT)
        except FolkmootError as error:
            say(f"using heuristics, as the default model cannot judge: {error}")
    return Judged(guess(run))


async def _by_project(run: Run, project: Project, model: str) -> Judged:
    from folkmoot.sdk.models import Models

    endpoint = Models(project, OPERATOR).endpoint(model)
    say(f"asking the model {model!r} at {endpoint.base_url}")
    return await ask_model(run, endpoint, project.config.models[model].redact)


def _report(run: Run, judged: Judged) -> dict[str, Json]:
    step = run.steps[judged.finding.step]
    text = " ".join(step.text.split())
    report = {
        "agent": step.agent,
        "step": judged.finding.step,
        "reason": judged.finding.reason,
        "judge": "model" if judged.model else "heuristics",
        "model": judged.model,
        "format": run.format,
        "steps": len(run.steps),
        "excerpt": text if len(text) <= _EXCERPT else f"{text[: _EXCERPT - 1]}…",
    }
    if run.trace:
        report |= {"span": step.span, "trace": run.trace, "traces": run.traces}
    return report
