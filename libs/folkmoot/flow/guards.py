"""What a skill or tool does about untrusted content, what is redacted, and what a step hides."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from folkmoot.flow.fields import Duration, Name, OneOrMore, Section
from folkmoot.wire.content import Json


class Guard(Section):
    approve: Name | None = None
    """The group that may let a call through. With none, it is refused."""
    timeout: Duration | None = None


def _written(value: Json) -> Json:
    if value == "refuse":
        return {}
    if isinstance(value, dict) and value.get("approve"):
        return value
    raise ValueError("a guard is `refuse`, or {approve: GROUP} with a `timeout` if you like")


WrittenGuard = Annotated[Guard, BeforeValidator(_written)]

Sensitive = Literal[
    "secrets", "personal", "names", "places", "emails", "phones", "cards", "ibans", "ips", "ssns"
]
"""`personal` stands for all that follow it."""
Redacted = Annotated[tuple[Sensitive, ...], OneOrMore]


def _attribute(name: str) -> str:
    if not re.fullmatch(r"[\w -]{1,64}", name):
        raise ValueError("name each field alone, as in [gender, age]: it is found at any depth")
    return name


Hidden = Annotated[tuple[Annotated[str, AfterValidator(_attribute)], ...], OneOrMore]
