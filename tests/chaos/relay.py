"""A TCP relay between two of our own nodes, which can stop passing anything on."""

import asyncio
import contextlib


class Relay:
    """A cut holds the bytes and closes nothing, so that each side has to notice for itself."""

    def __init__(self, port, to):
        self.port, self.to = port, to
        self.whole = asyncio.Event()
        self.whole.set()
        self._writers = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._join, "127.0.0.1", self.port)
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.whole.set()
        for writer in self._writers:
            writer.close()

    async def _join(self, reader, writer):
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.to)
            self._writers |= {writer, far_writer}
            await asyncio.gather(self._pass(reader, far_writer), self._pass(far_reader, writer))
            self._writers -= {writer, far_writer}

    async def _pass(self, reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while True:
                data = await reader.read(1 << 16)
                await self.whole.wait()
                if not data:
                    return
                writer.write(data)
                await writer.drain()
