"""Speaking to the registrar: as the project's operator, or as a team that has joined it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from nacl.signing import SigningKey

from folkmoot.bus.connection import Bus
from folkmoot.project.authority import Authority
from folkmoot.project.folder import Project
from folkmoot.project.keys import login_file
from folkmoot.project.team import Grant, Team
from folkmoot.protocols.enrolment import Petition, View
from folkmoot.protocols.register import Register
from folkmoot.wire import subjects
from folkmoot.wire.content import Json, encode
from folkmoot.wire.envelope import error_from
from folkmoot.wire.errors import Code, FolkmootError

_PATIENCE_SECONDS = 20


@dataclass(frozen=True, slots=True)
class Petitioner:
    project: Project
    grant: Grant | None
    """The operator has none."""
    bus: Bus

    @property
    def revoking_key(self) -> SigningKey:
        return Team(self.project).key if self.grant else Authority(self.project).issuer

    async def ask(self, petition: Petition) -> Json:
        subject = subjects.petition(self.grant.owner if self.grant else subjects.OPERATOR)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                answer = await self.bus.ask(subject, encode(petition.model_dump()))
        except TimeoutError:
            message = "the registrar does not answer"
            raise FolkmootError(Code.UNREACHABLE, message, "Run the command again.") from None
        if "refused" in answer:
            raise error_from(answer["refused"])
        return answer["granted"]

    async def register(self) -> Register:
        return Register.model_validate(await self.ask(View()))


@contextlib.asynccontextmanager
async def petitioning(project: Project) -> AsyncIterator[Petitioner]:
    team = Team(project)
    grant, name = team.grant, subjects.OPERATOR
    login = team.login_file if grant else login_file(project, name)
    if not login.exists():
        raise project.never_started()
    async with Bus.open(project.nats, name, str(login), patience=2 * _PATIENCE_SECONDS) as bus:
        yield Petitioner(project, grant, bus)
