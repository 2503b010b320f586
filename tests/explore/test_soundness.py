"""The explorer runs a sketch on unknown data. Whatever the flow itself can do on real data, it
must find too."""

import itertools
import json
import random
from collections import Counter
from dataclasses import dataclass

from folkmoot.explore.questions import Explorer
from folkmoot.explore.space import Space
from folkmoot.flow.document import Document
from folkmoot.flow.engine import flow_machine
from folkmoot.protocols.conversation import journal_key
from folkmoot.protocols.people import APPROVAL
from folkmoot.v1.envelope_pb2 import REQUEST, Envelope
from folkmoot.wire.content import pack
from folkmoot.wire.envelope import Draft, Message

INPUTS = [{"n": 1, "ok": True, "all": [1]}, {"n": 7, "ok": None, "all": []}, {"n": 4, "ok": False}]
CONDITIONS = ["input.n > 5", "input.n <= 3", "input.ok == false", "input.ok", "size(input.all) > 0"]
CODES = ["rejected", "expired", "bad_expression", "no_choice", "declined"]


def make_step(dice, size):
    def parts():
        first = dice.randint(1, size - 1)
        return [make_step(dice, first), make_step(dice, size - first)]

    leaves = [{"approve": "leads"}, {"approve": "leads", "timeout": "1h"}] * 2
    leaves += [{"ask": "a.find"}, {"wait": "1m"}, {"value": "${input.all[0]}"}]
    branches = [
        lambda: {"steps": parts()},
        lambda: {"parallel": parts(), "need": dice.choice(["all", "any"])},
        lambda: {"choose": parts(), "fallback": dice.random() < 0.5},
        lambda: {"parallel": make_step(dice, size - 1), "over": "${input.all}"},
        lambda: {"loop": make_step(dice, size - 1), "max": 3},
    ]
    step = dict(dice.choice(leaves)) if size == 1 else dice.choice(branches)()
    if dice.random() < 0.25:
        step["if"] = f"${{{dice.choice(CONDITIONS)}}}"
    if dice.random() < 0.3:
        caught = dice.choice([{"value": 0}, {"ask": "a.pay"}, {"approve": "leads"}])
        step["catch"] = {**caught, "if": f"${{error.code == '{dice.choice(CODES)}'}}"}
    return step


@dataclass
class Actual:
    flow: dict

    def address(self, message):
        said = message.envelope
        return (said.recipient, journal_key(said)) if said.recipient == "coordinator" else None

    def machine(self, address, fork):
        return flow_machine(*address)

    def owner(self, agent):
        return "us"

    def fact(self, agent, kind, name):
        offer = {"agent": "a", "owner": "us", "alive": True, "successes": 0, "failures": 0}
        return {"flow": self.flow, "group": ["ann"], "offers": [offer | {"kind": "effect"}]}[kind]

    def outcomes(self, asked):
        if asked.envelope.skill == APPROVAL:
            return [{"output": {"yes": yes}} for yes in (True, False)]
        return [{"output": 1}, {"error": {"code": "declined", "message": "no"}}]


def is_yes(move):
    said = move.input
    return isinstance(said, Message) and said.envelope.skill == APPROVAL and said.value["yes"]


def walk(flow, input, follow):
    opening = Envelope(sender="operator", recipient="coordinator", task="t", conversation="task")
    opening.MergeFrom(Envelope(protocol="fipa-request", performative=REQUEST, skill="f"))
    space = Space(Actual(flow), [("operator", Draft(opening, pack(input)))], 10_000)
    for state, moves in itertools.islice(space.walk(follow), 200):
        yield {each.envelope.skill for each in space.mail(state)}, moves


def pays_unapproved(flow, input):
    return any("pay" in asked for asked, _ in walk(flow, input, lambda move: not is_yes(move)))


def hangs(flow, input):
    return any(
        asked == {APPROVAL} and all(isinstance(move.input, Message) for move in moves)
        for asked, moves in walk(flow, input, lambda move: True)
    )


def test_what_a_flow_does_on_real_data_is_never_said_to_be_impossible(full):
    seen = Counter()
    for seed in range(400 if full else 30):
        dice = random.Random(seed)
        flow = {"steps": [make_step(dice, dice.randint(1, 3)), {"ask": "a.pay"}]}
        text = json.dumps({"version": 1, "flows": {"f": flow}})
        explorer = Explorer(Document("f.yaml", text, {}), [], 20_000)
        findings = {pays_unapproved: explorer.reach("f", "pay", None), hangs: explorer.hang("f")}
        for does, finding in findings.items():
            did = any(does(flow, input) for input in INPUTS)
            assert finding.can or not did, (seed, does.__name__, flow)
            seen[does.__name__, did, finding.can] += 1
    print(seen)
    assert all(seen[does.__name__, it, it] for does in findings for it in (True, False))
