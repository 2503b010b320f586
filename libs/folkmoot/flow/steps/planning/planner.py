"""What `plan` and `auto` share: the skills and patterns that they put on the menu."""

from typing import Literal, Self

from pydantic import model_validator

from folkmoot.flow.steps.pattern import Pattern, is_cached
from folkmoot.flow.steps.planning.menu import PATTERNS, Menu, Patterns, Skills, nested
from folkmoot.flow.steps.step import Scope, Step
from folkmoot.wire.content import Json


class Planner(Step):
    skills: Skills = ()
    patterns: Patterns = PATTERNS
    handoff: Literal["text", "kv"] = "text"
    """For each of the patterns that has none in its settings."""

    @model_validator(mode="after")
    def _can_hand_off(self) -> Self:
        if self.handoff == "kv" and not self.cached_patterns("_"):
            raise ValueError("a cache passes only within a pattern. Offer one in `patterns`")
        return self

    @property
    def settings(self) -> dict[str, dict[str, Json]]:
        shared = {name: {"handoff": "kv"} for name in PATTERNS if self.handoff == "kv"}
        return {name: {**shared.get(name, {}), **own} for name, own in self.patterns.items()}

    def menu(self, scope: Scope) -> Menu:
        return Menu.look_up(scope.job, self.skills, self.settings, scope.given)

    def cached_patterns(self, skill: str) -> list[Pattern]:
        """Each way in which the skill may come to be asked by cache."""
        steps = (nested(skill, [name], self.settings) for name in self.patterns)
        return list(filter(is_cached, steps))
