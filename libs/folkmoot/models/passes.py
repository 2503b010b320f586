"""Signed messages as the inference service is shown them. It is not on the bus, so they come with
their certificates."""

import base64
from collections.abc import Sequence

from pydantic import Base64Bytes, BaseModel, Field

from folkmoot.identity.trust import Trust, parse
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import Message

AT_WORK = "folkmoot.at-work"
"""The ontology in which an agent says that a request serves the order shown with it."""
FORGET = "folkmoot.forget"
"""The ontology in which the auditor lists tasks that it has erased."""


class Shown(BaseModel):
    message: Base64Bytes
    chain: Base64Bytes


class Pass(BaseModel):
    shown: list[Shown] = Field(min_length=1, max_length=2)

    def verified(self, root: bytes) -> list[Message]:
        trust = Trust(root)
        for each in self.shown:
            trust.admit(parse(Chain, each.chain))
        return [trust.message(parse(Signed, each.message), erasable=True) for each in self.shown]


def show(messages: Sequence[Message], trust: Trust) -> Json:
    """A `Pass`. Only the first message goes with its content."""
    first, *others = messages
    bare = (Signed(body=each.signed.body, signature=each.signed.signature) for each in others)
    return {
        "shown": [
            {"message": _text(signed), "chain": _text(trust.identity(message.envelope).chain)}
            for message, signed in zip(messages, (first.signed, *bare), strict=True)
        ]
    }


def _text(message: Signed | Chain) -> str:
    return base64.b64encode(message.SerializeToString()).decode()
