"""What the decisions share in which the parties' own Hosts do part of the work."""

from abc import abstractmethod

from folkmoot.flow.steps.decision import Decision
from folkmoot.protocols.sitting import Terms


class Convened(Decision):
    @abstractmethod
    def terms_for(self, owners: int) -> Terms | None:
        """What that many owners would be summoned to, if anything. Raises if they are too few."""
