"""What the memory service is asked, and what it answers."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, model_validator

from folkmoot.mechanisms.precedent import Approach, Precedent
from folkmoot.wire.content import Json, encode

TASK, CONVERSATION, AGENT, FLOW, TEAM = "task", "conversation", "agent", "flow", "team"

ERASED = "folkmoot.memory.erased/1"
"""The auditor's word to the service that a task's facts are to go."""

MAX_TEXT = 32_000
MAX_FACTS = 100
"""In one request."""
MAX_WRITE_BYTES = 256 * 1024
"""So that the facts of one request fit a message, together with their embeddings."""
MAX_DATA_BYTES = 16 * 1024

_BYTES_A_TOKEN = 3
_SCOPE = re.compile(rf"{TASK}|{AGENT}|{TEAM}|({TASK}|{CONVERSATION}|{AGENT}|{FLOW}|{TEAM}):.+")


def tokens_in(text: str) -> int:
    """An estimate, on the high side for prose."""
    return -(-len(text.encode()) // _BYTES_A_TOKEN)


def clipped(text: str, tokens: int) -> str:
    if tokens_in(text) <= tokens:
        return text
    return text.encode()[: max(tokens - 1, 0) * _BYTES_A_TOKEN].decode(errors="ignore") + "…"


def _scope(name: str) -> str:
    if not (_SCOPE.fullmatch(name) and name.isprintable()):
        raise ValueError(
            f"{name[:40]!r} is no scope; write task, agent, team, or one in full, "
            "such as conversation:ID or team:OWNER"
        )
    return name


def _not_blank(text: str) -> str:
    if text.isspace():
        raise ValueError("it is blank")
    return text


def _small(data: Json) -> Json:
    if len(encode(data)) > MAX_DATA_BYTES:
        raise ValueError(f"it is over {MAX_DATA_BYTES:,} bytes")
    return data


Scope = Annotated[str, Field(max_length=240), AfterValidator(_scope)]
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT), AfterValidator(_not_blank)]
Key = Annotated[str, Field(max_length=512)]
Ids = Annotated[list[str], Field(max_length=1000)]
Tokens = Annotated[int, Field(ge=16, le=50_000)]
Conversation = Annotated[str | int, AfterValidator(lambda id: _scope(f"{CONVERSATION}:{id}"))]
"""Given as an id, and read as its scope."""


class Request(BaseModel, frozen=True, extra="forbid", defer_build=True):
    pass


class Note(Request, frozen=True):
    text: Text
    key: Key = ""
    data: Annotated[Json, AfterValidator(_small)] = None
    replaces: int = Field(default=0, ge=0)


class Remember(Request, frozen=True):
    """Store a fact. A `key` says what it is about, so that others can replace or dispute it."""

    text: Text | None = None
    key: Key = ""
    data: Annotated[Json, AfterValidator(_small)] = None
    replaces: int = Field(default=0, ge=0)
    facts: list[Note] = Field(default=[], max_length=MAX_FACTS)
    scope: Scope | None = None
    untrusted: bool = False

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if bool(self.text) == bool(self.facts):
            raise ValueError("give `text`, or a list of `facts`")
        if len(self.model_dump_json().encode()) > MAX_WRITE_BYTES:
            raise ValueError(f"it is over {MAX_WRITE_BYTES:,} bytes; send fewer facts at once")
        return self

    @property
    def notes(self) -> list[Note]:
        if self.text is None:
            return self.facts
        return [Note(text=self.text, key=self.key, data=self.data, replaces=self.replaces)]


class Recall(Request, frozen=True):
    """Find the stored facts that bear on a query."""

    query: str
    scope: Scope | Annotated[list[Scope], Field(max_length=64)] | None = None
    tokens: Tokens = 500
    limit: int = Field(default=10, ge=1, le=MAX_FACTS)
    least: float = Field(default=0, ge=0, le=1)


class Browse(Request, frozen=True):
    """List a scope's facts, oldest first."""

    scope: Scope | None = None
    key: Key | None = None
    prefix: Key = ""
    ids: Ids | None = None
    versions: bool = False
    limit: int = Field(default=100, ge=1, le=1000)
    after: int = 0


