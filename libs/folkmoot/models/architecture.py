"""Which models have a KV cache that can be shared, cut and moved."""

from folkmoot.wire.content import Json

FAMILIES = ("llama", "mistral", "qwen2", "qwen3")
"""Plain stacks of attention layers, in each of which position only rotates the keys and queries."""

_FIXED_ROPE = ("default", "linear", "llama3", "yarn")


def obstacle(config: Json) -> str:
    """Why a model's cache cannot be moved, by its `config.json`, or nothing if it can."""
    family = config.get("model_type")
    if family not in FAMILIES:
        return (
            f"its architecture is {family}, and not one whose rotary position encoding (RoPE) "
            f"can be redone: {', '.join(FAMILIES)}"
        )
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if (kind := rope.get("rope_type", rope.get("type", "default"))) not in _FIXED_ROPE:
        return f"its RoPE is of the type {kind}, which changes with the length of the text"
    if config.get("sliding_window") and config.get("use_sliding_window", family == "mistral"):
        return "it attends through a sliding window"
    return ""
