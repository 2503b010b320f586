"""The shape of `folkmoot.yaml`."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from folkmoot.flow.auditor import Auditor
from folkmoot.flow.edge import Destination, Source
from folkmoot.flow.engine import Flow
from folkmoot.flow.fields import Name, Port, Section, SkillName, Target, suggest
from folkmoot.flow.gateway import Gateway
from folkmoot.flow.guards import Redacted, WrittenGuard
from folkmoot.flow.inference import Inference
from folkmoot.flow.keeping import Kept
from folkmoot.flow.memory import MemorySpec
from folkmoot.flow.monitor import MonitorSpec, Policy
from folkmoot.flow.owners import OwnerSpec
from folkmoot.flow.peers import PeerToken, PeerUrl
from folkmoot.flow.skills import SkillSpec
from folkmoot.flow.triggers import Trigger
from folkmoot.protocols.leases import MOST_CLAIMS
from folkmoot.protocols.roster import MAX_SKILLS
from folkmoot.wire.subjects import (
    COORDINATOR,
    OPERATOR,
    PEOPLE,
    PLATFORM,
    PLATFORM_OWNER,
    STRANGERS,
)

_RESERVED = (*PLATFORM, PLATFORM_OWNER, PEOPLE, "inference", "nats", "worker")


def _free(name: str) -> str:
    if name in _RESERVED:
        raise ValueError(f"the name {name!r} is the platform's own; choose another")
    return name


def _at(place: tuple[str, ...], what: str) -> ValidationError:
    """Only a ValidationError can carry the place, from which the line is found."""
    return ValidationError.from_exception_data(
        "Config",
        [{"type": "value_error", "loc": place, "input": None, "ctx": {"error": ValueError(what)}}],
    )


def _or_empty(section: object) -> object:
    return {} if section is None else section


OwnName = Annotated[Name, AfterValidator(_free)]
Replicas = Annotated[int, Field(ge=1, le=64)]


class Price(Section):
    """For a million tokens, in the unit of a budget's `money`."""

    input: float = Field(default=0, ge=0, le=1e6)
    output: float = Field(default=0, ge=0, le=1e6)


class Model(Section):
    """`url` wins over `vllm`, and that over `local`, so that a setting can choose among them."""

    local: str = ""
    vllm: str = ""
    """A model for `up` to serve with `vllm serve`."""
    args: tuple[str, ...] = ()
    """More arguments for `vllm serve`."""
    url: str = ""
    name: str = ""
    api_key: str = Field("", repr=False)
    fallback: tuple[str, ...] = ()
    """Other models, asked in this order when this one fails."""
    concurrency: Annotated[int, Field(ge=1)] | None = None
    """How many calls each replica of an agent may have under way."""
    price: Price = Field(default_factory=Price)
    redact: Redacted = ()
    """What is taken out of each request to it."""

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if not (self.url or self.local or self.vllm):
            raise ValueError("a model needs `url`, `vllm` or `local`")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError("a model's `url` starts with http:// or https://")
        return self


class AgentSpec(Section):
    owner: OwnName
    run: str = ""
    skills: dict[SkillName, SkillSpec] = Field(default_factory=dict, max_length=MAX_SKILLS)
    proxy: PeerUrl = ""
    """An HTTP service that does its `skills`."""
    a2a: PeerUrl = ""
    """A remote A2A agent that does its `skills`."""
    token: PeerToken = Field("", repr=False)
    """Sent to either as a bearer token."""
    briefed: bool = False
    """Either is sent a pattern's brief beside its input."""
    coordinator: bool = False
    """It runs the flows that name it, and no skills."""
    replicas: Replicas = 1
    callers: list[str] | dict[SkillName, list[str]] | None = None
    keeps: dict[SkillName, Kept] = Field(default_factory=dict)
    """The skills whose answers it never gives in the open."""
    guards: dict[Target, WrittenGuard] = Field(default_factory=dict)
    """For its skills, and for the `tools` of those that are written here."""
    outside: bool | None = None
    """Its answers are untrusted. They are by default if it has `proxy` or `a2a`."""
    redact: Redacted = ()
    """What is taken out of all that it gives to others."""

    def callers_of(self, skill: str) -> list[str] | None:
        return self.callers.get(skill) if isinstance(self.callers, dict) else self.callers

    @model_validator(mode="after")
    def _answerable(self) -> Self:
        peer = self.proxy or self.a2a
        if self.proxy and self.a2a:
            raise ValueError("an agent has a `proxy` or is `a2a`, not both")
        if peer and not self.skills:
            raise ValueError("it names no skill. Add them, as in skills: {quote: {}}.")
        if self.token and not peer:
            raise ValueError("`token` needs a `proxy` or `a2a` to be sent to")
        if self.briefed and not peer:
            raise ValueError("`briefed` is for a `proxy` or `a2a`. Other agents always are")
        for name, skill in self.skills.items():
            if peer and skill.prompt:
                raise _at(("skills", name, "prompt"), "an agent with `proxy` or `a2a` has no model")
            if not (peer or skill.rules or skill.prompt):
                what = "a skill needs `rules`, a `prompt`, or an agent with `proxy` or `a2a`"
                raise _at(("skills", name), what)
        return self

    @model_validator(mode="after")
    def _runnable(self) -> Self:
        if self.coordinator + bool(self.run) + bool(self.skills) != 1:
            raise ValueError("an agent needs one of `run`, `skills` and `coordinator: true`")
        if self.coordinator and (self.guards or self.outside or self.redact):
            raise ValueError("`guards`, `outside` and `redact` are for agents with skills")
        if not self.run:
            return self
        module, _, attribute = self.run.partition(":")
        if not (module and attribute.isidentifier()) or module.endswith(".py"):
            raise ValueError(f"`run` is module:object, such as agents:writer, not {self.run!r}")
        return self


