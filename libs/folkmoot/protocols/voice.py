"""How a job's script speaks and listens.

Each move is held to its protocol's table, and each message names those that its branch relied on.
"""

from collections.abc import Collection, Iterable, Iterator

from folkmoot.protocols.budget import Allowance, Cost
from folkmoot.protocols.conversation import (
    ERROR,
    Conversation,
    control,
)
from folkmoot.protocols.fibers import Fiber, Fibers
from folkmoot.protocols.fipa import INITIATOR, PROPOSED, Protocol
from folkmoot.v1.envelope_pb2 import (
    CANCEL,
    INFORM,
    REJECT_PROPOSAL,
    Envelope,
    Performative,
)
from folkmoot.wire.content import Json, pack
from folkmoot.wire.envelope import (
    MAX_NAME,
    NEVER,
    UNTRUSTED,
    Draft,
    Message,
)
from folkmoot.wire.errors import Code, FolkmootError

MAX_STEP_BYTES = 6 * 1024 * 1024
"""What one step may send in all, as its journal entry holds every output."""
_ENVELOPE_BYTES = 1024
MOST_WORDS = 1024
"""That a job takes from any one member of its sitting."""


class Voice:
    opening: Message
    served: Conversation
    acting_for: list[str]
    """Whose request its own requests pass on."""

    def __init__(self, key: str, span: bytes, fibers: Fibers) -> None:
        self.key = key
        self.minutes: list[Json] = []
        self.spent = Cost()
        self._span = span
        self._fibers = fibers
        self._words_left: dict[str, int] = {}
        self._begun: dict[str, tuple[Conversation, Fiber]] = {}
        self._relied_on: dict[str, list[bytes]] = {}
        self._labels: dict[str, str] = {}
        self._outputs: list[Draft] = []
        self._bytes = 0

    @property
    def now(self) -> int:
        return self._fibers.now

    @property
    def task(self) -> str:
        return self.opening.envelope.task

    @property
    def untrusted(self) -> bool:
        return UNTRUSTED in self._labels

    def distrust(self) -> None:
        """Mark all that the job says from now on as shaped by content from outside."""
        self._labels[UNTRUSTED] = "true"

    def begin(
        self, protocol: Protocol, peer: str, skill: str, step: str, attempt: int
    ) -> Conversation:
        """A new conversation. It is hung up when the script, or its branch, ends."""
        name = f"{self.key}.{len(self._begun)}"
        conversation = Conversation(
            name, protocol, INITIATOR, peer, skill, step[-MAX_NAME:], attempt
        )
        self._begun[name] = conversation, self._fibers.current
        return conversation

    def say(
        self,
        conversation: Conversation,
        performative: Performative,
        ontology: str,
        value: Json,
        allowance: Allowance | None = None,
    ) -> None:
        budget = allowance.hand_over(conversation.skill) if allowance else None
        envelope = self._send(conversation, performative, ontology, self._packed(value))
        if allowance and budget is not None:
            self.spent.hops += 1
            conversation.grant = budget
            envelope.deadline = allowance.deadline if allowance.deadline < NEVER else 0
            envelope.budget.CopyFrom(budget)
        if conversation is not self.served:
            self._fibers.current.conversations[conversation.id] = conversation

    def keep_company(self, agents: Iterable[str]) -> None:
        """From now on, the script itself, and none of its branches, hears their words."""
        self._words_left = dict.fromkeys(agents, MOST_WORDS)

    def tell(self, agent: str, key: str, ontology: str, value: Json) -> None:
        """Send a word to another job of the same sitting."""
        envelope = control(ontology, agent, key)
        envelope.performative, envelope.step = INFORM, self.served.step
        self._stamp(envelope, list(self._fibers.current.causes))
        self._outputs.append(Draft(envelope, self._packed(value)))

    async def hear(self, until: int) -> Message | None:
        """The next message in this branch's live conversations, or None once `until` has come."""
        message = await self._fibers.receive(until)
        if not isinstance(message, Message):
            return None
        causes = self._fibers.current.causes
        for implied in self._relied_on.get(message.envelope.conversation, ()):
            causes.pop(implied, None)
        causes[message.id] = None
        if UNTRUSTED in message.envelope.labels:
            self.distrust()
        if message.envelope.reply:
            self.spent.add(self._begun[message.envelope.conversation][0].charge(message))
        return message

    def minute(self, minute: dict[str, Json]) -> None:
        """Put a finding in this step's journal entry. It has a `kind`, a `step`, and in `says` a
        line for `explain`. Keep it short: it counts towards what one step may send."""
        self._bytes += len(pack(minute))
        self.minutes.append(minute)

    def leave(self, conversation: Conversation) -> None:
        """Stop waiting for a conversation. What it was handed counts as spent."""
        del self._fibers.current.conversations[conversation.id]
        self.spent.add(Cost.forfeited(conversation.grant))

    def hang_up(
        self,
        why: str = Code.CANCELLED,
        but: Conversation | None = None,
        only: Collection[str] | None = None,
    ) -> None:
        """End this branch's live conversations, or those with `only` these agents: reject their
        proposals, or cancel them."""
        live = (each for each in self._fibers.current.conversations.values() if each is not but)
        for conversation in [each for each in live if only is None or each.peer in only]:
            self.leave(conversation)
            if conversation.stage is PROPOSED:
                self._send(conversation, REJECT_PROPOSAL, "", pack(None))
            else:
                self._send(conversation, CANCEL, ERROR, pack({"code": why}))

    def left_behind(self) -> Iterator[Conversation]:
        """Work that nobody waits for and that goes on: an event, or a cancelled flow's tidying."""
        for each, fiber in self._begun.values():
            if each.grant is not None and not each.finished and each.id not in fiber.conversations:
                yield each

    def _send(
        self, conversation: Conversation, performative: Performative, ontology: str, content: bytes
    ) -> Envelope:
        envelope = conversation.say(performative)
        causes = self._relied_on[conversation.id] = list(self._fibers.current.causes)
        envelope.ontology = ontology
        self._stamp(envelope, causes)
        if envelope.reply:
            envelope.spent.CopyFrom(self.spent.as_spent())
            envelope.spent.left_work = any(self.left_behind())
        else:
            envelope.acting_for.extend(self.acting_for)
        self._outputs.append(Draft(envelope, content))
        return envelope

    def _packed(self, value: Json) -> bytes:
        content = pack(value)
        if self._bytes + len(content) + _ENVELOPE_BYTES > MAX_STEP_BYTES:
            raise FolkmootError(
                Code.TOO_LARGE,
                f"one step would send more than {MAX_STEP_BYTES:,} bytes",
                "Send less to each agent, or ask fewer at once.",
            )
        self._bytes += len(content) + _ENVELOPE_BYTES
        return content

    def _stamp(self, envelope: Envelope, causes: list[bytes]) -> None:
        envelope.task = self.task
        envelope.causes.extend(causes)
        envelope.trace_id = self.opening.envelope.trace_id
        envelope.span_id = self._span
        envelope.sent_at = self.now
        for name, value in self._labels.items():
            envelope.labels[name] = value
