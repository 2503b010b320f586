"""Skills that a remote A2A agent does.

Sending the message is an effect, with a `once` key that all tries of the step share. So a worker
that restarts, or a step that is tried again, takes up the remote task and does not begin another.
"""

import asyncio
import logging
from collections.abc import Iterable, Iterator
from functools import partial

from a2a.types import a2a_pb2 as pb
from google.protobuf.json_format import MessageToDict, ParseDict

from folkmoot.flow.skills import SkillSpec
from folkmoot.host.calls import Calls
from folkmoot.protocols.brief import NO_BRIEF, Brief
from folkmoot.protocols.conversation import journal_key
from folkmoot.sdk.briefing import briefed
from folkmoot.sdk.context import Context
from folkmoot.sdk.effects import Effects
from folkmoot.wire.content import Json, pack
from folkmoot.wire.envelope import error_as_json, error_from
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.parts import parts_of, value_of

from .a2a_calls import Line, Unsure
from .peer import work_key

log = logging.getLogger(__name__)

_FIRST_LOOK_SECONDS, _LAST_LOOK_SECONDS = 0.02, 2.0
_OUTAGE_MS = 600_000
_ASKING = (pb.TASK_STATE_INPUT_REQUIRED, pb.TASK_STATE_AUTH_REQUIRED)
_FAILURES = {
    pb.TASK_STATE_FAILED: (Code.SKILL_FAILED, "failed"),
    pb.TASK_STATE_CANCELED: (Code.SKILL_FAILED, "cancelled the work"),
    pb.TASK_STATE_REJECTED: ("declined", "declined the work"),
    pb.TASK_STATE_INPUT_REQUIRED: ("input_required", "wants more input"),
    pb.TASK_STATE_AUTH_REQUIRED: ("auth_required", "wants more credentials"),
}
_SENT_BY = "folkmoot.job"
"""Which try sent the message. A result without it is a person's word, given to `settle`."""


class RemoteAgent:
    def __init__(self, url: str, token: str) -> None:
        self._line = Line(url, token)
        self.peer = self._line.peer
        self._effects: Effects | None = None

    async def answer(
        self, skill: str, spec: SkillSpec, input: Json, brief: Brief | None, ctx: Context
    ) -> Json:
        calls, parts = ctx._work.calls, [*parts_of(input), *_in_words(brief or NO_BRIEF)]
        # The card declares no effect, so that the skill can bid, vote and be timed out.
        self._effects = self._effects or Effects(calls.member)
        ctx = Context(ctx._work, self._effects, None)
        round = 0
        while True:
            errand = _Errand(self._line, calls, f"{work_key(calls, input)}-{round}", spec.output)
            send = partial(errand.send, skill, parts)
            sent = outcome = await ctx.step("SendMessage", send, once=errand.key, check=errand.find)
            if not (isinstance(sent, dict) and _SENT_BY in sent):
                return sent
            if "task" in sent:
                outcome = await ctx.step("GetTask", partial(errand.follow, sent["task"]))
            if "output" in outcome:
                return outcome["output"]
            if sent[_SENT_BY] == journal_key(calls.order.envelope):
                raise error_from(outcome["error"])
            round += 1  # What an earlier try began has failed for certain.


def _in_words(brief: Brief) -> Iterator[Json]:
    """What a model would be told after its prompt, as text parts."""
    for turn in briefed({"messages": []}, brief)["messages"]:
        heading = "Your earlier answer was:\n" if turn["role"] == "assistant" else ""
        yield {"text": heading + turn["content"]}


class _Errand:
    """One message, and the remote task that it begins."""

    def __init__(self, line: Line, calls: Calls, key: str, schema: Json) -> None:
        self.key = key
        self._line = line
        self._calls = calls
        self._schema = schema
        self._stamp = {_SENT_BY: journal_key(calls.order.envelope)}

    async def send(self, skill: str, parts: list[Json]) -> Json:
        message = pb.Message(message_id=self.key, context_id=self.key, role=pb.ROLE_USER)
        ParseDict({"parts": parts, "metadata": {"skill": skill}}, message)
        try:
            reply = await self._line.send(message, self._calls.traceparent)
        except FolkmootError as error:
            return {**self._stamp, "error": error_as_json(error)}
        if reply.HasField("message"):
            return {**self._stamp, **self._output(reply.message.parts)}
        if not reply.task.id:
            raise Unsure(f"{self._line.peer.url} answered with neither a task nor a message")
        if self._calls.ended:  # An effect is seen through, and a cancel has come meanwhile.
            await self._cancel(reply.task.id)
        elif outcome := await self._outcome(reply.task):
            return {**self._stamp, **outcome}
        return {**self._stamp, "task": reply.task.id}

    async def find(self) -> Json:
        """Finding no task proves nothing: the message may be on its way, or have needed none."""
        if task := await self._line.find(self.key):
            return {**self._stamp, "task": task}
        raise Unsure(f"{self._line.peer.url} lists no task with the context {self.key}")

    async def follow(self, task: str) -> Json:
        """Raises if the remote task's ending is unknown, so that another try takes it up."""
        try:
            return await self._poll(task)
        except asyncio.CancelledError:
            if self._calls.ended:
                await self._calls.shield(self._cancel(task))
            raise

    async def _poll(self, task: str) -> Json:
        now, pause = self._calls.member.now, _FIRST_LOOK_SECONDS
        heard_at = now()
        while now() < self._calls.order.deadline:
            await self._calls.unless_stopping()
            try:
                if outcome := await self._outcome(await self._line.get(task)):
                    return outcome
                heard_at = now()
            except FolkmootError as error:
                if error.code != Code.UNREACHABLE or now() - heard_at > _OUTAGE_MS:
                    raise
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LAST_LOOK_SECONDS)
        await self._calls.shield(self._cancel(task))
        raise self._line.peer.fault(Code.TIMEOUT, "did not finish in time", "Raise the `timeout`.")

    async def _outcome(self, task: pb.Task) -> Json:
        """None while it is under way."""
        state, said = task.status.state, task.status.message.parts
        if state == pb.TASK_STATE_COMPLETED:
            return self._output([part for each in task.artifacts for part in each.parts] or said)
        if state not in _FAILURES:
            return None
        if state in _ASKING:  # Nobody will answer it.
            await self._cancel(task.id)
        code, what = _FAILURES[state]
        why = " ".join(part.text for part in said if part.text)
        error = self._line.peer.fault(code, f"{what}: {why}".removesuffix(": "))
        return {"error": error_as_json(error)}

    def _output(self, parts: Iterable[pb.Part]) -> Json:
        try:
            outcome = {"output": value_of([MessageToDict(part) for part in parts], self._schema)}
            pack({**self._stamp, "result": outcome})
        except (FolkmootError, ValueError) as error:
            fault = self._line.peer.fault(Code.INVALID_OUTPUT, f"answered badly: {error}")
            return {"error": error_as_json(fault)}
        return outcome

    async def _cancel(self, task: str) -> None:
        try:
            await self._line.cancel(task)
        except FolkmootError as error:
            log.warning("the remote task %r could not be cancelled: %s", task[:200], error)
