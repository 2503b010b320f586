"""What an evaluation asks of the model calls in one of its tasks: its seed, and other models."""

import base64
import binascii
import contextlib
from collections.abc import Mapping

from folkmoot.host.calls import Calls
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.envelope import MODELS, SEED, notice
from folkmoot.wire.errors import FolkmootError
from folkmoot.wire.subjects import OPERATOR

_STAND_INS = "folkmoot.models"


def seeded(body: Json, calls: Calls, occurrence: int) -> Json:
    """Each call gets dice of its own, or voters that share a prompt would all answer alike."""
    order = calls.order.envelope
    if SEED not in order.labels:
        return body
    place = [order.labels[SEED], calls.member.name, order.step, order.attempt, occurrence]
    drawn = digest(encode([*place, body["messages"], body.get("seed")]))
    return {**body, "seed": int.from_bytes(drawn[:4]) >> 2}


def stand_in_label(operator: Member, task: str, models: Mapping[str, str]) -> str:
    """It is signed apart from the message, as agents pass labels on, and could write their own."""
    draft = notice("", _STAND_INS, models, operator.now())
    draft.envelope.task = task
    return base64.b64encode(operator.sign(draft).SerializeToString()).decode()


async def stand_in(model: str, calls: Calls) -> str:
    """The model that the operator has put in that one's place for this task, or else itself."""
    order = calls.order.envelope
    if label := order.labels.get(MODELS):
        with contextlib.suppress(FolkmootError, binascii.Error):
            word = await calls.member.message(parse(Signed, base64.b64decode(label.encode())))
            said = word.envelope
            if (said.sender, said.ontology, said.task) == (OPERATOR, _STAND_INS, order.task):
                return str(word.value.get(model, model))
    return model
