"""What a Machine that outlives its tasks must understand, to be kept in volumes."""

from folkmoot.protocols.machine import OutOfTurn

OPEN = "open"
"""The first call of a volume. Its result is the `outcomes` of the volume before."""
CLOSE = "close"
"""The last."""


class Closed(OutOfTurn):
    """The input belongs in a later volume."""
