"""The gateway lets systems that do not run the SDK start flows, by HTTP and gRPC."""

import asyncio

from folkmoot.host.caller import Caller
from folkmoot.host.process import Process
from folkmoot.host.webserver import serve_http

from .gateway import Gateway
from .grpc_api import serve_grpc
from .http_api import build_app


async def serve(process: Process) -> None:
    project = process.project
    async with process.join() as member, Caller.open(member) as caller:
        gateway = Gateway(project, caller)
        async with (
            serve_grpc(gateway, project.listen_host, project.port("grpc")),
            serve_http(build_app(gateway), project.listen_host, project.port("http")),
        ):
            process.ready()
            await asyncio.Future()
