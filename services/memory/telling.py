"""Facts as text for a prompt, within a number of tokens. Each is one line, whatever it holds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from folkmoot.protocols.memory import Backlog, Fact, History, Recalled, clipped, tokens_in
from folkmoot.wire.content import MAX_BYTES, encode

_MOST_BYTES = MAX_BYTES // 2
_MOST_TURNS = 500


def recalled(found: Iterable[Fact], tokens: int, limit: int) -> Recalled:
    """The best that fit. A repeat, or the other side of a conflict, is not told twice."""
    facts: list[Fact] = []
    lines: list[str] = []
    told: set[object] = set()
    for fact in found:
        same = fact.scope, fact.key, fact.text, encode(fact.data)
        room = tokens - sum(map(_cost, lines))
        line = _cited(fact) if lines else _cited(fact, room)
        if len(facts) < limit and _cost(line) <= room and not told & {same, fact.id}:
            told |= {same, *(conflict.id for conflict in fact.conflicts)}
            facts.append(fact)
            lines.append(line)
    facts = sendable(facts)
    text = "\n".join(lines[: len(facts)])
    return Recalled(facts, text, tokens_in(text))


def recounted(summary: Fact | None, turns: Sequence[Fact], tokens: int) -> History:
    """`turns` are those since the summary. If they do not fit, the oldest are to be summed up, up
    to half of the room's worth: so compacting is not needed at every turn."""
    head = [summary] if summary else []
    lead = [clipped(f"Earlier: {_flat(each.text)}", tokens // 4) for each in head]
    room = tokens - sum(map(_cost, lead))
    latest = _fitting(turns[::-1], room, tokens // 2)[::-1]
    shown = sendable(turns[len(turns) - len(latest) :][::-1])[::-1]
    text = "\n".join([*lead, *latest[len(latest) - len(shown) :]])
    history = History([*head, *shown], text, tokens_in(text), len(turns) - len(shown))
    if not history.omitted:
        return history
    kept = min(len(_fitting(turns[::-1], tokens // 2, tokens // 2)), len(shown) // 2 + 1)
    oldest = _fitting(turns[: max(len(turns) - kept, 1)], tokens // 2, tokens // 2)
    sources = [fact.id for fact in (*head, *turns[: len(oldest)])]
    return replace(history, backlog=Backlog("\n".join([*lead, *oldest]), sources))


def sendable(facts: Sequence[Fact]) -> list[Fact]:
    """As many of the first as are sure to fit a message."""
    size = 0
    for count, fact in enumerate(facts):
        if (size := size + len(encode(fact))) > _MOST_BYTES and count:
            return list(facts[:count])
    return list(facts)


def _fitting(turns: Sequence[Fact], room: int, longest: int) -> list[str]:
    lines = []
    for turn in turns[:_MOST_TURNS]:
        line = clipped(_flat(turn.text), longest - 1)
        if (room := room - _cost(line)) < 0:
            break
        lines.append(line)
    return lines


def _cited(fact: Fact, room: int | None = None) -> str:
    """With `room`, it is cut to fit, and each side of a conflict has an equal part."""
    sides = [(fact.author, fact.text), *((each.author, each.text) for each in fact.conflicts)]
    label = "- CONFLICT " if fact.conflicts else "- "
    said = [f"[{author}] {_flat(text)}" for author, text in sides]
    if room is None or _cost(label + " BUT ".join(said)) <= room:
        return label + " BUT ".join(said)
    each = (room - _cost(label)) // len(said) - 2 * bool(fact.conflicts)
    return clipped(label + " BUT ".join(clipped(side, each) for side in said), room - 1)


def _flat(text: str) -> str:
    return " ".join(text.split())


def _cost(line: str) -> int:
    return tokens_in(line + "\n")
