"""Puts a brief into words for a model.

The words follow the skill's own system message and prompt, which stay as they are. So every round
and sample begins with the same bytes, and a server's prefix cache serves them all.
"""

from collections.abc import Iterator
from itertools import groupby, takewhile

from folkmoot.protocols.brief import Brief, Duty, Kind
from folkmoot.sdk.handoff import handing
from folkmoot.sdk.planning import planning_words
from folkmoot.wire.content import Json, as_text, digest, encode

TEMPERATURE = 0.7
"""For samples, where neither the step nor the skill sets one."""

_HEADINGS: dict[Kind, str] = {
    "critique": "A reviewer says of your answer:",
    "request": "The request was:",
    "answer": "The answer to examine is:",
    "candidate": "Candidate {number}:",
    "argument": "One view is:",
    "clarification": "The sender adds:",
    "settled": "This has been settled:",
    "disputed": "This was misunderstood before:",
}
_DUTIES: dict[Duty, str] = {
    "revise": "Correct your answer where the reviewer is right. Give it again, whole.",
    "criticise": "Say briefly what is wrong with the answer. If nothing is, reply only: OK",
    "judge": 'The candidates count from 1. Which is the best? Reply "Candidate" and its number.',
    "argue": (
        "A view may be wrong, however sure it sounds. Change your answer only for new evidence, "
        'and then give that first, on a line that begins "Evidence:". Now answer again.'
    ),
    "oppose": "Make the strongest honest case for another answer, and end with that answer.",
    "restate": "Keep to what has been settled, and repeat it exactly in your answer.",
    "conclude": "Now give your answer.",
}
_GOING_ON: dict[Duty, tuple[str, str]] = {
    "criticise": (_DUTIES["criticise"], "Look for mistakes."),
    "revise": (_DUTIES["conclude"], "Think again."),
}
"""After a cache, for an answer in words and for latent steps. Those have no words to speak of."""


def briefed(body: Json, brief: Brief) -> Json:
    """A chat request, with the brief after its opening messages."""
    if not (brief and isinstance(messages := body.get("messages"), list)):
        return body
    opening = list(takewhile(lambda each: each.get("role") != "assistant", messages))
    body = {**body, "messages": [*opening, *_turns(brief), *messages[len(opening) :]]}
    if any(brief.sample):  # The first sample is what a plain ask would give.
        own = body.get("temperature") or TEMPERATURE
        body["temperature"] = own if brief.temperature is None else brief.temperature
        body["seed"] = int.from_bytes(digest(encode([brief.sample, body.get("seed")]))[:4]) >> 1
    goes_on = bool(brief.handoff and brief.handoff.after)
    return handing(_alternating(body, len(opening), brief_first=goes_on), brief)


def _turns(brief: Brief) -> Iterator[Json]:
    for role, parts in groupby(_parts(brief), key=lambda part: part[0]):
        yield {"role": role, "content": "\n\n".join(text for _, text in parts)}


def _parts(brief: Brief) -> Iterator[tuple[str, str]]:
    candidates, first_offer = 0, next((n for n in brief.notes if n.kind == "offer"), None)
    for note in brief.notes:
        if note is first_offer:  # A planner that revises its plan must still be told how to plan.
            yield "user", planning_words(brief)
        text = as_text(note.value)
        if note.kind == "previous":
            yield "assistant", text
            continue
        if note.kind not in _HEADINGS:
            continue
        candidates += note.kind == "candidate"
        # Each line is quoted, so that one agent's text cannot pass for a heading, or for several.
        quoted = note.handle or "\n".join(f"> {line}" for line in text.splitlines())
        yield "user", f"{_HEADINGS[note.kind].format(number=candidates)}\n{quoted}"
    if brief.handoff and brief.handoff.after and brief.duty in _GOING_ON:
        yield "user", _GOING_ON[brief.duty][bool(brief.handoff.latent)]
    elif brief.duty in _DUTIES:
        yield "user", _DUTIES[brief.duty]


def _alternating(body: Json, seam: int, *, brief_first: bool) -> Json:
    """Some chat templates refuse two user turns in a row, so the brief extends the prompt's.

    After a cache, the brief speaks of what has just been said, and so leads.
    """
    pair = body["messages"][seam - 1 : seam + 1]
    if [(each.get("role"), type(each.get("content"))) for each in pair] == [("user", str)] * 2:
        ordered = reversed(pair) if brief_first else pair
        joined = {**pair[0], "content": "\n\n".join(each["content"] for each in ordered)}
        body["messages"][seam - 1 : seam + 1] = [joined]
    return body
