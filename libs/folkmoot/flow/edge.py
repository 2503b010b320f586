"""`sources` and `destinations` in `folkmoot.yaml`. No message here quotes a secret or a URL."""

import base64
import re
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from folkmoot.flow.fields import Duration, Name, OneOrMore, Section, SkillName, is_url
from folkmoot.flow.guards import Redacted

OWN_TYPES = "folkmoot."
"""How the types of the platform's own events begin."""
RESULT = f"{OWN_TYPES}task."
"""Before a state, this is the type of a task's ending."""
ALERTED = f"{OWN_TYPES}alert."
"""Before `raised`, `changed` or `cleared`, this is the type of an alert's news."""
BROKERS = {"redis": "stream", "kafka": "topic", "rabbit": "queue"}
"""Each is also the name of an extra. With it is the key that says what to read."""

_LEAST_KEY_BYTES = 16
_SERVERS = re.compile(r"[\w.\[\]:-]+:\d{1,5}(, ?[\w.\[\]:-]+:\d{1,5})*")


def _given(secrets: tuple[str, ...]) -> tuple[str, ...]:
    """An empty one is a setting that is left unset between rotations."""
    return tuple(filter(None, (each.strip() for each in secrets)))


def _url(*schemes: str) -> AfterValidator:
    def check(text: str) -> str:
        if not is_url(text, schemes):
            raise ValueError(f"this is no URL. Write it like {schemes[0]}://HOST:PORT/PATH.")
        return text

    return AfterValidator(check)


def _servers(text: str) -> str:
    if not _SERVERS.fullmatch(text):
        raise ValueError("these are no Kafka servers. Write them like HOST:9092,HOST:9092.")
    return text.replace(" ", "")


def standard_key(secret: str) -> bytes:
    """The key in a Standard Webhooks secret."""
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < _LEAST_KEY_BYTES:
        raise ValueError(
            f"a `secret` is whsec_ and the Base64 of {_LEAST_KEY_BYTES} bytes or more. "
            "Make one with: echo whsec_$(openssl rand -base64 32)"
        )
    return key


Secrets = Annotated[tuple[str, ...], OneOrMore, AfterValidator(_given)]


class Source(Section):
    """Where events come from. Its name is their caller's."""

    hook: Literal["standard", "github"] | None = None
    secret: Secrets = Field((), repr=False)
    redis: Annotated[str, _url("redis", "rediss")] = Field("", repr=False)
    kafka: Annotated[str, AfterValidator(_servers)] = ""
    rabbit: Annotated[str, _url("amqp", "amqps")] = Field("", repr=False)
    stream: str = ""
    topic: str = ""
    queue: str = ""
    group: str = Field("folkmoot", min_length=1)
    """The consumer group, in Redis and Kafka."""

    @property
    def broker(self) -> str | None:
        return next((name for name in BROKERS if getattr(self, name)), None)

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in ("hook", *BROKERS)) != 1:
            raise ValueError("a source needs one of `hook`, `redis`, `kafka` and `rabbit`")
        for kind, key in {"hook": "secret", **BROKERS}.items():
            if bool(getattr(self, kind)) != bool(getattr(self, key)):
                given, missing = (kind, key) if getattr(self, kind) else (key, kind)
                raise ValueError(f"`{given}` needs `{missing}`")
        for secret in self.secret if self.hook == "standard" else ():
            standard_key(secret)
        return self


class Destination(Section):
    """Where results and emitted events go."""

    url: Annotated[str, _url("https", "http")] = Field("", repr=False)
    secret: Secrets = Field((), repr=False)
    nats: Name | None = None
    """The outside caller whose credential may subscribe to it."""
    confirm: bool = False
    """The subscriber must reply. Otherwise it is enough that there is one."""
    states: Annotated[tuple[Literal["done", "failed", "cancelled"], ...], OneOrMore] = ()
    types: Annotated[tuple[str, ...], OneOrMore] = ()
    flows: Annotated[tuple[SkillName, ...], OneOrMore] | None = None
    callers: Annotated[tuple[Name, ...], OneOrMore] | None = None
    redact: Redacted = ()
    """What is taken out of each event's data."""
    timeout: Duration = 15_000
    retry_for: Duration = 86_400_000

    def wants(self, type: str, flow: str, caller: str) -> bool:
        """`states` and `types` each add to what goes, and `flows` and `callers` narrow it."""
        patterns = [*self.types, *(RESULT + state for state in self.states)]
        chosen = self.model_fields_set & {"states", "types"}
        return (
            (not chosen or any(fnmatchcase(type, each) for each in patterns))
            and (self.flows is None or flow in self.flows)
            and (self.callers is None or caller in self.callers)
        )

    def wants_alert(self, type: str) -> bool:
        """An alert is about the whole project, so it goes only where `types` asks for it."""
        unnarrowed = self.flows is None and self.callers is None
        return unnarrowed and any(fnmatchcase(type, each) for each in self.types)

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        if bool(self.url) == bool(self.nats):
            raise ValueError("a destination needs one of `url` and `nats`")
        if bool(self.url) != bool(self.secret):
            raise ValueError("`url` needs a `secret`" if self.url else "`secret` needs `url`")
        if self.confirm and self.url:
            raise ValueError("`confirm` needs `nats`")
        for secret in self.secret:
            standard_key(secret)
        return self
