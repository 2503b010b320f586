"""Getting a model's weights and tokenizer onto the best device."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import torch
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerFast,
)
from transformers.utils import logging as transformers_logging

from folkmoot.wire.errors import Code, FolkmootError


def limit_threads() -> None:
    """Leave half of the cores to the rest of the stack, unless OMP_NUM_THREADS says otherwise.

    Decoding is bound by memory, so it gains little from them; and torch's threads spin while they
    wait for each other, so one that loses its core slows a model several times over.
    """
    if "OMP_NUM_THREADS" not in os.environ:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        torch.set_num_threads(max(1, (cores or 1) // 2))


def load_weights(name: str, dtype: str) -> tuple[PreTrainedModel, PreTrainedTokenizerFast]:
    """Read a folder or the Hugging Face cache, and download only what is in neither."""
    is_folder = name.startswith(("/", ".", "~")) or Path(name).is_dir()
    try:
        if is_folder:
            folder = Path(name).expanduser().resolve(strict=True)
            return _read(str(folder), dtype, download=False)
        with suppress(OSError, ValueError):
            return _read(name, dtype, download=False)
        return _read(name, dtype, download=True)
    except FolkmootError:
        raise
    except Exception as error:  # The hub, the file formats and torch share no narrower type.
        reason = str(error).strip().partition("\n")[0]
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"The local model {name} cannot be loaded: {reason}",
            "Name a folder that holds a chat model's config, tokenizer and weights."
            if is_folder
            else "Check its id, that huggingface.co can be reached, and HF_TOKEN if it is gated; "
            "or name a folder that holds it.",
        ) from error


def _read(
    source: str, dtype: str, *, download: bool
) -> tuple[PreTrainedModel, PreTrainedTokenizerFast]:
    if download:
        transformers_logging.enable_progress_bar()  # type: ignore[no-untyped-call]
    else:
        transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    options = {"local_files_only": not download, "trust_remote_code": False}

    if dtype == "auto" and not torch.cuda.is_available():
        # A CPU that only emulates bfloat16 reads a prompt several times slower in it.
        dtype = "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"
    network = AutoModelForCausalLM.from_pretrained(source, dtype=dtype, **options)
    tokenizer = AutoTokenizer.from_pretrained(source, **options)
    if not (isinstance(tokenizer, PreTrainedTokenizerFast) and tokenizer.chat_template):
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"The local model {source} has no chat template, or no tokenizer.json",
            "Use an instruction-tuned model, such as HuggingFaceTB/SmolLM2-360M-Instruct.",
        )
    return network, tokenizer


def digest_of(model: PreTrainedModel, tokenizer: PreTrainedTokenizerFast) -> str:
    """Equal for two models only if one could use the other's caches."""
    hashed = hashlib.sha256(tokenizer.backend_tokenizer.to_str().encode())
    for tensor in (*model.parameters(), *model.buffers()):
        hashed.update(tensor.detach().flatten().view(torch.uint8).numpy().data)
    return hashed.hexdigest()


def on_best_device(model: PreTrainedModel) -> PreTrainedModel:
    return model.cuda() if torch.cuda.is_available() else model
