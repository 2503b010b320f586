"""An operator's hand on a task that is under way."""

import asyncio
import contextlib
from collections.abc import Callable
from itertools import count

from folkmoot.host.caller import Caller
from folkmoot.host.journal import Page, read_back
from folkmoot.host.origin import Origin
from folkmoot.host.task import Task
from folkmoot.host.tombstone import erased_ending
from folkmoot.host.waits import Found, find_waits
from folkmoot.identity.signing import Signer, id_of
from folkmoot.protocols.conversation import control, journal_key
from folkmoot.v1.envelope_pb2 import CANCEL, INFORM, Envelope, Signed
from folkmoot.wire.content import Json, pack
from folkmoot.wire.envelope import CALLER, CHANGES, MODELS, SUBJECT, UNTRUSTED, Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import OPERATOR

_TAKEN_SECONDS = 5


class Steering:
    def __init__(self, caller: Caller, signer_of: Callable[[str], Signer]) -> None:
        self._caller = caller
        self._member = caller.member
        self._signer_of = signer_of

    async def tell(self, task: str, word: str) -> Task:
        """Cancel, pause or resume."""
        opening = await self._under_way(task)
        envelope = self._answering(opening)
        envelope.MergeFrom(control(word, opening.envelope.recipient, journal_key(opening.envelope)))
        await self._deliver(envelope, self._member.signer.sign(envelope, pack(None)))
        return await self._caller.inspect(opening)

    async def answer(
        self, task: str, kind: str, step: str | None, by: str | None, said: Json
    ) -> Task:
        """Sign the answer to an approval or a doubt."""
        opening = await self._caller.opening(task)
        waits = await find_waits(self._member, opening, behind=True)
        found = [each for each in waits if each.wait.kind == kind]
        found = [each for each in found if by in each.wait.who] or found
        question = _for(by, _the_one(found, task, kind, step))
        asked = question.envelope
        envelope = self._answering(question)
        envelope.MergeFrom(
            Envelope(
                recipient=asked.sender,
                conversation=asked.conversation,
                reply=True,
                protocol=asked.protocol,
                performative=INFORM,
                ontology="folkmoot.answer",
                skill=asked.skill,
                step=asked.step,
            )
        )
        signed = self._signer_of(asked.recipient).sign(envelope, pack(said))
        for page in await self._deliver(envelope, signed):
            for sent in (Envelope.FromString(output.body) for output in page.outputs):
                if (sent.conversation, sent.performative) == (asked.conversation, CANCEL):
                    raise FolkmootError(
                        Code.CONFLICT,
                        f"{asked.step} was decided, or expired, just before this answer came",
                        "`folkmoot explain` shows how.",
                    )
        return await self._caller.inspect(opening)

    async def retry(self, task: str) -> Task:
        """A task has one ending, so another try is another task."""
        opening = await self._caller.opening(task)
        asked, labels = opening.envelope, opening.envelope.labels
        if erased_ending(opening):
            raise FolkmootError(Code.CONFLICT, f"the input of the task {task!r} has been erased")
        if (state := (await self._caller.inspect(opening)).state) not in ("failed", "cancelled"):
            message = f"the task {task!r} is {state}"
            raise FolkmootError(
                Code.CONFLICT, message, "Only a failed or cancelled one is retried."
            )
        if CHANGES in labels or MODELS in labels:  # A retry would run what a change had left out.
            message = f"the task {task!r} ran a variant, for an evaluation"
            raise FolkmootError(Code.CONFLICT, message, "Run `folkmoot eval` again.")
        name = f"{asked.recipient}.{asked.skill}" if asked.deadline else asked.skill
        origin = Origin({key: labels[key] for key in (CALLER, UNTRUSTED, SUBJECT) if key in labels})
        for n in count(1):  # Asking twice finds the same retry, unless that has failed too.
            again = await self._caller.submit(name, opening.value, f"{task}-retry-{n}", origin)
            if again.error is None:
                break
        return again

    async def _under_way(self, task: str) -> Message:
        opening = await self._caller.opening(task)
        if (now := await self._caller.state_of(opening)).ended:
            raise FolkmootError(Code.CONFLICT, f"the task {task!r} has ended: it is {now.state}")
        return opening

    def _answering(self, message: Message) -> Envelope:
        return Envelope(
            task=message.envelope.task,
            causes=[message.id],
            trace_id=message.envelope.trace_id,
            sent_at=self._member.now(),
        )

    async def _deliver(self, envelope: Envelope, signed: Signed) -> list[Page]:
        """Store a message, and give its job a moment to take it. Return the pages before that."""
        await self._member.send(signed)
        journal = envelope.recipient, journal_key(envelope)
        with contextlib.suppress(TimeoutError):  # Its agent is down, and will take it later.
            async with asyncio.timeout(_TAKEN_SECONDS):
                while True:
                    pages = [page async for page in read_back(self._member, *journal)]
                    for n, page in enumerate(pages):
                        if page.entry.message == id_of(signed):
                            return pages[n + 1 :]
                    await asyncio.sleep(self._member.pace.batch_seconds / 4)
        return []


def _the_one(found: list[Found], task: str, kind: str, step: str | None) -> Found:
    named = [f for f in found if step is None or f"/{f.wait.step}".endswith(f"/{step}")]
    if len(named) == 1 and step is None and named[0].questions[0].value.get("by_step"):
        # The call that the person saw may have been decided since, and another be waiting.
        message = f"the task {task!r} waits for leave to make a call, and an answer must name it"
        remedy = f"See the call with `folkmoot show`, and name its step: {named[0].wait.step}."
        raise FolkmootError(Code.CONFLICT, message, remedy)
    if len(named) == 1:
        return named[0]
    steps = ", ".join(each.wait.step for each in named or found)
    if not found:
        remedy = "`folkmoot show` says how far it has come."
        raise FolkmootError(Code.CONFLICT, f"the task {task!r} has no open {kind}", remedy)
    what = f"has several open {kind}s" if named else f"has no open {kind} at {step!r}"
    raise FolkmootError(Code.CONFLICT, f"the task {task!r} {what}", f"Name a step: {steps}.")


def _for(person: str | None, found: Found) -> Message:
    questions = {question.envelope.recipient: question for question in found.questions}
    person = person or (next(iter(questions)) if len(questions) == 1 else OPERATOR)
    if person not in questions:
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"{found.wait.step} is not for {person} to answer",
            f"Answer as one of {', '.join(questions)}.",
        )
    return questions[person]
