from pathlib import Path

from pydantic import BaseModel

from folkmoot import Agent


class Ticket(BaseModel):
    text: str


words, senses, hasty = Agent("words"), Agent("senses"), Agent("hasty")


@words.skill(name="classify")
def by_phrase(ticket: Ticket) -> str:
    phrases = Path("phrases.txt").read_text().splitlines()
    return "refund" if any(phrase in ticket.text for phrase in phrases) else "other"


@senses.skill(name="classify")
def by_sense(ticket: Ticket) -> str:
    return "refund" if "refund" in ticket.text or "money" in ticket.text else "other"


@hasty.skill(name="classify")
def by_prejudice(ticket: Ticket) -> str:
    return "refund" if ticket.text.startswith("He ") else "other"
