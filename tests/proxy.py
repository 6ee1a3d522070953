"""A network between a program and a server on this computer, which can be slow, hang, or break."""

import asyncio
import selectors
import threading
from contextlib import suppress
from dataclasses import replace


class Proxy:
    def __init__(self, address, round_trip=0.0):
        """`address` becomes the same records' address through the proxy."""
        self._port = address.port
        self._one_way = round_trip / 2
        self._loop = asyncio.SelectorEventLoop(selectors.SelectSelector())  # epoll rounds up to a millisecond
        self._writers = set()
        self._is_broken = False
        self._passes = {"to the server": asyncio.Event(), "back": asyncio.Event()}
        self._lose_answer_to = None
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._listener = self._wait_for(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.address = replace(address, port=self._listener.sockets[0].getsockname()[1])
        self.mend()

    def hang(self):
        """Connections stay open, and nothing arrives until it is mended."""
        self._do(lambda: [gate.clear() for gate in self._passes.values()])

    def break_off(self):
        self._is_broken = True
        self._do(lambda: [writer.transport.abort() for writer in self._writers])

    def lose_the_answer_to(self, words):
        """The server gets them, and then nothing comes back."""
        self._lose_answer_to = words

    def mend(self):
        self._is_broken = False
        self._lose_answer_to = None
        self._do(lambda: [gate.set() for gate in self._passes.values()])

    def close(self):
        self.mend()
        self.break_off()
        self._do(self._listener.close)
        self._wait_for(asyncio.sleep(0.05))
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _do(self, change):
        async def run():
            change()

        self._wait_for(run())

    def _wait_for(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _serve(self, from_client, to_client):
        writers = {to_client}
        with suppress(OSError):
            if not self._is_broken:
                from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
                writers.add(to_server)
                self._writers |= writers
                await asyncio.gather(
                    self._carry(from_client, to_server, "to the server"), self._carry(from_server, to_client, "back")
                )
        self._writers -= writers
        for writer in writers:
            writer.close()

    async def _carry(self, reader, writer, way):
        on_the_way = asyncio.Queue()

        async def deliver():
            while True:
                due, data = await on_the_way.get()
                await asyncio.sleep(due - self._loop.time())
                await self._passes[way].wait()
                if not data or writer.is_closing():
                    return writer.close()
                writer.write(data)

        delivery = asyncio.create_task(deliver())
        with suppress(OSError):
            while data := await reader.read(1 << 20):
                if self._lose_answer_to and self._lose_answer_to in data:
                    self._passes["back"].clear()
                on_the_way.put_nowait((self._loop.time() + self._one_way, data))
        on_the_way.put_nowait((0, b""))
        await delivery
