"""Fusing evidence: each owner says how far it believes what, and the answers are combined."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic import Field

from folkmoot.mechanisms.dempster import ANYTHING, Rule, combine, discounted
from folkmoot.mechanisms.standing import WHOLE
from folkmoot.protocols.assembly import Assembly, Motion, motion_and_brief
from folkmoot.protocols.job import Job
from folkmoot.protocols.weights import Weights, weigh
from folkmoot.wire.content import Json, digest
from folkmoot.wire.errors import Code, FolkmootError

MOST_HYPOTHESES = 100
MOST_WITH_SETS = 10
"""The sets that may come of combining double with each hypothesis."""
EITHER = "|"

_MOST_SETS = 16
_MOST_NAME = 200
_CERTAIN = 10**9
_ROUNDING = 1.01
"""Masses that were rounded, as 0.34, 0.34 and 0.33 are, may come to this much."""


class Hearing(Motion, frozen=True):
    rule: Rule = "dempster"
    options: tuple[str, ...] = Field(default=(), max_length=MOST_HYPOTHESES)
    weights: Weights = None


async def fuse(job: Job) -> Json:
    moved, brief = motion_and_brief(job)
    motion = Hearing.model_validate(moved)
    assembly = Assembly(job, motion, brief)
    reliability = weigh(job, assembly, motion.weights, lambda form: form.accuracy)
    replies = await assembly.poll(motion.input)
    if not replies.answers:
        raise replies.nobody("gave evidence on")

    evidence: dict[str, list[Json]] = {}
    refused = []
    for agent, answer in replies.answers.items():
        if reason := _fault_in(answer.value, motion.options):
            refused.append({"owner": answer.owner, "agent": agent, "reason": reason})
        else:
            evidence.setdefault(answer.owner, []).append(answer.value)
    if not evidence:
        first = f"{refused[0]['agent']}'s answer was refused: {refused[0]['reason']}"
        raise FolkmootError(Code.NO_BALLOTS, f"nobody gave evidence on {motion.skill}: {first}")

    names = dict.fromkeys(motion.options) or _foremost(evidence.values())
    frame = {name: 1 << n for n, name in enumerate(names)}
    sources = (
        discounted(_source(answers, frame, 1 << n), min(reliability[owner], WHOLE), WHOLE)
        for n, (owner, answers) in enumerate(evidence.items(), len(frame))
    )
    fusion = combine(sources, motion.rule)
    belief = {name: fusion.belief(bit) for name, bit in frame.items()}
    plausibility = {name: fusion.plausibility(bit) for name, bit in frame.items()}
    ranked = sorted(frame, key=lambda h: (-belief[h], -plausibility[h], digest(h.encode())))
    winner = ranked[0] if any(0 < each < 1 << len(frame) for each in fusion.masses) else None
    assembly.declare(f"with a conflict of {fusion.conflict:g}, the evidence favours {winner!r}")
    return {
        "winner": winner,
        "belief": belief,
        "plausibility": plausibility,
        "conflict": fusion.conflict,
        "owners": sorted(evidence),
        "absent": sorted(assembly.owners.keys() - replies.by_owner().keys()),
        "refused": refused,
    }


def _fault_in(answer: Json, options: Sequence[str]) -> str:
    if not isinstance(answer, dict) or len(answer) > MOST_HYPOTHESES:
        return f"it is not a map of up to {MOST_HYPOTHESES} hypotheses to their masses"
    if not all(type(mass) in (int, float) and 0 <= mass <= 1 for mass in answer.values()):
        return "a mass is not a number from 0 to 1"
    if sum(round(mass * _CERTAIN) for mass in answer.values()) > _ROUNDING * _CERTAIN:
        return "its masses come to more than 1"
    sets = sum(EITHER in key for key in answer)
    if sets > (_MOST_SETS if 0 < len(options) <= MOST_WITH_SETS else 0):
        return (
            f"up to {_MOST_SETS} sets may be named, of a step's {MOST_WITH_SETS} `options` at most"
        )
    for name in (name for key in answer for name in _names(key)):
        if name not in options if options else not 0 < len(name) <= _MOST_NAME:
            return f"{name[:40]!r} is not a hypothesis here"
    return ""


def _foremost(evidence: Iterable[list[Json]]) -> list[str]:
    """With no options, they are the hypotheses with most mass. Each owner has as much to give."""
    given: Counter[str] = Counter()
    for answers in evidence:
        for key, mass in (each for answer in answers for each in answer.items()):
            given[key.strip()] += round(mass * _CERTAIN) // len(answers)
    return sorted(given, key=lambda name: (-given[name], digest(name.encode())))[:MOST_HYPOTHESES]


def _source(answers: list[Json], frame: dict[str, int], other: int) -> Counter[int]:
    """An owner's agents are not independent, so their masses are averaged.

    What they give to no hypothesis is ignorance. What they give to those outside the frame goes
    to `other`, which no other owner shares, so it still conflicts.
    """
    source: Counter[int] = Counter()
    for answer in answers:
        masses = {key: round(mass * _CERTAIN) for key, mass in answer.items()}
        for key, mass in masses.items():
            source[sum({frame.get(name, other) for name in _names(key)})] += mass
        source[ANYTHING] += max(_CERTAIN - sum(masses.values()), 0)
    return source


def _names(key: str) -> list[str]:
    return [name.strip() for name in key.split(EITHER)]
