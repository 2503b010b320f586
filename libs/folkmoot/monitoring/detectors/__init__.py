"""The built-in detectors, by the names that `monitor.detectors` knows them by."""

from folkmoot.monitoring.detector import Detector
from folkmoot.monitoring.detectors.accuracy import Accuracy
from folkmoot.monitoring.detectors.collusion import Collusion
from folkmoot.monitoring.detectors.contradiction import Contradiction
from folkmoot.monitoring.detectors.deadlock import Deadlock
from folkmoot.monitoring.detectors.dissent import Dissent
from folkmoot.monitoring.detectors.drift import Drift
from folkmoot.monitoring.detectors.equivocation import Equivocation
from folkmoot.monitoring.detectors.errors import Errors
from folkmoot.monitoring.detectors.forgery import Forgery
from folkmoot.monitoring.detectors.gaps import Gaps
from folkmoot.monitoring.detectors.latency import Latency
from folkmoot.monitoring.detectors.loop import Loop
from folkmoot.monitoring.detectors.one_party import OneParty
from folkmoot.monitoring.detectors.ping_pong import PingPong
from folkmoot.monitoring.detectors.rotation import Rotation
from folkmoot.monitoring.detectors.spending import Spending
from folkmoot.monitoring.detectors.stall import Stall
from folkmoot.monitoring.detectors.sycophancy import Sycophancy
from folkmoot.monitoring.detectors.tokens import Tokens

BUILT_IN: dict[str, type[Detector]] = {
    "accuracy": Accuracy,
    "collusion": Collusion,
    "deadlock": Deadlock,
    "dissent": Dissent,
    "drift": Drift,
    "equivocation": Equivocation,
    "errors": Errors,
    "forgery": Forgery,
    "latency": Latency,
    "loop": Loop,
    "one_party": OneParty,
    "ping_pong": PingPong,
    "rotation": Rotation,
    "spending": Spending,
    "stall": Stall,
    "sycophancy": Sycophancy,
    "tokens": Tokens,
}
"""These run unless they are turned off."""

ON_REQUEST: dict[str, type[Detector]] = {"contradiction": Contradiction, "gaps": Gaps}
"""These need a model or a setting, and run once they are named."""
