"""`keeps`: the terms on which an agent lets a private skill be used, whoever asks."""

from collections.abc import Collection

from pydantic import field_validator

from folkmoot.flow.fields import Section
from folkmoot.protocols.privacy import Epsilon
from folkmoot.protocols.sitting import MOST_PARTIES, Terms

_FEWEST = 3


class Kept(Section):
    among: int | list[str] | None = None
    """The least `threshold` of a secure sum, or the very owners that must all be in it. Two sums
    that differ by one owner tell that owner's answer, and only a list rules that out."""
    budget: Epsilon | None = None
    """With one, the answer is given only with noise, until that much has been spent."""

    @field_validator("among", mode="before")
    @classmethod
    def _several(cls, among: object) -> object:
        count = len(among) if isinstance(among, list) else among
        if among is not None and not (isinstance(count, int) and 2 <= count <= MOST_PARTIES):
            raise ValueError(f"this should be a list of 2 to {MOST_PARTIES} owners, or how many")
        return among

    def objection(self, terms: Terms | None, owners: Collection[str]) -> str:
        """`terms` are None for a question in the open."""
        if self.budget and not (terms and terms.privacy):
            return "it is only for `aggregate` with `private`"
        if self.budget and self.among is None:
            return ""
        if terms is None or terms.protocol not in ("secure", "solve"):
            return "it is only for `aggregate` with `secure`, or for `solve`"
        if isinstance(self.among, list) and set(self.among) != set(owners):
            return f"the owners must be {', '.join(sorted(self.among))}, and no others"
        fewest = len(owners) if isinstance(self.among, list) else self.among or _FEWEST
        if terms.protocol == "solve":
            return f"{fewest} owners or more must take part" if len(owners) < fewest else ""
        return f"the `threshold` must be {fewest} or more" if terms.threshold < fewest else ""
