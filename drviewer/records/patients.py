"""Find or make the patient and the visit that an identity names, and delete patients."""

import datetime
import hashlib
import os
import secrets
from collections.abc import Collection
from pathlib import PurePath

from sqlalchemy import bindparam, delete, exists, func, insert, select, update

from drviewer.files import printable
from drviewer.imaging.photograph import Identity
from drviewer.records.audit import log
from drviewer.records.clock import note_removal
from drviewer.records.database import Database
from drviewer.records.documents import erase_documents_of, strays_of
from drviewer.records.errors import RecordsError
from drviewer.records.labels import known_as, named_by
from drviewer.records.schema import (
    LEFT_TO_AN_HEIR,
    OF_VISIT_AND_PATIENT,
    aliases,
    audit,
    deleted,
    documents,
    patients,
    photographs,
    sightings,
    visits,
)
from drviewer.records.settings import load_workstation, save_settings
from drviewer.records.sources import release
from drviewer.records.worklist import refresh
from drviewer.translation import tr

_MOST_FOUND = 50
_LATEST_VISIT = select(func.max(visits.c.id)).filter_by(
    patient=bindparam("patient"), date=bindparam("date"), occasion=bindparam("occasion")
)
_NEW_PATIENT = insert(patients).returning(patients.c.id)
_NEW_VISIT = insert(visits).returning(visits.c.id)
_IS_IN_USE = select(exists().where(photographs.c.visit == bindparam("visit")))


def patient_for(database: Database, identity: Identity, file_name: str = "") -> int:
    """A photograph of nobody known gets a stand-in of its own, named after its file."""
    if not identity.patient:
        return new_patient(database, printable(file_name), assigned=False)
    scope = printable(identity.scope)
    with database.writing() as connection:
        namesakes = known_as(database, identity.patient)
        if scope in namesakes:
            return namesakes[scope]
        if patient := named_by(identity, namesakes):
            named = update(patients).filter_by(id=patient, name=None).values(name=identity.name)
            gave_name = bool(connection.scalar(named.returning(patients.c.name)))
            add_alias(database, patient, identity, gave_name)
            return patient
        new = {"label": printable(identity.patient), "scope": scope, "name": identity.name, "assigned": True}
        return int(connection.execute(_NEW_PATIENT, new).scalar_one())


def new_patient(database: Database, label: str, assigned: bool = True) -> int:
    """One whom no file's name will find."""
    new = {"label": label, "scope": f"entered {secrets.token_hex(8)}", "name": None, "assigned": assigned}
    with database.writing() as connection:
        return int(connection.execute(_NEW_PATIENT, new).scalar_one())


def add_alias(database: Database, patient: int, identity: Identity, gave_name: bool = False) -> None:
    """Later photographs with this identity are this patient's, unless it is somebody's already."""
    scope = printable(identity.scope)
    with database.writing() as connection:
        if identity.patient and scope not in known_as(database, identity.patient):
            key = {"label": printable(identity.patient), "scope": scope}
            connection.execute(insert(aliases).values(**key, patient=patient, gave_name=gave_name))


def free_identity(database: Database, identity: Identity) -> None:
    """Its number has been given to somebody else, who must not be taken for the one who had it."""
    key = {"label": printable(identity.patient or ""), "scope": printable(identity.scope)}
    with database.writing() as connection:
        connection.execute(delete(aliases).filter_by(**key))
        retired = f"{key['scope']} {secrets.token_hex(4)}"
        for table in (patients, documents):
            connection.execute(update(table).filter_by(**key).values(scope=retired))


def latest_visit(database: Database, patient: int, date: datetime.date | None, occasion: str) -> int | None:
    with database.reading() as connection:
        return connection.scalar(_LATEST_VISIT, _visit_key(patient, date, occasion))


def new_visit(database: Database, patient: int, date: datetime.date | None, occasion: str, filed_as: str = "") -> int:
    values = _visit_key(patient, date, occasion) | {"filed_as": filed_as}
    with database.writing() as connection:
        return int(connection.execute(_NEW_VISIT, values).scalar_one())


def identity_key(label: str, scope: str) -> str:
    """A visit keeps this of the identity that made it, so that a merge can be undone. It shows no name."""
    return hashlib.sha256(printable(f"{label}\n{scope}").encode()).hexdigest()[:16]


