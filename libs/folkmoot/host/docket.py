"""Legal holds, orders to erase, and the auditor's reports on them.

All are signed messages that name no task, and are never trimmed. So they stand in the record, and
the order of their stream says whether a hold came in time.
"""

from dataclasses import asdict, dataclass, field

from folkmoot.bus.connection import Stored
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message, notice
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import AUDITOR, MESSAGES, OPERATOR

ORDERS = subjects.message(AUDITOR, OPERATOR)
REPORTS = subjects.message(OPERATOR, AUDITOR)

ERASED, WAITING, HELD = "erased", "waiting", "held"
REPORT = "folkmoot.erasure-report"

_HOLD, _RELEASE, _ERASE = "folkmoot.hold", "folkmoot.release", "folkmoot.erase"
_VERSION = 1


@dataclass(frozen=True, slots=True)
class Hold:
    name: str
    subject: str
    """A person's label, here and below."""
    placed: int


@dataclass(frozen=True, slots=True)
class Order:
    position: int
    subject: str
    force: bool
    """Tasks that do not come to rest are erased where they stand."""


@dataclass(frozen=True, slots=True)
class Report:
    """How far an order has come. Once its state is `erased`, this is the receipt."""

    order: int
    subject: str
    state: str
    until: int = 0
    """It covers the tasks that were opened up to this position of the message stream."""
    tasks: int = 0
    """How many those are, erased or not."""
    events: int = 0
    unfinished: int = 0
    waits_for: list[str] = field(default_factory=list)
    """The ids of the first of the unfinished tasks."""
    holds: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, message: Message) -> "Report":
        return cls(**{key: value for key, value in message.value.items() if key != "version"})


class Docket:
    def __init__(self, member: Member) -> None:
        self._member = member
        self._holds: dict[tuple[str, str], Hold] = {}
        self._orders: dict[str, Order] = {}
        self._reports: dict[str, Message] = {}
        self._read_to = {ORDERS: 0, REPORTS: 0}

    async def refresh(self) -> "Docket":
        bus, read_to = self._member.bus, self._read_to
        for subject, sender in ((ORDERS, OPERATOR), (REPORTS, AUDITOR)):
            if not (last := await bus.last(MESSAGES, subject)) or last.position <= read_to[subject]:
                continue  # A scan that finds nothing searches the whole stream.
            async for stored in bus.scan(MESSAGES, subject, read_to[subject]):
                if message := await self._verified(stored, sender):
                    self._take(message, stored.position)
                read_to[subject] = stored.position
        return self

    def holds(self, subject: str | None = None) -> list[Hold]:
        return [hold for hold in self._holds.values() if subject in (None, hold.subject)]

    @property
    def has_orders(self) -> bool:
        return bool(self._orders)

    def open_orders(self) -> list[Order]:
        """A later order about the same person takes the place of an earlier one."""
        return [
            order
            for order in self._orders.values()
            if not (said := self.report_on(order.subject)) or said.value["state"] == WAITING
        ]

    def report_on(self, subject: str) -> Message | None:
        """The last word on the latest order about a person."""
        said, order = self._reports.get(subject), self._orders.get(subject)
        return said if said and order and said.value["order"] == order.position else None

    def events_erased(self, subject: str) -> int:
        """Under earlier orders about a person. Unlike tasks, events leave nothing to count."""
        said = self._reports.get(subject)
        return Report.of(said).events if said else 0

    async def hold(self, name: str, subject: str) -> None:
        await self._say(AUDITOR, _HOLD, {"name": name, "subject": subject})

    async def release(self, name: str) -> None:
        await self._say(AUDITOR, _RELEASE, {"name": name})

    async def order(self, subject: str, *, force: bool = False) -> None:
        await self._say(AUDITOR, _ERASE, {"subject": subject, "force": force})

    async def report(self, report: Report) -> None:
        await self._say(OPERATOR, REPORT, asdict(report))

    async def _say(self, to: str, ontology: str, value: Json) -> None:
        me = self._member
        await me.send(me.sign(notice(to, ontology, {"version": _VERSION, **value}, me.now())))
        await self.refresh()

    async def _verified(self, stored: Stored, sender: str) -> Message | None:
        """An outage must not pass for a forgery, or a hold would be overlooked."""
        try:
            message = await self._member.message(parse(Signed, stored.data))
        except FolkmootError as error:
            if error.code == Code.UNREACHABLE:
                raise
            return None
        return message if message.envelope.sender == sender else None

    def _take(self, message: Message, position: int) -> None:
        said, ontology = message.value, message.envelope.ontology
        if ontology in (_HOLD, _RELEASE, _ERASE, REPORT) and said["version"] != _VERSION:
            what = f"message {position} is a hold or an erasure of a later release"
            raise FolkmootError(Code.MALFORMED, what, "Upgrade Folkmoot.")
        if ontology == _HOLD:
            hold = Hold(said["name"], said["subject"], message.envelope.sent_at)
            self._holds.setdefault((hold.name, hold.subject), hold)
        elif ontology == _RELEASE:
            self._holds = {key: hold for key, hold in self._holds.items() if key[0] != said["name"]}
        elif ontology == _ERASE:
            self._orders[said["subject"]] = Order(position, said["subject"], said["force"])
        elif ontology == REPORT:
            self._reports[said["subject"]] = message
