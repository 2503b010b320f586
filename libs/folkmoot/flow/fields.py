"""The vocabulary that every part of the configuration shares."""

import difflib
import math
import re
from collections.abc import Collection, Iterable
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from folkmoot.wire.content import Json
from folkmoot.wire.subjects import NAME

SKILL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,62}")

_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d)?")
_SIZE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


class UnknownKey(ValueError):
    def __init__(self, key: str, known: Iterable[str]) -> None:
        super().__init__(f"{key!r} is not a key here. {suggest(key, known)}")
        self.key = key


class Section(BaseModel):
    """A part of the configuration. A key that it does not know is a mistake."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Json) -> Json:
        known = keys_of(cls)
        for key in value if isinstance(value, dict) else ():
            if key not in known:
                raise UnknownKey(key, known)
        return value


def keys_of(section: type[Section]) -> list[str]:
    """As they are written."""
    return [field.alias or name for name, field in section.model_fields.items()]


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A remedy for a name that is not among `known`."""
    names = sorted(known)
    if close := difflib.get_close_matches(wrong, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The choices are {', '.join(names[:20])}." if names else "There are none."


def milliseconds(value: Json, *, least: int = 1) -> int:
    found = _DURATION.fullmatch(str(value).strip())
    duration = round(float(found[1]) * _MILLISECONDS[found[2] or "s"]) if found else -1
    if duration < least:
        raise ValueError(f"{value!r} is no duration; write it like 500ms, 30s, 5m, 2h or 7d")
    return duration


def is_url(text: str, schemes: Collection[str]) -> bool:
    try:
        url = urlsplit(text)
        usable = url.scheme in schemes and url.hostname and url.port != 0
    except ValueError:
        return False
    return bool(usable and re.fullmatch(r"[!-~]+", text))


def _bytes(value: Json) -> int:
    if not (found := _SIZE.fullmatch(str(value).strip())):
        raise ValueError(f"{value!r} is no size; write it like 500MB or 2GiB")
    power = " kmgt".index((found[2] or " ").lower())
    return round(float(found[1]) * math.pow(1024 if found[3] else 1000, power))


def _condition(condition: str) -> str:
    if not condition.startswith("${"):
        raise ValueError('a condition is written "${…}"')
    return condition


def _matching(pattern: re.Pattern[str], rule: str) -> AfterValidator:
    def check(name: str) -> str:
        if not pattern.fullmatch(name):
            raise ValueError(f"{name!r} cannot be used; {rule}")
        return name

    return AfterValidator(check)


Duration = Annotated[int, BeforeValidator(milliseconds)]
"""In milliseconds."""
Size = Annotated[int, BeforeValidator(_bytes)]
"""In bytes."""
Condition = Annotated[str, AfterValidator(_condition)]
Port = Annotated[int, Field(ge=1, le=65535)]
Name = Annotated[str, _matching(NAME, "start with a to z, and go on with those, digits, _ and -")]
SkillName = Annotated[str, _matching(SKILL_NAME, "use letters, digits, _ and -")]
Target = Annotated[
    str,
    _matching(
        re.compile(rf"({NAME.pattern}\.)?{SKILL_NAME.pattern}"), "write skill or agent.skill"
    ),
]
StepId = Annotated[
    str, _matching(re.compile(r"[A-Za-z_]\w{0,62}", re.ASCII), "use letters, digits and _")
]


OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
"""A list of one may be written without its brackets."""
