"""The AsyncAPI document of one caller: its NATS subjects, and the source that has its name."""

from importlib.metadata import version

from faststream.specification import AsyncAPI

from folkmoot.project.tokens import AUDIT, Bearer
from folkmoot.wire import subjects
from folkmoot.wire.content import Json

from ..gateway import Gateway
from .from_nats import NatsFeed
from .intake import Intake
from .sources import CloudEvent, source_feed


def document(gateway: Gateway, bearer: Bearer) -> Json:
    """A token that may audit is shown every source."""
    config, intake = gateway.project.config, Intake(gateway, bearer)
    nats = NatsFeed(intake, gateway.project).broker
    for name, destination in config.destinations.items():
        if destination.nats == bearer.name:
            nats.publisher(subjects.outlet(bearer.name, name), schema=CloudEvent)
    others = (
        source_feed(intake, source).broker
        for name, source in config.sources.items()
        if source.broker and (name == bearer.name or bearer.may(AUDIT))
    )
    described = AsyncAPI(nats, *others, title="Folkmoot gateway", version=version("folkmoot"))
    return described.to_specification().to_jsonable()
