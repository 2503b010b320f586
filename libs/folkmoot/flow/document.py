"""Reads the configuration's text, and remembers the line of everything in it."""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Any, TypeAlias

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from folkmoot.flow.config import Config
from folkmoot.flow.fields import UnknownKey
from folkmoot.wire.content import MAX_DEPTH, Json
from folkmoot.wire.errors import Code, FolkmootError

Place: TypeAlias = tuple[str | int, ...]

MAX_VALUES = 100_000
"""With aliases expanded."""

_SETTING = re.compile(r"(?<!\$)\$\{env:(\w+)(?::-([^}]*))?\}")
_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,17})")
_FLOAT = re.compile(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d{1,2})?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_STAND_INS = {"version": 1, "timeout": 1, "retry": 0, "budget": {}, "replicas": 1}
"""Values that nothing else depends on, so that checking can go on past a wrong one."""
_ROUNDS = 100
_LABEL = re.compile(r".*\[.*\]|str|bool|float|constrained-int")
"""What pydantic puts in a place besides keys: `[key]`, and the names of a union's types."""
_ADVICE = re.compile(r"\. (?=[A-Z])")
_SUGGESTED = re.compile(r"Did you mean '(\w+)'")


class Mistake(FolkmootError):
    """Something wrong at one place in the configuration."""

    def __init__(self, file: str, line: int, place: Place, what: str, remedy: str = "") -> None:
        self.file, self.line, self.place, self.what = file, line, place, what
        self.path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in place).lstrip(".")
        where = f"{file}:{line}: {self.path}".rstrip(": ")
        super().__init__(Code.BAD_CONFIG, f"{where}: {what}", remedy)


class _Counting(yaml.SafeLoader):
    """Gives up on a file of too many values before it has read them all."""

    values = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self.values += index is not None  # A key has none.
        if self.values > MAX_VALUES:
            raise OverflowError
        return super().compose_node(parent, index)


