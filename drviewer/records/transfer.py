"""Copy every table from one database to another, and compare the two."""

from collections.abc import Callable, Iterator
from itertools import chain, zip_longest
from typing import Any

from sqlalchemy import Connection, Table, delete, insert, select, tuple_

from drviewer.records import schema

_PAGE = 500  # rows
# A computer's own settings stay with it.
_TABLES = [table for table in schema.metadata.sorted_tables if table is not schema.workstation_settings]
# What records that never had a patient may hold. A copy takes its place.
_REPLACEABLE = (schema.clock, schema.clinic_settings, schema.readers)

Row = dict[str, Any]


def is_unused(connection: Connection) -> bool:
    return not any(connection.execute(select(table).limit(1)).first() for table in _TABLES if table not in _REPLACEABLE)


def copy_tables(
    source: Connection, target: Connection, workstation: str, going_on: Callable[[], object] = lambda: None
) -> int:
    """Into unused records, with the sources' paths as those of `workstation`. Returns the number of rows."""
    count = 0
    for table in _REPLACEABLE:
        target.execute(delete(table))
    for table in _TABLES:
        for page in _pages(source, table):
            going_on()
            own = {"workstation": workstation} if table is schema.sightings else {}
            target.execute(insert(table), [row | own for row in page])
            count += len(page)
    return count


def differing_table(one: Connection, other: Connection, going_on: Callable[[], object] = lambda: None) -> str | None:
    """Reads every row of both."""

    def rows(connection: Connection, table: Table) -> Iterator[Row]:
        for row in chain.from_iterable(_pages(connection, table)):
            going_on()
            yield row | {"workstation": None}

    compared = (table for table in _TABLES if table is not schema.clock)
    for table in compared:
        if any(ours != theirs for ours, theirs in zip_longest(rows(one, table), rows(other, table))):
            return table.name
    return None


def _pages(connection: Connection, table: Table) -> Iterator[list[Row]]:
    key = list(table.primary_key)
    first = statement = select(table).order_by(*key).limit(_PAGE)
    while page := [dict(row) for row in connection.execute(statement).mappings()]:
        yield page
        if len(page) < _PAGE:
            return
        statement = first.where(tuple_(*key) > tuple(page[-1][column.name] for column in key))
