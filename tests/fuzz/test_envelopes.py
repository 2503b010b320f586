"""An agent with a true key may sign anything, at any point of any conversation."""

import contextlib

from assembly import ROOT, Assembly, chain, signer
from fuzz.mutations import damaged, mutated, scramble

from folkmoot import FolkmootError
from folkmoot.identity.trust import Trust, parse
from folkmoot.protocols.conversation import journal_key, not_understood
from folkmoot.protocols.decisions import DECISIONS
from folkmoot.protocols.machine import OutOfTurn
from folkmoot.telemetry.spans import job_span
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.journal_pb2 import Entry
from folkmoot.wire.content import decode, pack
from folkmoot.wire.envelope import Draft, Message, answers

SKILLS = {
    "solve": lambda _: {"answer": 4},
    "judge": lambda _: "OK",
    "believe": lambda _: {"rain": 0.6, "sun": 0.4},
    "measure": lambda _: [1.0, 2.0],
}
AGENTS = {name: (name.upper(), SKILLS) for name in ("ann", "bob", "eve")}
STEPS = [
    {"ask": "solve"},
    {"ask": "eve.solve", "retry": 1},
    {"vote": "solve"},
    {"fuse": "believe"},
    {"aggregate": "measure"},
    {"agree": "solve"},
    {"select": "solve", "n": 2},
    {"review": "eve.solve", "critic": "eve.judge"},
]


def copy_of(envelope):
    return Envelope.FromString(envelope.SerializeToString())


class Heckled(Assembly):
    """Beside, or in place of, what she should say, eve says something like it."""

    def __init__(self, step, dice):
        flow = {"budget": {"tokens": 1000}, "steps": step}
        super().__init__({"flow": flow}, AGENTS, seed=dice.random())
        self.dice, self.objections = dice, 0

    def send(self, sender, draft):
        if sender == "eve" and self.dice.random() < 0.7:
            self.heckle(draft.envelope, decode(draft.content))
            if self.dice.random() < 0.5:
                return None
        return super().send(sender, draft)

    def heckle(self, envelope, value):
        envelope = copy_of(envelope)
        if self.dice.random() < 0.5:
            scramble(envelope, self.dice)
        else:
            value = mutated(value, self.dice, self.dice.choice(self.sent).value)
        if envelope.recipient in ("coordinator", "negotiator", *AGENTS):
            with contextlib.suppress(FolkmootError):  # Refused at the door, with a reason.
                super().send("eve", Draft(envelope, pack(value)))

    def step(self, address, input):
        """As a Host does, which has no answer to any other exception."""
        try:
            super().step(address, input)
        except OutOfTurn as error:
            if isinstance(input, Message):
                self.objections += 1
                objection = not_understood(input, error, self.now)
                self._trust.message(
                    signer("ann", "ANN").sign(objection.envelope, objection.content)
                )
        if (machine := self.machines[address]).ending:
            entry = Entry(journal=address[1], at=self.now, ending=machine.ending)
            job_span(machine.opening.envelope, entry, entry, ())

    def play(self):
        for _ in range(2000):
            if not (self.machines or self.pending) or not self.advance():
                break
        bugs = [m.value for m in self.sent if m.envelope.sender != "eve" and is_a_bug(m)]
        assert not bugs


def is_a_bug(message):
    return message.envelope.ontology == "folkmoot.error" and message.error().code == "internal"


def test_whatever_one_agent_answers_the_task_ends_once(fuzz):
    def trial(dice):
        assembly = Heckled(dice.choice(STEPS), dice)
        opening = assembly.start("flow")
        assembly.play()
        (ending,) = [message for message in assembly.sent if answers(message, opening)]
        return ending.envelope.ontology, bool(assembly.objections)

    assert {("flow.output", True), ("folkmoot.error", True)} <= fuzz(trial, 60)


def test_whatever_an_agent_asks_of_a_service_is_done_or_refused(fuzz):
    orders = []
    for step in STEPS:
        (honest := Assembly({"flow": {"steps": step}}, AGENTS)).run("flow")
        orders += [m for m in honest.sent if not m.envelope.reply and m.envelope.recipient != "eve"]
    decisions = [each for each in orders if each.envelope.recipient == "negotiator"]

    def trial(dice):
        order, assembly = dice.choice(dice.choice((orders, decisions))), Heckled(STEPS[0], dice)
        assembly.sent.append(dice.choice(orders))
        envelope = copy_of(order.envelope)
        if order in decisions and dice.random() < 0.3:
            envelope.skill = dice.choice(sorted(DECISIONS))
        assembly.heckle(envelope, order.value)
        assembly.play()
        return assembly.sent[-1].envelope.ontology

    assert {"folkmoot.error", "vote.output"} <= fuzz(trial, 120)


def test_damaged_bytes_are_refused_or_say_the_same(fuzz):
    (trust := Trust(ROOT)).admit(chain("ann", "ANN"))
    signed = signer("ann", "ANN").sign(Envelope(recipient="bob", task="refund"), b'{"pay":10}')
    true = trust.message(signed)

    def trial(dice):
        try:
            read = trust.message(parse(Signed, damaged(signed.SerializeToString(), dice)))
        except FolkmootError as error:
            return error.code
        assert (read.id, read.value, journal_key(read.envelope)) == (
            true.id,
            true.value,
            journal_key(true.envelope),
        )
        return "same"

    assert {"malformed", "forged", "altered"} <= fuzz(trial, 500)
