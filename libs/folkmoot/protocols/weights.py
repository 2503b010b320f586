"""How much each owner's word counts, in thousandths."""

from collections.abc import Callable
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from folkmoot.mechanisms.standing import WHOLE, Form
from folkmoot.protocols.assembly import Assembly
from folkmoot.protocols.job import Job
from folkmoot.protocols.offers import STANDING

MOST_WEIGHT = 10**9
_MOST_TOLD = 16

Weight: TypeAlias = Annotated[float, Field(ge=0, le=MOST_WEIGHT)]
Weights: TypeAlias = Literal["trust"] | dict[str, Weight] | None
"""By each owner's standing, or as given. An owner that is not given one has 1."""


def weigh(
    job: Job, assembly: Assembly, weights: Weights, learned: Callable[[Form], int]
) -> dict[str, int]:
    """`learned` gives an owner's trust once feedback has judged any of the electorate."""
    enrolled = assembly.enrolled
    forms = {each.owner: Form(*each.owner_standing) for each in enrolled if each.owner_standing}
    if weights != "trust":
        given = {owner: round(WHOLE * (weights or {}).get(owner, 1)) for owner in assembly.owners}
    elif any(form.judged for form in forms.values()):
        given = {owner: max(learned(form), 1) for owner, form in forms.items()}
    else:
        given = {offer.owner: offer.trust for offer in enrolled}
    credence = {offer.owner: offer.owner_credence for offer in enrolled}
    weighed = {owner: -(-weight * credence[owner] // WHOLE) for owner, weight in given.items()}
    if forms and (weights == "trust" or weighed != given):
        heaviest = sorted(forms, key=lambda owner: (-weighed[owner], owner))[:_MOST_TOLD]
        told = "; ".join(_told(o, weighed[o], forms[o], credence[o]) for o in heaviest)
        job.minute({"kind": STANDING, "step": job.served.step, "says": f"by standing, {told}"})
    return weighed


def _told(owner: str, weight: int, form: Form, credence: int) -> str:
    lowered = f", trust lowered to {in_wholes(credence)}" if credence < WHOLE else ""
    return f"{owner} weighs {in_wholes(weight)} ({form}{lowered})"


def in_wholes(thousandths: int) -> int | float:
    return thousandths / WHOLE if thousandths % WHOLE else thousandths // WHOLE