class Forget(Request, frozen=True):
    """Withdraw facts, with all their versions."""

    scope: Scope | None = None
    key: Key = ""
    prefix: Key = ""
    ids: Ids = []
    before: int | None = None

    @model_validator(mode="after")
    def _names_some(self) -> Self:
        if [bool(self.key), bool(self.prefix), bool(self.ids)].count(True) != 1:
            raise ValueError("give one of `key`, `prefix` and `ids`")
        return self


class Similar(Request, frozen=True):
    """Rank some texts by their likeness to a query. Nothing is stored."""

    query: str
    among: dict[str, str] = Field(max_length=1000)


class Consult(Request, frozen=True):
    """Find how the queries that are like this one turned out, in one of the asker's pools."""

    query: Text
    pool: str = Field(pattern=r"^\w{1,63}$")


class Experience(Consult, frozen=True):
    """Add to a pool the approach that was taken to a query."""

    approach: Approach
    failed: bool = False


class Recount(Request, frozen=True):
    """Tell a conversation so far, within a number of tokens."""

    conversation: Conversation
    tokens: Annotated[Tokens, Field(ge=128)] = 1000


class Compact(Request, frozen=True):
    """Store a summary of a conversation's oldest turns."""

    conversation: Conversation
    text: Text
    sources: Annotated[Ids, Field(min_length=1)]


@dataclass(frozen=True, slots=True)
class Conflict:
    """What another author says under the same key."""

    id: str
    author: str
    text: str
    version: int
    task: str
    source: str


@dataclass(frozen=True, slots=True)
class Fact:
    id: str
    scope: str
    key: str
    text: str
    data: Json
    author: str
    owner: str
    """Empty for a flow."""
    task: str
    source: str
    """The id of the signed message that wrote it, in that task's record."""
    version: int
    at: int
    """In milliseconds since 1970."""
    number: int
    """Rises in the order of writing."""
    untrusted: bool
    """Content from outside may have shaped it."""
    sources: tuple[str, ...] = ()
    """Of a summary: the ids of what it sums up."""
    conflicts: tuple[Conflict, ...] = ()
    score: float | None = None
    """Of a recalled fact: from 0 to 1."""


@dataclass(frozen=True, slots=True)
class Facts:
    facts: list[Fact]


@dataclass(frozen=True, slots=True)
class Recalled:
    facts: list[Fact]
    """The best first."""
    text: str
    """The facts with their authors and conflicts, for a prompt."""
    tokens: int

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Backlog:
    """The next part of a conversation to sum up."""

    text: str
    sources: list[str]


@dataclass(frozen=True, slots=True)
class History:
    facts: list[Fact] = field(default_factory=list)
    """The summary, if there is one, and then the latest turns."""
    text: str = ""
    """The same, for a prompt."""
    tokens: int = 0
    omitted: int = 0
    """How many turns are neither shown nor summed up."""
    backlog: Backlog | None = None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Forgotten:
    forgotten: int


@dataclass(frozen=True, slots=True)
class Likeness:
    name: str
    score: float


@dataclass(frozen=True, slots=True)
class Ranked:
    ranked: list[Likeness]


@dataclass(frozen=True, slots=True)
class Precedents:
    precedents: list[Precedent]
    """The most alike first."""


SKILLS: dict[str, tuple[type[Request], type]] = {
    "remember": (Remember, Facts),
    "recall": (Recall, Recalled),
    "list": (Browse, Facts),
    "forget": (Forget, Forgotten),
    "similar": (Similar, Ranked),
    "history": (Recount, History),
    "compact": (Compact, Facts),
    "experience": (Experience, type(None)),
    "precedents": (Consult, Precedents),
}
"""Each with its input and its output."""


def contract_of(skill: str) -> tuple[Json, Json]:
    """The JSON Schemas of a skill's input and output. An unknown skill has none."""
    if skill not in SKILLS:
        return None, None
    takes, gives = SKILLS[skill]
    return takes.model_json_schema(), TypeAdapter(gives).json_schema(mode="serialization")