def find_patients(database: Database, text: str) -> list[tuple[int, str, str | None, str]]:
    """The number, label, name and scope of some patients whose label or name holds `text`, the closest first."""
    title = patients.c.label + " " + func.coalesce(patients.c.name, "")
    lowered = text.encode().lower().decode()  # both databases lower only A to Z in a column
    statement = (
        select(*patients.c["id", "label", "name", "scope"])
        .where(patients.c.assigned, func.lower(title).contains(lowered, autoescape=True))
        .order_by(func.lower(patients.c.label) != lowered, patients.c.label, patients.c.id)
        .limit(_MOST_FOUND)
    )
    with database.reading() as connection:
        return [(row.id, row.label, row.name, row.scope) for row in connection.execute(statement)]


def tidy(database: Database, visit: int, heir: int) -> None:
    """After a photograph has left for `heir`. An empty visit goes, and leaves it what was noted of it."""
    with database.writing() as connection:
        if connection.scalar(_IS_IN_USE, {"visit": visit}):
            refresh(database, visit)
            return
        for table in LEFT_TO_AN_HEIR:
            connection.execute(update(table).where(table.c.visit == visit).values(visit=heir))
        patient = connection.scalar(delete(visits).where(visits.c.id == visit).returning(visits.c.patient))
        remove_if_empty(database, patient)
        note_removal(connection, [visit])
        refresh(database, heir)


def remove_if_empty(database: Database, patient: int | None) -> None:
    with database.writing() as connection:
        connection.execute(
            delete(patients).where(patients.c.id == patient, ~exists().where(visits.c.patient == patient))
        )


def photographs_of(database: Database, patient: int) -> dict[int, str | None]:
    """The digest of each, by its number."""
    theirs = select(*photographs.c["id", "digest"]).join(visits).where(visits.c.patient == patient)
    with database.reading() as connection:
        return {row.id: row.digest for row in connection.execute(theirs)}


def delete_patient(database: Database, patient: int, reader: str, seen: Collection[int] | None = None) -> int:
    """Erase all that the records hold of a patient, with their copies of the photographs. Sources are left alone.

    `seen` are the photographs that the patient had when the user was asked.
    Returns how many unclaimed documents bear their ID and stay, as they may be somebody else's.
    """
    their_visits = select(visits.c.id).where(visits.c.patient == patient)
    theirs = select(sightings).join(photographs).where(photographs.c.visit.in_(their_visits)).subquery()
    new = theirs.c.fingerprint.not_in(select(deleted.c.fingerprint))
    fingerprints = select(theirs.c.fingerprint).where(theirs.c.fingerprint != "", new).distinct()
    # Entries about a photograph that is another patient's now go with that photograph.
    its_visit = select(photographs.c.visit).where(photographs.c.id == audit.c.photograph)
    with database.writing() as connection:
        photos = photographs_of(database, patient)
        if seen is not None and photos.keys() != set(seen):
            raise RecordsError(tr("Nothing was deleted: this patient's photographs have just changed."))
        digests = {*photos.values(), *connection.scalars(select(theirs.c.digest))}
        digests |= erase_documents_of(database, patient)
        left = len(strays_of(database, patient))
        _forget_own_folder(database, connection.scalar(select(patients.c.label).filter_by(id=patient)))
        connection.execute(insert(deleted).from_select(["fingerprint"], fingerprints))
        followed = update(audit).where(audit.c.visit.in_(their_visits), its_visit.exists())
        connection.execute(followed.values(visit=its_visit.scalar_subquery()))
        for table in OF_VISIT_AND_PATIENT:  # also those in a visit that is another patient's now
            connection.execute(delete(table).filter_by(patient=patient))
        note_removal(connection, connection.scalars(their_visits).all())
        connection.execute(delete(patients).where(patients.c.id == patient))
        log(database, None, reader, "deleted patient")
    release(database, digests)
    database.erase_old_pages()
    return left


def _forget_own_folder(database: Database, label: str | None) -> None:
    sources = load_workstation(database).sources
    others = [each for each in sources if not label or label != PurePath(os.fsdecode(each.anchor)).name]
    if len(others) < len(sources):
        save_settings(database, sources=others)


def _visit_key(patient: int, date: datetime.date | None, occasion: str) -> dict[str, object]:
    return {"patient": patient, "date": date.isoformat() if date else "", "occasion": printable(occasion)}
