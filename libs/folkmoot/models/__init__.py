"""Language models, reached through any OpenAI-compatible server."""

from .client import Client, ModelClient
from .completion import Completion
from .endpoint import Endpoint
from .output import parse_output
from .replies import cached_tokens, prompt_bytes, read_chat
from .streaming import OnText
from .tool_calls import recover_tool_calls

__all__ = [
    "Client",
    "Completion",
    "Endpoint",
    "ModelClient",
    "OnText",
    "cached_tokens",
    "parse_output",
    "prompt_bytes",
    "read_chat",
    "recover_tool_calls",
]
