"""The book of leases: the negotiator's one Machine for all tasks' holds.

Each ruling carries its grounds, since a task's record holds none of the other tasks' claims.
"""

from dataclasses import asdict, dataclass, field
from itertools import accumulate

from pydantic import TypeAdapter, ValidationError

from folkmoot.mechanisms.leases import Claim, deadlock, grantable, youngest
from folkmoot.protocols.conversation import ERROR, journal_key
from folkmoot.protocols.hold import KEEP, Wanted
from folkmoot.protocols.machine import Alarm, Facts, Input, OutOfTurn, Returned
from folkmoot.protocols.volume import CLOSE, Closed
from folkmoot.v1.envelope_pb2 import CANCEL, FAILURE, INFORM, Envelope
from folkmoot.v1.journal_pb2 import Ending
from folkmoot.wire.content import Json, encode, pack
from folkmoot.wire.envelope import NEVER, Draft, Message, error_as_json, error_from
from folkmoot.wire.errors import Code, FolkmootError

CAPACITY = "capacity"
"""The fact that says how many may hold each key of a resource, or None if there is no such."""
MOST_CLAIMS = 4096
"""Held and waiting, in all."""

_MOST_BYTES = 4 * 1024 * 1024
"""Of the claims, which must fit the entry that opens a volume, as must what is overtaken."""
_REMEMBERED_BYTES = 1024 * 1024
_REMEMBER_MS = 600_000


@dataclass(eq=False, slots=True)
class _Claim(Claim):
    length: int = 0
    until: int = NEVER
    request: str = ""
    """The key of its open request: for the lease, and then to keep it."""
    reply: str = ""
    """The envelope that answers that request, in hex."""
    size: int = 0
    """The bytes that are set aside for it."""


@dataclass(slots=True)
class _State:
    claims: dict[str, _Claim] = field(default_factory=dict)
    """By the key of the request for the lease."""
    queue: list[str] = field(default_factory=list)
    """Their order, which JSON does not keep."""
    last_token: int = 0
    overtaken: dict[str, tuple[int, Json]] = field(default_factory=dict)
    """What came before the request that it concerns, and when: a cancel, or a lease's loss."""


_STATE = TypeAdapter(_State)


