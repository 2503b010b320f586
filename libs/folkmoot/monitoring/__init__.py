"""What a detector is made of. The monitor folds the stream into observations once, shows each to
every detector, and applies the project's policies to what they find."""

from folkmoot.monitoring.alert import Alert
from folkmoot.monitoring.detector import Detector, Finding, Series
from folkmoot.monitoring.observations import (
    Called,
    Ended,
    Judged,
    Minute,
    Refused,
    Round,
    Said,
    Tick,
    Work,
)

__all__ = [
    "Alert",
    "Called",
    "Detector",
    "Ended",
    "Finding",
    "Judged",
    "Minute",
    "Refused",
    "Round",
    "Said",
    "Series",
    "Tick",
    "Work",
]
