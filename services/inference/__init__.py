"""The inference service holds one copy of each local model, for all agents."""

import asyncio

from fastapi import FastAPI

from folkmoot.host.process import Process
from folkmoot.host.webserver import serve_http
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys
from folkmoot.wire.errors import Code, FolkmootError


async def serve(process: Process) -> None:
    project = process.project
    # A compose file starts it even if every model has a `url`, and waits for it to listen.
    app = (
        _loaded(project, process.name) if project.config.local_models else FastAPI(openapi_url=None)
    )
    async with serve_http(app, project.listen_host, project.port("inference")):
        process.ready()
        await asyncio.Future()


def _loaded(project: Project, name: str) -> FastAPI:
    try:
        from .api import build_app
        from .handles import Notary
        from .model import LocalModel
    except ModuleNotFoundError as missing:
        raise FolkmootError(
            Code.BAD_CONFIG,
            f"a `local` model needs {missing.name}, which is not installed",
            "Install Folkmoot's `local` extra, or give the model a `url`.",
        ) from None
    names, settings = project.config.local_models, project.config.services.inference
    share = settings.model_copy(update={"cache": settings.cache // len(names)})
    models, keys = {each: LocalModel.load(each, share) for each in names}, load_keys(project, name)
    return build_app(models, keys.inference_token, Notary(keys, project.state / name / "erased"))
