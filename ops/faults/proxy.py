"""A TCP proxy on the loopback address, whose connections can be cut, delayed or left hanging."""

import asyncio
import contextlib
import threading
import time

from pipeline.kafka.local.broker import HOST, free_port


class Proxy:
    """`delay` holds every byte back by that many seconds, in each direction. While `hanging`, none passes."""

    def __init__(self, target: int) -> None:
        self.port, self.delay, self.hanging = free_port(), 0.0, False
        self.address, self._target, self._open = f"{HOST}:{self.port}", target, set[asyncio.StreamWriter]()
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, HOST, self.port))
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def cut(self) -> None:
        """Close every connection. What was on its way is lost."""
        self._loop.call_soon_threadsafe(lambda: [writer.transport.abort() for writer in self._open])

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._server.close)
        self.cut()

    async def _serve(self, client_reader: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError), contextlib.closing(client):
            server_reader, server = await asyncio.open_connection(HOST, self._target)
            self._open |= {client, server}
            await asyncio.gather(self._pipe(client_reader, server), self._pipe(server_reader, client))
            self._open -= {client, server}

    async def _pipe(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Bytes that are late still arrive, even if their sender has given up meanwhile."""
        queue: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def deliver() -> None:
            with contextlib.closing(writer):
                while (item := await queue.get())[1]:
                    await asyncio.sleep(item[0] - time.monotonic())
                    while self.hanging:
                        await asyncio.sleep(0.05)
                    if not writer.is_closing():
                        writer.write(item[1])

        delivering = asyncio.create_task(deliver())
        with contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                queue.put_nowait((time.monotonic() + self.delay, data))
        queue.put_nowait((0, b""))
        await delivering
