"""The audit trail: who did what to a visit, as codes and values."""

import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct
from sqlalchemy import insert, or_, select

from drviewer.clinical.arbitration import Reading
from drviewer.clinical.roles import Permission
from drviewer.records.database import Database
from drviewer.records.errors import decoding
from drviewer.records.schema import audit, photographs
from drviewer.translation import tr

Action = Literal[
    "corrected",
    "signed",
    "amending",
    "discarded",
    "reopened",
    "refiled",
    "other patient",
    "reversed",
    "twin",
    "moved",
    "missing",
    "back",
    "sent",
    "sent in part",
    "retrieved",
    "document given",
    "document disowned",
    "deleted document",
    "deleted patient",
    "camera",
    "details",
    "step",
    "letter",
    "opened",
    "text",  # a sentence of release 0.2.0
]
# A server takes these entries only from those who have the permission, and so refuses the change that they are of.
GUARDED_ACTIONS: dict[Action, Permission] = {
    "corrected": "grade",
    "signed": "grade",
    "amending": "grade",
    "discarded": "grade",
    "sent": "follow up",
    "sent in part": "follow up",
    "step": "follow up",
    "letter": "follow up",
    "camera": "adapt",
    "deleted document": "administer",
    "deleted patient": "administer",
    "text": "administer",
}
_INSERT = insert(audit).inline()


class Event(Struct, frozen=True):
    time: datetime.datetime
    reader: str
    reading: int
    action: Action
    details: dict[str, Any]


def log(
    database: Database,
    visit: int | None,
    reader: str,
    action: Action,
    reading: Reading = 1,
    photo: int | None = None,
    **details: object,
) -> None:
    entry = {
        "visit": visit,
        "time": datetime.datetime.now().astimezone().isoformat(),
        "reader": reader,
        "reading": reading,
        "photograph": photo,
        "action": action,
        "details": msgspec.to_builtins(details),
    }
    with database.adding() as connection:
        connection.execute(_INSERT, entry)


def audit_trail(database: Database, visit: int) -> list[Event]:
    """With what was done to its photographs before they were refiled into it."""
    its_photographs = select(photographs.c.id).where(photographs.c.visit == visit)
    statement = select(audit).where(or_(audit.c.visit == visit, audit.c.photograph.in_(its_photographs)))
    with database.reading() as connection, decoding(tr("The audit trail cannot be read")):
        rows = connection.execute(statement.order_by(audit.c.id))
        return [msgspec.convert(row, Event, from_attributes=True) for row in rows]
