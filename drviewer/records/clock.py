"""The count of changes, by which a window learns what others have done."""

from collections.abc import Iterable
from typing import Literal

from sqlalchemy import Connection, insert, update

from drviewer.records.schema import clock, removals

ADVANCE = update(clock).values(revision=clock.c.revision + 1)
_TICK = ADVANCE.returning(clock.c.revision)


def tick(connection: Connection, noting: Literal["last_settings"] | None = None) -> int:
    revision: int = connection.execute(_TICK).scalar_one()
    if noting:
        connection.execute(update(clock).values({noting: revision}))
    return revision


def note_removal(connection: Connection, visits: Iterable[int]) -> None:
    revision = tick(connection)
    for visit in visits:
        connection.execute(insert(removals).values(revision=revision, visit=visit))
