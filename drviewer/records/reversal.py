"""Note how visits were filed before a change by hand, and put them back."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Select, delete, func, insert, select, update

from drviewer.records.audit import log
from drviewer.records.clock import tick
from drviewer.records.database import Database
from drviewer.records.documents import documents_of, return_documents
from drviewer.records.errors import RecordsError
from drviewer.records.former_aliases import return_aliases
from drviewer.records.labels import KEYS
from drviewer.records.patients import identity_key, remove_if_empty, tidy
from drviewer.records.schema import (
    LEFT_TO_AN_HEIR,
    OF_VISIT_AND_PATIENT,
    aliases,
    audit,
    documents,
    filings,
    former_aliases,
    measurements,
    patients,
    photographs,
    readings,
    signatures,
    visits,
)
from drviewer.records.signatures import refuse_in_dispute, reopen
from drviewer.records.visits import load_visits
from drviewer.records.worklist import refresh
from drviewer.translation import tr

Rows = list[dict[str, Any]]


@contextmanager
def reversible(database: Database, numbers: Collection[int]) -> Iterator[None]:
    """Around a change to these visits. The note is kept with each that is left, and goes when they do."""
    with database.writing() as connection:
        before = _state(connection, numbers)
        people = _rows(
            connection, select(patients).where(patients.c.id.in_(row["patient"] for row in before["visits"]))
        )
        keys = _rows(connection, select(aliases).where(aliases.c.patient.in_(row["id"] for row in people)))
        before["newest"] = _rows(connection, select(func.max(visits.c.id).label("id")))
        newest_former = connection.scalar(select(func.max(former_aliases.c.id))) or 0
        owned = _documents(database, [row["id"] for row in people])
        yield
        doubted = set(connection.scalars(select(documents.c.id).filter_by(label="")))
        before["doubted"] = [row for row in owned if row["id"] in doubted]
        before["former"] = _rows(connection, select(former_aliases.c.id).where(former_aliases.c.id > newest_former))
        left = set(connection.scalars(select(patients.c.id).where(patients.c.id.in_(row["id"] for row in people))))
        # Only of those who are gone, so that the note holds nothing of a patient who can be deleted by themselves.
        before["patients"] = [row for row in people if row["id"] not in left]
        before["aliases"] = [row for row in keys if row["patient"] not in left]
        after = _state(connection, numbers)
        note = {"before": before, "after": _essence(after)}
        revision = tick(connection)
        connection.execute(
            insert(filings), [{"visit": row["id"], "change": revision, "note": note} for row in after["visits"]]
        )


def reverse_filing(database: Database, visit: int, reader: str) -> None:
    """Take back the last filing by hand that touched this visit. Its signatures return, unless more was done since."""
    with database.writing() as connection:
        last = connection.execute(select(filings).filter_by(visit=visit).order_by(filings.c.change.desc())).first()
        if last is None:
            raise RecordsError(tr("Nothing in this visit was filed by hand."))
        before = last.note["before"]
        numbers = [row["id"] for row in before["visits"]]
        now = _state(connection, numbers)
        _require_as_left(connection, last.change, before, now)
        unchanged = _essence(now) == last.note["after"]
        moves_photographs = _places(before, "visit", "eye") != _places(now, "visit", "eye")
        if moves_photographs and not unchanged:
            for each in load_visits(database, numbers, whole=False):
                refuse_in_dispute(each)
                reopen(database, each.id, reader, "refiled")
        connection.execute(delete(filings).filter_by(change=last.change))
        _put_back(connection, before, now)
        if unchanged:
            connection.execute(delete(readings).where(readings.c.visit.in_(numbers)))
            if before["readings"]:
                connection.execute(insert(readings), before["readings"])
        before["aliases"] += return_aliases(database, [row["id"] for row in before.get("former", ())])
        numbers += _return_later_visits(database, before, {row["patient"] for row in now["visits"]})
        heir = before["photographs"][0]["visit"]
        for number in numbers:
            log(database, number, reader, "reversed")
            refresh(database, number)
        for number in numbers:
            tidy(database, number, heir)
        for row in now["visits"]:
            remove_if_empty(database, row["patient"])
        if doubted := before.get("doubted"):
            return_documents(database, {row["id"]: _label_and_scope(connection, row) for row in doubted})


def _documents(database: Database, people: Collection[int]) -> Rows:
    """With a hash in place of the label and scope, so that the note names nobody."""
    return [
        {"id": document.id, "patient": patient, "key": identity_key(document.label, document.scope)}
        for patient in people
        for document in documents_of(database, patient)
    ]


def _label_and_scope(connection: Connection, document: dict[str, Any]) -> tuple[str, str]:
    """Those that it had, if they are still the patient's; else the patient's own."""
    patient = document["patient"]
    keys = connection.execute(select(*KEYS.c["label", "scope"]).where(KEYS.c.patient == patient)).all()
    own = connection.execute(select(*patients.c["label", "scope"]).filter_by(id=patient)).one()
    found = next((key for key in keys if identity_key(key.label, key.scope) == document["key"]), own)
    return found.label, found.scope


def _require_as_left(connection: Connection, change: int, before: dict[str, Rows], now: dict[str, Rows]) -> None:
    numbers = [row["id"] for row in before["visits"]]
    if connection.scalar(select(filings.c.change).where(filings.c.visit.in_(numbers), filings.c.change > change)):
        raise RecordsError(tr("The other visit has been filed by hand since. Reverse that first."))
    needed = {row["patient"] for row in before["visits"]} - {row["id"] for row in before["patients"]}
    found = set(connection.scalars(select(patients.c.id).where(patients.c.id.in_(needed))))
    if found != needed or not _places(before).keys() <= _places(now).keys():
        raise RecordsError(tr("This cannot be reversed, as a patient in it has since been deleted or merged."))


def _put_back(connection: Connection, before: dict[str, Rows], now: dict[str, Rows]) -> None:
    for row in (*before["patients"], *before["aliases"]):
        connection.execute(delete(aliases).filter_by(label=row["label"], scope=row["scope"]))
    for row in before["patients"]:
        taken = connection.scalar(select(patients.c.id).filter_by(label=row["label"], scope=row["scope"]))
        connection.execute(insert(patients).values(row | {"scope": f"{row['scope']} {row['id']}"} if taken else row))
    for row in before["aliases"]:
        connection.execute(insert(aliases).values(row))
    there = {row["id"]: row["patient"] for row in now["visits"]}
    for row in before["visits"]:
        statement = update(visits).filter_by(id=row["id"]) if row["id"] in there else insert(visits)
        connection.execute(statement.values(row))
        for table in OF_VISIT_AND_PATIENT:  # what was noted on the visit meanwhile was about its own patient
            noted = update(table).filter_by(visit=row["id"], patient=there.get(row["id"]))
            connection.execute(noted.values(patient=row["patient"]))
    for table in (photographs, *LEFT_TO_AN_HEIR):
        for row in before.get(table.name, ()):  # a note of an earlier release names fewer tables
            connection.execute(
                update(table).filter_by(id=row["id"]).values({k: v for k, v in row.items() if k != "id"})
            )


def _return_later_visits(database: Database, before: dict[str, Rows], merged_into: set[int]) -> list[int]:
    """Those that came under a merged patient's identity while the merge stood."""
    owners = {identity_key(row["label"], row["scope"]): row["id"] for row in before["patients"]}
    owners |= {identity_key(row["label"], row["scope"]): row["patient"] for row in before["aliases"]}
    newer = visits.c.id > before["newest"][0]["id"]
    returned: list[int] = []
    with database.writing() as connection:
        for key, patient in owners.items():
            later = update(visits).where(visits.c.filed_as == key, visits.c.patient.in_(merged_into), newer)
            moved = list(connection.scalars(later.values(patient=patient).returning(visits.c.id)))
            connection.execute(update(measurements).where(measurements.c.visit.in_(moved)).values(patient=patient))
            returned += moved
    return returned


