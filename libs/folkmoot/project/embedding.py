"""Texts as vectors, by fastembed."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from folkmoot.flow.memory import MemorySpec
from folkmoot.project.folder import Project
from folkmoot.project.memory import missing_embedder

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Vector: TypeAlias = NDArray[np.int8]
"""Only its direction counts, which a byte a dimension keeps well."""


class Embedder:
    def __init__(self, name: str, model: "TextEmbedding") -> None:
        self.name = name
        self._model = model

    def facts(self, texts: Sequence[str]) -> list[Vector]:
        return [_quantised(each) for each in self._model.passage_embed(texts, batch_size=32)]

    def query(self, text: str) -> Vector:
        return _quantised(next(iter(self._model.query_embed(text))))


def embedder_for(project: Project, spec: MemorySpec) -> Embedder | None:
    """None only where the project has chosen keywords alone."""
    for mistake in missing_embedder(project, spec):
        raise mistake
    if not spec.embeds:
        return None
    folder = project.folder / spec.embeddings
    try:
        return Embedder(
            spec.embeddings, _load(spec.embeddings, folder if folder.is_dir() else None)
        )
    except Exception as error:
        raise project.document.mistake(
            ("memory", "embeddings"),
            f"the model {spec.embeddings!r} cannot be loaded: {error}",
            "Name one that fastembed lists, or one with onnx/model.onnx; or write `none`.",
        ) from None


@cache
def _load(name: str, folder: Path | None) -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub.constants import HF_HUB_CACHE

    if name.lower() not in {m["model"].lower() for m in TextEmbedding.list_supported_models()}:
        source = ModelSource(hf=name)
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, dim=0)
    # One thread: an idle one of ONNX's spins, on a core that the rest of the stack needs.
    path = str(folder) if folder else None
    return TextEmbedding(name, HF_HUB_CACHE, threads=1, specific_model_path=path)


def _quantised(vector: NDArray[np.generic]) -> Vector:
    floats = vector.astype(np.float32)
    quantised: Vector = np.round(floats * (127 / (np.abs(floats).max() or 1))).astype(np.int8)
    return quantised
