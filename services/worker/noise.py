"""Differential privacy: a party adds noise to its own numbers, and pays for that from a budget."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib.util import find_spec

from folkmoot.host.journal import Journals
from folkmoot.host.member import Member
from folkmoot.protocols.machine import OutOfTurn, Returned
from folkmoot.protocols.privacy import Privacy, PrivacyLedger, millionths
from folkmoot.protocols.vectors import LARGEST, numbers_in, shape_of, shaped
from folkmoot.v1.journal_pb2 import Call
from folkmoot.wire.content import Json, digest, encode, token
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError

from .safe import Safe


class Noise:
    def __init__(self, member: Member, safe: Safe) -> None:
        self._ledgers = Journals(member, PrivacyLedger)
        self._safe = safe

    async def release(
        self, order: Message, privacy: Privacy, budget: float, skill: Callable[[], Awaitable[Json]]
    ) -> Json:
        """The skill's answer with noise. Another try of the step gets the same, at no cost."""
        if not find_spec("opendp"):
            message = f"`private` needs OpenDP, which {self._safe.name} does not have"
            raise FolkmootError(Code.BAD_CONFIG, message, "Install Folkmoot's `privacy` extra.")
        asked, cost, limit = order.envelope, millionths(privacy.epsilon), millionths(budget)
        which = digest(encode([asked.task, asked.step, order.value, cost, privacy.bounds]))
        call = Call(kind="release", request_digest=which)
        spent = FolkmootError(
            Code.OVER_BUDGET,
            f"{self._safe.name}'s privacy budget of {budget:g} for {asked.skill} "
            f"has less than {privacy.epsilon:g} left",
            "Ask with a smaller `epsilon`. A greater `budget` gives up more privacy.",
        )
        with self._ledgers.open(f"privacy-{token(asked.skill)}") as ledger:
            await ledger.refresh()
            if not (page := ledger.recall(call)):
                if (await ledger.outcomes())["spent"] + cost > limit:
                    raise spent
                answer = await skill()
                noisy = await asyncio.to_thread(laplace, numbers_in(answer), privacy)
                sealed = self._safe.keep(shaped(noisy, shape_of(answer)), which.hex())
                entry = Returned(call, {"cost": cost, "budget": limit, "sealed": sealed})
                try:
                    page = await ledger.commit(entry, 0, lambda kind, name: None, asked.task)
                except OutOfTurn:  # Another task took the rest meanwhile.
                    raise spent from None
        assert isinstance(page.turn.input, Returned)
        return self._safe.kept(page.turn.input.result["sealed"], which.hex())


def laplace(numbers: list[float], privacy: Privacy) -> list[float]:
    """`epsilon` covers all of the numbers at once. OpenDP samples exactly, from secret dice."""
    from opendp import domains, measurements, metrics, mod  # Its prelude takes seconds to import.

    mod.enable_features("contrib")
    least, greatest = privacy.bounds
    sensitivity = (greatest - least) * len(numbers)
    vectors = domains.vector_domain(domains.atom_domain(T=float, nan=False))
    scale = sensitivity / privacy.epsilon * (1 + 1e-12)  # OpenDP rounds the cost up.
    mechanism = measurements.make_laplace(vectors, metrics.l1_distance(T=float), scale)
    if mechanism.map(sensitivity) > privacy.epsilon:  # type: ignore[no-untyped-call]
        raise FolkmootError(Code.INVALID_INPUT, "the `bounds` are too narrow to add noise within")
    noisy = mechanism([min(max(number, least), greatest) for number in numbers])
    return [min(max(float(number), -LARGEST), LARGEST) for number in noisy]
