"""Language models, reached through any OpenAI-compatible server."""

from .client import ModelClient
from .completion import Completion, Prompt
from .endpoint import Endpoint
from .output import parse_output

__all__ = ["Completion", "Endpoint", "ModelClient", "Prompt", "parse_output"]
