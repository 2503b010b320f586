"""A shop's refunds. Two text files stand in for its bank and its mail server."""

import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from folkmoot import Agent, Context, FolkmootError

clerk, payer, mailer = Agent("clerk"), Agent("payer"), Agent("mailer")

PROMPT = """Name the problem in a customer's complaint.
"It does not switch on." {"problem": "broken"}
"I no longer need it." {"problem": "unwanted"}
"The parcel has not arrived." {"problem": "missing"}
"""


class OrderId(BaseModel):
    id: str


class Order(OrderId):
    item: str
    cents: int


class Claim(BaseModel):
    order: Order
    complaint: str


class Reading(BaseModel):
    problem: Literal["broken", "missing", "unwanted"]


class Decision(BaseModel):
    refund: bool
    reason: str


@clerk.skill
def look_up(order: OrderId) -> Order:
    """Order 1234 is of $12.34. Its lookup stands in for the shop's database."""
    if not order.id.isdecimal():
        raise FolkmootError("no_such_order", f"there is no order {order.id!r}")
    return Order(id=order.id, item="kettle", cents=int(order.id))


@clerk.skill
async def decide(claim: Claim, ctx: Context) -> Decision:
    """The model reads the complaint. The amount is never its to choose."""
    reading = await ctx.generate(f'{PROMPT}"{claim.complaint}"', output=Reading, max_tokens=30)
    return Decision(refund=reading.problem != "unwanted", reason=reading.problem)


@payer.skill
async def pay(order: Order, ctx: Context) -> str:
    line = f"refund of order {order.id}: {order.cents} cents"
    receipt: str = await ctx.step(
        "transfer",
        lambda: write("bank.txt", line),
        once=order.id,
        check=lambda: find("bank.txt", line),  # Without this, a person would have to settle it.
    )
    await ctx.emit("com.example.refund.paid", order)
    return receipt


@mailer.on("com.example.refund.paid")
async def notify(order: Order, ctx: Context) -> None:
    line = f"Your order {order.id} has been refunded."
    await ctx.step(
        "send", lambda: write("mail.txt", line), once=order.id, check=lambda: find("mail.txt", line)
    )


def write(name: str, line: str) -> str:
    """Like a real transfer, this happens again every time that it is called."""
    with _file(name).open("a") as file:
        print(line, file=file)
    return line


def find(name: str, line: str) -> str | None:
    return line if _file(name).exists() and line in _file(name).read_text().splitlines() else None


def _file(name: str) -> Path:
    return Path(os.environ.get("REFUND_FOLDER", "."), name)
