"""Teams of LLM agents as separate services on NATS: durable, signed and explained.

These names are the public Python API, with those of `folkmoot.bargaining`, `folkmoot.monitoring`
and `folkmoot.testing`, and the generated `folkmoot.v1`. Every other module is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from folkmoot.host.arrivals import Receipt
    from folkmoot.host.task import Progress, Task, Wait
    from folkmoot.protocols.feedback import Feedback
    from folkmoot.protocols.moves import Accept, Offer, Refuse, Turn
    from folkmoot.sdk.agent import Agent
    from folkmoot.sdk.client import Moot, connect
    from folkmoot.sdk.context import Context
    from folkmoot.sdk.guard import tool
    from folkmoot.sdk.mcp_tools import Mcp
    from folkmoot.wire.errors import FolkmootError

__all__ = [
    "Accept",
    "Agent",
    "Context",
    "Feedback",
    "FolkmootError",
    "Mcp",
    "Moot",
    "Offer",
    "Progress",
    "Receipt",
    "Refuse",
    "Task",
    "Turn",
    "Wait",
    "connect",
    "tool",
]

_HOMES = {
    "Accept": "protocols.moves",
    "Agent": "sdk.agent",
    "Context": "sdk.context",
    "Feedback": "protocols.feedback",
    "FolkmootError": "wire.errors",
    "Mcp": "sdk.mcp_tools",
    "Moot": "sdk.client",
    "Offer": "protocols.moves",
    "Progress": "host.task",
    "Receipt": "host.arrivals",
    "Refuse": "protocols.moves",
    "Task": "host.task",
    "Turn": "protocols.moves",
    "Wait": "host.task",
    "connect": "sdk.client",
    "tool": "sdk.guard",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that each command and service loads only what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'folkmoot' has no attribute {name!r}")
    return getattr(importlib.import_module(f"folkmoot.{_HOMES[name]}"), name)
