"""The built-in detectors, by the names that `monitor.detectors` knows them by."""

from folkmoot.monitoring.detector import Detector

BUILT_IN: dict[str, type[Detector]] = {}
"""These run unless they are turned off."""

ON_REQUEST: dict[str, type[Detector]] = {}
"""These need a model or a setting, and run once they are named."""
