"""A connection that makes few round trips, and does not wait for ever."""

import logging
import socket
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.rows import namedtuple_row
from psycopg.waiting import Ready

from drviewer.records.address import Address
from drviewer.records.postgres.link import Link
from drviewer.records.postgres.parameters import parameters_for
from drviewer.records.postgres.text import keep_every_character

Result = TypeVar("Result")
Statement = tuple[str, Any]  # with its parameters
_LOOK_SECONDS = 0.1

logging.getLogger("psycopg").disabled = True  # its warnings quote the server's errors, which may quote a row


class Wire(psycopg.Connection[Any]):
    """A statement whose answer is not needed is held back, and travels with the next one whose answer is."""

    link: Link
    held: list[Statement]

    def hold(self, statement: str, parameters: Any = None) -> None:
        self.held.append((statement, parameters))

    def send(self, cursor: psycopg.Cursor[Any], statement: str, parameters: Any = None) -> None:
        self._send_with_held([(cursor, (statement, parameters))])

    def ask(self, statements: Sequence[Statement]) -> list[psycopg.Cursor[Any]]:
        cursors = [self.cursor(row_factory=namedtuple_row) for _ in statements]
        self._send_with_held(list(zip(cursors, statements, strict=True)))
        return cursors

    def wait(self, gen: PQGen[Result], *arguments: Any, **options: Any) -> Result:
        return super().wait(self._watched(gen), *arguments, **options)

    def _send_with_held(self, asked: Sequence[tuple[psycopg.Cursor[Any], Statement]]) -> None:
        held = [(self.cursor(), statement) for statement in self.held]
        self.held = []
        with self.pipeline():
            for cursor, (statement, parameters) in (*held, *asked):
                cursor.execute(statement, parameters, binary=True)

    def _watched(self, exchange: PQGen[Result]) -> PQGen[Result]:
        """psycopg resumes an exchange whenever its socket is ready, and ten times a second while it is not."""
        moved = time.monotonic()
        try:
            awaited = next(exchange)
            while True:
                ready = yield awaited
                if ready & Ready.R:
                    self.link.note_answer()
                if ready:
                    moved = time.monotonic()
                elif not self.link.goes_on_waiting(moved):
                    self._hang_up()
                awaited = exchange.send(ready)
        except StopIteration as end:
            result: Result = end.value
            return result

    def _hang_up(self) -> None:
        """The exchange then fails as it does when the server has gone."""
        line = socket.socket(fileno=self.fileno())
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)
        line.detach()


def dial(address: Address, link: Link) -> Wire:
    """In a thread of its own, as looking a name up cannot be interrupted."""
    parameters: dict[str, Any] = parameters_for(address)
    dialled = Future[Wire]()

    def connect() -> None:
        try:
            dialled.set_result(Wire.connect(autocommit=True, **parameters))
        except Exception as error:
            dialled.set_exception(error)

    started = time.monotonic()
    threading.Thread(target=connect, daemon=True).start()
    while not wait([dialled], _LOOK_SECONDS).done:
        if not link.goes_on_waiting(started):
            raise psycopg.errors.ConnectionTimeout
    wire = dialled.result()
    wire.link = link
    wire.held = []
    keep_every_character(wire.adapters)
    link.note_answer()
    return wire
