"""What must hold of every history. They are judged by what is stored, and by what the world saw."""

from collections import defaultdict

from folkmoot.audit.leaf import Kind, Leaf
from folkmoot.audit.record import Record
from folkmoot.audit.verifier import verify
from folkmoot.identity.signing import id_of
from folkmoot.protocols.job import span_id
from folkmoot.v1.envelope_pb2 import FAILURE, INFORM, REFUSE, Envelope, Signed
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire import subjects
from folkmoot_services.auditor.intake import _entry as archived


def entries_in(stored):
    for item in archived(stored):
        yield item, Entry.FromString(Signed.FromString(item.data).body)


class Stores:
    """The streams, read as the auditor reads them."""

    def __init__(self, world):
        self.messages = defaultdict(dict)
        """By task and id."""
        self.entries = defaultdict(list)
        """By task, each with its position."""
        self._leaves = []
        for name, stream in world.server.streams.items():
            if name == subjects.MESSAGES:
                for stored in stream.since(1):
                    self._take_message(stored)
            elif name.startswith(subjects.journal_stream("")):
                for item, entry in (it for stored in stream.since(1) for it in entries_in(stored)):
                    self.entries[entry.task].append((item.position, entry))
                    self._leaves.append((entry.task, Kind.ENTRY, name, item.position, item.data))

    def record(self, task):
        signers = {each.certificate.hex() for each in self.messages[task].values()}
        signers |= {entry.certificate.hex() for _, entry in self.entries[task]}
        own = (leaf for about, *leaf in self._leaves if about == task or about in signers)
        return Record(task, [Leaf(index, *leaf) for index, leaf in enumerate(own)])

    def _take_message(self, stored):
        if stored.subject.startswith(subjects.certificate("")):
            about, kind = stored.subject.rpartition(".")[2], Kind.CERTIFICATE
        else:
            signed = Signed.FromString(stored.data)
            said = Envelope.FromString(signed.body)
            self.messages[said.task][id_of(signed)] = said
            about, kind = said.task, Kind.MESSAGE
        self._leaves.append((about, kind, subjects.MESSAGES, stored.position, stored.data))


def one_ending(world, client, stores):
    for task in client.tasks:
        endings = sum(
            said.conversation == "task" and said.performative in (INFORM, FAILURE, REFUSE)
            for said in stores.messages[task].values()
        )
        if endings != 1:
            yield f"{task} has {endings} endings"


def no_repeated_call(world, client, stores):
    recorded = {}
    for position, entry in (each for entries in stores.entries.values() for each in entries):
        if entry.call.kind in ("model", "step"):
            call = span_id(entry.sender, entry.journal).hex(), entry.call.name
            if recorded.setdefault(call, position) != position:
                yield f"{entry.sender} recorded {entry.call.name} twice"
    results = {}
    for each in world.outside.attempts:
        call = each.span, each.name
        if each.made and recorded.get(call, each.journaled_to + 1) <= each.journaled_to:
            yield f"{each.agent} made the call {each.name}, which was in its journal"
        if each.result is not None and results.setdefault(call, each.result) != each.result:
            yield f"two runs of one job of {each.agent}'s got different results of {each.name}"


def effects_happen_once(world, client, stores):
    paid = world.outside.paid
    yield from (f"{key} was paid {times} times" for key, times in paid.items() if times > 1)
    for each in world.outside.attempts:
        if each.name == "pay" and each.result and not paid[each.result.removeprefix("receipt ")]:
            yield f"a skill was given {each.result}, and nothing was paid"


def budgets_hold(world, client, stores):
    for task, (name, _) in client.tasks.items():
        budget = world.flows["main"].get("budget", {}) if name == "main" else {}
        calls = [entry.call for _, entry in stores.entries[task]]
        orders = [said for said in stores.messages[task].values() if said.HasField("budget")]
        used = {
            "tokens": sum(call.input_tokens + call.output_tokens for call in calls),
            "hops": len(orders),
        }
        for resource, amount in used.items():
            if amount > budget.get(resource, amount):
                yield f"{task} used {amount} {resource} of {budget[resource]}"


def records_verify(world, client, stores):
    for task in client.tasks:
        if not (verdict := verify(stores.record(task), world.stage.root)).holds:
            yield f"{task} is {verdict.verdict}: {verdict.place}: {verdict.reason}"


def nothing_is_left_open(world, client, stores):
    yield from (f"{job} never ends" for job in sorted(world.open_jobs))
    if not (world.open_jobs or world.at_rest()):
        yield "a message is never acknowledged"


def no_errors(world, client, stores):
    yield from map(repr, world.errors)


INVARIANTS = (
    one_ending,
    no_repeated_call,
    effects_happen_once,
    budgets_hold,
    records_verify,
    nothing_is_left_open,
    no_errors,
)
