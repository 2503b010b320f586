"""The configuration as a JSON Schema, for editors.

It offers every key and flags the unknown ones. Where a field has a shorthand, it describes the long
form and lets the others pass, so it never objects to a file that `check` accepts.
"""

import ast
import inspect
import textwrap
from itertools import pairwise

from pydantic import BaseModel
from pydantic.json_schema import (
    GenerateJsonSchema,
    JsonSchemaMode,
    JsonSchemaValue,
    models_json_schema,
)
from pydantic_core import core_schema

from folkmoot.flow.config import Config
from folkmoot.flow.fields import Section
from folkmoot.flow.steps.role import parse_role
from folkmoot.flow.steps.step import KINDS, parse_step

_STEP = {"$ref": "#/$defs/Step"}
_NO_MAP = {"not": {"type": "object"}}
_TEXT = {"type": "string"}


def config_schema() -> JsonSchemaValue:
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Config, "validation")]
    models += [(kind, "validation") for kind in KINDS.values()]
    refs, shared = models_json_schema(models, schema_generator=_ForEditors)
    root, *kinds = (refs[each] for each in models)
    definitions = {**shared["$defs"], "Step": {"anyOf": kinds}}
    config = definitions.pop(root["$ref"].rpartition("/")[2])
    return {"$schema": _ForEditors.schema_dialect, **config, "$defs": definitions}


class _ForEditors(GenerateJsonSchema):
    ignored_warning_kinds = {"non-serializable-default", "skipped-choice"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        model, written = schema["cls"], super().model_schema(schema)
        if issubclass(model, Section):
            written["additionalProperties"] = False
            written["patternProperties"] = {"^<<$": {}}  # YAML's merge key.
        else:  # A protocol's own type, which fills in what its shorthand leaves out.
            written = {"properties": written["properties"]}
        notes = notes_on(model)
        for name, field in model.model_fields.items():
            if name in notes:
                written["properties"][field.alias or name]["description"] = notes[name]
        return written

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _TEXT]}

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return {"anyOf": [super().float_schema(schema), _TEXT]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [super().bool_schema(schema), _TEXT]}

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        return {"anyOf": [super().literal_schema(schema), {**_TEXT, "pattern": r"\$\{env:"}]}

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        long = super().function_before_schema(schema)
        if "properties" in long:
            return long
        return {"anyOf": [long, long.get("items", _NO_MAP)]}

    def function_plain_schema(
        self, schema: core_schema.PlainValidatorFunctionSchema
    ) -> JsonSchemaValue:
        if schema["function"]["function"] is parse_step:
            return dict(_STEP)
        if schema["function"]["function"] is parse_role:
            return {"anyOf": [_TEXT, dict(_STEP)]}
        return super().function_plain_schema(schema) if "json_schema_input_schema" in schema else {}


def notes_on(model: type) -> dict[str, str]:
    """The docstring of each field that has one. Pydantic would read them at every start."""
    return {key: note for base in reversed(model.__mro__) for key, note in _own_notes(base)}


def _own_notes(model: type) -> list[tuple[str, str]]:
    if not model.__module__.startswith("folkmoot"):
        return []
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(model))).body
    assert isinstance(definition, ast.ClassDef)
    notes = []
    for field, after in pairwise(definition.body):
        match field, after:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(note))):
                notes.append((name, " ".join(note.split())))
    return notes
