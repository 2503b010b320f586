"""What the operator and the teams ask of the registrar.

The subject says who asks, which the server enforces. Whatever changes anything is signed as well.
"""

import asyncio
import logging

from nats.aio.msg import Msg
from pydantic import TypeAdapter, ValidationError

from folkmoot.flow.config import Config
from folkmoot.host.member import Member
from folkmoot.identity.trust import parse
from folkmoot.project.registry import Registry
from folkmoot.protocols.enrolment import Admit, Enrol, Find, Join, Petition, Revoke, Transfer, View
from folkmoot.protocols.register import Register
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.v1.identity_pb2 import Certificate
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, encode, unpack
from folkmoot.wire.envelope import error_as_json
from folkmoot.wire.errors import Code, FolkmootError

from .strangers import Strangers

log = logging.getLogger("folkmoot.registrar")

_MAX_BYTES = 64 * 1024
_TEAM_PAUSE_SECONDS = 0.02
_PETITION: TypeAdapter[Petition] = TypeAdapter(Petition)


class Desk:
    def __init__(self, member: Member, registry: Registry, config: Config) -> None:
        self._member = member
        self._registry = registry
        self._reserved = config.names
        self._strangers = Strangers(registry, config.names)
        self._busy: set[str] = set()

    async def open(self, tasks: asyncio.TaskGroup) -> None:
        async def take(request: Msg) -> None:
            """One at a time for each team, which asks again. So none can hold up the others."""
            if (asker := subjects.carrier(request.subject)) not in self._busy:
                self._busy.update({asker} - {subjects.OPERATOR})
                tasks.create_task(self._serve(asker, request))

        await self._member.bus.subscribe(subjects.petition("*"), take, quick=True)

    async def _serve(self, asker: str, request: Msg) -> None:
        try:
            petition = _PETITION.validate_python(unpack(request.data, _MAX_BYTES))
            team = None if asker == subjects.OPERATOR else asker
            answer = {"granted": await self._grant(petition, team)}
        except ValidationError:
            answer = {"refused": error_as_json(FolkmootError(Code.MALFORMED, "it is no petition"))}
        except FolkmootError as error:
            log.warning("refused %s (%s): %s", asker, error.code, error.message)
            answer = {"refused": error_as_json(error)}
        await asyncio.sleep(_TEAM_PAUSE_SECONDS if asker in self._busy else 0)
        self._busy.discard(asker)
        if request.reply:
            await self._member.bus.publish(request.reply, encode(answer))

    async def _grant(self, petition: Petition, team: str | None) -> Json:
        registry = self._registry
        match petition:
            case Admit() if team is None:
                issuer, owner = _signed(petition.issuer), _signed(petition.owner)
                return await registry.admit(issuer, owner, petition.delay)
            case Join():
                return await self._strangers.join(petition)
            case Transfer():
                return await self._strangers.transfer(petition, self._member.now())
            case Enrol():
                return await registry.enrol(petition.proven(), self._reserved, team)
            case Revoke() if petition.overlap:
                at = self._member.now() + petition.overlap
                return await registry.retire(_signed(petition.revocation), petition.certificate, at)
            case Revoke():
                return await registry.revoke(_signed(petition.revocation), petition.certificate)
            case Find():
                chain = await registry.chain(petition.certificate)
                return parse(Certificate, chain.agent.body).signing_key.hex()
            case View():
                return _part_of(await registry.read(), team).model_dump()
        raise FolkmootError(Code.FORBIDDEN, "only the operator admits a team")


def _part_of(register: Register, team: str | None) -> Register:
    return Register(
        owners={name: each for name, each in register.owners.items() if team in (None, name)},
        agents={name: each for name, each in register.agents.items() if team in (None, each.owner)},
    )


def _signed(hex: str) -> Signed:
    return parse(Signed, bytes.fromhex(hex))
