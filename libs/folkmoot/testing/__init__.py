"""A whole project in one process, for tests: virtual time, scripted models, injected crashes."""

from folkmoot.testing.recording import Recording
from folkmoot.testing.sandbox import Sandbox

__all__ = ["Recording", "Sandbox"]
