"""The inference service holds one copy of each local model, for all agents."""

import asyncio

from folkmoot.host.process import Process
from folkmoot.host.webserver import serve_http
from folkmoot.project.keys import load_keys
from folkmoot.wire.errors import Code, FolkmootError


async def serve(process: Process) -> None:
    project = process.project
    if not project.config.local_models:  # Started by a compose file, and every model has a `url`.
        process.ready()
        await asyncio.Future()
    try:
        from .api import build_app
        from .model import LocalModel
    except ModuleNotFoundError as missing:
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"a `local` model needs {missing.name}, which is not installed",
            "Install Folkmoot's `local` extra, or give the model a `url`.",
        ) from None

    models = {name: LocalModel.load(name) for name in project.config.local_models}
    app = build_app(models, load_keys(project, process.name).inference_token)
    async with serve_http(app, project.listen_host, project.port("inference")):
        process.ready()
        await asyncio.Future()
