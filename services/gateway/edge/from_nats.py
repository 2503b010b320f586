"""An outside caller's two subjects, in its own account: a buffer, and one for requests."""

import contextlib
import itertools
from typing import Any

import nats.errors
from faststream import StreamMessage
from faststream.nats import JStream, NatsBroker, NatsCredentials
from nats.js.errors import APIError

from folkmoot.project.folder import Project
from folkmoot.project.outsiders import envoy_file
from folkmoot.project.provision import provision_buffer
from folkmoot.wire import subjects
from folkmoot.wire.content import encode
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import GATEWAY, INTAKE

from ..problems import MEDIA_TYPE, problem_for
from .intake import Intake
from .sources import AT_ONCE, BROKER, SUBSCRIBER, CloudEvent, Feed

_WAIT_SECONDS = 2
_LOOKS_A_SWEEP = 10
_HELD_BYTES = 16 * 1024 * 1024


class NatsFeed(Feed):
    def __init__(self, intake: Intake, project: Project) -> None:
        super().__init__(intake)
        self._project, caller = project, intake.bearer.name
        self._looks, servers = itertools.count(), project.nats
        self.broker = NatsBroker(
            list(servers.urls),
            security=NatsCredentials(str(envoy_file(project, caller)), ssl_context=servers.tls),
            inbox_prefix=f"_{GATEWAY}",
            max_reconnect_attempts=-1,
            reconnect_time_wait=0.2,  # type: ignore[arg-type]
            **BROKER,
        )
        self.broker.subscriber(
            subjects.intake(caller),
            stream=JStream(INTAKE, declare=False),
            queue=GATEWAY,
            max_workers=AT_ONCE,
            pending_bytes_limit=_HELD_BYTES,
            title="publish",
            description="JetStream acknowledges the event once it is stored.",
            **SUBSCRIBER,
        )(self.handler())

        @self.broker.subscriber(  # type: ignore[untyped-decorator]
            subjects.intake_request(caller),
            queue=GATEWAY,
            max_workers=AT_ONCE,
            pending_bytes_limit=_HELD_BYTES,
            no_reply=True,
            title="request",
            description="The reply is the event's receipt, or a problem document.",
        )
        async def request(event: CloudEvent) -> None:
            await self._answer(event)

    async def prepare(self) -> None:
        await provision_buffer(self._project, self.intake.bearer.name, _WAIT_SECONDS)

    async def take(self, message: StreamMessage[Any]) -> None:
        await super().take(message)
        # Removed only once acknowledged. Otherwise the server can free its place in the window
        # without waking the consumer, and a backlog then waits for the next event.
        await message.raw_message.ack_sync(_WAIT_SECONDS)
        await self._remove(message.raw_message.metadata.sequence.stream)

    async def is_alive(self) -> bool:
        if next(self._looks) % _LOOKS_A_SWEEP == 0:
            with contextlib.suppress(nats.errors.Error):
                await self._sweep()
        return await super().is_alive()

    async def _sweep(self) -> None:
        """Remove what a gateway acknowledged just before it died."""
        buffer = self.broker.connection.jsm()
        floor = (await buffer.consumer_info(INTAKE, GATEWAY)).ack_floor
        while floor and (first := (await buffer.stream_info(INTAKE)).state.first_seq) > 0:
            if first > floor.stream_seq or not await self._remove(first):
                return

    async def _remove(self, position: int) -> bool:
        try:
            return bool(await self.broker.connection.jsm().delete_msg(INTAKE, position))
        except APIError:  # Another gateway was quicker.
            return False

    async def _answer(self, message: StreamMessage[Any]) -> None:
        if not message.reply_to:
            await self.intake.take(message.headers, message.body)
            return
        try:
            said = encode(await self.intake.answer(message.headers, message.body))
            kind = "application/json"
        except FolkmootError as error:
            said, kind = bytes(problem_for(error).body), MEDIA_TYPE
        await self.broker.connection.publish(message.reply_to, said, headers={"Content-Type": kind})
