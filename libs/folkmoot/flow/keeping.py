"""`keeps`: the terms on which an agent lets a private skill be used, whoever asks."""

from pydantic import Field

from folkmoot.flow.fields import Section
from folkmoot.protocols.privacy import Epsilon
from folkmoot.protocols.sitting import MOST_PARTIES, Terms


class Kept(Section):
    among: int = Field(default=3, ge=2, le=MOST_PARTIES)
    """The least `threshold` of a secure sum."""
    budget: Epsilon | None = None
    """With one, the answer is given only with noise, until that much has been spent."""

    def objection(self, terms: Terms | None) -> str:
        """`terms` are None for a question in the open."""
        if self.budget:
            return "" if terms and terms.privacy else "it is only for `aggregate` with `private`"
        if terms is None or terms.protocol not in ("secure", "solve"):
            return "it is only for `aggregate` with `secure`, or for `solve`"
        if terms.protocol == "secure" and terms.threshold < self.among:
            return f"the `threshold` must be {self.among} or more"
        return ""
