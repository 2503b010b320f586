"""Signs manifests for an `export` that runs where the auditor's key is not."""

from nats.aio.msg import Msg

from folkmoot.archive.proofs import manifest_of
from folkmoot.audit.bundle import manifest_to_json
from folkmoot.host.member import Member
from folkmoot.wire import subjects
from folkmoot.wire.content import encode

from .scribe import Scribe


async def vouch(member: Member, scribe: Scribe) -> None:
    """For as long as the bus is open. The asker names a task, and the archive gives the rest."""

    async def answer(asked: Msg) -> None:
        manifest = await scribe.do(manifest_of, scribe.archive, asked.data.decode(errors="replace"))
        signed = encode(manifest_to_json(manifest.sign(member.signer.key)))
        await member.bus.publish(subjects.manifest(asked.subject.rpartition(".")[2]), signed)

    await member.bus.subscribe(subjects.manifest_wanted("*"), answer)
