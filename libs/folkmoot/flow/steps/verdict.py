"""Choosing among speeches, by agreement or by a judge, and recording who dissented."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, islice

from folkmoot.flow.steps.approve import Approve
from folkmoot.flow.steps.meaning import Meanings
from folkmoot.flow.steps.pattern import Pattern, Speech, camps_of, minute, quoted, short
from folkmoot.flow.steps.role import takes_a_form
from folkmoot.flow.steps.step import Scope, Step
from folkmoot.mechanisms.positions import clipped, plain
from folkmoot.wire.content import MAX_BYTES, Json, digest
from folkmoot.wire.errors import Code, FolkmootError

_NAMED = re.compile(r"\bcandidate\W{0,3}([0-9]{1,3})\b", re.IGNORECASE)
_BARE = re.compile(r"\W{0,3}([0-9]{1,3})\W{0,3}")
_MOST_COMPARED = 8
_QUESTION = "Which is the best? Answer with its number."


def leaders(speeches: Sequence[Speech]) -> list[Speech]:
    """One for each position, the strongest first."""
    return [speeches[camp.members[0]] for camp in camps_of(speeches)]


def shuffled(speeches: Sequence[Speech]) -> list[Speech]:
    """In an order that tells nothing of who holds each, or of how many do."""
    return sorted(speeches, key=lambda speech: digest(speech.side))


async def judged(
    pattern: Pattern, judge: Step, scope: Scope, candidates: Sequence[Speech]
) -> Speech:
    """The candidate that a judge picks. They are given with the strongest first."""
    if len(candidates) == 1:
        return candidates[0]
    # One long answer must not keep the others from the judge.
    room = MAX_BYTES // 4 // len(candidates)
    candidates = candidates if isinstance(judge, Approve) else shuffled(candidates)
    shown = [clipped(each.answer, room) for each in candidates]
    notes = [each.note("candidate", room) for each in candidates]
    brief = pattern.told(scope.brief.afresh(), "judge", *notes, aloud=True)
    scope = replace(scope.naming(candidates=shown), brief=brief)

    ask = _ask_people if isinstance(judge, Approve) else partial(_ask_skill, pattern)
    may_repeat = isinstance(judge, Approve) or takes_a_form(judge, scope)
    verdict = await ask(judge, scope, shown, first=may_repeat)
    if may_repeat and not chosen(verdict, candidates):
        verdict = await ask(judge, replace(scope, path=f"{scope.path}/again"), shown, first=False)
    if choice := chosen(verdict, candidates):
        return choice
    raise FolkmootError(
        Code.INVALID_OUTPUT,
        f"the judge said {quoted(verdict)}, which names no candidate",
        f"It must give one of them, or its number from 1 to {len(shown)}.",
    )


async def _ask_people(judge: Step, scope: Scope, shown: list[Json], *, first: bool) -> Json:
    question = _QUESTION if first else f"That named no candidate. {_QUESTION}"
    about = {"question": question, "request": scope.given, "candidates": numbered(shown)}
    return reply_in(await judge.perform(replace(scope, given=about), "judge"), len(shown))


async def _ask_skill(
    pattern: Pattern, judge: Step, scope: Scope, shown: list[Json], *, first: bool
) -> Json:
    """A small model must be held to a form. Not every server can do that, so words come second."""
    brief = scope.brief.but(form=_form(len(shown)) if first else None)
    try:
        return (await pattern.examine(judge, replace(scope, brief=brief), "judge", shown)).answer
    except FolkmootError as error:
        if first and error.code == Code.INVALID_OUTPUT:
            return None
        raise


def reply_in(approval: Json, choices: int) -> Json:
    """What a person wrote. A bare yes is for the first choice, which is the strongest."""
    if not (isinstance(approval, dict) and "by" in approval):  # It was skipped, or caught.
        return approval
    note = str(approval.get("note", "")).strip() or "1"
    return {"choice": note} if note in numbered(range(choices)) else note


def numbered(values: Sequence[Json]) -> dict[str, Json]:
    return {str(n): value for n, value in enumerate(values, 1)}


def chosen(verdict: Json, candidates: Sequence[Speech]) -> Speech | None:
    """A verdict is `{"choice": 2}`, "Candidate 2", the candidate itself, or else a bare 2."""
    named = set(_NAMED.findall(verdict)) if isinstance(verdict, str) else set()
    if isinstance(verdict, dict) and "choice" in verdict:
        named = {str(verdict["choice"])}
    by_number: dict[str, Speech] = numbered(candidates)
    if len(named) == 1 and (number := named.pop()) in by_number:
        return by_number[number]
    for each in candidates:
        if each.answer is not None and plain(verdict) == plain(each.answer):
            return each
    bare = _BARE.fullmatch(str(verdict).strip())
    return by_number.get(bare[1]) if bare else None


def _form(candidates: int) -> Json:
    choice = {"type": "integer", "enum": list(range(1, candidates + 1))}
    fields = {"properties": {"choice": choice}, "required": ["choice"]}
    return {"type": "object", **fields, "additionalProperties": False}


def record_outcome(scope: Scope, kind: str, by: str, winner: Speech, of: Sequence[Speech]) -> None:
    found = camps_of(of)
    voters = sum(camp.votes for camp in found)
    votes = sum(camp.votes for camp in found if of[camp.members[0]].side == winner.side)
    says = f"{kind} chose {quoted(winner.position)} by {by}, with {votes} of {voters} votes"
    minute(scope, kind, says, by=by, position=short(winner.position), votes=votes, voters=voters)
    for camp in found:
        if (first := of[camp.members[0]]).side != winner.side:
            agents = sorted({of[n].speaker for n in camp.members})
            owners = sorted({of[n].seat.owner for n in camp.members} - {""})
            says = f"{', '.join(agents)} dissented, for {quoted(first.position)}"
            held = {"position": short(first.position), "votes": camp.votes}
            minute(scope, "dissent", says, agents=agents, owners=owners, **held)


async def record_contradictions(scope: Scope, meanings: Meanings, of: Sequence[Speech]) -> None:
    """Among the strongest few positions, as each pair may cost a model's call."""
    for one, other in combinations(islice(leaders(of), _MOST_COMPARED), 2):
        if await meanings.contradict(one.position, other.position):
            agents, held = [one.speaker, other.speaker], [one.position, other.position]
            says = f"{agents[0]}'s {quoted(held[0])} contradicts {agents[1]}'s {quoted(held[1])}"
            minute(scope, "contradiction", says, agents=agents, positions=list(map(short, held)))