class Book:
    name = "leases/1"

    def __init__(self, agent: str, key: str) -> None:
        self.ending = Ending.ENDING_NONE
        self.order: Message | None = None
        self.minutes: list[Json] = []
        self.outcomes: dict[str, Json] = {}
        """Once closed, what the next volume opens with."""
        self._state = _State()
        self._now = 0
        self._outputs: list[Draft] = []

    @property
    def alarm(self) -> int:
        return NEVER if self.ending else min((c.until for c in self._claims), default=NEVER)

    def step(self, input: Input, now: int, facts: Facts) -> list[Draft]:
        if self.ending:
            raise Closed("the book goes on in another volume")
        if isinstance(input, Alarm) and self.alarm > now:
            raise OutOfTurn("nothing is due")
        self._now, self._outputs = now, []
        if isinstance(input, Returned):
            self._close() if input.call.kind == CLOSE else self._open(input.result)
            return []
        for lease in [each for each in self._claims if each.until <= now]:
            self._revoke(lease, FolkmootError(Code.EXPIRED, "the lease ran out"))
        if isinstance(input, Message):
            self._hear(input, facts)
        self._grant()
        while knot := deadlock(self._claims):
            self._revoke(youngest(knot), _preempted(knot))
            self._grant()
        return self._outputs

    @property
    def _claims(self) -> list[_Claim]:
        return list(self._state.claims.values())

    def _open(self, carried: Json) -> None:
        state = self._state = _STATE.validate_python(carried)
        state.claims = {key: state.claims[key] for key in state.queue}

    def _close(self) -> None:
        state, since = self._state, self._now - _REMEMBER_MS
        state.queue = list(state.claims)
        newest = sorted(state.overtaken.items(), key=lambda item: (-item[1][0], item[0]))
        sizes = accumulate(len(encode(item)) for item in newest)
        state.overtaken = {
            key: each
            for (key, each), size in zip(newest, sizes, strict=True)
            if each[0] > since and size <= _REMEMBERED_BYTES
        }
        self.ending, self.outcomes = Ending.DONE, _STATE.dump_python(state, mode="json")

    def _hear(self, message: Message, facts: Facts) -> None:
        state, key = self._state, journal_key(message.envelope)
        try:
            if message.envelope.performative == CANCEL:
                state.overtaken[key] = self._now, None
            elif message.envelope.skill == KEEP:
                self._keep(message, key)
            elif key not in state.claims:
                state.claims[key] = self._claim(message, key, facts)
        except FolkmootError as error:
            self._say(_reply_to(message), error)
        if key in state.overtaken:  # A cancel, and its request if that has come.
            for first, claim in list(state.claims.items()):
                if key in (first, claim.request):
                    del state.claims[first], state.overtaken[key]

    def _claim(self, message: Message, key: str, facts: Facts) -> _Claim:
        try:
            wanted = Wanted.model_validate(message.value)
        except ValidationError:
            raise FolkmootError(Code.INVALID_INPUT, "that is no request for a lease") from None
        resources = {name: facts(CAPACITY, name.partition("/")[0]) for name in wanted.resources}
        for name in (name for name, capacity in resources.items() if capacity is None):
            what = f"there is no resource {name.partition('/')[0]!r}"
            raise FolkmootError(Code.UNKNOWN_NAME, what, "Add it under `resources`.")
        task = message.envelope.task
        within = [c.token for c in self._claims if c.task == task and c.token in wanted.within]
        claim = _Claim(task, wanted.since, resources, within, length=wanted.length)
        claim.request, claim.reply = key, _reply_to(message)
        claim.size, others = len(encode(asdict(claim))), self._claims
        if len(others) >= MOST_CLAIMS or sum(c.size for c in [claim, *others]) > _MOST_BYTES:
            raise FolkmootError(Code.OVERLOADED, f"{len(others):,} leases are held or awaited")
        return claim

    def _keep(self, message: Message, key: str) -> None:
        for lease in self._claims:
            if lease.token and (lease.token, lease.task) == (message.value, message.envelope.task):
                if len(reply := _reply_to(message)) > lease.size:
                    raise FolkmootError(Code.TOO_LARGE, "it is larger than the lease's request")
                lease.request, lease.reply = key, reply
                return
        _, loss = self._state.overtaken.pop(f"{message.envelope.task}/{message.value}", (0, None))
        raise error_from(loss) if loss else FolkmootError(Code.EXPIRED, "the lease ran out")

    def _grant(self) -> None:
        for claim, taken in grantable(self._claims):
            # Tokens follow the clock, so they still rise after a restore from a backup.
            claim.token = self._state.last_token = max(self._state.last_token + 1, self._now)
            claim.until = self._now + claim.length
            grounds = {"capacity": claim.resources, "taken": taken}
            self._say(claim.reply, {"token": claim.token, "until": claim.until, **grounds})
            claim.reply = ""

    def _revoke(self, lease: _Claim, error: FolkmootError) -> None:
        """What waits within it goes too. Its flow cancels those requests when it hears."""
        self._state.claims = {
            key: claim
            for key, claim in self._state.claims.items()
            if claim is not lease and (claim.token or lease.token not in claim.within)
        }
        if lease.reply:
            self._say(lease.reply, error)
        else:
            self._state.overtaken[f"{lease.task}/{lease.token}"] = self._now, error_as_json(error)

    def _say(self, reply: str, answer: Json | FolkmootError) -> None:
        envelope = Envelope.FromString(bytes.fromhex(reply))
        envelope.sent_at = self._now
        if isinstance(answer, FolkmootError):
            envelope.performative, envelope.ontology, answer = FAILURE, ERROR, error_as_json(answer)
        self._outputs.append(Draft(envelope, pack(answer)))


def _reply_to(request: Message) -> str:
    asked = request.envelope
    envelope = Envelope(
        recipient=asked.sender,
        task=asked.task,
        conversation=asked.conversation,
        reply=True,
        protocol=asked.protocol,
        performative=INFORM,
        ontology=f"{asked.skill}.output",
        skill=asked.skill,
        step=asked.step,
        attempt=asked.attempt,
        causes=[request.id],
        trace_id=asked.trace_id,
        labels=asked.labels,
    )
    return envelope.SerializeToString(deterministic=True).hex()


def _preempted(knot: list[_Claim]) -> FolkmootError:
    tasks = sorted({claim.task for claim in knot})
    return FolkmootError(
        Code.PREEMPTED,
        f"the lease was pre-empted, as the youngest in a deadlock of {', '.join(tasks[:8])}"
        + (f" and {len(tasks) - 8} more" if tasks[8:] else ""),
        "Give the step `retry`, or hold all its resources in one step.",
        {"deadlock": [{key: getattr(claim, key) for key in Claim.__slots__} for claim in knot]},
    )
