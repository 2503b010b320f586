"""A negotiation's turns, in words."""

from folkmoot.protocols.moves import Accept, Offer, Refuse, move_of
from folkmoot.wire.envelope import Message


def move_in(turn: Message, answer: Message) -> str:
    """What a party did, which depends on the stage that it was asked at."""
    match turn.value, move_of(answer.value):
        case {"stage": "sign"}, Accept():
            return "signed"
        case {"stage": "sign", "offer": terms}, Offer(terms=offered) if offered == terms:
            return "signed"
        case {"stage": "sign"}, Offer() | Refuse():
            return "would not sign"
        case {"stage": "disclose"}, Accept():
            return "agreed to mediation"
        case {"stage": "disclose"}, Offer() | Refuse():
            return "declined mediation"
        case _, Offer():
            return "offered"
        case _, Accept():
            return "accepted"
        case _, Refuse():
            return "walked away"
    return "moved"


def objection_in(turn: Message) -> str:
    """Why the party's last answer was sent back, if it was."""
    return str(turn.value.get("objection") or "") if isinstance(turn.value, dict) else ""
