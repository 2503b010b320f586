"""What the user asked of an evaluation, and what comes of each of its tasks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from folkmoot.audit.usage import Usage
from folkmoot.flow.fields import milliseconds
from folkmoot.host.task import Task
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

CONTROL = "(nothing)"
"""What is swapped in a row's rerun, which shows how often an answer changes by itself."""


@dataclass(frozen=True, slots=True)
class Study:
    """The command's flags."""

    names: Sequence[str]
    data: Path
    expect: str = ""
    score: str = "exact"
    answers: Sequence[str] = ()
    given: str = ""
    sample: int | None = None
    seeds: Sequence[int] = (1,)
    by: Sequence[str] = ()
    positive: str | None = None
    counterfactual: bool = False
    swaps: Sequence[str] = ()
    untrusted: bool = False
    id: str = ""
    timeout: str | None = None
    concurrency: int | None = None

    def __post_init__(self) -> None:
        if not (self.expect or self.counterfactual or self.positive):
            raise mistake("there is nothing to score", "Name the right answers: --expect COLUMN.")
        if self.positive is not None and not (self.by or self.counterfactual):
            raise mistake("--positive goes with --by or --counterfactual", "Add one of them.")
        if self.by and not (self.expect or self.positive):
            raise mistake("--by has nothing to compare", "Add --expect or --positive.")
        if twice := [name for name in self.names if self.names.count(name) > 1]:
            raise mistake(f"{twice[0]} is named twice", "To run it more often, use --seeds.")
        if len(self.id) > 64 or not self.id.isprintable():
            raise mistake("--id is text of up to 64 printable characters")

    @property
    def seconds(self) -> float | None:
        try:
            return milliseconds(self.timeout) / 1000 if self.timeout else None
        except ValueError as error:
            raise mistake(f"--timeout: {error}") from None


@dataclass(frozen=True, slots=True)
class Trial:
    """One task to run."""

    arm: str
    """The flow, skill or variant, as the user wrote it."""
    row: int
    seed: int
    input: Json
    expected: Json
    groups: Mapping[str, str]
    swapped: str = ""
    """The attribute in which it differs from the row, if it is a twin."""


@dataclass(slots=True)
class Result:
    trial: Trial
    task: Task
    usage: Usage | None = None
    """None if the task was refused before it began."""
    said: Mapping[str, Mapping[tuple[str, str], Json]] = field(default_factory=dict)
    """Each agent's answers, by step and skill."""
    answer: Json = None
    score: float = 0
    fault: str = ""
    """Why a task that is done could not be scored."""

    @property
    def error(self) -> str:
        return str(self.task.error or self.fault)


def by_row(results: Iterable[Result], measure: Callable[[Result], float]) -> dict[int, float]:
    """Each row's mean over its seeds."""
    rows: dict[int, list[float]] = {}
    for result in results:
        rows.setdefault(result.trial.row, []).append(measure(result))
    return {row: fmean(values) for row, values in sorted(rows.items())}


def mistake(message: str, remedy: str = "") -> FolkmootError:
    return FolkmootError(Code.INVALID_INPUT, message, remedy)
