"""How large things may be, and the check that a value can travel as JSON."""

import math

from folkmoot.rows._row import BadValue
from folkmoot.wire.content import MAX_BYTES, MAX_DEPTH, Json

KIB, MIB = 2**10, 2**20

MAX_LINE = 4 * MIB
MAX_DOCUMENT = 64 * MIB
MAX_WORKBOOK = 256 * MIB

TOO_DEEP = f"the JSON is nested more than {MAX_DEPTH} levels deep"
TOO_LONG = f"the line is longer than {MAX_LINE // MIB} MiB"


def vet(value: Json, depth: int = 0) -> None:
    """Raises BadValue unless all of `value` is within the limits and can be written as JSON."""
    match value:
        case str():
            try:
                size = len(value.encode())
            except UnicodeEncodeError:
                raise BadValue("the text has a damaged character. Type it again.") from None
            if size > MAX_BYTES:
                raise BadValue(f"the text is longer than {MAX_BYTES // KIB} KiB. Shorten it.")
        case float() if not math.isfinite(value):
            raise BadValue(f"{value} is not a finite number. Give one, or leave it out.")
        case int() if not -(2**63) <= value < 2**64:
            raise BadValue("the number does not fit in 64 bits. Make its field a string.")
        case list() | dict():
            if depth == MAX_DEPTH:
                raise BadValue(f"{TOO_DEEP}. Flatten it.")
            for part in value if isinstance(value, list) else (*value, *value.values()):
                vet(part, depth + 1)
        case BadValue():
            raise value
