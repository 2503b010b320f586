"""Every interleaving of each protocol, with all its parties' real Machines, at a small size."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import pytest

from folkmoot.explore.space import Space
from folkmoot.flow.engine import flow_machine
from folkmoot.project.authority import issue_keys
from folkmoot.project.keys import load_keys
from folkmoot.protocols.conversation import CANCEL_JOB, CONTROL, control, is_word, journal_key
from folkmoot.protocols.decisions import decision_machine
from folkmoot.protocols.hold import KEEP, LEASE
from folkmoot.protocols.job import Job
from folkmoot.protocols.leases import Book
from folkmoot.protocols.perform import skill_machine
from folkmoot.protocols.sitting import Summons
from folkmoot.testing.workspace import workspace
from folkmoot.v1.envelope_pb2 import FAILURE, INFORM, REFUSE, REQUEST, Envelope
from folkmoot.wire.content import encode, pack
from folkmoot.wire.envelope import Draft, Message
from folkmoot_services.worker.constraints import outline
from folkmoot_services.worker.safe import Safe

FAILS = {"error": {"code": "skill_failed", "message": "it broke"}}
LAST_WORDS = (INFORM, FAILURE, REFUSE)


@dataclass
class Case:
    steps: dict
    says: dict
    """By agent, all that its skill may return, or a function of the order that gives that."""
    endings: set
    """Every way that the task can end: an error's code, or what `read` makes of its output."""
    read: object = encode
    cancelled: bool = False


def gives(*outputs):
    return [{"output": each} for each in outputs]


def field_of(*names):
    return lambda output: " ".join(str(output[name]) for name in names)


def haggle(price):
    def move(order):
        offer, accept = {"move": "offer", "terms": {"price": price}}, {"move": "accept"}
        return gives(accept, {"move": "refuse"}, *[offer] * (order.value["stage"] == "bargain"))

    return move


TIMED = {"timeout": "2s"}
CASES = {
    "request": Case(
        {"ask": "a.do", "retry": 1, **TIMED},
        {"a": [*gives(1), FAILS]},
        {b"1", "skill_failed", "timeout", "cancelled"},
        cancelled=True,
    ),
    "contract net": Case(
        {"ask": "do", **TIMED},
        {"a": [*gives(1), FAILS], "b": gives(2)},
        {b"1", b"2", "skill_failed", "timeout"},
    ),
    "approval": Case(
        {"approve": "pair", "escalate": "head", **TIMED},
        {},
        {"ann", "bob", "head", "rejected", "expired", "cancelled"},
        field_of("by"),
        cancelled=True,
    ),
    "lease": Case(
        {"parallel": [{"hold": "door", "lease": "1s", "steps": {"value": n}} for n in (1, 2)]},
        {},
        {b"[1,2]", "expired", "timeout"},
    ),
    "vote": Case(
        {"vote": "do", **TIMED},
        {"a": gives(1, 2), "b": [*gives(1), FAILS]},
        {"1 1.0", "1 0.5", "2 0.5", "no_ballots", "timeout"},
        field_of("winner", "support"),
    ),
    "auction": Case(
        {"auction": "do", **TIMED},
        {"a": gives(5), "b": gives(3)},
        {"ash 3", "ash 0", "beech 0", "no_ballots", "timeout"},
        field_of("winner", "price"),
    ),
    "fuse": Case(
        {"fuse": "do", **TIMED},
        {"a": gives({"x": 0.6, "y": 0.4}), "b": gives({"x": 0.3, "y": 0.7})},
        {"x", "y", "no_ballots", "timeout"},
        field_of("winner"),
    ),
    "assign": Case(
        {"assign": "do", "with": ["job"], **TIMED},
        {"a": gives([2]), "b": gives([1])},
        {"a", "b", "no_ballots", "timeout"},
        lambda output: output["assignments"][0]["agent"],
    ),
    "negotiate": Case(
        {
            "negotiate": "do",
            "issues": {"price": {"min": 1, "max": 2}},
            "parties": ["ash", "beech"],
            "rounds": 1,
            **TIMED,
        },
        {"a": haggle(1), "b": haggle(2)},
        {
            *(f"agreed {{'price': {n}}}" for n in (1, 2)),
            *(f"{how} None" for how in ("refused", "deadline", "silent", "faulty")),
            "timeout",
        },
        field_of("ended", "deal"),
    ),
    "aggregate": Case(
        {"aggregate": "do", **TIMED},
        {"a": gives(1), "b": gives(3)},
        {"1.0", "2.0", "3.0", "timeout"},
        field_of("value"),
    ),
    "gossip": Case(
        {"aggregate": "do", "gossip": True, "rounds": 1, **TIMED},
        {"a": gives(1), "b": gives(3)},
        {"1.0", "1.5", "2.0", "2.5", "3.0", "no_quorum", "timeout"},
        field_of("value"),
    ),
    "secure sum": Case(
        {"aggregate": "do", "method": "sum", "secure": True, "threshold": 2, **TIMED},
        {"a": gives(1), "b": gives(3)},
        {"4.0", "no_quorum", "timeout"},
        field_of("value"),
    ),
    "paxos": Case(
        {"agree": "do", **TIMED},
        {"a": gives(1), "b": gives(2)},
        {"1", "2", "no_quorum", "timeout"},
        field_of("value"),
    ),
    "certificate": Case(
        {"agree": "do", "byzantine": 0, **TIMED},
        {"a": gives(1), "b": gives(1, 2)},
        {"1", "no_quorum", "timeout"},
        field_of("value"),
    ),
    "solve": Case(
        {"solve": "do", **TIMED},
        {
            "a": gives({"variables": {"x": [0, 1]}, "constraints": [{"differ": ["x", "y"]}]}),
            "b": gives({"variables": {"y": [0]}}),
        },
        {"{'x': 1, 'y': 0}", "no_quorum", "timeout"},
        field_of("values"),
    ),
}


