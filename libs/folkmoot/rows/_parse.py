"""Parses JSON so that one bad value spoils only the row that holds it."""

import json
from collections import Counter

from folkmoot.rows._limits import TOO_DEEP
from folkmoot.rows._row import BadValue, shown
from folkmoot.wire.content import Json


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json] | BadValue:
    if len(members := dict(pairs)) == len(pairs):
        return members
    # Returned in the object's place, for `vet` to raise once the row is known.
    [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
    return BadValue(f"two keys are named {shown(key)}. Rename one.")


def _integer(digits: str) -> int:
    # Python refuses thousands of digits outright; 32 are enough for `vet` to refuse.
    return int(digits[:32])


DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_int=_integer, strict=False)


def parse_json(text: str) -> Json:
    """The value, which has yet to be vetted."""
    try:
        return DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise BadValue(f"{fault(error)}. Correct it.") from None
    except RecursionError:
        raise BadValue(f"{TOO_DEEP}. Flatten it.") from None


def fault(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos : error.pos + 41].strip()
    where = shown(rest) if rest else "the end"
    return f"the JSON is broken at {where} ({error.msg.removesuffix(' at').lower()})"
