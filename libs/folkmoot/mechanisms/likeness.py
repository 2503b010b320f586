"""How alike two values are, by the words in them."""

import math
import re
from collections import Counter
from fractions import Fraction

from folkmoot.wire.content import Json

_WORD = re.compile(r"\w+")


def words(value: Json) -> Counter[str]:
    """The words, numbers and booleans in a value. A map's keys are its form, and do not count."""
    found: Counter[str] = Counter()
    parts = [value]
    for part in parts:
        if isinstance(part, dict | list):
            parts += part.values() if isinstance(part, dict) else part
        elif isinstance(part, str):
            found.update(_WORD.findall(part.casefold()))
        elif part is not None:
            found[str(part).casefold()] += 1
    return found


def cosine(one: Counter[str], other: Counter[str]) -> float:
    """From 0 with no word in common, to 1 with all in the same proportions."""
    shared = sum(one[word] * other[word] for word in one.keys() & other.keys())
    return shared / (math.hypot(*one.values()) * math.hypot(*other.values())) if shared else 0.0


def closeness(one: Counter[str], other: Counter[str]) -> Fraction:
    """The cosine's square, which is exact, for a decision that others must be able to repeat."""
    shared = sum(one[word] * other[word] for word in one.keys() & other.keys())
    squares = (sum(count**2 for count in each.values()) for each in (one, other))
    return Fraction(shared**2, math.prod(squares) or 1)
