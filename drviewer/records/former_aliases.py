"""Take an identity from a patient when its photographs have left, and keep it until that filing is reversed."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import delete, insert, select, update

from drviewer.intake.files import examine
from drviewer.records.database import Database
from drviewer.records.labels import known_as
from drviewer.records.patients import identity_key
from drviewer.records.schema import aliases, former_aliases, patients, visits
from drviewer.records.visit import Visit
from drviewer.records.visits import patient_visits
from drviewer.records.worklist import refresh

Alias = dict[str, Any]


def identities_in(database: Database, visit: Visit) -> set[str]:
    """The keys under which its photographs came. DICOM's own tags still tell after a change of date or visit."""
    named = [examine(photo.fetch()).identity for photo in visit.photos if photo.instance is not None]
    keys = {identity_key(who.patient, who.scope) for who in named if who and who.patient}
    if len(named) < len(visit.photos) or not keys:
        keys.add(filed_as(database, visit.id))
    return keys


def filed_as(database: Database, visit: int) -> str:
    with database.reading() as connection:
        return connection.scalar(select(visits.c.filed_as).filter_by(id=visit)) or ""


def drop_unused_aliases(database: Database, patient: int, keys: set[str], heir: int) -> None:
    """They do not follow the photographs, as the camera may have had a third person's name."""
    for visit in patient_visits(database, patient):
        if visit.photos:
            keys = keys - identities_in(database, visit)
    take_aliases(database, patient, keys, heir)


def take_aliases(database: Database, patient: int, keys: Collection[str], heir: int) -> list[Alias]:
    """With the name that one of them gave the patient. `heir` is the visit that has their photographs now."""
    with database.writing() as connection:
        in_order = select(aliases).order_by(*aliases.primary_key)
        theirs = connection.execute(in_order.filter_by(patient=patient)).mappings()
        taken = [dict(alias) for alias in theirs if identity_key(alias["label"], alias["scope"]) in keys]
        for alias in taken:
            connection.execute(delete(aliases).filter_by(label=alias["label"], scope=alias["scope"]))
            name = None
            if alias["gave_name"] and not alias["merges"]:
                name = connection.scalar(select(patients.c.name).filter_by(id=patient))
                connection.execute(update(patients).filter_by(id=patient).values(name=None))
            connection.execute(insert(former_aliases).values(visit=heir, patient=patient, alias=alias, name=name))
        if taken:
            _refresh_patient(database, patient)
    return taken


def return_aliases(database: Database, numbers: Collection[int]) -> list[Alias]:
    """By their numbers among the former ones. One that has since become a patient of its own stays so."""
    returned = []
    with database.writing() as connection:
        chosen = delete(former_aliases).where(former_aliases.c.id.in_(numbers))
        for former in connection.execute(chosen.returning(former_aliases)).all():
            key = {"label": former.alias["label"], "scope": former.alias["scope"]}
            connection.execute(delete(aliases).filter_by(**key))
            if key["scope"] not in known_as(database, key["label"]):
                connection.execute(insert(aliases).values(former.alias))
                connection.execute(update(patients).filter_by(id=former.patient, name=None).values(name=former.name))
                _refresh_patient(database, former.patient)
                returned.append(former.alias)
    return returned


def _refresh_patient(database: Database, patient: int) -> None:
    for visit in patient_visits(database, patient):
        if visit.photos:
            refresh(database, visit.id)