@dataclass
class World:
    case: Case
    project: object
    known: dict = field(default_factory=dict)
    """What took dice to work out, as a journal would keep it."""

    def address(self, message):
        said = message.envelope
        if said.recipient == "negotiator" and said.skill in (LEASE, KEEP):
            return "negotiator", "leases"
        hosted = said.recipient in ("coordinator", "negotiator", *self.case.says)
        return (said.recipient, journal_key(said)) if hosted else None

    def machine(self, address, fork):
        kinds = {"coordinator": flow_machine, "negotiator": decision_machine}
        return (Book if address[1] == "leases" else kinds.get(address[0], skill_machine))(*address)

    def owner(self, agent):
        return getattr(self.project.config.agents.get(agent), "owner", "folkmoot")

    def fact(self, agent, kind, name):
        match kind:
            case "flow":
                return {"steps": self.case.steps}
            case "offers":
                fresh = {"alive": True, "successes": 0, "failures": 0, "owner_record": [0, 0]}
                return [{"agent": a, "owner": self.owner(a), **fresh} for a in self.case.says]
            case "group":
                return ["ann", "bob"] if name == "pair" else [name]
            case "bid":
                return {"capability": 1000, "availability": 1000}
            case "capacity" | "coordinates":
                return 1
            case "root":
                return load_keys(self.project, "negotiator").root.hex()
            case "callers" | "guard":
                return None
        return self._once((agent, kind, name), lambda: Safe(self.project, agent).fact(kind, name))

    def outcomes(self, asked):
        agent = asked.envelope.recipient
        if agent not in self.case.says:
            return gives({"yes": True}, {"yes": False})
        says, summons = self.case.says[agent], Summons.of(asked)
        if not (summons and summons.terms.sealed):
            return says(asked) if callable(says) else says
        (answer,) = (each["output"] for each in says)
        sealed = self._once(agent, lambda: Safe(self.project, agent).keep(answer, summons.id))
        told = outline(answer) if summons.terms.protocol == "solve" else {"shape": 0}
        return gives({**told, "sealed": sealed})

    def _once(self, key, make):
        if key not in self.known:
            self.known[key] = make()
        return self.known[key]


@pytest.fixture(scope="module")
def project():
    with workspace(Path(__file__).parent / "pair.yaml", {}) as project:
        issue_keys(project)
        yield project


def walk(case, project):
    """Check each state, and give the endings."""
    opening = Envelope(sender="operator", recipient="coordinator", task="t", conversation="task")
    opening.MergeFrom(Envelope(protocol="fipa-request", performative=REQUEST, skill="f"))
    cancel = control(CANCEL_JOB, "coordinator", journal_key(opening))
    cancel.task = "t"
    first = [
        ("operator", Draft(each, pack(None))) for each in [opening, cancel][: 1 + case.cancelled]
    ]
    space, endings = Space(World(case, project), first, 300_000), set()
    for state, moves in space.walk():
        said = [each for job in state.jobs for each in job.said]
        last = Counter(each.envelope.conversation for each in said if is_last_word(each))
        assert max(last.values(), default=0) <= 1, "a request has two answers"
        assert not [move.refusal for move in moves if move.refusal and not is_too_late(move)]
        assert last["task"] or any(map(is_the_platforms, moves)), (
            "it hangs if an agent falls silent"
        )
        assert moves or all(job.ended or job.address[1] == "leases" for job in state.jobs)
        sent = (each for move in moves for each in move.job.sent)
        endings |= {ending_of(case, each) for each in sent if each.envelope.conversation == "task"}
    print(f"{len(space):,} states", endings)
    return endings


def is_last_word(message):
    return message.envelope.reply and message.envelope.performative in LAST_WORDS


def is_too_late(move):
    """A peer's word, for a party that was dismissed before it took its seat."""
    return move.job.ended and is_word(move.input.envelope)


def is_the_platforms(move):
    """Whether it needs no agent, and no person."""
    platform = ("coordinator", "negotiator")
    if not isinstance(move.input, Message):
        return move.job.address[0] in platform
    said = move.input.envelope
    return (
        said.recipient in platform
        and said.sender in (*platform, "operator")
        and said.protocol != CONTROL
    )


def ending_of(case, answer):
    return (
        case.read(answer.value) if answer.envelope.performative == INFORM else answer.value["code"]
    )


@pytest.mark.parametrize("name", CASES)
def test_in_every_order_it_ends_once_and_as_it_may(name, project):
    assert walk(CASES[name], project) == CASES[name].endings


def test_a_job_that_does_not_hang_up_is_found_out(project):
    with mock.patch.object(Job, "hang_up", lambda *_, **__: None), pytest.raises(AssertionError):
        walk(CASES["contract net"], project)
