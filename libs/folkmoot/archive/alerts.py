"""The monitor's alerts, as the record has them."""

import threading
from collections.abc import Iterable, Iterator

from sqlalchemy import ColumnElement, Connection

from folkmoot.archive import log, tables
from folkmoot.archive.database import in_parts
from folkmoot.archive.store import Archive
from folkmoot.identity.trust import parse
from folkmoot.monitoring.alert import ALERT, ALERTS, QUOTE, Alert
from folkmoot.v1.envelope_pb2 import Envelope
from folkmoot.wire.content import Json, decode
from folkmoot.wire.subjects import MONITOR

_leaf = tables.leaves.c


class Alerts:
    """Each look reads only what is new, but for the quotes, which may since have been erased."""

    def __init__(self, most_cleared: int | None = None) -> None:
        self._most_cleared = most_cleared
        self._latest: dict[str, Alert] = {}
        self._read_to = 0
        self._reading = threading.Lock()

    def of(self, archive: Archive) -> list[Alert]:
        """The latest revision of each, oldest first."""
        with self._reading, archive.database.reading() as db:
            size = log.size(db)
            for at, _, said in _said(db, ALERT, _leaf.task == "", _leaf.leaf >= self._read_to):
                alert = Alert.read({**said, "position": at})
                if alert.revision >= self._latest.get(alert.id, alert).revision:
                    self._latest[alert.id] = alert
            self._read_to = size
            if self._most_cleared:
                cleared = [each for each in self._latest.values() if each.state == "cleared"]
                for alert in sorted(cleared, key=lambda each: each.changed)[: -self._most_cleared]:
                    del self._latest[alert.id]
            return list(_quoted(db, self._latest.values()))


def _quoted(db: Connection, alerts: Iterable[Alert]) -> Iterator[Alert]:
    alerts = list(alerts)
    quotes = {
        (said["alert"], task): said["quote"]
        for part in in_parts({task for alert in alerts for task in alert.quotes})
        for _, task, said in _said(db, QUOTE, _leaf.task.in_(part))
    }
    for alert in alerts:
        yield alert.model_copy(
            update={"quotes": {task: quotes.get((alert.id, task)) for task in alert.quotes}}
        )


def _said(
    db: Connection, ontology: str, *where: ColumnElement[bool]
) -> Iterator[tuple[int, str, Json]]:
    """The position, task and value of each such message that still has its content."""
    for page in log.pages(db, _leaf.subject == ALERTS, *where):
        for position, signed in ((leaf.position, leaf.signed) for leaf in page):
            said = parse(Envelope, signed.body)
            if (said.sender, said.ontology) == (MONITOR, ontology) and signed.content:
                yield position, said.task, decode(signed.content)
