"""What a party to a negotiation is told, and what it may answer."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from folkmoot.protocols.agenda import MOST_OUTCOMES, Agenda, Terms
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.errors import Code, FolkmootError

MOST_CHARACTERS = 1000
"""Of one move's text."""

Gain = Annotated[float, Field(ge=-1e15, le=1e15)]


class Offer(BaseModel, frozen=True):
    """Put these terms on the table, in place of those that are there."""

    move: Literal["offer"] = "offer"
    terms: Terms
    text: str = ""
    """What the other parties are told. It must not contradict the terms."""


class Accept(BaseModel, frozen=True):
    """Take the terms on the table, sign the contract, or agree to mediation."""

    move: Literal["accept"] = "accept"
    text: str = ""
    gains: Annotated[list[Gain], Field(max_length=MOST_OUTCOMES)] | None = None
    """For the mediator alone: how much better than no deal each of the turn's `outcomes` is."""


class Refuse(BaseModel, frozen=True):
    """Walk away, or decline mediation."""

    move: Literal["refuse"] = "refuse"
    text: str = ""


Move: TypeAlias = Offer | Accept | Refuse
_MOVE: TypeAdapter[Move] = TypeAdapter(Annotated[Move, Field(discriminator="move")])


class Said(BaseModel, frozen=True):
    """An earlier move."""

    by: str
    move: Literal["offer", "accept"]
    terms: Terms
    text: str = ""


class Contract(BaseModel, frozen=True):
    version: Literal[1] = 1
    task: str
    step: str
    parties: list[str]
    about: str
    """The SHA-256 of the negotiation's input."""
    terms: Terms

    @property
    def id(self) -> str:
        return digest(encode(self.model_dump())).hex()


class Signature(BaseModel, frozen=True, extra="forbid"):
    """How a party with a private input signs. Others sign by citing their turn, which the proof
    then shows. This party's turn must not be shown, so its answer repeats what it signs."""

    contract: Contract
    input: Json
    answer: Json
    """The move, as its skill gave it."""


class Turn(Agenda, frozen=True):
    """A party's turn in a negotiation. It holds all that the party may know."""

    stage: Literal["disclose", "bargain", "sign"] = "bargain"
    input: Json = None
    """The step's input, which every party is given, and which the contract is about."""
    private: Json = None
    """What the step gives this party alone."""
    me: str
    """The owner whose turn it is."""
    parties: list[str]
    """The owners, in the order that they speak."""
    rounds: int
    """How many offers each may make."""
    history: list[Said] = Field(default=[])
    offer: Terms | None = None
    """The terms on the table, or in the contract."""
    contract: Contract | None = None
    objection: str = ""
    """Why this party's last answer was sent back, if it was."""

    @property
    def offers_left(self) -> int:
        """To all parties together, this turn's included. At 0 it can only accept or refuse."""
        return max(self.rounds * len(self.parties) - len(self.history), 0)


def read_move(answer: Json) -> Move | None:
    try:
        return _MOVE.validate_python(answer)
    except ValidationError:
        return None


def signs(move: Move, contract: Contract) -> bool:
    """To offer the very terms of a contract is to sign it, too."""
    return isinstance(move, Accept) or (isinstance(move, Offer) and move.terms == contract.terms)


def read_signature(answer: Json) -> Signature | None:
    """None unless its move signs its contract, and that is about its input."""
    try:
        signature = Signature.model_validate(answer)
    except ValidationError:
        return None
    contract, move = signature.contract, read_move(signature.answer)
    is_about = contract.about == digest(encode(signature.input)).hex()
    return signature if is_about and move and signs(move, contract) else None


def as_signed(turn: Json, answer: Json) -> Json:
    """A skill's answer to the negotiator, as a `Signature` where one is due."""
    match turn:
        case {"stage": "sign", "private": _, "contract": contract, "input": input}:
            signature = {"contract": contract, "input": input, "answer": answer}
            return signature if read_signature(signature) else answer
        case _ if isinstance(answer, dict) and "contract" in answer and read_signature(answer):
            raise FolkmootError(
                Code.INVALID_OUTPUT, "the answer would pass for a contract's signature"
            )
    return answer


def move_of(answer: Json) -> Move | None:
    """The move in an answer as it was sent, which may be a `Signature`."""
    return read_move(signed.answer if (signed := read_signature(answer)) else answer)
