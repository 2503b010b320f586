"""The auction: sealed bids, one bidder an owner, and prices that make the truth the best bid."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    TypeAdapter,
    model_validator,
)

from folkmoot.mechanisms.vcg import Bundle, allocate, remainders
from folkmoot.protocols.assembly import Assembly, Motion
from folkmoot.protocols.budget import MICROS, from_micros
from folkmoot.protocols.job import Job
from folkmoot.wire.content import Json, token

MOST_PRICE = 10**12
MOST_REMAINDERS = 4096
MOST_BIDS = 64
"""Of one owner."""
MOST_TRIALS = 2**20
"""Of a bid on a remainder. It holds an auction to about a second of the negotiator's time."""


def _counted(lots: Json) -> Json:
    """A list has one unit for each time that it names a lot."""
    names = [lots] if isinstance(lots, str) else lots
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return dict(Counter(names))
    return lots


def _few(lots: dict[str, int]) -> dict[str, int]:
    if len(lots) > MOST_REMAINDERS.bit_length() or remainders([*lots.values()]) > MOST_REMAINDERS:
        raise ValueError(
            "these are too many lots. Sell up to 12 single lots or 4,095 units of one at a time"
        )
    return lots


Price = Annotated[float, Field(ge=0, le=MOST_PRICE, strict=True)]
Lots = Annotated[
    dict[
        Annotated[str, StringConstraints(min_length=1, max_length=64)], Annotated[int, Field(gt=0)]
    ],
    BeforeValidator(_counted),
    Field(min_length=1),
    AfterValidator(_few),
]
"""How many units there are of each."""
_PRICE, _PRICES = TypeAdapter[float](Price), TypeAdapter(dict[str, Price])


def _reserve(value: Json) -> Json:
    return (_PRICES if isinstance(value, dict) else _PRICE).validate_python(value)


Reserve = Annotated[float | dict[str, float], BeforeValidator(_reserve)]
"""For one unit of any lot, or of each."""


class Sale(Motion, frozen=True):
    lots: Lots = Field(default={"lot": 1})
    reserve: Reserve | None = None
    lowest: bool = False
    """The bidders are paid, and the reserve is the most that a unit may cost."""
    credit: dict[str, Price] = Field(default={})
    ties: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _reserved(self) -> Self:
        named = self.reserve.keys() if isinstance(self.reserve, dict) else self.lots.keys()
        if odd := sorted(named - self.lots.keys()):
            raise ValueError(f"there is a reserve for {odd[0]!r}, which is no lot")
        if self.lowest and (self.reserve is None or self.lots.keys() - named):
            raise ValueError("`lowest` needs a `reserve` for every lot: the most that it may cost")
        return self

    def reserve_on(self, lots: dict[str, int]) -> int:
        each = self.reserve if isinstance(self.reserve, dict) else dict.fromkeys(lots, self.reserve)
        return sum(units * _micros(each.get(lot) or 0) for lot, units in lots.items())

    def signed(self, micros: int) -> int:
        """An amount that the seller gains, as a difference in price, or the other way round."""
        return -micros if self.lowest else micros


@dataclass(frozen=True, slots=True)
class _Bid:
    agent: str
    lots: dict[str, int]
    gain: int


class _Infeasible(Exception):
    """Its text is the reason, which names no price, as the result is not sealed."""


