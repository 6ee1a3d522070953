"""SQLAlchemy over a `Wire`: transactions, and several queries in one round trip."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, cast

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import Connection, Engine, Select, create_engine, event
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from sqlalchemy.sql.compiler import SQLCompiler

from drviewer.records.errors import UnreachableError
from drviewer.records.postgres.errors import is_gone
from drviewer.records.postgres.wire import Statement, Wire
from drviewer.translation import tr

_IDLE_CONNECTIONS = 3
_COMMIT: Statement = ("COMMIT", None)
_DIALECT = PGDialect_psycopg(paramstyle="pyformat")


def open_engine(dial: Callable[[], Wire]) -> Engine:
    engine = create_engine(
        "postgresql+psycopg://",
        creator=dial,
        isolation_level="AUTOCOMMIT",  # `transaction` begins them itself
        hide_parameters=True,  # they are patients' data
        use_native_hstore=False,
        pool_size=_IDLE_CONNECTIONS,
        max_overflow=-1,
        pool_use_lifo=True,
    )
    event.listen(engine, "do_execute", _execute)
    event.listen(engine, "do_executemany", _execute_many)
    return engine


def wire_of(connection: Connection) -> Wire:
    return cast(Wire, connection.connection.driver_connection)


@contextmanager
def transaction(engine: Engine, writing: bool, *opening: Statement) -> Iterator[Connection]:
    """A writer's statements each see all that is committed, as it may first have waited for its turn."""
    with engine.connect() as connection:
        wire = wire_of(connection)
        begin = "BEGIN ISOLATION LEVEL " + ("READ COMMITTED" if writing else "REPEATABLE READ READ ONLY")
        wire.held = [(begin, None), *opening]
        try:
            yield connection
            _commit(wire, writing)
        except BaseException:
            wire.held = []
            with suppress(psycopg.Error):
                wire.rollback()
            if wire.closed:
                connection.invalidate()
                engine.dispose()  # the others have most likely gone too
            raise


def gather(
    connection: Connection, queries: Sequence[Select], parameters: Mapping[str, Any], and_end: bool
) -> list[Sequence[Any]]:
    """With `and_end`, the transaction begins and ends in the same round trip."""
    expanded = [_compiled(query).construct_expanded_state(dict(parameters)) for query in queries]
    statements: list[Statement] = [(each.statement, each.parameters) for each in expanded]
    cursors = wire_of(connection).ask([*statements, _COMMIT] if and_end else statements)
    return [cursor.fetchall() for cursor in cursors[: len(queries)]]


@lru_cache(maxsize=100)
def _compiled(query: Select) -> SQLCompiler:
    return query.compile(dialect=_DIALECT)


def _commit(wire: Wire, writing: bool) -> None:
    if not wire.held and wire.info.transaction_status == TransactionStatus.IDLE:  # `gather` has ended it
        return
    try:
        (answer,) = wire.ask([_COMMIT])
    except psycopg.Error as error:
        if writing and is_gone(error):
            text = tr("The server did not confirm the change. When it is back, look whether the change was saved.")
            raise UnreachableError(text) from error
        raise
    if answer.statusmessage != "COMMIT":  # after an error that was caught, the server rolls back without a word
        raise psycopg.errors.InFailedSqlTransaction


def _execute(cursor: psycopg.Cursor[Any], statement: str, parameters: Any, _: object) -> bool:
    """A change that is held back has no row count. Code that needs to know asks for RETURNING."""
    wire = cast(Wire, cursor.connection)
    if statement.startswith(("INSERT", "UPDATE", "DELETE")) and " RETURNING " not in statement:
        wire.hold(statement, parameters)
    else:
        wire.send(cursor, statement, parameters)
    return True


def _execute_many(cursor: psycopg.Cursor[Any], statement: str, rows: Sequence[Any], _: object) -> bool:
    wire = cast(Wire, cursor.connection)
    wire.ask([])  # what was held back goes first
    cursor.executemany(statement, rows)
    return True
