"""The negotiation: owners take turns to offer, until all accept the same terms and sign them."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from folkmoot.mechanisms.nash import Outcome, is_pareto_optimal, solution
from folkmoot.protocols.agenda import Agenda, Label, Terms
from folkmoot.protocols.assembly import Assembly, Motion, Replies
from folkmoot.protocols.job import Job
from folkmoot.protocols.moves import (
    MOST_CHARACTERS,
    Accept,
    Contract,
    Offer,
    Refuse,
    Said,
    Turn,
    read_move,
    read_signature,
    signs,
)
from folkmoot.protocols.wording import contradiction
from folkmoot.wire.content import Json, digest, encode
from folkmoot.wire.errors import Code, FolkmootError

MOST_PARTIES = 16
TRIES = 3
"""How many answers a party may give in one turn, before a faulty one ends the talks."""
RECENT = 32
"""How many of the latest moves are retold with their words, so that no talker can fill a turn."""

Rounds = Annotated[int, Field(ge=1, le=100)]
Parties = Annotated[list[Label], Field(min_length=2, max_length=MOST_PARTIES)]
Private = dict[Label, Json]
"""By owner, what only its agent is told."""


class Talks(Motion, Agenda, frozen=True):
    parties: Parties | None = None
    rounds: Rounds = 20
    turn_timeout: PositiveInt = 300_000
    mediate: bool = False
    private: Private = Field(default={})

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if self.parties and len(set(self.parties)) < len(self.parties):
            raise ValueError("an owner is one party, and `parties` names one twice")
        if self.parties and (fault := _stray(self.private, self.parties)):
            raise ValueError(fault)
        return self


class _NoDeal(Exception):
    def __init__(self, ended: str, by: str | None, reason: str) -> None:
        super().__init__(f"{ended}, {reason}" if by is None else f"{by} ({ended}), {reason}")
        self.told = {"ended": ended, "by": by, "reason": reason[:MOST_CHARACTERS]}


async def negotiate(job: Job) -> Json:
    talks = Talks.model_validate(job.input)
    table = _Table(job, talks)
    result: Json = dict.fromkeys(("deal", "contract", "by", "reason", "pareto_optimal"))
    disclosed = await table.disclosures() if talks.mediate else []
    try:
        mediated = await table.mediate(disclosed) if disclosed else None
        contract = mediated or await table.sign(await table.bargain())
    except _NoDeal as ending:
        table.assembly.declare(f"no deal: {ending}")
        return {**result, **ending.told, "turns": len(table.history)}
    table.assembly.declare(f"all have signed {encode(contract.terms).decode()}")
    if disclosed and contract.terms in talks.outcomes:
        agreed = disclosed[talks.outcomes.index(contract.terms)]
        result["pareto_optimal"] = is_pareto_optimal(agreed, disclosed)
    return {
        **result,
        "deal": contract.terms,
        "contract": {"id": contract.id, "signed": table.speakers},
        "ended": "mediated" if mediated else "agreed",
        "turns": len(table.history),
    }


class _Table:
    def __init__(self, job: Job, talks: Talks) -> None:
        self._job, self._talks = job, talks
        self.assembly = Assembly(job, talks)
        self.speakers = _parties(talks, self.assembly.speakers())
        """Each party's agent, in the order that they speak."""
        self.history: list[Said] = []

    async def disclosures(self) -> list[Outcome]:
        """Each outcome's gains, if every party chooses to tell them. No party is told of them."""
        if not (outcomes := self._talks.outcomes):
            return []
        replies = await self._ask(*self.speakers, stage="disclose")
        moves = [read_move(answer.value) for answer in replies.answers.values()]
        told = [each.gains or [] for each in moves if isinstance(each, Accept)]
        whole = [len(gains) for gains in told] == [len(outcomes)] * len(self.speakers)
        return list(zip(*told, strict=True)) if whole else []

    async def mediate(self, disclosed: list[Outcome]) -> Contract | None:
        """Nash's solution, if there is one and all sign it. If not, they can still bargain."""
        try:
            best = solution(disclosed)
            return None if best is None else await self.sign(self._talks.outcomes[best])
        except _NoDeal:
            return None

    async def bargain(self) -> Terms:
        """Go round the table until all the others have accepted an offer."""
        parties, rounds = list(self.speakers), self._talks.rounds
        offer, accepted = None, 0
        while offer is None or accepted < len(parties) - 1:
            party = parties[len(self.history) % len(parties)]
            move = await self._turn(party, offer)
            if isinstance(move, Accept) or move.terms == offer:
                accepted += 1
            elif len(self.history) < rounds * len(parties):
                offer, accepted = self._talks.typed(move.terms), 0
            else:
                raise _NoDeal("deadline", None, f"they did not agree in {rounds} rounds")
            assert offer, "an acceptance of nothing is sent back"
            self.history.append(
                Said(by=party, move="accept" if accepted else "offer", terms=offer, text=move.text)
            )
        return offer

    async def sign(self, terms: Terms) -> Contract:
        """Each party's answer cites the message that holds the contract, and so signs it."""
        contract = Contract(
            task=self._job.task,
            step=self._job.served.step,
            parties=list(self.speakers),
            about=digest(encode(self._talks.input)).hex(),
            terms=terms,
        )
        replies = await self._ask(*self.speakers, stage="sign", offer=terms, contract=contract)
        for party in self.speakers:
            move = self._signing(party, replies, contract)
            if not (move and signs(move, contract)):
                raise _NoDeal("refused", party, "it did not sign the contract")
            if fault := self._fault_in(move, terms):
                raise _NoDeal("faulty", party, fault)
        return contract

    def _signing(self, party: str, replies: Replies, contract: Contract) -> Offer | Accept | None:
        """A party's answer to a contract, if it is in a form that a proof could show."""
        move = self._heard(party, replies)
        if party not in self._talks.private:
            return move
        signature = read_signature(replies.answers[self.speakers[party]].value)
        if not (signature and signature.contract.id == contract.id):
            return None
        return _unless_refused(party, signature.answer)

    async def _turn(self, party: str, offer: Terms | None) -> Offer | Accept:
        objection = ""
        for _ in range(TRIES):
            move = self._heard(party, await self._ask(party, offer=offer, objection=objection))
            objection = self._fault_in(move, offer) if move else "it is no Offer, Accept or Refuse"
            if move and not objection:
                return move
        raise _NoDeal("faulty", party, objection)

    def _fault_in(self, move: Offer | Accept, offer: Terms | None) -> str:
        """The verifier: the terms against the constraints, and the words against the terms."""
        terms = move.terms if isinstance(move, Offer) else offer
        if terms is None:
            return "there is no offer to accept"
        if len(move.text) > MOST_CHARACTERS:
            return f"its text is longer than {MOST_CHARACTERS:,} characters"
        return self._talks.fault_in(terms) or contradiction(move.text, terms, self._talks)

    async def _ask(self, *parties: str, **particulars: Json) -> Replies:
        talks, older = self._talks, self.history[:-RECENT]
        turn = Turn(
            issues=talks.issues,
            constraints=talks.constraints,
            input=talks.input,
            me="",
            parties=list(self.speakers),
            rounds=talks.rounds,
            history=[each.model_copy(update={"text": ""}) for each in older]
            + self.history[-RECENT:],
            **particulars,
        ).model_dump(exclude={"private"})
        own = {party: {"private": private} for party, private in talks.private.items()}
        questions = {self.speakers[me]: {**turn, "me": me, **own.get(me, {})} for me in parties}
        return await self.assembly.ask(
            questions, until=self._job.now + talks.turn_timeout, rounds=2
        )

    def _heard(self, party: str, replies: Replies) -> Offer | Accept | None:
        """None if it is no move at all."""
        agent = self.speakers[party]
        if error := replies.failures.get(agent):
            if error.code in (Code.INVALID_INPUT, Code.FORBIDDEN, Code.BAD_CONFIG):
                raise FolkmootError(error.code, f"{agent}: {error.message}", error.remedy)
            raise _NoDeal("silent" if error.code == Code.TIMEOUT else "faulty", party, str(error))
        if agent not in replies.answers:
            raise _NoDeal("silent", party, f"{agent} did not answer in time")
        return _unless_refused(party, replies.answers[agent].value)


def _unless_refused(party: str, answer: Json) -> Offer | Accept | None:
    move = read_move(answer)
    if isinstance(move, Refuse):
        raise _NoDeal("refused", party, move.text or "it walked away")
    return move


def _stray(private: Private, parties: list[str]) -> str:
    others = sorted(private.keys() - set(parties))
    return f"`private` names {others[0]!r}, which is no party" if others else ""


def _parties(talks: Talks, speakers: dict[str, str]) -> dict[str, str]:
    parties = talks.parties or sorted(speakers)
    if absent := [party for party in parties if party not in speakers]:
        message = f"no agent of the owner {absent[0]!r} offers {talks.skill!r}"
        raise FolkmootError(
            Code.UNKNOWN_NAME, message, "`folkmoot status` lists each one's skills."
        )
    if not 2 <= len(parties) <= MOST_PARTIES:
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"a negotiation needs 2 to {MOST_PARTIES} owners, and {talks.skill} has {len(parties)}",
            "Give each party's agent its own `owner`, or name them in `parties`.",
        )
    if fault := _stray(talks.private, parties):
        raise FolkmootError(Code.INVALID_INPUT, fault, f"The parties are {', '.join(parties)}.")
    return {party: speakers[party] for party in parties}
