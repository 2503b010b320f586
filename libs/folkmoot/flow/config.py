"""The shape of `folkmoot.yaml`."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from folkmoot.flow.engine import Flow
from folkmoot.flow.fields import Name, Section, SkillName
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import PLATFORM, PLATFORM_OWNER

_RESERVED = (*PLATFORM, PLATFORM_OWNER, "inference", "memory", "nats", "worker")


def _free(name: str) -> str:
    if name in _RESERVED:
        raise ValueError(f"the name {name!r} is the platform's own; choose another")
    return name


OwnName = Annotated[Name, AfterValidator(_free)]
Replicas = Annotated[int, Field(ge=1, le=64)]
Port = Annotated[int, Field(ge=1, le=65535)]


class Model(Section):
    """A server's `url` wins over `local`, so that a setting can choose between them."""

    local: str = ""
    url: str = ""
    name: str = ""
    api_key: str = Field("", repr=False)

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if not (self.url or self.local):
            raise ValueError("a model needs `url`, or `local`")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError("a model's `url` starts with http:// or https://")
        return self


class AgentSpec(Section):
    run: str
    owner: OwnName
    replicas: Replicas = 1

    @model_validator(mode="after")
    def _importable(self) -> Self:
        module, _, attribute = self.run.partition(":")
        if not (module and attribute.isidentifier()) or module.endswith(".py"):
            raise ValueError(f"`run` is module:object, such as agents:writer, not {self.run!r}")
        return self


class Trigger(Section):
    event: str
    flow: SkillName
    with_: Json = Field("${event.data}", alias="with")


class Replicated(Section):
    replicas: Replicas = 1


class Gateway(Section):
    http: Port | None = None
    grpc: Port | None = None


class Nats(Section):
    port: Port | None = None
    sync: bool = False
    """Sync every write to disk, to outlive a power cut as well as a crash."""


class Services(Section):
    coordinator: Replicated = Field(default_factory=Replicated)
    negotiator: Replicated = Field(default_factory=Replicated)
    gateway: Gateway = Field(default_factory=Gateway)
    nats: Nats = Field(default_factory=Nats)


class Config(Section):
    version: Literal[1]
    models: dict[str, Model] = Field(default_factory=dict)
    agents: dict[OwnName, AgentSpec] = Field(default_factory=dict)
    flows: dict[SkillName, Flow] = Field(default_factory=dict)
    triggers: list[Trigger] = Field(default_factory=list)
    services: Services = Field(default_factory=Services)

    @property
    def local_models(self) -> list[str]:
        return sorted({model.local for model in self.models.values() if not model.url})
