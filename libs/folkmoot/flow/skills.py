"""A skill written in the configuration: its contract, its rules, and a prompt for the rest."""

from collections.abc import Iterator
from typing import Annotated, Self, TypeAlias

from pydantic import AfterValidator, Field, model_validator

from folkmoot.flow.fields import Condition, OneOrMore, Section, Target, UnknownKey
from folkmoot.flow.schema import Schema
from folkmoot.wire.content import Json

_Place: TypeAlias = tuple[str | int, ...]
_FOR_THE_MODEL = {"system", "model", "tools", "max_tokens"}


def _request(needed: str, *others: str) -> AfterValidator:
    """A request to memory, whose values may be expressions."""

    def check(given: dict[str, Json]) -> dict[str, Json]:
        for key in sorted(given.keys() - {needed, *others}):
            raise UnknownKey(key, [needed, *others])
        if needed not in given:
            raise ValueError(f"it needs `{needed}`")
        return given

    return AfterValidator(check)


_Fact = Annotated[dict[str, Json], _request("text", "scope", "key", "data", "replaces")]


class Rule(Section):
    if_: Condition = Field("${true}", alias="if")
    then: Json


class SkillSpec(Section):
    description: str = ""
    """What a model is told when it is given this skill as a tool."""
    input: Schema | None = None
    output: Schema | None = None
    rules: tuple[Rule, ...] = ()
    prompt: str = ""
    system: str = ""
    model: str = "default"
    tools: tuple[Target, ...] = ()
    max_tokens: int = Field(512, ge=1)
    ensure: Annotated[tuple[Condition, ...], OneOrMore] = ()
    """Each objects to an answer by giving false, or a reason."""

    recall: (
        Annotated[dict[str, Json], _request("query", "scope", "tokens", "limit", "least")] | None
    ) = None
    """What it finds is the variable `recalled`."""
    history: Annotated[dict[str, Json], _request("conversation", "tokens")] | None = None
    remember: Annotated[tuple[_Fact, ...], OneOrMore] = ()
    """Written once it has an answer that meets its conditions."""

    @model_validator(mode="after")
    def _answers(self) -> Self:
        if not self.prompt and (idle := sorted(_FOR_THE_MODEL & self.model_fields_set)):
            raise ValueError(f"`{idle[0]}` needs a `prompt`")
        return self

    def templates(self) -> Iterator[tuple[_Place, Json, tuple[str, ...]]]:
        """All that may hold expressions: its place in the skill, and the variables that it sees."""
        read = {"recalled": self.recall, "history": self.history}
        seen = ("input", *(name for name in read if read[name]))
        for n, rule in enumerate(self.rules):
            yield ("rules", n, "if"), rule.if_, seen
            yield ("rules", n, "then"), rule.then, seen
        yield ("prompt",), self.prompt, seen
        yield ("system",), self.system, seen
        yield ("recall",), self.recall, ("input",)
        yield ("history",), self.history, ("input",)
        for n, fact in enumerate(self.remember):
            yield ("remember", n), fact, ("input", "output")
        for n, condition in enumerate(self.ensure):
            yield ("ensure", n), condition, ("input", "output")
