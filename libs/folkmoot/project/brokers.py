"""Whether the client of each broker in `sources` is installed."""

from collections.abc import Iterator
from importlib.util import find_spec

from folkmoot.flow.document import Mistake
from folkmoot.project.folder import Project

_CLIENTS = {"redis": "redis", "kafka": "aiokafka", "rabbit": "aio_pika"}


def missing_brokers(project: Project) -> Iterator[Mistake]:
    for name, source in project.config.sources.items():
        if (broker := source.broker) and not find_spec(_CLIENTS[broker]):
            yield project.document.mistake(
                ("sources", name, broker),
                f"this needs {_CLIENTS[broker]}, which is not installed",
                f"Install Folkmoot's `{broker}` extra.",
            )
