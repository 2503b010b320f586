"""`replay --live`: runs a skill in this process, for an answer that the record does not hold.

Of all that a skill can do through `ctx`, only its model calls are made. What it asks or emits goes
to the replay, and it is stopped at its first step or tool.
"""

import asyncio
import contextlib
import importlib
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import entry_points
from typing import Any, NoReturn, cast

from folkmoot.audit.replay import Counterfactual, WhatIf
from folkmoot.audit.replay.performance import HAND_OVERS, SKILL, Move, Performance
from folkmoot.audit.replay.simulation import Gap
from folkmoot.audit.replay.transcript import Transcript
from folkmoot.cli.terminal import say
from folkmoot.flow.facts import look_up
from folkmoot.flow.variant import Variant
from folkmoot.host.calls import Calls
from folkmoot.project.folder import Project
from folkmoot.protocols.budget import Purse
from folkmoot.protocols.machine import Input, Returned, call_name
from folkmoot.protocols.roster import Listing, Roster, Standing
from folkmoot.sdk.agent import Agent
from folkmoot.sdk.models import Models
from folkmoot.sdk.work import Slot, Work
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, decode, digest, encode, pack
from folkmoot.wire.envelope import Message, error_as_json
from folkmoot.wire.errors import Code, FolkmootError

MOST_RUNS = 1000
PATIENCE_SECONDS = 600


async def replay_live(project: Project, transcript: Transcript, what_if: WhatIf) -> Counterfactual:
    """Replay, fill the gaps that can be filled, and replay again."""
    for agent in what_if.rerun:
        if (spec := project.config.agents.get(agent)) is None or spec.coordinator:
            message = f"{agent!r} has no skills in this project, so it cannot be run again"
            raise FolkmootError(Code.UNKNOWN_NAME, message, "Suppose its step's result with --set.")
    fresh: list[Performance] = []
    tried: set[bytes] = set()
    with contextlib.redirect_stdout(sys.stderr):  # What the project's code prints is no report.
        async with contextlib.AsyncExitStack() as lifespans:
            troupe = _Troupe(project, transcript.opening, lifespans)
            while True:
                replay = Counterfactual(
                    transcript, replace(what_if, fresh=fresh, facts=troupe.fact)
                )
                gaps = {_identity(gap): gap for gap in replay.gaps if not gap.fact}
                if not (new := [key for key in gaps if key not in tried][: MOST_RUNS - len(tried)]):
                    return replay
                tried.update(new)
                fresh += [played for key in new if (played := await troupe.perform(gaps[key]))]


def _identity(gap: Gap) -> bytes:
    heard = [{**outcome, "left": None} for _, outcome in sorted(gap.outcomes.items()) if outcome]
    return encode([gap.question.agent, gap.question.gist.decode(), heard])


class _Troupe:
    """The project's agents as they are today, each loaded when first needed."""

    def __init__(
        self, project: Project, opening: Message, lifespans: contextlib.AsyncExitStack
    ) -> None:
        self._project, self._opening, self._lifespans = project, opening, lifespans
        self._worker = importlib.import_module(
            entry_points(group="folkmoot.services")["worker"].module
        )
        self._specs = {k: v for k, v in project.config.agents.items() if not v.coordinator}
        self._agents: dict[str, Agent] = {}
        self._deps: dict[str, Any] = {}
        self._replies: dict[tuple[str, bytes], dict[str, Returned]] = {}

    def fact(self, agent: str, kind: str, name: str) -> Json:
        return look_up(self._project.document, agent, self._roster, kind, name)

    async def perform(self, gap: Gap) -> Performance | None:
        name, asked = gap.question.agent, gap.question
        if name not in self._specs or not (skill := self._agent(name)._skills.get(asked.skill)):
            return None
        if skill.effects:
            say(f"not running {name}.{asked.skill}, as it has effects")
            return None
        say(f"running {name}.{asked.skill} for {asked.step or 'the task'}")
        if name not in self._deps:
            started = self._worker.started(self._agent(name))
            self._deps[name] = await self._lifespans.enter_async_context(started)
        calls = _Calls(self._opening, gap, self._replies.setdefault((name, asked.gist), {}))
        models = Models(self._project, name)
        work = _Work(calls, models, Purse(), _Slot(), asyncio.timeout(None))
        skills = self._worker.Skills(calls.member, self._agent(name), models, self._deps[name])
        await calls.follow(skills._answer(skill, work))
        return Performance(asked, calls.moves)

    def _agent(self, name: str) -> Agent:
        if name not in self._agents:
            self._agents[name] = self._worker.load_agent(self._project, name)
        return self._agents[name]

    @cached_property
    def _roster(self) -> Roster:
        def listing(name: str) -> Listing:
            cards = {key: skill.card for key, skill in self._agent(name)._skills.items()}
            skills = {key: Standing(kind=card.kind, on=card.on) for key, card in cards.items()}
            return Listing(owner=self._specs[name].owner, alive=True, since=0, skills=skills)

        return Roster(agents={name: listing(name) for name in self._specs})


