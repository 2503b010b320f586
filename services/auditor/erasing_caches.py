"""Having the inference service drop its KV caches, and refuse the handles of erased tasks."""

from collections.abc import Collection

from folkmoot.host.member import Member
from folkmoot.models.passes import FORGET, show
from folkmoot.project.authority import INFERENCE
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys
from folkmoot.wire.envelope import notice
from folkmoot.wire.errors import Code, FolkmootError

_AT_ONCE = 500
_PATIENCE_SECONDS = 120


async def erase_caches(member: Member, project: Project, tasks: Collection[str]) -> None:
    if not (member.bus.remote and tasks and project.config.local_models):  # There is no service.
        return
    import httpx2  # Slow to import.

    listed, token = sorted(tasks), load_keys(project, member.name).inference_token
    bearer = {"Authorization": f"Bearer {token}"}
    async with httpx2.AsyncClient(trust_env=False, timeout=_PATIENCE_SECONDS) as http:
        for start in range(0, len(listed), _AT_ONCE):
            order = notice(INFERENCE, FORGET, listed[start : start + _AT_ONCE], member.now())
            shown = show([await member.message(member.sign(order))], member.trust)
            try:
                reply = await http.post(
                    f"{project.inference_url}/forget", json=shown, headers=bearer
                )
                reply.raise_for_status()
            except httpx2.HTTPError as error:
                message = f"the inference service has not dropped its caches: {error}"
                raise FolkmootError(Code.MODEL_FAILED, message) from None
