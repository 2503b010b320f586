"""Whether what a project's memory needs is installed."""

from collections.abc import Iterator
from importlib.util import find_spec

from folkmoot.flow.document import Mistake
from folkmoot.flow.memory import MemorySpec
from folkmoot.project.folder import Project


def missing_embedder(project: Project, memory: MemorySpec | None) -> Iterator[Mistake]:
    if memory and memory.embeds and not find_spec("fastembed"):
        yield project.document.mistake(
            ("memory", "embeddings"),
            "embeddings need fastembed, which is not installed",
            "Install Folkmoot's `memory` extra, or write `embeddings: none` for keywords alone.",
        )
