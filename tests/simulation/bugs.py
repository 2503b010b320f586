"""Bugs to plant in the real code, to show that the simulation can fail."""

import contextlib
from dataclasses import dataclass
from unittest import mock

from folkmoot.bus.connection import Bus
from folkmoot.bus.pull import Inbox
from folkmoot.host.journal import Journal
from folkmoot.protocols.budget import Purse
from folkmoot.sdk.effects import _Effect
from folkmoot.v1.envelope_pb2 import Envelope
from folkmoot.v1.journal_pb2 import StoredEntry
from folkmoot.wire import subjects


@dataclass(frozen=True, slots=True)
class Bug:
    place: type
    method: str
    instead: object
    """Is given the real method, and then its arguments."""
    breaks: str
    """The invariant that must notice."""

    def planted(self):
        real = getattr(self.place, self.method)
        return mock.patch.object(
            self.place, self.method, lambda *args, **named: self.instead(real, *args, **named)
        )


def planted(name):
    return BUGS[name].planted() if name else contextlib.nullcontext()


def _acknowledge_first(serve, inbox, handle):
    async def hastily(delivery):
        await delivery.ack()
        await handle(delivery)

    return serve(inbox, hastily)


def _append_blindly(store, bus, subject, data, **options):
    return store(bus, subject, data, **({} if _is_journal(bus, subject) else options))


async def _send_first(store, bus, subject, data, **options):
    for output in StoredEntry.FromString(data).outputs if _is_journal(bus, subject) else ():
        to = subjects.message(Envelope.FromString(output.body).recipient, bus.login)
        await store(bus, to, output.SerializeToString(), unique=output.salt.hex())
    return await store(bus, subject, data, **options)


def _forget_calls(recall, journal, call):
    return None


def _assume_it_did_not_happen(put_to_a_person, effect, round, raised):
    if raised:
        return put_to_a_person(effect, round, raised)
    return effect._settle(round, False, None)


def _copy_the_purse(take, purse, parts):
    return Purse(dict(purse.left), purse.waited)


def _is_journal(bus, subject):
    return subject.startswith(subjects.journal(bus.login, ""))


BUGS = {
    "early-ack": Bug(Inbox, "serve", _acknowledge_first, "one_ending"),
    "send-first": Bug(Bus, "store", _send_first, "one_ending"),
    "no-swap": Bug(Bus, "store", _append_blindly, "records_verify"),
    "no-recall": Bug(Journal, "recall", _forget_calls, "no_repeated_call"),
    "no-doubt": Bug(_Effect, "_put_to_a_person", _assume_it_did_not_happen, "effects_happen_once"),
    "no-escrow": Bug(Purse, "take", _copy_the_purse, "budgets_hold"),
}
