"""Puts the brief of a planner or an organizer into words for a model."""

from collections.abc import Iterator

from folkmoot.flow.steps.planning.forms import fields_of, type_of
from folkmoot.mechanisms.precedent import WHOLE
from folkmoot.protocols.brief import Brief
from folkmoot.wire.content import Json, encode

_PATTERNS = {
    "select": "several answers, of which the most common is kept. For exact questions.",
    "review": "an answer is criticised and revised. For writing.",
    "debate": "several voices argue. For matters of judgement.",
    "plan": "the request is split into steps for several skills.",
}
_TREE = """\
Do not answer the request. Write a plan for it, in JSON, with as few steps as will do.
- {"ask": SKILL, "id": NAME, "with": INPUT} is one step. Without "with" it gets the request itself.
- {"all": [STEPS]} does all of them. {"any": [STEPS]} tries them by rising "cost" until one works.
- In an input, {"$from": NAME} is an earlier step's result, and {"$from": "NAME.FIELD"} its field.
- {"$join": ["Shorten: ", {"$from": NAME}]} makes one text. "after": [NAME] waits for a step.
Fill in each input from the request, and leave out skills that it does not need."""
_APPROACH = """\
Do not answer the request. Choose the skill that suits it best, and the patterns to apply, in order.
Each pattern costs several times more, so an easy request takes none.
Reply in JSON: {"skill": SKILL, "patterns": [PATTERNS]}"""


def planning_words(brief: Brief) -> str:
    """What others wrote is shown as JSON, on one line each, so that it cannot pass for ours."""
    organising = brief.duty == "organise"
    by = "" if organising else 'A step with "by": PATTERN is done with more care.'
    sections = {
        "The skills on offer:": map(_offer, brief.all("offer")),
        f"{by} The patterns:".strip(): (f"{n}: {_PATTERNS[n]}" for n in brief.all("pattern")),
        "How it went with like requests:": map(_precedent, brief.all("precedent")),
    }
    lists = {title: "".join(f"\n- {line}" for line in lines) for title, lines in sections.items()}
    parts = [f"{title}{lines}" for title, lines in lists.items() if lines]
    parts += ["\n".join(_attempt(each)) for each in brief.all("attempt")]
    return "\n\n".join([*parts, _APPROACH if organising else _TREE])


def _offer(offer: Json) -> str:
    about = f" {_json(offer['about'])}" if offer["about"] else ""
    sides = {"takes": _shape(offer["input"]), "gives": _shape(offer["output"])}
    contract = "".join(f", {verb} {shape}" for verb, shape in sides.items() if shape)
    return f"{offer['skill']}{about}{contract}"


def _shape(schema: Json) -> str:
    """Not as JSON, which a small model would copy for its input."""
    fields = (f"{kind} {_json(name)}".strip() for name, kind in (fields_of(schema) or {}).items())
    return " and ".join(f"the {each}" for each in fields) or type_of(schema)


def _precedent(past: Json) -> str:
    return f"{_json(past['approach'])} scored {100 * past['score'] // WHOLE}%"


def _attempt(attempt: Json) -> Iterator[str]:
    yield f"This plan failed, so write another: {_json(attempt['plan'])}"
    yield f"- The reason: {_json(attempt['error'])}"
    for goal in attempt["goals"]:
        outcome = "gave {}, which is kept" if "result" in goal else "failed: {}"
        said = _json(goal.get("result", goal.get("error")))
        yield f"- {goal['ask']} {outcome.format(said)}"


def _json(value: Json) -> str:
    return encode(value).decode()
