# /// script
# dependencies = ["a2a-sdk[http-server]==1.4.1", "psutil", "uvicorn[standard]"]
# ///
"""A direct call by a2a-sdk's JSON-RPC. The agent answers with a bare message, its quickest way."""

import sys

import uvicorn
import uvloop
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_message_text, new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types.a2a_pb2 import ROLE_USER, AgentCard, SendMessageRequest
from load import PAYLOAD, child, free_port, report
from starlette.applications import Starlette


class Parrot(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        await event_queue.enqueue_event(new_text_message(context.get_user_input()))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        """An echo is over before it could be cancelled."""


def serve(port: int) -> None:
    url = f"http://127.0.0.1:{port}/rpc"
    interface = {"url": url, "protocol_binding": "JSONRPC", "protocol_version": "1.0"}
    card = AgentCard(name="parrot", supported_interfaces=[interface])
    handler = DefaultRequestHandler(Parrot(), InMemoryTaskStore(), card)
    routes = [*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/rpc")]
    uvicorn.run(Starlette(routes=routes), port=port, log_level="error")


async def main() -> None:
    port = free_port()
    with child(sys.executable, __file__, port, port=port):
        client = await create_client(f"http://127.0.0.1:{port}", ClientConfig(streaming=False))

        async def call() -> None:
            request = SendMessageRequest(message=new_text_message(PAYLOAD, role=ROLE_USER))
            answers = [each.message async for each in client.send_message(request)]
            assert list(map(get_message_text, answers)) == [PAYLOAD]

        await report(call)
        await client.close()


if __name__ == "__main__":
    serve(int(sys.argv[1])) if sys.argv[1:] else uvloop.run(main())
