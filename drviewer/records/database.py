"""The records file: opening it, changing it safely, and copying it."""

import datetime
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

SCHEMA_VERSION = 1
FILE_NAME = "records.sqlite"
_APPLICATION_ID = 0x44525677
_BUSY_SECONDS = 10
_PRAGMAS = ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "foreign_keys = ON", "secure_delete = ON")
_WAY_BACK = "File → Restore brings back a sound backup."


class RecordsError(Exception):
    """A change was not made, or the records cannot be opened. The text says why."""


class DamagedRecordsError(RecordsError):
    """The file itself is at fault, so trying again will not help."""


def usual_directory() -> Path:
    return user_data_path("DR Viewer", appauthor=False)


class Database:
    """Each thread gets its own connection, and several programs may have the file open."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.path = self.directory / FILE_NAME
        self._local = threading.local()
        with ExitStack() as on_failure, _explained(f"{self.path} cannot be opened"):
            on_failure.callback(self.close)  # Windows cannot set an open file aside
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # SQLite gives its side files the same mode
            if not self.value("SELECT count(*) FROM sqlite_schema"):
                self._create()
            _check(self._connection, self.path)
            on_failure.pop_all()

    def execute(self, statement: str, *parameters: object) -> sqlite3.Cursor:
        return self._connection.execute(statement, parameters)

    def value(self, statement: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(statement, *parameters).fetchall()
        return rows[0][0] if rows else None

    def column(self, statement: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.execute(statement, *parameters)]

    @contextmanager
    def transaction(self, writing: bool = True) -> Iterator[None]:
        """All or nothing, and on the disk when it ends. An inner one joins the outer."""
        if self._connection.in_transaction:
            yield
            return
        with _explained("The change was not saved" if writing else "The records cannot be read"), self._connection:
            self.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield

    def verify(self) -> None:
        """Read every page."""
        with _explained(f"{self.path} cannot be read"):
            _verify(self._connection, self.path)

    def back_up(self, target: Path) -> None:
        if target.resolve() == self.path.resolve():
            raise RecordsError(f"{target} is the records file itself")
        partial = target.with_name(target.name + ".part")
        with _explained(f"{target} cannot be written"):
            partial.unlink(missing_ok=True)
            partial.touch(mode=0o600)
            self.execute("VACUUM INTO ?", str(partial))
            partial.replace(target)

    def restore(self, backup: Path) -> Path:
        """Replace the records with a backup. Returns the file that keeps what they were."""
        kept = self.directory / f"before-restore-{_now()}.sqlite"
        address = f"{backup.resolve().as_uri()}?mode=ro"
        with _explained(f"{backup} cannot be restored"), closing(sqlite3.connect(address, uri=True)) as source:
            _check(source, backup)
            _verify(source, backup)
            kept.touch(mode=0o600)
            with closing(sqlite3.connect(kept)) as copy:  # page by page, which works on damaged records too
                self._connection.backup(copy)
            revision = 0
            with suppress(sqlite3.DatabaseError):
                revision = self.value("SELECT revision FROM clock")
            source.backup(self._connection)
            # Other windows must reload, and never take an old revision for a current one.
            self.execute("UPDATE clock SET revision = max(revision, ?) + 1", revision)
            self.execute("UPDATE clock SET last_removal = revision")
        return kept

    def close(self) -> None:
        """Close this thread's connection. The others close as their threads end."""
        if connection := vars(self._local).pop("connection", None):
            connection.close()

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            self._local.connection = _connect(self.path)
        return self._local.connection  # type: ignore[no-any-return]

    def _create(self) -> None:
        schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        marks = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION};"
        self._connection.executescript(f"BEGIN IMMEDIATE; {schema} {marks} COMMIT;")


def set_aside(directory: Path) -> Path:
    """Rename damaged records, so that new ones can start. Returns their new name."""
    kept = directory / f"damaged-{_now()}.sqlite"
    with _explained(f"{directory / FILE_NAME} cannot be renamed"):
        for file in sorted(directory.glob(f"{FILE_NAME}*")):  # with SQLite's side files
            file.rename(directory / file.name.replace(FILE_NAME, kept.name))
    return kept


def _connect(path: Path) -> sqlite3.Connection:
    """With all its safeguards, or not at all."""
    connection = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)
    try:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _now() -> str:
    return f"{datetime.datetime.now():%Y%m%d-%H%M%S-%f}"


def _verify(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise DamagedRecordsError(f"{path} is damaged. {_WAY_BACK}")


def _check(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise RecordsError(f"{path} holds no DR Viewer records")
    if connection.execute("PRAGMA user_version").fetchone()[0] > SCHEMA_VERSION:
        raise RecordsError(f"{path} was written by a newer DR Viewer")


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedRecordsError(f"{what}: the file is damaged. {_WAY_BACK}") from error
        raise RecordsError(f"{what}: {getattr(error, 'strerror', None) or error}.") from error
