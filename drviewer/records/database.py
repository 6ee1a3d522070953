"""Open the records, and change them safely."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_data_path
from sqlalchemy import Connection, Select

from drviewer.clinical.roles import Permission, Person
from drviewer.files import remove, written_whole
from drviewer.intake.files import STORE_FOLDER
from drviewer.records import migrations, sqlite
from drviewer.records.claims import Claims, Purpose
from drviewer.records.errors import DamagedRecordsError, RecordsError, explained
from drviewer.records.schema import REVISION
from drviewer.records.store import Store
from drviewer.records.workstation import ADDRESS_FILE
from drviewer.translation import tr

FILE_NAME = "records.sqlite"


def usual_directory() -> Path:
    return user_data_path("DR Viewer", appauthor=False)


class Database:
    """The records in a folder. Safe to use from several threads, and several programs may have them open."""

    is_shared = False
    person: Person | None = None  # who has signed in; without one, everything is allowed
    workstation = ""  # tells this computer's paths from another's

    def __init__(self, directory: Path, upgrading: Callable[[], object] | None = None) -> None:
        """`upgrading` is called before records of an earlier release are migrated, which can take a minute."""
        self._prepare(directory)
        self.path = directory / FILE_NAME
        self.engine = sqlite.open_engine(self.path)
        self.store = Store(directory / STORE_FOLDER)
        self.turn = sqlite.writers_turn(directory)
        with ExitStack() as on_failure, explained(tr("{} cannot be opened").format(self.path)):
            on_failure.callback(self.close)  # Windows cannot set an open file aside
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(directory / "opening.lock", mode=0o600):
                self._create_or_upgrade(upgrading)
            on_failure.pop_all()

    @property
    def title(self) -> str:
        return str(self.path)

    @property
    def is_away(self) -> bool:
        return False

    def may(self, permission: Permission) -> bool:
        """For greying commands out. A server decides for itself."""
        return self.person is None or self.person.may(permission)

    def reading(self) -> AbstractContextManager[Connection]:
        """Sees one state of the records throughout. An inner transaction joins the outer."""
        return self._transaction(False, tr("The records cannot be read"))

    def writing(self) -> AbstractContextManager[Connection]:
        """All or nothing, and on the disk when it ends."""
        return self._transaction(True, tr("The change was not saved"))

    def adding(self) -> AbstractContextManager[Connection]:
        """For a row that rests on nothing that was read. On a server it does not wait for other writers."""
        return self.writing()

    def gather(self, queries: Sequence[Select], parameters: Mapping[str, Any]) -> list[Sequence[Any]]:
        """Each query's rows. A server is asked for them all at once."""
        with self.reading() as connection:
            return [connection.execute(query, parameters).all() for query in queries]

    def claims(self, purpose: Purpose) -> Claims:
        return Claims()

    def verify(self) -> None:
        """Read every page."""
        with self.reading() as connection:
            sqlite.verify(connection, self.path)

    def size(self) -> int:
        """In bytes, without the photographs."""
        return self.path.stat().st_size

    def counters(self) -> dict[str, int]:
        """The last number that each table has given out."""
        with self.reading() as connection:
            return sqlite.counters(connection)

    def copy_to(self, path: Path) -> None:
        """As one SQLite file, without the photographs."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))

    def erase_old_pages(self) -> None:
        with explained(tr("The deleted records are not yet erased from the disk")):
            sqlite.erase_old_pages(self.engine)

    def close(self) -> None:
        self.engine.dispose()

    def _prepare(self, directory: Path) -> None:
        self.directory = directory
        self.commits = 0  # by this program
        self._local = threading.local()

    def _outer(self) -> Connection | None:
        """This thread's open transaction."""
        return getattr(self._local, "connection", None)

    @contextmanager
    def _transaction(self, writing: bool, failure: str, takes_turn: bool = True) -> Iterator[Connection]:
        if outer := self._outer():
            if writing and self.is_shared and not self._local.writing:  # the server would end the outer one
                raise RecordsError(failure)
            yield outer
            return
        with self._begin(writing, failure, takes_turn) as connection:
            self._local.connection = connection
            self._local.writing = writing
            try:
                yield connection
            finally:
                self._local.connection = None
        self.commits += writing

    @contextmanager
    def _begin(self, writing: bool, failure: str, takes_turn: bool) -> Iterator[Connection]:
        turn = self.turn if writing else nullcontext()
        with explained(failure), turn, sqlite.transaction(self.engine, writing) as connection:
            if writing and os.path.exists(self.directory / ADDRESS_FILE):  # the clinic would never see the change
                raise RecordsError(tr("{}: this computer now uses a server. Start DR Viewer again.").format(failure))
            yield connection

    def _create_or_upgrade(self, upgrading: Callable[[], object] | None) -> None:
        if not self.path.exists():
            with written_whole(self.path) as partial:
                partial.touch(mode=0o600)  # SQLite gives its side files the same mode
                migrations.create(partial)
        if not self.path.stat().st_size:  # SQLite would take it for new records
            raise DamagedRecordsError(tr("{} is empty").format(self.path))
        with sqlite.transaction(self.engine, writing=False) as connection:
            revision = sqlite.stored_revision(connection, self.path)
        if revision < REVISION:
            if upgrading:
                upgrading()
            for stale in self.directory.glob(".*.part.sqlite*"):  # of an upgrade that was killed
                remove(stale)
            copy = sqlite.dated_name(self.directory, "before-upgrade")
            with written_whole(copy) as partial:
                sqlite.copy_pages(self.path, partial)
            try:
                migrations.upgrade(self.engine)
            except Exception:
                remove(copy)  # the records are as they were, and each new try would leave another
                raise
