"""Made-up observations for detectors, where a stack would take too long to make enough."""

from itertools import count

from folkmoot.monitoring import Ended, Judged, Round, Said, Tick, Work
from folkmoot.monitoring.detector import HOOKS, Detector
from folkmoot.v1.envelope_pb2 import FAILURE, INFORM, REQUEST, Envelope, Signed
from folkmoot.wire.content import encode


class Scene:
    """Each agent is its own owner, unless it is named as `owner/agent`."""

    def __init__(self, *detectors):
        self.detectors = list(detectors)
        self.findings = []
        self.now = 1_000_000
        self.open = {}
        self._numbers = count(1)
        self._listen()

    def restart(self):
        self.detectors = [type(d).model_validate_json(d.model_dump_json()) for d in self.detectors]
        self._listen()

    def _listen(self):
        self._hooks = {
            kind: [
                getattr(each, name)
                for each in self.detectors
                if getattr(type(each), name) is not getattr(Detector, name)
            ]
            for kind, name in HOOKS.items()
        }

    def blamed(self):
        return {(finding.kind, finding.agent) for finding in self.findings}

    def show(self, observation):
        for hook in self._hooks[type(observation)]:
            self.findings += hook(observation) or ()
        return observation

    def say(self, value=None, **envelope):
        number = next(self._numbers)
        signed = Signed(body=b"%d" % number, content=encode(value))
        return self.show(Said(number, self.now, Envelope(**envelope), envelope["sender"], signed))

    def ask(self, agent, value=None, *, skill="classify", task=None, parent=None, **envelope):
        owner, _, agent = agent.rpartition("/")
        number = next(self._numbers)
        task = parent.task if parent else task or f"t{number}"
        asker = parent.agent if parent else envelope.pop("sender", "operator")
        order = self.say(
            value,
            sender=asker,
            recipient=agent,
            task=task,
            skill=skill,
            conversation=f"c{number}",
            protocol="fipa-request",
            performative=REQUEST,
            **envelope,
        )
        platform = ("coordinator", "negotiator", "operator")
        counts = asker in platform and agent not in platform
        work = Work(order, agent, owner or agent, skill, task, counts, parent)
        self.open[order.envelope.conversation] = work
        return self.show(work)

    def answer(self, work, value=None, *, error="", tokens=0):
        asked = work.order.envelope
        ending = self.say(
            value,
            sender=work.agent,
            recipient=work.asker,
            task=work.task,
            conversation=asked.conversation,
            protocol=asked.protocol,
            reply=True,
            performative=FAILURE if error else INFORM,
            spent={"tokens": tokens},
        )
        del self.open[asked.conversation]
        return self.show(Ended(work, ending, not error, error))

    def decide(self, kind, answers, result=None, *, skill="classify"):
        decision = self.ask("negotiator", skill=f"folkmoot.{kind}")
        asked = [(self.ask(each, skill=skill, parent=decision), answers[each]) for each in answers]
        parts = tuple(self.answer(*each) for each in asked)
        return self.show(Round(kind, skill, parts, self.answer(decision, result)))

    def vote(self, answers, truth=None):
        """With a `truth`, feedback follows."""
        for part in self.decide("vote", answers).parts:
            if truth is not None:
                work, score = part.work, float(part.answer == truth)
                ids = (part.ending.id,)
                self.show(
                    Judged(
                        work.agent,
                        work.owner,
                        work.skill,
                        work.task,
                        score,
                        self.now,
                        ids,
                        part.answer,
                    )
                )

    def wait(self, seconds, alive=None):
        for _ in range(seconds):
            self.now += 1000
            heard = {work.agent for work in self.open.values()} if alive is None else alive
            self.show(Tick(self.now, self.open, frozenset(heard)))
