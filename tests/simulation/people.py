"""Those outside the stack: a client that submits and cancels, and people who answer questions."""

import asyncio
import contextlib
from dataclasses import replace

from folkmoot.host.caller import Caller
from folkmoot.identity.signing import id_of
from folkmoot.protocols.conversation import Conversation
from folkmoot.protocols.people import APPROVAL, DOUBT
from folkmoot.sdk.client import Moot
from folkmoot.v1.envelope_pb2 import FAILURE, INFORM, QUERY_IF, REFUSE
from folkmoot.wire import subjects
from folkmoot.wire.content import decode, pack
from folkmoot.wire.errors import Code, FolkmootError


class Client:
    """It can crash too. Then it submits again whatever it did not see accepted."""

    def __init__(self, world):
        dice = world.dice
        self.tasks = {f"task-{n}": self._order(dice) for n in range(dice.choice((1, 1, 1, 1, 2)))}
        self.accepted = set()
        self.answered = set()
        self._to_cancel = {id: _soon(dice) for id in self.tasks if dice.random() < 0.15}
        self._asked = set()
        self._world = world
        world.on_message = self._hear
        world.start(subjects.OPERATOR, self._run)

    @property
    def finished(self):
        return len(self.answered) == len(self.accepted) == len(self.tasks)

    def _order(self, dice):
        direct = dice.random() < 0.1
        name = dice.choice(("red.think", "red.relay", "teller.pay")) if direct else "main"
        return name, {"to": "inner", "key": "a", "checked": dice.random() < 0.5}

    async def _run(self, member):
        member = replace(member, pace=replace(member.pace, batch_seconds=8))  # It polls less.
        moot = Moot(self._world.project, Caller(member))
        await asyncio.gather(*(self._see_to(moot, id) for id in self.tasks))

    async def _see_to(self, moot, id):
        if id not in self.accepted:
            await moot.submit(*self.tasks[id], id=id)
            self.accepted.add(id)
        if id in self._to_cancel:
            await asyncio.sleep(self._to_cancel[id])
            try:
                await moot.cancel(id)
            except FolkmootError as error:
                if error.code != Code.CONFLICT:  # It has ended.
                    raise

    def _hear(self, said, signed):
        if said.conversation == "task" and said.performative in (INFORM, FAILURE, REFUSE):
            self.answered.add(said.task)
        asks = said.performative == QUERY_IF and said.skill in (APPROVAL, DOUBT)
        if asks and id_of(signed) not in self._asked:
            self._asked.add(id_of(signed))
            self._world.loop.after(_soon(self._world.dice), self._answer, said, signed)

    def _answer(self, asked, question):
        """Everyone who is asked answers, even when it is too late. A doubt is settled truly."""
        world = self._world
        said = {"yes": world.dice.random() < 0.8}
        if asked.skill == DOUBT:
            said = None
            with contextlib.suppress(OSError):
                receipt = world.outside.receipt(decode(question.content)["key"])
                said = {"yes": bool(receipt), "result": receipt}
        if said is None:
            return world.loop.after(1, self._answer, asked, question)
        conversation = Conversation.opened_by(asked)
        conversation.hear(asked)
        envelope = conversation.say(INFORM)
        envelope.task, envelope.trace_id, envelope.sent_at = asked.task, asked.trace_id, world.now()
        envelope.causes.append(id_of(question))
        signer = replace(world.stage.keys[asked.recipient].signer, entropy=world.dice.randbytes)
        data = signer.sign(envelope, pack(said)).SerializeToString()
        return world.server.answer(subjects.message(asked.sender, subjects.OPERATOR), data, {})


def _soon(dice):
    return dice.random() * dice.choice((0.02, 0.1, 3))
