"""The vLLM servers that `up` runs: one for each model with `vllm` and no `url`."""

import os
import re
import shutil
from pathlib import Path

from folkmoot.project.authority import INFERENCE
from folkmoot.project.folder import LOOPBACK, Project
from folkmoot.project.keys import load_keys

SETTING = "FOLKMOOT_VLLM"


def vllm_servers(project: Project) -> dict[str, str]:
    """Each such model's key, and the name of its process and its port."""
    return {
        key: f"vllm_{re.sub(r'[^A-Za-z0-9_.-]', '_', key)}"
        for key, model in project.config.models.items()
        if model.vllm and not model.url
    }


def vllm_endpoint(project: Project, model_key: str) -> tuple[str, str, str]:
    """The server's URL, the name that it serves the model under, and its API key."""
    model = project.config.models[model_key]
    url = f"http://{LOOPBACK}:{project.port(vllm_servers(project)[model_key])}/v1"
    api_key = model.api_key or load_keys(project, INFERENCE).inference_token
    return url, model.name or model.vllm, api_key


def vllm_program() -> Path | None:
    found = shutil.which(Path(os.environ.get(SETTING) or "vllm").expanduser())
    return Path(found).absolute() if found else None
