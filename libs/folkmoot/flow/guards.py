"""What a skill or tool does about untrusted content, and what is redacted on the way out."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from folkmoot.flow.fields import Duration, Name, Section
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
Redacted = Annotated[
    tuple[Sensitive, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
