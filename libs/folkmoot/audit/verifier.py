"""Does the record prove the outcome? This needs the root's public key, and nothing running."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from folkmoot.audit import anchoring, conduct
from folkmoot.audit.anchoring import Proofs
from folkmoot.audit.history import Fault, History, trust_in
from folkmoot.audit.record import Record
from folkmoot.audit.rulings import check_rulings
from folkmoot.audit.seals import check_standings
from folkmoot.audit.trace import Trace, trace_of

VERIFIED = "verified"
REDACTED = "redacted"
"""Nothing is wrong, and content is missing only where a signed receipt says that it was erased."""

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"

CHECKS = {
    "checkpoint": "the log's checkpoint is signed by an auditor that the root vouches for",
    "manifest": "the leaves are exactly those that the auditor lists for the task",
    "signatures": "every message and journal entry is signed by the agent that it names",
    "inclusion": "every leaf is in the log",
    "consistency": "the log has only grown since the earlier checkpoint",
    "certificates": "every signer was certified, and not revoked, at that position",
    "erasures": "content is missing only where a signed receipt says so",
    "equivocation": "no agent signed two different answers",
    "causes": "every journal is unbroken, and all that was relied on is here",
    "decisions": "every decision follows from its inputs, by the same Machines",
    "ending": "the task has exactly one ending",
    "standings": "every standing that a decision went by is signed by the monitor",
}


@dataclass(frozen=True, slots=True)
class Verdict:
    task: str
    verdict: str
    place: str | None = None
    reason: str | None = None
    equivocators: tuple[str, ...] = ()
    checks: dict[str, str] = field(default_factory=lambda: dict.fromkeys(CHECKS, SKIPPED))
    """How each of `CHECKS` went."""
    log_size: int | None = None
    """Of the checkpoint that the verdict is as of."""
    messages: int = 0
    entries: int = 0
    agents: int = 0
    erased: int = 0
    trace: Trace | None = None
    """Unsigned. Nothing else here depends on a span."""

    @property
    def holds(self) -> bool:
        return self.verdict in (VERIFIED, REDACTED)


def verify(
    record: Record, root: bytes, proofs: Proofs | None = None, since: str | None = None
) -> Verdict:
    """`since` is an earlier signed checkpoint. Without `proofs`, the log's checks are skipped."""
    checks = dict.fromkeys(CHECKS, SKIPPED)
    try:
        return _verify(record, root, proofs, since, checks)
    except Fault as fault:
        named = fault.agents if isinstance(fault, conduct.Equivocation) else ()
        return Verdict(record.task, fault.verdict, fault.place, fault.reason, named, checks)


def _verify(
    record: Record, root: bytes, proofs: Proofs | None, since: str | None, checks: dict[str, str]
) -> Verdict:
    @contextlib.contextmanager
    def check(name: str) -> Iterator[None]:
        checks[name] = FAILED
        yield
        checks[name] = PASSED

    manifest = proofs.manifest if proofs else None
    trust = trust_in(record.leaves, root)
    if proofs:
        with check("checkpoint"):  # 1
            checkpoint, auditor = anchoring.check_checkpoint(proofs.checkpoint, trust, root)
    if manifest:
        with check("manifest"):  # 2
            anchoring.check_manifest(record, manifest, auditor)
    with check("signatures"):  # 3
        history = History(record, root, trust)
        jobs = list(history.jobs())
    if proofs:
        with check("inclusion"):  # 4
            anchoring.check_inclusion(record, checkpoint, proofs.inclusion)
            anchoring.check_pasts(proofs, checkpoint)
    if proofs and since is not None:
        with check("consistency"):  # 5
            anchoring.check_since(since, proofs, checkpoint, trust, root)
    with check("certificates"):  # 6
        conduct.check_certificates(history, jobs)
    with check("erasures"):  # 7
        erased = conduct.check_erasures(record, history)
        if manifest:
            anchoring.check_contents(record, manifest)
    with check("equivocation"):  # 8
        conduct.check_one_voice(history, jobs)
    with check("causes"):  # 9
        conduct.check_causes(history, jobs)
    with check("decisions"):  # 10
        replayed = [conduct.check_decisions(history, job) for job in jobs]
        for job in jobs:
            check_rulings(history, job)
    if not all(replayed):
        checks["decisions"] = SKIPPED
    with check("ending"):  # 11
        conduct.check_ending(history)
    with check("standings"):  # 12
        sealed = [check_standings(history, job) for job in jobs]
    if not all(sealed):
        checks["standings"] = SKIPPED

    lines = [line for job in jobs for line in job.lines]
    return Verdict(
        record.task,
        REDACTED if erased else VERIFIED,
        checks=checks,
        log_size=checkpoint.size if proofs else None,
        messages=1 + sum(len(line.entry.outputs) for line in lines),
        entries=len(lines),
        agents=len({job.agent for job in jobs}),
        erased=erased,
        trace=trace_of(history, record.spans),
    )
