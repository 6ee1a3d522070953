"""Make the records in an empty database."""

from pathlib import Path

import psycopg
from sqlalchemy import Connection, func, insert, select, text

from drviewer.clinical.roles import PERMISSIONS
from drviewer.records.audit import GUARDED_ACTIONS
from drviewer.records.errors import RecordsError
from drviewer.records.postgres.engine import wire_of
from drviewer.records.postgres.parameters import SCHEMA
from drviewer.records.postgres.tables import guarded_actions, installation, permissions
from drviewer.records.schema import REVISION, clock, metadata
from drviewer.translation import tr

_SCRIPTS = [Path(__file__).with_name(f"{name}.sql") for name in ("tables", "people", "guards")]
_HAS_RECORDS = text("SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = :name)").bindparams(name=SCHEMA)


def has_records(connection: Connection) -> bool:
    return bool(connection.scalar(_HAS_RECORDS))


def create_records(connection: Connection) -> None:
    """Of several programs that start at once, the first does it."""
    connection.execute(select(func.pg_advisory_xact_lock(1, 0)))
    if has_records(connection):
        return
    if connection.scalar(select(func.current_setting("server_encoding"))) not in ("UTF8", "SQL_ASCII"):
        raise RecordsError(tr("This database cannot hold every name. Make it again with the encoding UTF8."))
    connection.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")
    metadata.create_all(connection, checkfirst=False)
    for script in _SCRIPTS:
        wire_of(connection).execute(script.read_text(encoding="utf-8"))
    connection.execute(insert(installation).values(version=REVISION))
    connection.execute(insert(clock))
    allowed = [(role, permission) for role, own in PERMISSIONS.items() for permission in own]
    connection.execute(insert(permissions).values(allowed))
    connection.execute(insert(guarded_actions).values(list(GUARDED_ACTIONS.items())))


def check() -> str:
    if not all(script.exists() for script in _SCRIPTS):
        raise FileNotFoundError("the server's SQL is missing")
    return f"psycopg {psycopg.__version__} with libpq {psycopg.pq.version() // 10_000}"
