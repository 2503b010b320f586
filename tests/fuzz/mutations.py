"""Valid inputs, made slightly wrong. Those get further into a parser than random bytes do."""

import copy

from google.protobuf.descriptor import FieldDescriptor

NUMBERS = [0, 1, -1, 2, 65, 2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), 2**64 - 1]
TEXTS = [
    *("", " ", "*", ">", ".", "a.b", "..", "\0", "\r\n", "\u202e", "٣", "²", "ß", "💥", "%ff"),
    *("0", "-1", "1e999", "NaN", "null", "9" * 30, "9" * 5000, "x" * 1024, "x" * 1025, "é" * 1024),
    *("${", "${}", "${input}", "${steps.x.y}", "${1/0}", "${env:}", "$${", "0s", "999999999d"),
    *("operator", "coordinator", "folkmoot.error", "folkmoot-control", "fipa-contract-net"),
]


def junk(dice, depth=2):
    """Any JSON, with a taste for the edges."""
    kind = dice.randrange(6 if depth else 4)
    if kind < 4:
        return dice.choice([[None, True, False, 0.5, -0.0, 1e308], NUMBERS, TEXTS, TEXTS][kind])
    items = [junk(dice, depth - 1) for _ in range(dice.randrange(3))]
    return items if kind == 4 else {dice.choice(TEXTS): each for each in items}


def mutated(value, dice, donor=None):
    """A copy with one to three changes. Some of its new parts are `donor`'s, or else its own."""
    root = [copy.deepcopy(value)]
    spare = list(_slots([value if donor is None else donor]))
    for _ in range(dice.choice((1, 1, 2, 3))):
        holder, key = dice.choice(list(_slots(root)))
        source, name = dice.choice(spare)
        part = copy.deepcopy(source[name])
        match dice.randrange(6):
            case 0 if holder is not root:
                del holder[key]
            case 1:
                holder[key] = part
            case 2 if isinstance(holder, dict):
                holder[str(name)] = part
            case 3:
                holder[key] = dice.choice(([holder[key]], {str(name): holder[key]}))
            case 4 if isinstance(holder[key], str):
                holder[key] = damaged(holder[key].encode(), dice).decode(errors="replace")
            case _:
                holder[key] = junk(dice)
    return root[0]


def _slots(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _slots(holder[key])


def damaged(data, dice):
    data = bytearray(data)
    for _ in range(dice.choice((1, 1, 2, 4))):
        at, length = dice.randrange(len(data) + 1), dice.choice((1, 1, 2, 4, 8, 64))
        start = dice.randrange(len(data) + 1)
        new = [b"", b"\xff" * length, bytes(length), dice.randbytes(length)]
        new += [data[start : start + length], dice.choice(TEXTS).encode()[:64]]
        data[at : at + dice.choice((0, length, length))] = dice.choice(new)
    return bytes(data)


def scramble(message, dice):
    """Set one or two fields of a protobuf message, whatever its schema has come to hold."""
    for field in dice.sample(list(message.DESCRIPTOR.fields), dice.choice((1, 1, 2))):
        held = getattr(message, field.name)
        if dice.random() < 0.15:
            message.ClearField(field.name)
        elif field.message_type and field.message_type.GetOptions().map_entry:
            key, value = field.message_type.fields
            held[dice.choice([*sorted(held), _scalar(key, dice)])] = _scalar(value, dice)
        elif field.message_type:
            scramble(held.add() if field.is_repeated else held, dice)
        elif field.is_repeated:
            held.extend([_scalar(field, dice)] * dice.choice((1, 2, 100)))
        else:
            setattr(message, field.name, _scalar(field, dice))


_RANGES = {
    FieldDescriptor.CPPTYPE_INT32: range(-(2**31), 2**31),
    FieldDescriptor.CPPTYPE_INT64: range(-(2**63), 2**63),
    FieldDescriptor.CPPTYPE_UINT32: range(2**32),
    FieldDescriptor.CPPTYPE_UINT64: range(2**64),
}


def _scalar(field, dice):
    if field.type == field.TYPE_BYTES:
        return dice.randbytes(dice.choice((0, 1, 8, 16, 32, 33, 2000)))
    if field.type == field.TYPE_STRING:
        return dice.choice(TEXTS)
    if field.enum_type:
        return dice.choice([*field.enum_type.values_by_number, -1, 99])
    return dice.choice([n for n in NUMBERS if n in _RANGES.get(field.cpp_type, (0, 1))])
