"""A part in a pattern, which a skill or any step may play."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, PlainValidator

from folkmoot.flow.fields import OneOrMore
from folkmoot.flow.steps.ask import Ask
from folkmoot.flow.steps.step import Scope, Step, parse_step
from folkmoot.protocols.offers import SKILL, offers
from folkmoot.wire.content import Json

MOST_SEATS = 64


def parse_role(value: Json) -> Step:
    if not isinstance(value, str | dict):
        raise ValueError("this is a skill's name, or a step such as {ask: draft, retry: 2}")
    return parse_step({"ask": value} if isinstance(value, str) else value)


Role = Annotated[Step, PlainValidator(parse_role)]
Roles = Annotated[list[Role], OneOrMore, Field(min_length=1, max_length=MOST_SEATS)]


def takes_a_form(role: Step, scope: Scope) -> bool:
    """A flow would pass a form on to each of its skills, whose answers its steps rely on."""
    if not isinstance(role, Ask):
        return False
    agent, _, skill = role.ask.rpartition(".")
    return offers(scope.job, skill, agent)[0].kind == SKILL


def check_seats(roles: Sequence[Step], n: int | None) -> None:
    if (seats := len(roles) * (n or 1)) > MOST_SEATS:
        raise ValueError(f"this makes {seats} seats, and the limit is {MOST_SEATS}. Lower `n`")
