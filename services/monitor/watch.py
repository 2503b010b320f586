"""The watch: shows the stream to the detectors, and carries out what the policies say."""

import asyncio
from collections import deque
from dataclasses import replace

from nats.aio.msg import Msg

from folkmoot.flow.config import Config
from folkmoot.host.member import Member
from folkmoot.monitoring import Called, Detector, Finding, Minute, Said, Tick, Work
from folkmoot.monitoring.alert import CLEAR
from folkmoot.monitoring.observations import Observation
from folkmoot.monitoring.panel import Panel
from folkmoot.protocols.conversation import (
    CANCEL_JOB,
    PAUSE_JOB,
    QUARANTINED,
    control,
    journal_key,
)
from folkmoot.protocols.roster import Roster
from folkmoot.v1.envelope_pb2 import Envelope, Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, pack
from folkmoot.wire.envelope import Draft
from folkmoot.wire.subjects import MESSAGES, MONITOR, NEGOTIATOR, OPERATOR

from .cases import Cases, owner_of
from .fold import Audition, Fold, Patterned
from .memory import Memory, Saved
from .probation import weigh
from .reading import Heard, calls_in, is_refusal, minutes_of, read, refusal_in

TICK_MS = 1000
SAVE_MS = 10_000

_ANY = subjects.message("*", "*")
_MOST_CALLS = 10_000
_AT_ONCE = 64


