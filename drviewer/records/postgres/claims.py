"""Claims as the server's advisory locks. They end with their connection, so a program that is killed frees its own."""

from collections.abc import Callable
from contextlib import suppress

from drviewer.records.claims import Claims, Purpose
from drviewer.records.errors import RecordsError
from drviewer.records.postgres.errors import explained_by_server
from drviewer.records.postgres.wire import Statement, Wire
from drviewer.translation import tr

_CLASSES: dict[Purpose, int] = {"analysing": 2, "reading": 3}
_TAKE = "SELECT pg_try_advisory_lock(%s::integer, %s::integer)"
_RELEASE = "SELECT pg_advisory_unlock(%s::integer, %s::integer)"
_RELEASE_ALL = ("SELECT pg_advisory_unlock_all()", None)


class ServerClaims(Claims):
    def __init__(self, dial: Callable[[], Wire], purpose: Purpose) -> None:
        self._dial = dial
        self._class = _CLASSES[purpose]
        self._wire: Wire | None = None
        self._holder = 0

    def take(self, number: int) -> bool:
        return self._ask((_TAKE, (self._class, number)))

    def take_only(self, number: int) -> bool:
        return self._ask(_RELEASE_ALL, (_TAKE, (self._class, number)))

    def release(self, number: int) -> None:
        self._give_up((_RELEASE, (self._class, number)))

    def release_all(self) -> None:
        self._give_up(_RELEASE_ALL)

    def is_own(self, holder: int) -> bool:
        return holder == self._holder

    def close(self) -> None:
        if self._wire:
            self._wire.close()
            self._wire = None

    def _give_up(self, statement: Statement) -> None:
        if self._wire:
            with suppress(RecordsError):  # then the connection is closed, which frees them all
                self._ask(statement)

    def _ask(self, *statements: Statement) -> bool:
        try:
            with explained_by_server(tr("The records cannot be read")):
                self._wire = self._wire or self._dial()
                self._holder = self._wire.info.backend_pid
                return bool(self._wire.ask(statements)[-1].fetchall()[0][0])
        except RecordsError:
            self.close()
            raise