@dataclass(frozen=True, slots=True)
class _Member:
    name: str

    def now(self) -> int:
        return int(time.time() * 1000)

    async def message(self, signed: Signed) -> Message:
        """An evaluation's stand-in models, which the operator's own opening vouches for."""
        return Message(b"", Envelope.FromString(signed.body), decode(signed.content), "", signed)


class _Calls(Calls):
    """Keeps a skill's calls as moves, with no journal and no bus."""

    def __init__(self, opening: Message, gap: Gap, replies: dict[str, Returned]) -> None:
        asked = gap.question
        self.member = cast(Any, _Member(asked.agent))
        envelope = Envelope(
            task=opening.envelope.task,
            ontology=asked.ontology,
            step=asked.step,
            attempt=asked.attempt,
            labels=opening.envelope.labels if Variant.of(opening) else {},
        )
        self.order = Message(b"", envelope, asked.input, "", Signed(content=pack(asked.input)))
        self.moves: list[Move] = []
        self._made = Counter()
        self._gap, self._replies = gap, replies
        self._handed: list[str] = []
        self._heard: dict[int, Json] = {}
        self._halted: asyncio.Future[None] = asyncio.Future()

    @property
    def inputs(self) -> list[Input]:
        return [self.order, *(move.returned for move in self.moves)]

    async def follow(self, answering: Awaitable[Json]) -> None:
        """Until the skill answers, or can go no further."""
        running = asyncio.ensure_future(answering)
        await asyncio.wait(
            [running, self._halted], timeout=PATIENCE_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
        if not running.done():
            running.cancel()
            moves, self.moves = self.moves, []  # What it does on its way out is no part of it.
            await asyncio.wait([running], timeout=1)
            self.moves = moves
            return
        try:
            outcome = {"output": running.result()}
        except FolkmootError as error:
            if error.code in (
                Code.MODEL_FAILED,
                Code.BAD_CONFIG,
            ):  # Today's trouble, not the task's.
                raise
            outcome = {"error": error_as_json(error)}
        await self.record(Call(kind=SKILL), outcome)

    async def once(
        self, kind: str, name: str, request: Json, make: Callable[[Call], Awaitable[Json]]
    ) -> tuple[Returned, bool]:
        if kind not in ("model", *HAND_OVERS):
            asked = self._gap.question
            say(f"stopping {asked.agent}.{asked.skill} before its {kind} {name!r}")
            await self._halt()
        which = kind, name, digest(encode(request))
        call = Call(kind=kind, name=name, request_digest=which[2], occurrence=self._made[which])
        self._made[which] += 1
        if (key := call_name(call)) not in self._replies:
            self._replies[key] = Returned(call, await make(call))
        if kind in HAND_OVERS:
            self._handed.append(key)
        return await self.record(self._replies[key].call, self._replies[key].result), False

    async def record(self, call: Call, result: Json) -> Returned:
        self.moves.append(Move(Returned(call, result), given=self._heard))
        self._heard = {}
        return self.moves[-1].returned

    async def outcome(self, call: Call) -> Json:
        if (number := self._handed.index(call_name(call))) not in self._gap.outcomes:
            await self._halt()
        self._heard[number] = self._gap.outcomes[number]
        return {**self._gap.outcomes[number], "left": {}}

    async def _halt(self) -> NoReturn:
        """It never returns, as the skill could catch an exception and go on."""
        if not self._halted.done():
            self._halted.set_result(None)
        while True:
            await asyncio.Future()


class _Slot(Slot):
    def __init__(self) -> None:
        """A rehearsal runs one skill at a time."""

    @contextlib.asynccontextmanager
    async def freed(self) -> AsyncIterator[None]:
        yield


@dataclass(slots=True)
class _Work(Work):
    async def report(self, value: Json) -> None:
        """Nobody is waiting to hear of its progress."""
