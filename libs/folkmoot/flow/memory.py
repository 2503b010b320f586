"""`memory` in `folkmoot.yaml`."""

from typing import Annotated

from pydantic import AfterValidator, Field

from folkmoot.flow.fields import Name, Section, Size
from folkmoot.protocols.memory import TASK, Scope

KEYWORDS_ONLY = "none"


def _named(scope: str) -> str:
    if ":" not in scope or (scope.startswith(TASK) and scope != f"{TASK}:*"):
        raise ValueError("a rule is for scopes such as team:support or conversation:*")
    return scope


class Access(Section):
    """Agents, owners and flows, beside those whose scope it is."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    """Whoever may write may read."""


class MemorySpec(Section):
    embeddings: str = Field(default="Xenova/all-MiniLM-L6-v2", min_length=1)
    """A model's name, a folder that holds one, or `none`."""
    keywords: float = Field(default=0.25, ge=0, le=1)
    """Their share of a score, beside the embeddings."""
    access: dict[Annotated[Scope, AfterValidator(_named)], Access] = Field(default_factory=dict)
    quota: Size = 10**9
    """The RAM that the facts of one owner, or of one flow, may take."""
    quotas: dict[Name, Size] = Field(default_factory=dict)
    """For the owners and flows that are to have another."""

    @property
    def embeds(self) -> bool:
        return self.embeddings != KEYWORDS_ONLY
