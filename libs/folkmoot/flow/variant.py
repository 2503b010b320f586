"""A flow with some of its steps changed, for one task of an evaluation.

The changes travel in the task's signed opening, so a verifier makes the same flow of them.
"""

import base64
import binascii
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from pydantic import TypeAdapter

from folkmoot.flow.fields import keys_of, suggest
from folkmoot.flow.steps.step import Step, Steps
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.envelope import CHANGES, MODELS, SEED, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import OPERATOR


@dataclass(frozen=True, slots=True)
class Variant:
    """How an evaluation had one task run."""

    seed: str
    changes: Mapping[str, Json]
    models: Mapping[str, str]
    """Which stands in for which."""

    @classmethod
    def of(cls, opening: Message) -> "Variant | None":
        """Only the operator, who could as well edit the project, may have it changed."""
        labels = opening.envelope.labels
        if opening.envelope.sender != OPERATOR or labels.keys().isdisjoint({SEED, CHANGES, MODELS}):
            return None
        models = {}
        with contextlib.suppress(FolkmootError, binascii.Error):  # A worker ignores it too.
            word = parse(Signed, base64.b64decode(labels.get(MODELS, "").encode()))
            models = decode(word.content)
        return cls(labels.get(SEED, ""), decode(labels.get(CHANGES, "{}").encode()), models)

    def __str__(self) -> str:
        """Its changes are written as `eval` takes them."""
        written = [f"{key}={encode(value).decode()}" for key, value in self.changes.items()]
        written += [f"model.{key}={other}" for key, other in self.models.items() if other != key]
        return f"seed {self.seed.partition('.')[0]}, with {','.join(written) or 'no change'}"


def as_opened(definition: Json, opening: Message) -> Json:
    variant = Variant.of(opening)
    if not (definition and variant and variant.changes):
        return definition
    return changed(definition, variant.changes)


def changed(definition: Json, changes: Mapping[str, Json]) -> Json:
    """`STEP.key` sets a key of one step, `key` that of each step which takes it, and `STEP` has
    the step give that result. The result is not checked."""
    definition = decode(encode(definition))
    steps = [
        found
        for key in ("steps", "finally")
        if (written := definition.get(key))
        for found in _walk(_listed(written), _steps().validate_python(written))
    ]
    ids = {step.id: written for written, step in steps if step.id}
    for name, value in sorted(changes.items(), key=lambda each: (each[0] in ids, "." in each[0])):
        id, dot, key = name.rpartition(".")
        if name in ids:
            kept = {key: ids[name][key] for key in ("id", "if") if key in ids[name]}
            ids[name].clear()
            ids[name].update(kept, value=value)
        elif dot and id not in ids:
            raise FolkmootError(Code.INVALID_INPUT, f"there is no step {id!r}", suggest(id, ids))
        else:
            among = [(written, step) for written, step in steps if not dot or step.id == id]
            if not (taking := [written for written, step in among if key in keys_of(type(step))]):
                known = {*ids, *(key for _, step in among for key in keys_of(type(step)))}
                message = f"{f'the step {id} takes no' if dot else 'no step takes'} {key!r}"
                raise FolkmootError(Code.INVALID_INPUT, message, suggest(key, known))
            for written in taking:
                written[key] = value
    return definition


def _walk(written: Sequence[Json], steps: Sequence[Step]) -> Iterator[tuple[Json, Step]]:
    """Each step as it is written, and as it is understood."""
    for text, step in zip(written, steps, strict=False):
        if isinstance(text, dict):
            yield text, step
            for block in step.blocks():
                yield from _walk(_listed(text.get(block.key))[block.first :], block.steps)


def _listed(steps: Json) -> list[Json]:
    return steps if isinstance(steps, list) else [steps]


@cache
def _steps() -> TypeAdapter[list[Step]]:
    return TypeAdapter(Steps)
