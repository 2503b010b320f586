"""When two answers are the same, however each is written."""

import re
import unicodedata
from collections.abc import Hashable
from decimal import Context, Decimal

from folkmoot.wire.content import Json, encode

_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"
_NUMBER = re.compile(rf"([-+]?)[$€£¥]? ?({_DIGITS}|\d+,\d+)(e[-+]?\d{{1,3}})?")
# A dash after a digit, a word or a bracket is no minus sign.
_IN_TEXT = re.compile(rf"((?<![\w)])-)?[$€£¥]?({_DIGITS})")
_ROUNDED = Context(prec=12)
"""Of fractions, so that 0.1 + 0.2 is 0.3."""
_WRAPPING = " \"'`*\u201c\u201d\u2018\u2019"


def gist(value: Json) -> Hashable:
    """What is left without case, spacing, quotes, a final stop, or the way a number is written."""
    match value:
        case dict():
            return frozenset((key, gist(each)) for key, each in value.items())
        case list():
            return tuple(map(gist, value))
    text = " ".join(_plain(value).casefold().split())
    text = text.strip(_WRAPPING).removesuffix(".").strip(_WRAPPING) or text
    if found := _NUMBER.fullmatch(text):
        sign, digits, exponent = found.groups("")
        grouped = re.fullmatch(_DIGITS, digits)
        return _number(sign + digits.replace(",", "" if grouped else ".") + exponent)
    return text


def last_number(value: Json) -> Decimal | None:
    """Where a worked answer ends."""
    if isinstance(whole := gist(value), Decimal):
        return whole
    found = _IN_TEXT.findall(_plain(value))
    return _number("".join(found[-1]).replace(",", "")) if found else None


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else encode(value).decode()


def _plain(value: Json) -> str:
    return unicodedata.normalize("NFC", as_text(value)).replace("\u2212", "-")


def _number(text: str) -> Decimal:
    number = Decimal(text)
    return number if number == number.to_integral_value() else _ROUNDED.plus(number)