class Document:
    """The first mistake is raised. If `tolerant`, each is kept in `mistakes` instead, and `config`
    has what could be made of the rest."""

    def __init__(
        self, name: str, text: str, settings: Mapping[str, str], *, tolerant: bool = False
    ) -> None:
        self.text = text
        self.mistakes: list[Mistake] = []
        self.left_out: set[Place] = set()
        """The entries, such as ("flows", "answer"), that were too wrong to keep."""
        self.settings_named: set[str] = set()
        self._name = name
        self._settings = settings
        self._tolerant = tolerant
        self._unset: list[Place] = []
        self._lines: dict[Place, int] = {}
        try:
            root = yaml.compose(text, _Counting)
        except OverflowError:
            raise self.mistake((), f"this goes past {MAX_VALUES:,} values") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise Mistake(
                name,
                line,
                (),
                f"this is not YAML: {error.problem}",
                'Indent with spaces, close every bracket, and put "${…}" in quotes.',
            ) from None
        except (yaml.YAMLError, RecursionError):
            raise self.mistake((), "this is not YAML that can be read") from None
        if not isinstance(root, yaml.MappingNode):
            raise self.mistake((), "this is no configuration", "Begin it with `version: 1`.")
        self.data: Json = self._value(root, ())
        """As written, with settings filled in."""
        for place in self._unset:
            self._leave_out(place)
        self.config = self._validate()

    def mistake(self, place: Place, what: str, remedy: str = "") -> Mistake:
        known = next((place[:n] for n in range(len(place), 0, -1) if self.has(place[:n])), ())
        return Mistake(self._name, self._lines.get(known, 1), place, what, remedy)

    def has(self, place: Place) -> bool:
        return place in self._lines

    def names(self, section: str) -> set[str]:
        """Of the agents, flows, groups or models, with those that were left out."""
        left_out = (place[1] for place in self.left_out if place[0] == section and place[1:])
        return {*getattr(self.config, section), *map(str, left_out)}

    def _note(self, mistake: Mistake) -> None:
        if not self._tolerant:
            raise mistake from None
        self.mistakes.append(mistake)

    def _validate(self) -> Config:
        """A mistake hides those inside and around it, so each is set aside before trying again."""
        for _ in range(_ROUNDS):
            try:
                return Config.model_validate(self._kept())
            except ValidationError as errors:
                faults = _one_a_value(errors.errors())
            for fault in faults:
                self._note(self._explained(fault))
            for fault in faults:
                self._set_aside(fault)
        raise self.mistakes[0]

    def _kept(self) -> Json:
        kept = {key: value for key, value in self.data.items() if (key,) not in self.left_out}
        for section, *entry in self.left_out:
            if entry and isinstance(entries := kept.get(section), dict):
                kept[section] = {key: each for key, each in entries.items() if [key] != entry}
                if section == "models":  # Whatever names it is not at fault.
                    kept[section][entry[0]] = {"url": "http://localhost"}
        return kept

    def _explained(self, fault: ErrorDetails) -> Mistake:
        place, cause = _place_of(fault), fault.get("ctx", {}).get("error")
        if isinstance(cause, UnknownKey):
            place = (*place, cause.key)
        if cause and (parts := _ADVICE.split(str(cause), maxsplit=1))[1:]:
            return self.mistake(place, *parts)
        if fault["type"] == "missing":
            return self.mistake(place[:-1], f"`{place[-1]}` is missing")
        if fault["type"] in ("model_type", "dict_type"):
            return self.mistake(place, "this should be a map, as in {key: value}")
        return self.mistake(place, str(cause or fault["msg"].replace("Input", "this", 1)))

    def _set_aside(self, fault: ErrorDetails) -> None:
        place, cause = _place_of(fault), fault.get("ctx", {}).get("error")
        if isinstance(cause, UnknownKey) and cause.key in (section := self._map_at(place)):
            value = section.pop(cause.key)
            if meant := _SUGGESTED.search(str(cause)):
                section.setdefault(meant[1], value)
                self._move_lines((*place, cause.key), (*place, meant[1]))
            return
        if not place:  # The whole is at fault, so nothing can be set aside.
            raise self.mistakes[-1]
        key, section = str(place[-1]), self._map_at(place[:-1])
        if key in _STAND_INS and len(place) != 2 and section.get(key) != _STAND_INS[key]:
            section[key] = _STAND_INS[key]
        else:
            self._leave_out(place)

    def _leave_out(self, place: Place) -> None:
        self.left_out.add(place[:2] if isinstance(self.data.get(place[0]), dict) else place[:1])

    def _map_at(self, place: Place) -> dict[str, Json]:
        value = self.data
        for part in place:
            if isinstance(value, list) and isinstance(part, int):
                value = value[part]
            elif isinstance(part, str):  # A step that stands alone has an index, and no list.
                value = value.get(part) if isinstance(value, dict) else None
        return value if isinstance(value, dict) else {}

    def _move_lines(self, old: Place, new: Place) -> None:
        for place, line in list(self._lines.items()):
            if place[: len(old)] == old:
                self._lines.setdefault((*new, *place[len(old) :]), line)

    def _value(self, node: yaml.Node, place: Place) -> Json:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if len(place) > MAX_DEPTH or len(self._lines) > MAX_VALUES:
            raise self.mistake(
                place[:3], f"this goes past {MAX_DEPTH} levels or {MAX_VALUES:,} values"
            )
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*place, n)) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._map(node, place)
        return self._scalar(node.value, place, quoted=bool(getattr(node, "style", None)))

    def _map(self, node: yaml.MappingNode, place: Place) -> Json:
        found: dict[str, Json] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.mistake(place, "a key is not text", 'Put "${…}" in quotes.')
            self._lines[*place, key.value] = key.start_mark.line + 1
            if key.value in found:
                self._note(
                    self.mistake((*place, key.value), "this key is given twice", "Remove one.")
                )
            found[key.value] = self._value(value, (*place, key.value))
        merged = found.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self.mistake((*place, "<<"), "only maps can be merged")
            found = {**defaults, **found}
        return found

    def _scalar(self, text: str, place: Place, *, quoted: bool) -> Json:
        """By YAML 1.2, where `no`, `on`, `1:30` and dates are text."""
        if not quoted:
            if text.lower() in _WORDS:
                return _WORDS[text.lower()]
            if _INTEGER.fullmatch(text):
                return int(text)
            if _FLOAT.fullmatch(text):
                return float(text)

        def setting(found: re.Match[str]) -> str:
            self.settings_named.add(found[1])
            value = self._settings.get(found[1]) or found[2]
            if value is None:
                remedy = f"Export it, or give a default: ${{env:{found[1]}:-default}}."
                self._note(self.mistake(place, f"the setting {found[1]} is not set", remedy))
                self._unset.append(place)
                return ""
            templated = place[0] in ("flows", "triggers") or place[:3:2] == ("agents", "skills")
            return value.replace("${", "$${") if templated else value

        end = text.rfind("}") + 1  # Looking for an end again from each opening would be quadratic.
        return _SETTING.sub(setting, text[:end]) + text[end:]


def _place_of(fault: ErrorDetails) -> Place:
    return tuple(part for part in fault["loc"] if not _LABEL.fullmatch(str(part)))


def _one_a_value(faults: list[ErrorDetails]) -> list[ErrorDetails]:
    """Each of a union's types objects to a wrong value. The one that got furthest is kept."""
    kept: dict[Place, ErrorDetails] = {}
    for fault in faults:
        value = tuple(takewhile(lambda part: not _LABEL.fullmatch(str(part)), fault["loc"]))
        if value not in kept or len(_place_of(fault)) > len(_place_of(kept[value])):
            kept[value] = fault
    return list(kept.values())
