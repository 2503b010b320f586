"""What is compared: a flow or skill, as it is or with changes, as in `team:n=5,model=large`."""

import re
from dataclasses import dataclass

from folkmoot.cli.evaluation.study import mistake
from folkmoot.flow.checks import flow_mistakes
from folkmoot.flow.document import Document, Mistake
from folkmoot.flow.fields import suggest
from folkmoot.flow.variant import changed
from folkmoot.host.caller import Caller
from folkmoot.host.origin import Origin
from folkmoot.project.folder import Project
from folkmoot.sdk.trial import stand_in_label
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.envelope import CHANGES, MAX_NAME, MODELS, SEED
from folkmoot.wire.errors import FolkmootError

_NEXT_CHANGE = re.compile(r",\s*(?=[\w.-]+=)")


@dataclass(frozen=True, slots=True)
class Arm:
    label: str
    name: str
    schema: Json
    """Of its input."""
    changes: dict[str, Json]
    models: dict[str, str]
    """Which stands in for which."""

    def origin(self, plain: Origin, caller: Caller, task: str, seed: str) -> Origin:
        labels = {**plain.labels, SEED: seed}
        if self.changes:
            labels[CHANGES] = encode(self.changes).decode()
        if self.models:
            labels[MODELS] = stand_in_label(caller.member, task, self.models)
        return Origin(labels)


async def arm_of(label: str, project: Project, caller: Caller) -> Arm:
    name, _, written = label.partition(":")
    *_, schema = await caller.resolve(name)
    changes: dict[str, Json] = {}
    models: dict[str, str] = {}
    try:
        for change in _NEXT_CHANGE.split(written) if written else ():
            key, equals, text = change.partition("=")
            if not equals:
                raise mistake(f"{change!r} is no change", "Write key=value, or STEP.key=value.")
            if key == "model":
                models = dict.fromkeys(project.config.models, _model(text, project)) | models
            elif key.startswith("model."):
                models[_model(key.removeprefix("model."), project)] = _model(text, project)
            else:
                changes[key] = _value(text)
        if changes:
            _check(name, changes, project.document)
    except FolkmootError as error:
        what = error.what if isinstance(error, Mistake) else error.message
        raise mistake(f"{label}: {what}", error.remedy) from None
    return Arm(label, name, schema, changes, models)


def _model(name: str, project: Project) -> str:
    if name not in project.config.models:
        raise mistake(f"there is no model {name!r}", suggest(name, project.config.models))
    return name


def _value(text: str) -> Json:
    try:
        return decode(text.encode(errors="replace"))
    except FolkmootError:
        return text


def _check(name: str, changes: dict[str, Json], document: Document) -> None:
    """The changed flow is held to the same rules as one in the file."""
    flows = document.data.get("flows", {})
    if name not in flows:
        raise mistake(f"{name} is no flow, and has no steps to change", "It takes only `model`.")
    if len(encode(changes)) > MAX_NAME:
        raise mistake(f"the changes are over {MAX_NAME} bytes", "Write them as a flow.")
    data = {**document.data, "flows": {**flows, name: changed(flows[name], changes)}}
    variant = Document(name, encode(data).decode(), {}, tolerant=True)
    for found in (*variant.mistakes, *flow_mistakes(variant)):
        if found.place[:2] == ("flows", name):
            raise found
