"""Machines talking to each other with no bus, in whatever order a test chooses."""

import random

from nacl.signing import SigningKey

from folkmoot.flow.engine import flow_machine
from folkmoot.identity.signing import Signer, certify, id_of
from folkmoot.identity.trust import Trust
from folkmoot.protocols.conversation import journal_key
from folkmoot.protocols.decisions import decision_machine
from folkmoot.protocols.machine import Alarm, Returned
from folkmoot.protocols.perform import skill_machine
from folkmoot.v1.envelope_pb2 import REQUEST, Envelope
from folkmoot.v1.identity_pb2 import Certificate, Chain, Role
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import digest, pack
from folkmoot.wire.envelope import NEVER, Draft, act, answers

SILENT = object()
"""What a skill returns to never answer."""

_FRESH = {"alive": True, "successes": 0, "failures": 0}


def key(name):
    return SigningKey(digest(name.encode()))


ROOT = bytes(key("root").verify_key)


def chain(name, owner, *, root="root", allowed=None):
    def certificate(role, name, **more):
        return Certificate(role=role, name=name, signing_key=bytes(key(name).verify_key), **more)

    return Chain(
        issuer=certify(certificate(Role.ISSUER, "issuer"), key(root)),
        owner=certify(certificate(Role.OWNER, owner, names=allowed or [name]), key("issuer")),
        agent=certify(certificate(Role.AGENT, name), key(owner)),
    )


def signer(name, owner):
    return Signer(name, id_of(chain(name, owner).agent), key(name), random.Random(name).randbytes)


class Assembly:
    """`agents` maps a name to its owner and skills. A skill that raises fails."""

    def __init__(self, flows, agents, seed=None):
        self.flows, self.agents = flows, agents
        self.dead, self.claims, self.tokens = set(), {}, 0
        self.now = 1000
        self.sent, self.pending, self.machines = [], [], {}
        self._random = None if seed is None else random.Random(seed)
        owners = dict.fromkeys(("operator", "coordinator", "negotiator"), "folkmoot")
        owners |= {name: owner for name, (owner, _) in agents.items()}
        self._signers = {name: signer(name, owner) for name, owner in owners.items()}
        self._trust = Trust(ROOT)
        for name, owner in owners.items():
            self._trust.admit(chain(name, owner))

    def run(self, name, input=None):
        """The one message that ends the task."""
        opening = self.start(name, input)
        while self.advance():
            pass
        (ending,) = [message for message in self.sent if answers(message, opening)]
        return ending

    def start(self, name, input=None):
        envelope = Envelope(
            recipient="coordinator",
            task="task",
            conversation="task",
            protocol="fipa-request",
            performative=REQUEST,
            skill=name,
        )
        return self.send("operator", Draft(envelope, pack(input)))

    def send(self, sender, draft):
        message = self._trust.message(self._signers[sender].sign(draft.envelope, draft.content))
        self.sent.append(message)
        if message.envelope.recipient not in {"operator", *self.dead}:
            address = message.envelope.recipient, journal_key(message.envelope)
            self.pending.append((address, message))
        return message

    def advance(self):
        if self.pending:
            turn = self._random.randrange(len(self.pending)) if self._random else 0
            self.step(*self.pending.pop(turn))
            return True
        due, address = min((m.alarm, address) for address, m in self.machines.items())
        if due < NEVER:
            self.now = max(self.now, due)
            self.step(address, Alarm())
        return due < NEVER

    def step(self, address, input):
        name = address[0]
        kind = {"coordinator": flow_machine, "negotiator": decision_machine}.get(name)
        machine = self.machines.setdefault(address, (kind or skill_machine)(*address))
        was_working = machine.order
        for draft in machine.step(input, self.now, lambda *fact: self._fact(name, *fact)):
            self.send(name, draft)
        if (order := machine.order) and not was_working:
            try:
                outcome = {"output": self.agents[name][1][order.envelope.skill](order.value)}
            except Exception as error:
                outcome = {"error": {"code": "skill_failed", "message": str(error)}}
            if outcome.get("output") is not SILENT:
                call = Call(kind="skill", output_tokens=self.tokens)
                self.pending.append((address, Returned(call, outcome)))

    def said(self, performative):
        """Who said that to whom, in order."""
        envelopes = [message.envelope for message in self.sent]
        return [(e.sender, e.recipient) for e in envelopes if act(e.performative) == performative]

    def _fact(self, agent, kind, name):
        if kind == "flow":
            return self.flows.get(name)
        if kind == "group":
            return [name]
        if kind == "coordinates":
            return name == "negotiator"
        if kind == "callers":
            return None
        if kind == "bid":
            return self.claims.get(agent, {"capability": 1000, "availability": 1000})
        if name in self.flows:
            return [{**_FRESH, "agent": "coordinator", "owner": "folkmoot", "kind": "flow"}]
        return [
            {**_FRESH, "agent": a, "owner": o, "alive": a not in self.dead}
            for a, (o, skills) in self.agents.items()
            if name in skills
        ]
