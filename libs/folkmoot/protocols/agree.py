"""`agree`: the owners settle on one of their proposals, by Paxos or with a quorum certificate."""

import contextlib
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Annotated

from pydantic import BaseModel, Field, NonNegativeInt, TypeAdapter, ValidationError

from folkmoot.identity.quorum import QuorumCertificate, Resolution, Signature, digest_of, quorum_of
from folkmoot.mechanisms.paxos import Member, Note, Post
from folkmoot.protocols.assembly import Motion
from folkmoot.protocols.job import Job
from folkmoot.protocols.sitting import ANSWER, Confidence, Sitting, Skill, Terms, too_few
from folkmoot.wire.content import Json, decode, encode
from folkmoot.wire.envelope import error_as_json, error_from
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import NEGOTIATOR

ROOT = "root"
"""The negotiator's fact that holds the root's public key."""
SIGN = "sign"
"""The fact that holds a party's signature on a resolution."""
MAX_PROPOSAL = 64 * 1024
"""In bytes. One step sends it to every party."""

_TURN_MS = 1000
"""Between one proposer's first try and the next one's."""
_ABSTAIN = "abstain"
_NOTE = TypeAdapter(Note)
_HIGHEST_BALLOT = 2**48


class Question(Motion, frozen=True):
    byzantine: NonNegativeInt | None = None


class Decree(BaseModel, frozen=True):
    value: Json
    by: Annotated[str, Field(max_length=256)]


class Endorsement(BaseModel, frozen=True):
    value: Json
    signed: Signature


def terms_of(byzantine: int | None, owners: int) -> Terms:
    if byzantine is None:
        what, fewest, terms = "agreement", 2, Terms(protocol="paxos")
    else:
        what, fewest = f"`byzantine: {byzantine}`", 3 * byzantine + 1
        terms = Terms(protocol="certify", byzantine=byzantine)
    if owners < fewest:
        raise too_few(what, fewest, owners, {})
    return terms


async def agree(job: Job) -> Json:
    question = Question.model_validate(job.input)
    sitting = Sitting.convene(job, question, partial(terms_of, question.byzantine))
    return await (_learn(sitting) if question.byzantine is None else _certify(sitting))


# Paxos.


async def _learn(sitting: Sitting) -> Json:
    """The negotiator has no part in the choice. It waits for a majority to tell it the same."""
    seats, majority = sitting.seats, len(sitting.seats) // 2 + 1

    def abstained() -> dict[str, FolkmootError]:
        said = ((agent, sitting.words.get((agent, _ABSTAIN))) for agent in seats)
        return {seats[agent].owner: error_from(error) for agent, error in said if error}

    def settled(heard: Mapping[str, Json]) -> bool:
        hopeless = len(abstained() | sitting.absent()) == len(seats)
        return hopeless or _decided(sitting, _most_alike(heard), len(heard), majority)

    heard = await sitting.collect(
        ANSWER, seats, lambda _, said: dict(Decree.model_validate(said)), sitting.deadline, settled
    )
    if len(agreed := _most_alike(heard)) < majority:
        raise too_few("agreement", majority, len(agreed), sitting.absent() | abstained())
    return {**heard[agreed[0]], "owners": sitting.owners(agreed)}


async def take_part(sitting: Sitting, skill: Skill) -> Json:
    """A party is an acceptor from the start, even if its own skill is slow or fails."""
    job, agents = sitting.job, list(sitting.seats)
    me = Member(agents.index(job.agent), len(agents))

    def move(to: Member, post: Post) -> None:
        nonlocal me
        me = to
        for number, note in post:
            if number == me.number:
                move(*me.hear(number, note))
            else:
                said = {**asdict(note), "value": note.value.decode()}
                sitting.tell(agents[number], note.kind, said)

    async def propose() -> None:
        try:
            value = _small(await skill())
        except FolkmootError as error:
            return sitting.tell(NEGOTIATOR, _ABSTAIN, error_as_json(error))
        decree = encode({"value": value, "by": sitting.seats[job.agent].owner})
        # Proposers take turns, with ever longer pauses, so that they stop outbidding each other.
        pause, turn = me.number * _TURN_MS, me.size * _TURN_MS
        while True:
            await job.hear(job.now + pause)
            move(*me.propose(decree))
            pause, turn = turn, 2 * turn

    job.spawn(propose())
    while me.chosen is None:
        if (word := await sitting.hear(sitting.deadline)) is None:
            raise FolkmootError(Code.TIMEOUT, f"{job.agent} heard of no agreement in time")
        if word.agent in sitting.seats and (note := _note(word.value)):
            move(*me.hear(agents.index(word.agent), note))
    return decode(me.chosen)


