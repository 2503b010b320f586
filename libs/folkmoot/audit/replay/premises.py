"""What a replay takes to be so. These are the record's own premises; a subclass changes some."""

from collections.abc import Sequence

from folkmoot.audit.replay.performance import Performance, Question
from folkmoot.audit.replay.transcript import PERFORMER, Transcript
from folkmoot.flow.engine import flow_machine
from folkmoot.mechanisms.standing import WHOLE
from folkmoot.protocols.brief import MAY_BRIEF
from folkmoot.protocols.decisions import decision_machine
from folkmoot.protocols.offers import FLOW, OFFERS
from folkmoot.protocols.perform import ALLOWED, BID
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import COORDINATOR, NEGOTIATOR, PEOPLE

_OF_A_WORKER = {ALLOWED: None, BID: {"capability": WHOLE, "availability": WHOLE}, MAY_BRIEF: True}
"""Taken for an agent that the task never asked for that skill."""


class Premises:
    def __init__(self, *transcripts: Transcript) -> None:
        """What the first transcript does not hold is looked for in the others."""
        self._transcripts = transcripts
        self._owners = {k: v for each in transcripts for k, v in each.owners.items()}
        self._machines = {COORDINATOR: flow_machine.args[0], NEGOTIATOR: decision_machine.args[0]}

    def cast(self, question: Question, own: Performance | None) -> Sequence[Performance]:
        """Who may play an agent, the first choice first. `own` is what it did at this place."""
        return [*filter(None, [own]), *self._transcripts[0].answers_to(question)]

    def result(self, path: str, kind: str) -> Json:
        """The result to take for a step, or `...` to run it."""
        return ...

    def fact(self, agent: str, kind: str, name: str) -> Json:
        """A fact that this job never looked up, or `...` if it is not known."""
        key = f"{kind}:{name}"
        for transcript in self._transcripts:
            for asker in (agent, COORDINATOR, NEGOTIATOR) if kind == OFFERS else (agent,):
                if (asker, key) in transcript.facts:
                    return transcript.facts[asker, key]
        return _OF_A_WORKER.get(kind, ...)

    def amend(self, kind: str, fact: Json) -> Json:
        """A fact, as the Machine is to have it. Every one passes through here."""
        for offer in fact if kind == OFFERS else ():
            self._owners.setdefault(offer["agent"], offer["owner"])
            if offer.get("kind") == FLOW:
                self._machines[offer["agent"]] = flow_machine.args[0]
        return fact

    def owner(self, agent: str) -> str:
        return self._owners.get(agent, PEOPLE)

    def machine(self, agent: str) -> str:
        """People and the gateway have none. A worker's gives their recorded answers as well."""
        return str(self._machines.get(agent, PERFORMER))
