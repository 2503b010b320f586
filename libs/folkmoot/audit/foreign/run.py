"""A run of another system, whatever its format: all that a judge is allowed to see."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Part: TypeAlias = Literal["work", "direction", "outside"]
"""What a step is to its run: an attempt at the task; setting, planning or handing it out; or the
words of a person or a program, for which no agent answers."""


@dataclass(frozen=True, slots=True)
class Step:
    agent: str
    text: str
    part: Part = "work"
    failure: str = ""
    """How it is known to have failed, if it is."""
    action: str = ""
    """What it did. A later step with the same action and parent is another try."""
    parent: int | None = None
    """The step that it was a part of, or whose code or tool call it ran."""
    span: str = ""


@dataclass(frozen=True, slots=True)
class Run:
    format: Literal["chat", "otlp"]
    steps: tuple[Step, ...]
    task: str = ""
    trace: str = ""
    traces: int = 0
    """How many the file holds, of which this is one."""


@dataclass(frozen=True, slots=True)
class Finding:
    step: int
    reason: str
