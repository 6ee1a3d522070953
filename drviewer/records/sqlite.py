"""What is particular to SQLite: the file's safeguards, its marks, and copying it."""

import datetime
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

from filelock import BaseFileLock, FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event

from drviewer.files import real_path
from drviewer.records.errors import DamagedRecordsError, RecordsError
from drviewer.records.schema import REVISION, metadata
from drviewer.translation import tr

_APPLICATION_ID = 0x44525677
_BUSY_SECONDS = 10
_PRAGMAS = ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "foreign_keys = ON", "secure_delete = ON")


def open_engine(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},  # `transaction` begins them itself
        hide_parameters=True,  # they are patients' data
        max_overflow=-1,
        pool_use_lifo=True,
    )
    event.listen(engine, "connect", _safeguard)
    return engine


def writers_turn(directory: Path) -> BaseFileLock:
    """Before 3.51.3, SQLite can lose a commit that meets another writer's checkpoint, which its own lock allows."""
    return FileLock(directory / "writing.lock", _BUSY_SECONDS, mode=0o600, poll_interval=0.002)


@contextmanager
def transaction(engine: Engine, writing: bool, foreign_keys: bool = True) -> Iterator[Connection]:
    """Writers take turns from the start, so what one has read still holds when it writes."""
    with engine.begin() as connection:
        if not foreign_keys:
            connection.detach()  # it must not go back into the pool like this
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
        yield connection


def stored_revision(connection: Connection, path: Path) -> int:
    if connection.exec_driver_sql("PRAGMA application_id").scalar() != _APPLICATION_ID:
        raise RecordsError(tr("{} holds no DR Viewer records").format(path))
    revision = int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())
    if revision > REVISION:
        raise RecordsError(tr("{} was written by a newer DR Viewer").format(path))
    return revision


def mark_as_current(connection: Connection) -> None:
    """Earlier releases read these marks too, and refuse the file."""
    connection.exec_driver_sql(f"PRAGMA application_id = {_APPLICATION_ID}")
    connection.exec_driver_sql(f"PRAGMA user_version = {REVISION}")


def verify(connection: Connection, path: Path) -> None:
    if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
        raise DamagedRecordsError(str(path))


def copy_pages(source: Path, target: Path) -> None:
    """Page by page, in one transaction. It works on records that are open, and on damaged ones."""
    with _opened_to_read(source) as origin:
        target.touch(mode=0o600)
        with closing(sqlite3.connect(target, _BUSY_SECONDS)) as copy:
            origin.backup(copy)


def digests_in(path: Path) -> set[str]:
    """The photographs and documents that a copy of the records needs. An earlier release's has no documents."""
    with _opened_to_read(path) as connection:
        query = "SELECT digest FROM sightings UNION SELECT digest FROM photographs"
        if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'documents'").fetchone():
            query += " UNION SELECT digest FROM documents"
        return {digest for (digest,) in connection.execute(query) if digest}


def counters(connection: Connection) -> dict[str, int]:
    rows = connection.exec_driver_sql("SELECT name, max(seq) FROM sqlite_sequence GROUP BY name")
    return {table: last for table, last in rows if table in metadata.tables}


def count_on_from(connection: Connection, last_numbers: Mapping[str, int]) -> None:
    for table, last in last_numbers.items():
        connection.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        connection.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last))


def stand_alone(path: Path) -> None:
    """So that reading a backup makes no side files."""
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = DELETE")


def erase_old_pages(engine: Engine) -> None:
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def dated_name(directory: Path, prefix: str) -> Path:
    return directory / f"{prefix}-{datetime.datetime.now():%Y%m%d-%H%M%S-%f}.sqlite"


def address_of(path: PurePath) -> str:
    """SQLite refuses an address with a host, so a share's server goes into the path."""
    address = path.as_uri()
    return address if address.startswith("file:///") else address.replace("file://", "file:////", 1)


def _opened_to_read(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{address_of(real_path(path))}?mode=ro", _BUSY_SECONDS, uri=True))


def _safeguard(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
