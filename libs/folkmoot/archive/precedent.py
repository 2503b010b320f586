"""Finding a task to compare another with."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from folkmoot.archive.search import Query, search
from folkmoot.archive.store import Archive
from folkmoot.audit.history import Fault, History
from folkmoot.v1.envelope_pb2 import Signed

LOOK_BACK = 100
_ENOUGH = 5


def precedent(archive: Archive, task: History, root: bytes) -> History | None:
    """A task on the same input, which gave the answer that recent ones on it most often have."""
    twins = islice(_twins(archive, task, root), _ENOUGH)
    outputs = {each: ending.signed.content for each in twins if (ending := each.ending())}
    counts = Counter(outputs.values())
    return max(outputs, key=lambda each: counts[outputs[each]], default=None)


def _twins(archive: Archive, task: History, root: bytes) -> Iterator[History]:
    opening = task.opening
    recent = search(archive, Query(flow=opening.envelope.skill, states=("done",)), LOOK_BACK)
    for other in (each.task for each in recent.tasks if each.task != opening.envelope.task):
        record = archive.record(other)
        # Signatures take long to check, and most tasks had another input.
        inputs = [Signed.FromString(data).content for _, data in record.messages[:1]]
        if opening.signed.content and inputs == [opening.signed.content]:
            with contextlib.suppress(Fault):
                yield History(record, root)
