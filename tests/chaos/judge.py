"""Whether the promises held. Each function yields what it finds wrong."""

from collections import Counter, defaultdict

from chaos.faults import MAY_FAIL_AS
from folkmoot.bus.pull import follow
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import FAILURE, INFORM, REFUSE, Envelope, Signed
from folkmoot.wire import subjects


def endings(errands):
    for errand in errands:
        task, what = errand.task, f"{errand.id or errand.n} ({errand.kind}, {errand.during})"
        if task is None:
            yield f"lost: {what} never ended"
        elif task.error and task.error.code not in MAY_FAIL_AS.get(errand.during, ()):
            yield f"failed for no good reason: {what}: {task.error.code}: {task.error}"
        elif not task.error and task.output != errand.n**2:
            yield f"wrong: {what} gave {task.output!r}"


def effects(errands, deeds):
    paid = Counter(int(n) for what, n, *_ in deeds if what == "paid")
    for errand in errands:
        done = errand.kind == "payment" and errand.task and errand.task.state == "done"
        if paid[errand.n] > 1 or (done and not paid[errand.n]):
            yield f"effect: {errand.id} ({errand.during}) paid {paid[errand.n]} times"


def calls(deeds):
    """A call that was in flight may be made again, but not by a run that began after its record."""
    results, late = {}, set()
    for what, n, run, *_ in (deed for deed in deeds if len(deed) > 2):
        if what == "began" and n in results:
            late.add(run)
        elif what == "called" and run in late:
            yield f"repeated: the recorded call of task-{n} was made again"
        elif what == "recorded" and results.setdefault(n, run) != run:
            yield f"repeated: the call of task-{n} has two results"


def records(errands, lines):
    verdicts = {line["task"]: line for line in lines}
    for errand in errands:
        if (line := verdicts.get(errand.id, {})).get("verdict") != "verified":
            why = ": ".join(str(line.get(key)) for key in ("verdict", "place", "reason"))
            yield f"unverified: {errand.id} ({errand.kind}, {errand.during}): {why}"


def second_endings(last_words):
    for task, said in last_words.items():
        if len(said) > 1:
            yield f"ended twice: {task} has {len(said)} different answers"


async def last_words(bus):
    """What callers were told of each task, read from the bus and not from the auditor."""
    said, end = defaultdict(set), await bus.end_of(subjects.MESSAGES)
    async for batch in follow(bus, subjects.MESSAGES, 0):
        for stored in batch:
            if stored.subject.startswith(tuple(subjects.message(c, "") for c in subjects.CALLERS)):
                envelope = parse(Envelope, body := parse(Signed, stored.data).body)
                if envelope.reply and envelope.performative in (INFORM, FAILURE, REFUSE):
                    said[envelope.task].add(body)
        if batch[-1].position >= end:
            break
    return said