class Replicated(Section):
    replicas: Replicas = 1


class Nats(Section):
    port: Port | None = None
    sync: bool = False
    """Sync every write to disk, to outlive a power cut as well as a crash."""


class Services(Section):
    auditor: Auditor = Field(default_factory=Auditor)
    coordinator: Replicated = Field(default_factory=Replicated)
    negotiator: Replicated = Field(default_factory=Replicated)
    gateway: Gateway = Field(default_factory=Gateway)
    inference: Inference = Field(default_factory=Inference)
    nats: Nats = Field(default_factory=Nats)


class Config(Section):
    version: Literal[1]
    models: dict[str, Model] = Field(default_factory=dict)
    agents: dict[OwnName, AgentSpec] = Field(default_factory=dict)
    owners: dict[OwnName, OwnerSpec] = Field(default_factory=dict)
    flows: dict[SkillName, Flow] = Field(default_factory=dict)
    groups: dict[Name, Annotated[list[Name], Field(min_length=1)]] = Field(default_factory=dict)
    resources: dict[Name, Annotated[int, Field(ge=1, le=MOST_CLAIMS)]] = Field(default_factory=dict)
    """How many may `hold` each at once, or each of its keys."""
    triggers: list[Trigger] = Field(default_factory=list)
    sources: dict[OwnName, Source] = Field(default_factory=dict)
    destinations: dict[Name, Destination] = Field(default_factory=dict)
    memory: Annotated[MemorySpec | None, BeforeValidator(_or_empty)] = None
    """The service runs only where this key is written, though it be left empty."""
    monitor: Annotated[MonitorSpec, BeforeValidator(_or_empty)] = Field(default_factory=MonitorSpec)
    policies: list[Policy] = Field(default_factory=list)
    services: Services = Field(default_factory=Services)
    tls: bool = False
    """On NATS, the gateway and OTLP, with certificates from the project's own CA."""

    @property
    def people(self) -> list[str]:
        return sorted({person for group in self.groups.values() for person in group} - {OPERATOR})

    def people_of(self, group: str) -> list[str]:
        """A person is a group of one."""
        return list(self.groups.get(group, [group if group in self.people else OPERATOR]))

    @property
    def coordinators(self) -> list[str]:
        return [COORDINATOR, *(name for name, agent in self.agents.items() if agent.coordinator)]

    @property
    def teams(self) -> dict[str, OwnerSpec]:
        """The owners whose agents are not in this file."""
        local = {agent.owner for agent in self.agents.values()}
        return {name: limits for name, limits in self.owners.items() if name not in local}

    @property
    def names(self) -> set[str]:
        """All that a list of `callers` could mean, or the bus keeps for itself."""
        owners = (agent.owner for agent in self.agents.values())
        named = *self.agents, *self.owners, *self.flows, *self.people, *self.sources
        return {*_RESERVED, *owners, *named}

    @model_validator(mode="after")
    def _one_name_each(self) -> Self:
        for person in self.people:
            if person in self.agents or person in _RESERVED:
                raise ValueError(f"{person!r}, in `groups`, is an agent's name; choose another")
        return self

    @model_validator(mode="after")
    def _only_strangers_pay(self) -> Self:
        for name, limits in self.owners.items():
            if limits.delay and name != STRANGERS:
                raise _at(("owners", name, "delay"), f"only `{STRANGERS}` pay with a delay proof")
        return self

    @model_validator(mode="after")
    def _known_models(self) -> Self:
        for place, name in self._named_models():
            if name not in self.models:
                remedy = suggest(name, self.models) if self.models else "Add it under `models`."
                raise _at(place, f"there is no model {name!r}. {remedy}")
        return self

    def _named_models(self) -> Iterator[tuple[tuple[str, ...], str]]:
        for key, model in self.models.items():
            for name in model.fallback:
                yield ("models", key, "fallback"), name
        for agent, spec in self.agents.items():
            for name, skill in spec.skills.items():
                if skill.prompt:
                    yield ("agents", agent, "skills", name, "model"), skill.model

    def coordinates(self, agent: str) -> bool:
        return agent in self.agents and self.agents[agent].coordinator

    @property
    def team_flows(self) -> dict[str, str]:
        """The flows that a team's own coordinator runs, each with its name."""
        runners = {name: flow.coordinator for name, flow in self.flows.items()}
        return {name: agent for name, agent in runners.items() if agent in self.agents}

    @property
    def local_models(self) -> list[str]:
        return sorted(
            {model.local for model in self.models.values() if not (model.url or model.vllm)}
        )