async def auction(job: Job) -> Json:
    sale = Sale.model_validate(job.input)
    assembly = Assembly(job, sale)
    replies = await assembly.poll(sale.input)
    if not replies.answers:
        raise replies.nobody("bid for")

    names, supply = list(sale.lots), list(sale.lots.values())
    most = max(1, min(MOST_BIDS, MOST_TRIALS // remainders(supply) // len(assembly.owners)))
    refused = [(agent, f"it failed: {error.message}") for agent, error in replies.failures.items()]
    # An owner's agents make one bidder, who wins once at the most, and never sets its own price.
    books: dict[str, list[_Bid]] = {owner: [] for owner in _in_turn(job, sale, assembly)}
    for agent, answer in replies.answers.items():
        bids, reasons = _read(answer.value, agent, sale, sale.credit.get(answer.owner))
        refused += [(agent, reason) for reason in reasons]
        books[answer.owner] += bids
    for owner, bids in books.items():
        books[owner], left_out = _best(bids, most)
        refused += [(agent, f"only its owner's best {most} bids count") for agent in left_out]

    bidders = [
        [Bundle([bid.lots.get(name, 0) for name in names], bid.gain) for bid in bids]
        for bids in books.values()
    ]
    owners, unsold, awards = list(books), Counter(sale.lots), []
    for award in allocate(supply, bidders):
        owner = owners[award.bidder]
        bid = books[owner][award.bundle]
        price = from_micros(sale.reserve_on(bid.lots) + sale.signed(award.harm))
        awards.append({"owner": owner, "agent": bid.agent, "lots": bid.lots, "price": price})
        unsold -= Counter(bid.lots)
    heard = {assembly.offers[agent].owner for agent in (*replies.answers, *replies.failures)}
    sold = ", ".join(f"{each['owner']} at {each['price']}" for each in awards) or "nobody"
    assembly.declare(f"of {sum(map(bool, bidders))} bidders, the award goes to {sold}")
    sole = awards[0] if len(awards) == 1 else {}
    return {
        "winner": sole.get("owner"),
        "price": sole.get("price"),
        "awards": sorted(awards, key=lambda each: each["owner"]),
        "unsold": dict(unsold),
        "refused": [
            {"owner": assembly.offers[agent].owner, "agent": agent, "reason": reason[:200]}
            for agent, reason in sorted(set(refused))
        ],
        "silent": sorted(assembly.owners.keys() - heard),
    }


def _in_turn(job: Job, sale: Sale, assembly: Assembly) -> list[str]:
    """The order in which owners win ties: as the step lists them, and then by lot."""
    drawn = sorted(assembly.owners, key=lambda owner: token(job.task, job.served.step, owner))
    return list(dict.fromkeys([*filter(assembly.owners.__contains__, sale.ties), *drawn]))


def _read(
    answer: Json, agent: str, sale: Sale, credit: float | None
) -> tuple[list[_Bid], set[str]]:
    """An answer's feasible bids, and why the others are not."""
    said = [] if answer is None else answer if isinstance(answer, list) else [answer]
    if len(said) > MOST_BIDS:
        return [], {f"it made more than {MOST_BIDS} bids"}
    bids, reasons = [], []
    for each in said:
        try:
            bids.append(
                _bid(each if isinstance(each, dict) else {"price": each}, agent, sale, credit)
            )
        except _Infeasible as reason:
            reasons.append(str(reason))
    return bids, set(reasons[:3])


def _bid(said: dict[str, Json], agent: str, sale: Sale, credit: float | None) -> _Bid:
    price, lots = said.get("price", ""), _counted(said.get("lots"))
    if type(price) not in (int, float) or not 0 <= price <= MOST_PRICE:
        raise _Infeasible(f"its price is no number from 0 to {MOST_PRICE:,}")
    if lots is None and len(sale.lots) > 1:
        raise _Infeasible("it does not say which lots it is for")
    if lots is None:
        lots = dict.fromkeys(sale.lots, 1)
    if not (
        isinstance(lots, dict) and lots and all(type(n) is int and n > 0 for n in lots.values())
    ):
        raise _Infeasible("its lots are neither a list of names nor a map of whole units")
    for lot, units in lots.items():
        if lot not in sale.lots:
            raise _Infeasible(f"there is no lot {lot[:64]!r}")
        if units > sale.lots[lot]:
            raise _Infeasible(f"it is for more of {lot} than the {sale.lots[lot]} on offer")
    if credit is not None and price > credit:
        raise _Infeasible("it is beyond its owner's credit")
    if (gain := sale.signed(_micros(price) - sale.reserve_on(lots))) < 0:
        raise _Infeasible(f"it is {'above' if sale.lowest else 'below'} the reserve")
    return _Bid(agent, lots, gain)


def _best(bids: list[_Bid], most: int) -> tuple[list[_Bid], set[str]]:
    """An owner's best bid for each bundle, up to `most`, and the agents that lose one by that."""
    best: dict[frozenset[tuple[str, int]], _Bid] = {}
    for bid in sorted(bids, key=lambda bid: (-bid.gain, bid.agent)):
        best.setdefault(frozenset(bid.lots.items()), bid)
    ranked = list(best.values())
    return ranked[:most], {bid.agent for bid in ranked[most:]}


def _micros(price: float) -> int:
    return round(Fraction(str(price)) * MICROS)
