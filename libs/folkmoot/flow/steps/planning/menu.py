"""What a planner may choose from: skills, and patterns to ask them by."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from folkmoot.flow.fields import OneOrMore, Target, suggest
from folkmoot.flow.steps.step import KINDS, Step
from folkmoot.mechanisms.likeness import closeness, words
from folkmoot.protocols.brief import Note
from folkmoot.protocols.job import Job
from folkmoot.protocols.offers import SKILL
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import UNTRUSTED
from folkmoot.wire.errors import Code, FolkmootError

CATALOGUE = "catalogue"
"""The fact that describes, for `flow:skill,skill`, those of the skills that the flow may ask. With
none named, it is all that have no effects."""
MAX_ENTRIES = 32
PATTERNS: dict[str, dict[str, Json]] = {"select": {}, "review": {}, "debate": {}}
"""Those on offer by default."""
UNNAMED = "a request from outside is offered only the skills that are named, and none is"
NAME_THEM = "List those that it may reach in `skills`."

_CHEAPEST_FIRST = *PATTERNS, "plan"
_ANY_SKILL = "_"


@dataclass(frozen=True, slots=True)
class Entry:
    skill: str
    about: str
    input: Json
    """A JSON Schema, if one is known."""
    output: Json
    kind: str

    @property
    def repeatable(self) -> bool:
        """A pattern asks many times, so it is kept from effects, and flows that may have some."""
        return self.kind == SKILL

    @property
    def description(self) -> str:
        return f"{self.skill.replace('_', ' ')}: {self.about}"


@dataclass(frozen=True, slots=True)
class Menu:
    entries: Mapping[str, Entry]
    patterns: Mapping[str, Json]
    """The settings of each."""

    @classmethod
    def look_up(
        cls, job: Job, skills: Sequence[str], patterns: Mapping[str, Json], goal: Json
    ) -> "Menu":
        """Of too many skills, those are kept whose descriptions are closest to the goal."""
        # An outside caller may run flows alone, and its words would steer the planner to any skill.
        if not skills and UNTRUSTED in job.opening.envelope.labels:
            raise FolkmootError(Code.FORBIDDEN, UNNAMED, NAME_THEM)
        found = [Entry(**e) for e in job.fact(CATALOGUE, f"{job.served.skill}:{','.join(skills)}")]
        if not found:
            raise FolkmootError(
                Code.FORBIDDEN,
                f"{job.served.skill} may ask none of {', '.join(skills) or 'the skills on offer'}",
                "Add it to their `callers`. Effects and flows must be named in `skills`.",
            )
        if len(found) > MAX_ENTRIES:
            sought = words(goal)
            found.sort(key=lambda entry: -closeness(sought, words(entry.description)))
        return cls({entry.skill: entry for entry in found[:MAX_ENTRIES]}, patterns)

    def narrowed(self, skills: Iterable[str]) -> "Menu":
        return Menu({skill: self.entries[skill] for skill in skills}, self.patterns)

    def notes(self) -> list[Note]:
        offers = (Note(kind="offer", value=asdict(entry)) for entry in self.entries.values())
        return [*offers, *(Note(kind="pattern", value=name) for name in self.patterns)]

    def step(self, skill: str, patterns: Sequence[str]) -> Step:
        """An ask of the skill, inside each of the patterns in turn."""
        return nested(skill, patterns, self.patterns)


def needs_of(patterns: Mapping[str, Json]) -> list[str]:
    """The skills that their settings name, such as a critic."""
    steps = (s for name in patterns for s in nested(_ANY_SKILL, [name], patterns).walk())
    return [skill for step in steps for skill in step.needs() if skill != _ANY_SKILL]


def nested(skill: str, patterns: Sequence[str], settings: Mapping[str, Json]) -> Step:
    kind = "ask"
    written: Json = {kind: skill}
    for n, kind in enumerate(patterns):
        written = {**settings[kind], kind: written if n else skill}
    return KINDS[kind].model_validate(written)


def _with_settings(value: Json) -> Json:
    names = [value] if isinstance(value, str) else value
    return {str(name): {} for name in names} if isinstance(names, list) else value


def _known(patterns: dict[str, dict[str, Json]]) -> dict[str, dict[str, Json]]:
    for name, settings in patterns.items():
        if name not in _CHEAPEST_FIRST:
            raise ValueError(f"{name!r} is no pattern. {suggest(name, _CHEAPEST_FIRST)}")
        if shared := sorted(settings.keys() & {"id", "if", "with", "catch", name}):
            raise ValueError(f"`{shared[0]}` is not among the settings of {name} here")
        nested(_ANY_SKILL, [name], patterns)
    return {name: patterns[name] for name in _CHEAPEST_FIRST if name in patterns}


Skills = Annotated[tuple[Target, ...], OneOrMore, Field(max_length=MAX_ENTRIES)]
Patterns = Annotated[
    dict[str, dict[str, Json]], BeforeValidator(_with_settings), AfterValidator(_known)
]
"""Their names, or a map from each to its settings."""