def _note(said: Json) -> Note | None:
    with contextlib.suppress(ValidationError):
        note = _NOTE.validate_python(said)
        if 0 <= note.ballot < _HIGHEST_BALLOT and len(note.value) < MAX_PROPOSAL + 1024:
            return note
    return None


# The quorum certificate.


async def _certify(sitting: Sitting) -> Json:
    """Nobody need trust the negotiator: it can only list what the owners have signed."""
    quorum = quorum_of(len(sitting.seats), sitting.summons.terms.byzantine)
    root = bytes.fromhex(sitting.job.fact(ROOT, ""))

    def read(agent: str, said: Json) -> Endorsement:
        endorsed = Endorsement.model_validate(said)
        if (endorsed.signed.agent, endorsed.signed.owner) != (agent, sitting.seats[agent].owner):
            raise ValueError("the signature is another's")
        _resolution(sitting, _small(endorsed.value)).check_signature(endorsed.signed, root)
        return endorsed

    def alike(heard: Mapping[str, Endorsement]) -> list[str]:
        return _most_alike({agent: each.value for agent, each in heard.items()})

    heard = await sitting.collect(
        ANSWER,
        sitting.seats,
        read,
        sitting.deadline,
        lambda heard: _decided(sitting, alike(heard), len(heard), quorum),
    )
    if len(agreed := sorted(alike(heard))) < quorum:
        other = FolkmootError(Code.CONFLICT, "it signed another value")
        dissent = dict.fromkeys(sitting.owners(heard.keys() - agreed), other)
        raise too_few("a certificate", quorum, len(agreed), sitting.absent() | dissent)
    value = heard[agreed[0]].value
    certificate = QuorumCertificate(
        **dict(_resolution(sitting, value)), signatures=tuple(heard[a].signed for a in agreed)
    )
    listed = certificate.model_dump(mode="json")
    return {"value": value, "owners": sitting.owners(agreed), "certificate": listed}


async def endorse(sitting: Sitting, skill: Skill) -> Json:
    """A party signs what its own skill answered, and nothing else."""
    job, value = sitting.job, _small(await skill())
    signed = job.fact(SIGN, Confidence(resolution=_resolution(sitting, value).model_dump()))
    seat = sitting.seats[job.agent]
    return {"value": value, "signed": {"owner": seat.owner, "agent": seat.agent, **signed}}


def _resolution(sitting: Sitting, value: Json) -> Resolution:
    return Resolution(
        task=sitting.job.task,
        decision=sitting.summons.id,
        skill=sitting.skill,
        about=digest_of(sitting.summons.input),
        owners=tuple(sitting.owners(sitting.seats)),
        byzantine=sitting.summons.terms.byzantine,
        digest=digest_of(value),
    )


def _small(proposal: Json) -> Json:
    if len(encode(proposal)) > MAX_PROPOSAL:
        message = f"the proposal is over {MAX_PROPOSAL:,} bytes"
        raise FolkmootError(Code.TOO_LARGE, message, "Agree on a reference to it.")
    return proposal


def _most_alike(heard: Mapping[str, Json]) -> list[str]:
    """The largest group that said the same."""
    groups: dict[bytes, list[str]] = {}
    for agent, said in heard.items():
        groups.setdefault(encode(said), []).append(agent)
    return max(groups.values(), key=len, default=[])


def _decided(sitting: Sitting, alike: list[str], heard: int, needed: int) -> bool:
    """Whether enough are alike, or no longer can be."""
    awaited = len(sitting.seats) - heard - len(sitting.gone)
    return not len(alike) < needed <= len(alike) + awaited
