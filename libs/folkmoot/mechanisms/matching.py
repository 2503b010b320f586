"""When two answers are the same, however each is written."""

import re
import unicodedata
from collections.abc import Hashable
from decimal import Context, Decimal

from folkmoot.mechanisms.positions import last_number
from folkmoot.wire.content import Json, as_text

_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"
_NUMBER = re.compile(rf"([-+]?)[$€£¥]? ?({_DIGITS}|\d+,\d+)(e[-+]?\d{{1,3}})?")
_IN_TEXT = rf"(?![\d,.]{{200}})(?:{_DIGITS})"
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


def numeric_gist(value: Json) -> Decimal | None:
    """The number that an answer is, or that its working ends with."""
    if isinstance(whole := gist(value), Decimal):
        return whole
    number = last_number(_plain(value).replace("¥", ""), _IN_TEXT)
    return None if number is None else _number(repr(number))


def _plain(value: Json) -> str:
    return unicodedata.normalize("NFC", as_text(value)).replace("\u2212", "-")


def _number(text: str) -> Decimal:
    number = Decimal(text)
    return number if number == number.to_integral_value() else _ROUNDED.plus(number)
