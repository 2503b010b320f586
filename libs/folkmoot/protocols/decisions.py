"""The negotiator's script: hold whichever group decision it is asked for."""

from functools import partial

from pydantic import ValidationError

from folkmoot.protocols.aggregate import aggregate
from folkmoot.protocols.agree import agree
from folkmoot.protocols.assign import assign
from folkmoot.protocols.auction import auction
from folkmoot.protocols.fuse import fuse
from folkmoot.protocols.job import Job
from folkmoot.protocols.negotiate import negotiate
from folkmoot.protocols.solve import solve
from folkmoot.protocols.vote import vote
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

DECISIONS = {
    "aggregate": aggregate,
    "agree": agree,
    "assign": assign,
    "auction": auction,
    "fuse": fuse,
    "negotiate": negotiate,
    "solve": solve,
    "vote": vote,
}


async def convene(job: Job) -> Json:
    kind = job.served.skill
    if kind not in DECISIONS:
        raise FolkmootError(Code.UNKNOWN_NAME, f"there is no group decision {kind!r}")
    try:
        return await DECISIONS[kind](job)
    except ValidationError:
        raise FolkmootError(Code.INVALID_INPUT, f"that is no request for a {kind}") from None


decision_machine = partial(Job, "decision/1", convene)
