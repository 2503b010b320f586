"""The detectors that a configuration chooses, and the mistakes in that choice."""

import importlib
import sys
from collections.abc import Mapping

from pydantic import ValidationError

from folkmoot.flow.document import Document
from folkmoot.flow.fields import suggest
from folkmoot.monitoring.detector import Detector
from folkmoot.monitoring.detectors import BUILT_IN, ON_REQUEST
from folkmoot.monitoring.panel import BROKEN
from folkmoot.project.folder import Project
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import OPERATOR


def load_detectors(project: Project) -> dict[str, Detector]:
    document = project.document
    if str(project.folder) not in sys.path:
        sys.path.append(str(project.folder))
    wanted = dict.fromkeys(BUILT_IN, True) | document.config.monitor.detectors
    known = BUILT_IN | ON_REQUEST
    detectors = {}
    for name, given in wanted.items():
        place, settings = ("monitor", "detectors", name), {} if isinstance(given, bool) else given
        if "run" not in settings and name not in known:
            remedy = f"{suggest(name, known)} One of your own needs `run`."
            raise document.mistake(place, f"there is no detector {name!r}", remedy)
        if given is not False:
            kind = _own(document, place, settings["run"]) if "run" in settings else known[name]
            detectors[name] = _made(document, place, kind, settings)
    _check_policies(document, detectors)
    return detectors


def _own(document: Document, place: tuple[str, ...], run: Json) -> type[Detector]:
    module_name, _, attribute = str(run).partition(":")
    place = *place, "run"
    if not (module_name and attribute.isidentifier()) or module_name.endswith(".py"):
        raise document.mistake(place, f"`run` is module:class, such as watch:Rude, not {run!r}")
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        what = f"importing {module_name} failed: {type(error).__name__}: {error}"
        raise document.mistake(place, what) from None
    kinds = {
        name: each
        for name, each in vars(module).items()
        if isinstance(each, type) and issubclass(each, Detector) and each is not Detector
    }
    if attribute not in kinds:
        what = f"{module_name} has no Detector called {attribute!r}"
        raise document.mistake(place, what, suggest(attribute, kinds))
    return kinds[attribute]


def _made(
    document: Document, place: tuple[str, ...], kind: type[Detector], settings: Mapping[str, Json]
) -> Detector:
    try:
        return kind.model_validate({key: settings[key] for key in settings if key != "run"})
    except ValidationError as error:
        fault = error.errors()[0]
        what, remedy = fault["msg"].removeprefix("Value error, "), ""
        if fault["type"] == "extra_forbidden":
            key = str(fault["loc"][-1])
            what, remedy = f"{key!r} is not a key here", suggest(key, kind.model_fields)
        raise document.mistake((*place, *fault["loc"]), what, remedy) from None


def _check_policies(document: Document, detectors: Mapping[str, Detector]) -> None:
    """Refuse names that no finding could have, and people whom nobody could ask."""
    config = document.config
    every: list[Detector | type[Detector]]
    every = [*BUILT_IN.values(), *ON_REQUEST.values(), *detectors.values()]
    kinds = {BROKEN, *(kind for each in every for kind in each.kinds)}
    approvers = {OPERATOR, *document.names("groups"), *config.people}
    agents = {*document.names("agents"), *config.coordinators}
    for n, policy in enumerate(config.policies):
        named: dict[str, tuple[str, tuple[str, ...], set[str]]]
        named = {"group": ("group", (policy.group,), approvers)}
        if all(each.kinds for each in detectors.values()):
            named["when"] = "kind of finding", policy.when or (), kinds
        if not config.teams:
            named["agents"] = "agent", policy.agents or (), agents
        for key, (what, names, known) in named.items():
            for name in (name for name in names if name not in known):
                place = "policies", n, key
                raise document.mistake(place, f"there is no {what} {name!r}", suggest(name, known))