def _state(connection: Connection, numbers: Collection[int]) -> dict[str, Rows]:
    statements = {
        "visits": select(*visits.c["id", "patient", "date", "occasion", "filed_as"]).where(visits.c.id.in_(numbers)),
        "photographs": select(*photographs.c["id", "visit", "eye", "filed_by_hand"]),
        "signatures": select(*signatures.c["id", "visit"]),
        "audit": select(*audit.c["id", "visit"]),
        "readings": select(readings),
        **{table.name: select(*table.c["id", "visit", "patient"]) for table in OF_VISIT_AND_PATIENT},
    }
    state = {"visits": _rows(connection, statements.pop("visits").order_by(visits.c.id))}
    for name, statement in statements.items():
        columns = statement.selected_columns
        in_order = statement.order_by(columns.visit, *(column for column in columns if column.primary_key))
        state[name] = _rows(connection, in_order.where(columns.visit.in_(numbers)))
    return state


def _essence(state: dict[str, Rows]) -> dict[str, Any]:
    """What must still hold for the earlier signatures to come back into force."""
    signed = sorted(row["id"] for row in state["signatures"])
    return {"photographs": sorted(_places(state)), "signatures": signed, "readings": state["readings"]}


def _places(state: dict[str, Rows], *columns: str) -> dict[int, list[Any]]:
    return {row["id"]: [row[column] for column in columns] for row in state["photographs"]}


def _rows(connection: Connection, statement: Select) -> Rows:
    return [dict(row) for row in connection.execute(statement).mappings()]
