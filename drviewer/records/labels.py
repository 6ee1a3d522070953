"""Which patient a label and a scope name."""

from collections.abc import Iterable, Mapping

from sqlalchemy import bindparam, select, union_all

from drviewer.files import printable
from drviewer.imaging.photograph import Identity
from drviewer.intake.discovery import DAILY, is_one_person
from drviewer.records.database import Database
from drviewer.records.schema import aliases, patients

# Every label and scope by which a patient is known.
KEYS = union_all(
    select(patients.c.id.label("patient"), *patients.c["label", "scope"]).where(patients.c.assigned),
    select(*aliases.c["patient", "label", "scope"]),
).subquery()
_OF_LABEL = select(*KEYS.c["patient", "scope"]).where(KEYS.c.label == bindparam("label")).order_by(KEYS.c.patient)


def known_as(database: Database, label: str) -> dict[str, int]:
    """The patients who have this label, by its scope."""
    with database.reading() as connection:
        return {scope: patient for patient, scope in connection.execute(_OF_LABEL, {"label": printable(label)})}


def named_by(identity: Identity, namesakes: Mapping[str, int], rivals: Iterable[str] = ()) -> int | None:
    """One of `known_as`. The `rivals` are further scopes in which the label has been met."""
    scope = printable(identity.scope)
    if scope in namesakes:
        return namesakes[scope]
    is_daily = any(other.startswith(DAILY) for other in namesakes)
    if is_one_person(identity, {*namesakes, *rivals, scope}) and not is_daily:
        return next(iter(namesakes.values()), None)
    return None
