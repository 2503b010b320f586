"""`publish`."""

import hashlib
from collections import Counter
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path

from folkmoot.cli.in_order import in_order
from folkmoot.cli.running.tasks import parse_json, person_in
from folkmoot.cli.terminal import BAD_INPUT, FAILED, compact, exit_code, say, show
from folkmoot.host.arrivals import Arrivals, Receipt, arrival_of
from folkmoot.host.caller import task_id
from folkmoot.host.member import Member
from folkmoot.project.folder import Project
from folkmoot.project.keys import Keys, load_keys
from folkmoot.rows import Row, read_rows
from folkmoot.sdk.client import OPERATOR_SOURCE, operator
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.event import from_json
from folkmoot.wire.subjects import OPERATOR

_AT_ONCE = 64
_TEXT = {"type": "string"}
_CLOUD_EVENT = {
    "type": "object",
    "properties": {**dict.fromkeys(("specversion", "id", "source", "type"), _TEXT), "data": {}},
    "required": ["id", "source", "type"],
}


@dataclass(frozen=True)
class Sending:
    project: Project
    type: str | None
    """With none, what is sent is whole CloudEvents."""
    id: str | None
    source: str | None
    subject: str | None
    json: bool

    @cached_property
    def _keys(self) -> Keys:
        return load_keys(self.project, OPERATOR)

    async def send(self, member: Member, value: Json, id: str) -> Receipt:
        if self.type:
            source, subject = self.source or OPERATOR_SOURCE, person_in(self.subject, data=value)
            value = {
                "id": id,
                "source": source,
                "type": self.type,
                "subject": subject,
                "data": value,
            }
        event = from_json({"specversion": "1.0", **value} if isinstance(value, dict) else value)
        return await Arrivals(member.bus).send(
            *arrival_of(OPERATOR, event, self._keys, member.now())
        )

    def schema(self) -> Json:
        """What a row holds. A table's cells are typed by the flow that takes them as they are."""
        if not self.type:
            return _CLOUD_EVENT
        config = self.project.read(tolerant=True).config
        plain = (t for t in config.triggers if t.takes(self.type) and t.with_ == "${event.data}")
        return next((config.flows[t.flow].input for t in plain if t.flow in config.flows), None)


async def publish_one(sending: Sending, text: str) -> int:
    data = parse_json(text, "--data")
    async with operator(sending.project) as caller:
        receipt = await sending.send(caller.member, data, task_id(sending.id))
    show(compact(asdict(receipt)) if sending.json else outcome(receipt))
    return FAILED if receipt.kept else 0


async def publish_each(sending: Sending, path: Path) -> int:
    counts: Counter[str] = Counter()
    async with operator(sending.project) as caller:
        send = partial(_send_row, sending, caller.member, sending.id or _prefix(sending, path))
        async with in_order(read_rows(path, sending.schema()), send, _AT_ONCE) as sent:
            async for row, receipt in sent:
                if isinstance(receipt, Receipt):
                    line, said = asdict(receipt), outcome(receipt)
                    counts[
                        "kept" if receipt.kept else "repeated" if receipt.repeat else "sent"
                    ] += 1
                else:
                    line, said = {"error": str(receipt), "code": receipt.code}, str(receipt)
                    counts["refused"] += 1
                show(compact({**line, "row": row}) if sending.json else f"row {row}  {said}")
    say(", ".join(f"{count:,} {what}" for what, count in counts.most_common()))
    return FAILED if counts["kept"] or counts["refused"] else 0


def outcome(receipt: Receipt) -> str:
    parts = [receipt.event, "came before" if receipt.repeat else "", *receipt.tasks]
    return "  ".join(filter(None, [*parts, receipt.kept and f"kept: {receipt.kept}"]))


async def _send_row(
    sending: Sending, member: Member, prefix: str, row: Row
) -> tuple[int, Receipt | FolkmootError]:
    try:
        if row.problem:
            raise FolkmootError(Code.INVALID_INPUT, row.problem)
        return row.number, await sending.send(member, row.value, f"{prefix}-{row.number}")
    except FolkmootError as error:
        if exit_code(error) != BAD_INPUT:
            raise
        return row.number, error


def _prefix(sending: Sending, path: Path) -> str:
    """The same file is the same events, so a run that was cut off can be repeated."""
    if not path.is_file():
        return task_id(None)
    with path.open("rb") as file:
        return f"{sending.type}-{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"
