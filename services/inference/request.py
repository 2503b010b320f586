"""A chat request in OpenAI's shape, and the ways in which one is refused."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from folkmoot.models.passes import Pass

# Clients send these whether or not they want the feature.
_UNUSED: dict[str, tuple[object, ...]] = {
    "n": (1,),
    "tools": ([],),
    "tool_choice": ("none", "auto"),
    "logprobs": (False,),
    "logit_bias": ({},),
    "frequency_penalty": (0,),
    "presence_penalty": (0,),
    "store": (False,),
}
_WITHOUT_EFFECT = ("user", "metadata")


class Refusal(Exception):
    """A request that will not be served."""

    def __init__(self, code: str, message: str, *, param: str = "", status: int = 400) -> None:
        super().__init__(message)
        self.code = code
        self.param = param
        self.status = status


class _Part(BaseModel):
    type: Literal["text"]
    text: str


class _Quote(BaseModel):
    type: Literal["cache"]
    index: int = Field(ge=0)
    """Of a handle in `handoff.reads`."""


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[Annotated[_Part | _Quote, Field(discriminator="type")]]

    @property
    def template_role(self) -> str:
        """Chat templates know no developer role."""
        return "system" if self.role == "developer" else self.role

    def text(self, quote: Callable[[int], str]) -> str:
        if isinstance(self.content, str):
            return self.content
        return "".join(p.text if isinstance(p, _Part) else quote(p.index) for p in self.content)


class Handoff(BaseModel):
    """Our addition to OpenAI's API: take caches by their handles, and give one."""

    model_config = ConfigDict(extra="forbid")

    pass_: Pass = Field(alias="pass")
    after: str = ""
    """The handle of a chat that the messages go on from."""
    reads: list[str] = Field(default=[], max_length=64)
    """Handles whose answers the messages quote."""
    latent: int = Field(default=0, ge=0, le=4096)
    """If not 0, so many latent steps are taken, and nothing is decoded."""
    to: list[str] = []
    """The skills that may read the new handle."""


class JsonSchema(BaseModel):
    """The shape that an answer must have."""

    definition: dict[str, Any] = Field(alias="schema")
    strict: bool | None = None
    """Whether a keyword that cannot be enforced refuses the request, instead of being skipped."""


class _Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: JsonSchema | None = None

    @model_validator(mode="after")
    def _has_its_schema(self) -> "_Format":
        if self.type == "json_schema" and self.json_schema is None:
            raise ValueError("the type json_schema needs a json_schema")
        return self


class _StreamOptions(BaseModel):
    include_usage: bool = False


_Stop = Annotated[str, Field(min_length=1)]


class ChatRequest(BaseModel):
    """Everything that can be asked for. The rest is refused, never silently ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str
    messages: list[Message] = Field(min_length=1)
    max_tokens: int | None = Field(default=None, ge=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    temperature: float = Field(default=1, ge=0, le=2)
    top_p: float = Field(default=1, ge=0, le=1)
    seed: int | None = Field(default=None, ge=-(2**63), lt=2**63)
    stop: _Stop | Annotated[list[_Stop], Field(max_length=16)] = []
    response_format: _Format = _Format()
    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    handoff: Handoff | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_unused(cls, body: object) -> object:
        if not isinstance(body, dict):
            return body
        return {
            key: value
            for key, value in body.items()
            if key not in _WITHOUT_EFFECT and value not in (None, *_UNUSED.get(key, ()))
        }

    @classmethod
    def read(cls, body: bytes) -> "ChatRequest":
        """Parse a request's body, or raise a `Refusal` that names the parameter at fault."""
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            problem = error.errors()[0]
        param = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise Refusal(
                "unsupported_parameter",
                f"The embedded model server does not support '{param}'. "
                "Leave it out, or use a full server such as vLLM.",
                param=param,
            )
        raise Refusal("invalid_request", f"{param or 'The body'}: {problem['msg']}", param=param)

    @property
    def stops(self) -> list[str]:
        return [self.stop] if isinstance(self.stop, str) else self.stop

    @property
    def output_schema(self) -> JsonSchema | None:
        match self.response_format.type:
            case "text":
                return None
            case "json_object":
                return JsonSchema(schema={"type": "object"})
            case "json_schema":
                return self.response_format.json_schema
