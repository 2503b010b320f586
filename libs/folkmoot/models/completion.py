"""What a model is asked, and what it answers."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Prompt:
    """One request to a model."""

    messages: tuple[tuple[str, str], ...]
    """The chat so far, as (role, text)."""
    max_tokens: int
    """The most that the answer may take."""
    temperature: float
    """Zero always takes the likeliest token."""
    schema: dict[str, Any] | None = None
    """A JSON Schema for the answer. Some servers ignore it, so use `parse_output` as well."""


@dataclass(frozen=True)
class Completion:
    """A model's answer, in plain JSON values so that it can be journaled."""

    text: str
    """The answer, or the model's reasoning when it gave nothing else."""
    model: str
    """The model that answered, as the server names it."""
    input_tokens: int
    """What the prompt cost; never zero."""
    output_tokens: int
    """What the answer cost; never zero."""
    finish_reason: str
    """As the server gave it: "length" means that the answer was cut off."""
    estimated: bool
    """Whether a count is our estimate, because the server left it out."""
