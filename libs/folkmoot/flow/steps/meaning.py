"""Whether two positions mean the same, or contradict each other.

Only a natural-language-inference model can tell that of free text, so a pattern's `nli` names a
skill that has one. Without it, positions are judged by their form.
"""

from dataclasses import replace

from folkmoot.flow.steps.pattern import Pattern, Speech, quoted
from folkmoot.flow.steps.step import Scope, Step
from folkmoot.mechanisms.positions import clipped, contradicts, plain
from folkmoot.protocols.brief import NO_BRIEF
from folkmoot.wire.content import Json, as_text
from folkmoot.wire.errors import Code, FolkmootError

_LABELS = ENTAILMENT, _, CONTRADICTION = "entailment", "neutral", "contradiction"
_MOST_BYTES = 8000


class Meanings:
    """For one run of a pattern. No pair is asked about twice."""

    def __init__(self, pattern: Pattern, nli: Step | None, scope: Scope) -> None:
        self._pattern, self._nli, self._scope = pattern, nli, scope
        self._known: dict[bytes, Json] = {}
        """The first wording of each meaning."""
        self._labels: dict[tuple[str, str], str] = {}

    async def unify(self, speeches: dict[int, Speech]) -> dict[int, Speech]:
        """Give each the earliest position that entails its own, and is entailed by it."""
        return {n: await self._unified(speech) for n, speech in speeches.items()}

    async def contradict(self, one: Json, other: Json) -> bool:
        return contradicts(one, other) or await self.denies(one, other)

    async def denies(self, premise: Json, hypothesis: Json) -> bool:
        """By the model alone, for values that answer different questions."""
        return await self._label(premise, hypothesis) == CONTRADICTION

    async def _unified(self, speech: Speech) -> Speech:
        own = speech.position
        if self._nli and speech.side not in self._known:
            for known in self._known.values():
                if await self._entails(known, own) and await self._entails(own, known):
                    return replace(speech, position=known)
            self._known[speech.side] = own
        return speech

    async def _entails(self, premise: Json, hypothesis: Json) -> bool:
        opposed = contradicts(premise, hypothesis)
        return not opposed and await self._label(premise, hypothesis) == ENTAILMENT

    async def _label(self, premise: Json, hypothesis: Json) -> str:
        if self._nli is None:
            return ""
        pair = _text(premise), _text(hypothesis)
        if pair not in self._labels:
            given = {"premise": pair[0], "hypothesis": pair[1]}
            path = f"{self._scope.path}/nli[{len(self._labels)}]"
            scope = replace(self._scope.naming(**given), path=path, given=given, brief=NO_BRIEF)
            self._labels[pair] = _read(await self._pattern.hear(self._nli, scope, "label"))
        return self._labels[pair]


def _read(speech: Speech) -> str:
    said = speech.answer.get("label") if isinstance(speech.answer, dict) else speech.answer
    if (label := plain(said)) not in _LABELS:
        raise FolkmootError(
            Code.INVALID_OUTPUT,
            f"`nli` answered {quoted(speech.answer)}",
            f"It must give one of {', '.join(_LABELS)}.",
        )
    return str(label)


def _text(value: Json) -> str:
    return as_text(clipped(value, _MOST_BYTES))
