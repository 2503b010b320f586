"""`services.inference` in `folkmoot.yaml`."""

from typing import Literal

from pydantic import Field

from folkmoot.flow.fields import Section, Size


class Inference(Section):
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    """`auto` is the weights' own on a GPU, and on a CPU bfloat16 where that is native."""
    cache: Size = Field(default=2**30, ge=2**20)
    """Memory for KV caches, in equal shares for the models."""
    blend: float = Field(default=0.75, ge=0, le=1)
    """The share of a joined segment that is computed again."""
