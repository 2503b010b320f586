"""The check on standings: a decision may go only by those that the monitor signed."""

from folkmoot.audit.history import INVALID, Fault, History, JobRecord
from folkmoot.protocols.offers import OFFERS
from folkmoot.protocols.seal import is_sealed_by
from folkmoot.wire.subjects import MONITOR


def check_standings(history: History, job: JobRecord) -> bool:
    """False if rivals' standings bear no seal, or have been erased."""
    monitors, all_sealed = history.trust.named(MONITOR), all(line.content for line in job.lines)
    for line in job.lines:
        for name, offers in line.noted.get("facts", {}).items():
            kind, _, skill = name.partition(":")
            if kind != OFFERS or not _are_rivals(offers):
                continue
            if "seal" not in offers[0]:
                all_sealed = False
            elif not is_sealed_by(monitors, skill, offers):
                reason = f"the monitor did not sign the standings for {skill} that it went by"
                raise Fault(INVALID, line.place, reason)
    return all_sealed


def _are_rivals(offers: object) -> bool:
    """The entry's author chose what it holds."""
    return (
        isinstance(offers, list)
        and len(offers) > 1
        and all(isinstance(each, dict) and isinstance(each.get("agent"), str) for each in offers)
    )