class Watch:
    def __init__(
        self,
        member: Member,
        config: Config,
        roster: Roster,
        detectors: dict[str, Detector],
        memory: Memory,
        saved: Saved,
    ) -> None:
        self.position = saved.position
        self._member = member
        self._roster = roster
        self._memory = memory
        self._panel = Panel({n: memory.recall(n, each, saved) for n, each in detectors.items()})
        self._fold = Fold(lambda agent: owner_of(roster, agent), saved.credited_to)
        self._cases = Cases(config, roster, saved.cases)
        self._now = self._ticked_at = saved.at
        self._saved_at, self._saved_to = member.now(), saved.position
        self._calls: deque[Called] = deque(maxlen=_MOST_CALLS)
        self._words: list[Draft] = []
        self._rerouted: set[str] = set()
        self._turn = asyncio.Lock()

    @classmethod
    async def resume(
        cls, member: Member, config: Config, roster: Roster, detectors: dict[str, Detector]
    ) -> "Watch":
        """With nothing saved, it begins where the roster ends, and raises no alert on the past."""
        bus = member.bus
        memory = Memory(bus, detectors, config.monitor.detectors)
        saved = await memory.load() or Saved(position=roster.counted_to)
        watch = cls(member, config, roster, detectors, memory, saved)
        await watch._refold(saved.held)
        if unsent := dict.fromkeys(saved.unsent):
            async for stored in bus.scan(MESSAGES, subjects.message("*", MONITOR), saved.position):
                unsent.pop(stored.data, None)
        for data in unsent:
            await member.send(Signed.FromString(data))
        if watch._panel.wants(Called):
            await bus.subscribe(subjects.spans("*"), watch._on_spans)
        watch._cases.review(saved.at)
        return watch

    async def hear(self, heard: list[Heard], up_to: int) -> None:
        async with self._turn:
            for each in heard:
                if each.position > self.position:
                    await self._take(each)
            self.position = max(self.position, up_to)
            await self._act()

    async def rest(self) -> None:
        """Let time pass while nothing is said. Work must not seem late as its answer is unread."""
        async with self._turn:
            now, bus = self._member.now(), self._member.bus
            timed = self._fold.open or self._cases.any_open
            if not (timed and await bus.next(MESSAGES, _ANY, self.position + 1)):
                self._advance(now)
            await self._act()

    async def _take(self, said: Heard) -> None:
        self._advance(said.at)
        self.position = said.position
        self._show(said)
        if not isinstance(said, Said):
            return
        for seen in self._fold.take(said):
            if self._cases.restraining:
                weigh(self._cases, seen, self._now)
            if isinstance(seen, Patterned):
                await self._show_minutes(seen)
            elif not isinstance(seen, Audition):
                self._show(seen)
        if not said.envelope.protocol:
            await self._heed(said)

    async def _show_minutes(self, flow: Patterned) -> None:
        if self._panel.wants(Minute):
            for minute in await minutes_of(self._member, flow.key, flow.ended):
                self._show(minute)

    async def _heed(self, notice: Said) -> None:
        if (notice.envelope.sender, notice.envelope.ontology) == (OPERATOR, CLEAR):
            self._cases.clear(notice.value["alert"], self._now)
            self._start_afresh()
        elif is_refusal(notice) and (refused := await refusal_in(self._member, notice)):
            self._show(refused)

    async def _on_spans(self, spans: Msg) -> None:
        self._calls.extend(calls_in(spans.subject, spans.data, self._member.now()))

    def _advance(self, at: int) -> None:
        self._now = max(self._now, at)
        if self._now - self._ticked_at >= TICK_MS:
            self._ticked_at = self._now
            alive = frozenset(name for name, each in self._roster.agents.items() if each.alive)
            self._show(Tick(self._now, self._fold.open, alive))

    def _show(self, observation: Observation) -> None:
        for finding in self._panel.show(observation):
            self._find(finding)

    def _find(self, finding: Finding) -> None:
        case = self._cases.find(finding, self._now, self.position)
        if case and (root := self._fold.root(finding.task)) and self._cases.steers(case, root.task):
            word = CANCEL_JOB if "cancel" in case.alert.actions else PAUSE_JOB
            self._words.append(self._word(word, root, {"alert": case.alert.id}))
        self._start_afresh()

    def _start_afresh(self) -> None:
        while self._cases.fresh_starts:
            for fault in self._panel.forget(*self._cases.fresh_starts.pop()):
                self._cases.find(fault, self._now, self.position)

    def _word(self, word: str, to: Work, value: Json) -> Draft:
        asked = to.order.envelope
        envelope = control(word, to.agent, journal_key(asked))
        about = Envelope(task=to.task, trace_id=asked.trace_id, causes=[bytes.fromhex(to.order.id)])
        envelope.MergeFrom(about)
        envelope.sent_at = self._member.now()
        return Draft(envelope, pack(value))

    def _reroute(self) -> None:
        """An ask finds a quarantine in the roster by itself, but a vote looks too seldom."""
        held = {(r.agent, r.skill) for r in self._roster.restraints if r.quarantined}
        awaited = {
            key: (work, vote)
            for key, work in (self._fold.open.items() if held else ())
            if ((work.agent, work.skill) in held or (work.agent, "") in held)
            and not work.shadow
            and (vote := work.parent)
            and (vote.agent, vote.skill) == (NEGOTIATOR, "vote")
            and not self._cases.why_spared(work.skill)
        }
        for key, (work, vote) in awaited.items():
            if key not in self._rerouted:
                self._words.append(self._word(QUARANTINED, vote, work.agent))
        self._rerouted = set(awaited)

    async def _act(self) -> None:
        while self._calls:
            self._show(self._calls.popleft())
        self._cases.review(self._now)
        self._start_afresh()
        self._reroute()
        due = self.position > self._saved_to and self._member.now() - self._saved_at >= SAVE_MS
        if due or self._cases.news or self._words:
            await self._save_and_send()

    async def _save_and_send(self) -> None:
        member, (memories, faults) = self._member, self._memory.of(self._panel)
        for fault in faults:
            self._find(fault)
        news, self._cases.news = self._cases.news, []
        words, self._words = self._words, []
        for alert in (alert for alert in news if alert.revision == 1):
            for task, quote in alert.quotes.items():  # Content is never saved, so these go first.
                await member.send(member.sign(alert.quoting(task, quote)))
        unsent = [member.sign(draft) for draft in (*(alert.draft() for alert in news), *words)]
        saved = Saved(
            position=self.position,
            at=self._now,
            credited_to=self._fold.credited_to,
            held=[(said.position, said.at) for said in self._fold.held()],
            detectors=memories,
            cases=self._cases.saved(),
            unsent=[each.SerializeToString() for each in unsent],
        )
        await self._memory.save(saved)
        self._saved_at, self._saved_to = member.now(), self.position
        for each in unsent:
            await member.send(each)

    async def _refold(self, held: list[tuple[int, int]]) -> None:
        """Take up the work that was under way. The detectors have seen it already."""
        for n in range(0, len(held), _AT_ONCE):
            times = dict(held[n : n + _AT_ONCE])
            found = await asyncio.gather(*(self._member.bus.at(MESSAGES, each) for each in times))
            timed = (replace(each, at=times[each.position]) for each in found if each)
            for said in await read(self._member, timed):
                if isinstance(said, Said):
                    list(self._fold.take(said))
