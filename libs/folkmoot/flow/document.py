"""Reads the configuration's text, and remembers the line of everything in it."""

import re
from collections.abc import Mapping
from typing import TypeAlias

import yaml
from pydantic import ValidationError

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


class Document:
    def __init__(self, name: str, text: str, settings: Mapping[str, str]) -> None:
        self._name = name
        self._settings = settings
        self._lines: dict[Place, int] = {}
        try:
            root = yaml.compose(text, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise FolkmootError(
                Code.BAD_CONFIG,
                f"{name}:{line}: this is not YAML: {error.problem}",
                'Indent with spaces, close every bracket, and put "${…}" in quotes.',
            ) from None
        except (yaml.YAMLError, RecursionError):
            raise FolkmootError(Code.BAD_CONFIG, f"{name} is not YAML that can be read") from None
        if not isinstance(root, yaml.MappingNode):
            raise self.mistake((), "this is no configuration", "Begin it with `version: 1`.")
        self.data: Json = self._value(root, ())
        """As written, with settings filled in."""
        self.config = self._validate()

    def mistake(self, place: Place, what: str, remedy: str = "") -> FolkmootError:
        known = next((place[:n] for n in range(len(place), 0, -1) if place[:n] in self._lines), ())
        path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in place).lstrip(".")
        where = f"{self._name}:{self._lines.get(known, 1)}: {path}".rstrip(": ")
        return FolkmootError(Code.BAD_CONFIG, f"{where}: {what}", remedy)

    def _validate(self) -> Config:
        try:
            return Config.model_validate(self.data)
        except ValidationError as errors:
            error = errors.errors()[0]
        place = tuple(part for part in error["loc"] if part != "[key]")
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, UnknownKey):
            raise self.mistake((*place, cause.key), str(cause))
        if error["type"] == "missing":
            raise self.mistake(place[:-1], f"`{place[-1]}` is missing")
        if error["type"] in ("model_type", "dict_type"):
            raise self.mistake(place, "this should be a map, as in {key: value}")
        raise self.mistake(place, str(cause or error["msg"].replace("Input", "this", 1)))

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
                raise self.mistake((*place, key.value), "this key is given twice", "Remove one.")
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
            value = self._settings.get(found[1]) or found[2]
            if value is None:
                raise self.mistake(
                    place,
                    f"the setting {found[1]} is not set",
                    f"Export it, or give a default: ${{env:{found[1]}:-default}}.",
                )
            templated = place[0] in ("flows", "triggers")
            return value.replace("${", "$${") if templated else value

        return _SETTING.sub(setting, text)
