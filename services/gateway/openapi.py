"""What the HTTP API takes and gives, and the OpenAPI document's description of it."""

from typing import Any, Literal

from fastapi import FastAPI
from pydantic import BaseModel, ConfigDict, Field

from folkmoot.protocols.feedback import Outcome
from folkmoot.wire.content import Json
from folkmoot.wire.event import BATCH, MAX_ATTRIBUTE, MAX_BATCH, STRUCTURED

from .problems import MEDIA_TYPE, STATUS

State = Literal["queued", "running", "waiting", "parked", "in_doubt", "done", "failed", "cancelled"]


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Submission(_Body):
    name: str = Field(description="A flow.")
    input: Any = None
    subject: str = Field("", description="The person whom the task is about.")


class Answer(_Body):
    yes: bool
    step: str = Field("", description="Which approval, if several wait.")
    note: str = Field("", max_length=4096)


class Approval(BaseModel):
    step: str
    about: Any


class Task(BaseModel):
    task: str
    name: str
    state: State
    input: Any
    output: Any = Field(description="Once it is done.")
    error: str | None = Field(description="Once it has failed, or is cancelled.")
    code: str | None
    data: Any = Field(None, description="What the error carries, if anything.")
    approvals: list[Approval] = Field([], description="Those that the token's person may answer.")


class Page(BaseModel):
    tasks: list[Task]
    next: str | None = Field(description="The `after` of the next page, if there may be one.")


class Receipt(BaseModel):
    event: str = Field(description="The gateway's key for the event.")
    tasks: list[str]
    kept: str | None = Field(description="Why it is kept for an operator, if it is.")
    repeat: bool = Field(description="It had come before.")


class Revision(BaseModel):
    task: str
    revision: int = Field(description="Of the task's feedback, from 1. The latest stands.")
    repeat: bool = Field(description="It had been said before.")


class Health(BaseModel):
    status: Literal["ok"]


class Problem(BaseModel):
    """RFC 9457."""

    title: str
    status: int
    detail: str
    code: str


_BASE64 = "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
_TEXT = {"type": "string", "minLength": 1, "maxLength": MAX_ATTRIBUTE}
_OPTIONAL = {**_TEXT, "type": ["string", "null"]}
EVENT = {
    "type": "object",
    "description": "A CloudEvent 1.0. Any other member is an extension.",
    "required": ["specversion", "id", "source", "type"],
    "properties": {
        "specversion": {"const": "1.0"},
        **dict.fromkeys(("id", "source", "type"), _TEXT),
        **dict.fromkeys(("subject", "datacontenttype", "dataschema"), _OPTIONAL),
        "time": {"type": ["string", "null"], "format": "date-time"},
        "data": {},
        "data_base64": {"type": ["string", "null"], "pattern": _BASE64},
    },
    "propertyNames": {"pattern": "^([a-z0-9]+|data_base64)$"},
    "additionalProperties": {"type": ["string", "number", "boolean", "null"]},
    "anyOf": [{"properties": {each: {"type": "null"}}} for each in ("data", "data_base64")],
}


def body(shape: type[BaseModel]) -> Json:
    return _body({"application/json": shape.model_json_schema()})


def events_body() -> Json:
    batch = {"type": "array", "items": EVENT, "maxItems": MAX_BATCH}
    return _body({STRUCTURED: EVENT, BATCH: batch})


def outcome_body() -> Json:
    """It says something, and has not both `right` and `score`."""

    def has(*names: str) -> Json:
        return {"required": names, "properties": {n: {"not": {"type": "null"}} for n in names}}

    rules = {"anyOf": [has("expected"), has("right"), has("score")], "not": has("right", "score")}
    return _body({"application/json": Outcome.model_json_schema() | rules})


def document(app: FastAPI, open_paths: tuple[str, ...]) -> Json:
    """FastAPI's own, with our tokens and errors in place of its."""
    made = app.openapi()
    schemas = made["components"]["schemas"]
    for name in ("HTTPValidationError", "ValidationError"):
        schemas.pop(name, None)
    schemas["Problem"] = Problem.model_json_schema()
    made["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    errors: dict[str, list[str]] = {}
    for code, status in STATUS.items():
        errors.setdefault(str(status), []).append(code)
    for path, operations in made["paths"].items():
        for operation in () if path in open_paths else operations.values():
            operation["security"] = [{"token": []}]
            operation["responses"] |= {
                status: {"description": " or ".join(codes), "content": content}
                for status, codes in errors.items()
            }
    return made


def _body(schemas: dict[str, Json]) -> Json:
    content = {kind: {"schema": schema} for kind, schema in schemas.items()}
    return {"requestBody": {"required": True, "content": content}}
