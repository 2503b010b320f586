"""The part of an answer that is compared with others. An answer may be any JSON, of any size."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from folkmoot.wire.content import MAX_DEPTH, Json, encode

NUMERAL = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,5}|[0-9]{1,18})(?:\.[0-9]{1,60})?(?![0-9])"

# A dash after a digit, a word or a bracket is no minus sign.
_NUMBER = r"(?:(?<![\w)])(-)[$€£]?)?(?<![0-9])(%s)(?:/([1-9][0-9]{0,8})\b)?"
_WORD = re.compile(r"[\w']+")
_DENIALS = {"not", "no", "never", "cannot"}
_FILLERS = _DENIALS | {"do", "does", "did", "can", "will", "wo", "ca"}
_DEEPEST = MAX_DEPTH - 16
_OPPOSITES = {"yes", "no"}, {"true", "false"}


def plain(value: Json) -> Json:
    """Without what does not change its meaning: case, spacing, a last full stop, a `.0`."""
    match value:
        case str():
            return " ".join(value.casefold().split()).rstrip(".!")
        case float() if value.is_integer() and abs(value) < 2**53:
            return int(value)
        case list():
            return [plain(item) for item in value]
        case dict():
            return {key: plain(item) for key, item in value.items()}
    return value


def last_number(value: Json, numeral: str = NUMERAL) -> int | float | None:
    """Journals hold positions that were read by the default `numeral`, so that cannot change."""
    found = [each for text in texts(value) for each in re.findall(_NUMBER % numeral, text)]
    if not found:
        return None
    sign, digits, under = found[-1]
    number = Fraction(sign + digits.replace(",", "")) / int(under or 1)
    return int(number) if number.denominator == 1 else float(number)


def last_line(value: Json) -> Json:
    lines = [line for text in texts(value) for line in text.splitlines() if line.strip()]
    return plain(lines[-1]) if lines else None


def texts(value: Json) -> Iterator[str]:
    """The text and the numbers in a value, a map's in the order of its keys."""
    match value:
        case str():
            yield value
        case list():
            for item in value:
                yield from texts(item)
        case dict():
            yield from texts([value[key] for key in sorted(value)])
        case int() | float() if not isinstance(value, bool):
            yield f"{Decimal(repr(value)):f}"


def contradicts(one: Json, other: Json) -> bool:
    """Whether both cannot be true, by form alone: two numbers for one thing, yes and no, or a
    sentence and its denial. Texts that merely differ may well agree; only a model can tell."""
    match one, other:
        case dict(), dict():
            return any(contradicts(one[key], other[key]) for key in one.keys() & other.keys())
        case str(), str():
            (said, denied), (also_said, also_denied) = _claim(one), _claim(other)
            opposed = {plain(one), plain(other)} in _OPPOSITES
            return opposed or (said == also_said and denied != also_denied)
        case int() | float(), int() | float():
            return bool(one != other)
    return False


def clipped(value: Json, most: int) -> Json:
    """A value that is safe to put inside another: itself, or its text if it is nested deep, or
    the ends of that if it takes more than about `most` bytes."""
    if len(content := encode(value)) <= most:
        return content.decode() if _is_deep(value, _DEEPEST) else value
    head, tail = content[: most // 2], content[-(most // 2) :]
    return f"{head.decode(errors='ignore')} … {tail.decode(errors='ignore')}".strip('"')


def _is_deep(value: Json, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inside = value.values() if isinstance(value, dict) else value
    return not levels or any(_is_deep(each, levels - 1) for each in inside)


def _claim(text: str) -> tuple[list[str], int]:
    words = _WORD.findall(text.casefold().replace("\u2019", "'").replace("n't", " not"))
    rest = [word for word in words if word not in _FILLERS]
    return rest, sum(word in _DENIALS for word in words) % 2
