# /// script
# dependencies = ["autogen-ext[grpc]==0.7.5", "psutil", "uvloop"]
# ///
"""A direct call through AutoGen's gRPC runtime: a host, an agent and a caller, a process each."""

import sys
from dataclasses import dataclass

import uvloop
from autogen_core import (
    AgentId,
    MessageContext,
    RoutedAgent,
    message_handler,
    try_get_known_serializers_for_type,
)
from autogen_ext.runtimes.grpc import GrpcWorkerAgentRuntime, GrpcWorkerAgentRuntimeHost
from load import PAYLOAD, child, free_port, report, serve_for_ever


@dataclass
class Text:
    text: str


class Parrot(RoutedAgent):
    @message_handler
    async def echo(self, message: Text, ctx: MessageContext) -> Text:
        return message


async def host(address: str) -> None:
    server = GrpcWorkerAgentRuntimeHost(address)
    server.start()
    await serve_for_ever()


async def agent(address: str) -> None:
    runtime = GrpcWorkerAgentRuntime(address)
    await runtime.start()
    await Parrot.register(runtime, "parrot", lambda: Parrot("Echoes"))
    await serve_for_ever()


async def main() -> None:
    address, me = f"127.0.0.1:{free_port()}", (sys.executable, __file__)
    with child(*me, "host", address), child(*me, "agent", address):
        runtime = GrpcWorkerAgentRuntime(address)
        runtime.add_message_serializer(try_get_known_serializers_for_type(Text))
        await runtime.start()

        async def call() -> None:
            assert await runtime.send_message(Text(PAYLOAD), AgentId("parrot", "a")) == Text(
                PAYLOAD
            )

        await report(call)
        await runtime.stop()


if __name__ == "__main__":
    uvloop.run({"host": host, "agent": agent}[sys.argv[1]](sys.argv[2]) if sys.argv[1:] else main())
