"""Filing by hand: move photographs, and merge or split visits and patients. Each can be reversed."""

import datetime
from collections.abc import Collection, Mapping

from msgspec.structs import replace
from sqlalchemy import insert, select, update

from drviewer.clinical.eyes import Eye
from drviewer.records.audit import log
from drviewer.records.corrections import withdraw_words, without_set_aside
from drviewer.records.database import Database
from drviewer.records.documents import doubt_documents
from drviewer.records.errors import RecordsError
from drviewer.records.former_aliases import drop_unused_aliases, filed_as, identities_in, take_aliases
from drviewer.records.patients import latest_visit, new_patient, new_visit, remove_if_empty, tidy
from drviewer.records.reversal import reversible
from drviewer.records.schema import OF_VISIT_AND_PATIENT, aliases, patients, photographs, visits
from drviewer.records.signatures import refuse_in_dispute, reopen
from drviewer.records.values import SPLIT_OFF
from drviewer.records.visit import Visit
from drviewer.records.visits import NoSuchRecordError, load_photo, load_visit, patient_visits
from drviewer.records.worklist import refresh
from drviewer.translation import tr


def refile(
    database: Database, eyes: Mapping[int, Eye | None], reader: str, patient: int | str, date: datetime.date | None
) -> int:
    """File photographs of one visit, each as the eye given, under a patient's number or a new label.

    Returns their visit.
    """
    with database.writing():
        old = _visit_of(database, eyes)
        patient = _patient(database, patient)
        occasion = "" if date else old.occasion
        visit = old.id if (patient, date) == (old.patient_id, old.date) else None
        visit = visit or latest_visit(database, patient, date, occasion) or new_visit(database, patient, date, occasion)
        _move(database, old, visit, eyes, reader)
    return visit


def merge_visits(database: Database, visit: int, into: int, reader: str) -> None:
    with database.writing():
        old = load_visit(database, visit, whole=False)
        _move(database, old, into, {photo.id: photo.filed_eye for photo in old.photos}, reader)


def split_visit(database: Database, photos: Collection[int], reader: str, date: datetime.date | None) -> int:
    """Make another visit of the same patient from some photographs. Returns it."""
    with database.writing():
        old = _visit_of(database, photos)
        if len(photos) == len(old.photos):
            raise RecordsError(tr("Some photographs must stay in this visit."))
        visit = new_visit(database, old.patient_id, date, f"{SPLIT_OFF}{min(photos)}")
        _move(database, old, visit, {photo.id: photo.filed_eye for photo in old.photos if photo.id in photos}, reader)
    return visit


def merge_patients(database: Database, patient: int, into: int, reader: str) -> None:
    """Their visits stay apart and signed. Later files of either go to the one who is left."""
    if patient == into:
        raise RecordsError(tr("Choose another patient."))
    with database.writing() as connection:
        for each in (patient, into):
            _require_on_record(database, each)
        moved = [visit.id for visit in patient_visits(database, patient)]
        with reversible(database, moved):
            old = connection.execute(select(patients).filter_by(id=patient)).one()
            connection.execute(
                update(aliases).filter_by(patient=patient).values(patient=into, merges=aliases.c.merges + 1)
            )
            if old.assigned:
                connection.execute(
                    insert(aliases).values(label=old.label, scope=old.scope, patient=into, details=old.details)
                )
            for table in OF_VISIT_AND_PATIENT:
                theirs = update(table).where(table.c.visit.in_(moved)).filter_by(patient=patient)
                connection.execute(theirs.values(patient=into))
            _give_visits(database, moved, into, reader)
            remove_if_empty(database, patient)


def split_patient(database: Database, visit: int, label: str, reader: str) -> None:
    """Make a new patient of one visit, which stays signed."""
    with database.writing() as connection, reversible(database, [visit]):
        old = load_visit(database, visit, whole=False)
        patient = _patient(database, label)
        _give_visits(database, [visit], patient, reader)
        doubt_documents(database, old)
        # If this undoes a merge, later files of that identity follow the visit.
        for alias in take_aliases(database, old.patient_id, [filed_as(database, visit)], visit):
            connection.execute(insert(aliases).values(alias | {"patient": patient, "gave_name": False}))
        drop_unused_aliases(database, old.patient_id, identities_in(database, old), visit)
        refresh(database, visit)
        remove_if_empty(database, old.patient_id)


def _patient(database: Database, patient: int | str) -> int:
    if isinstance(patient, int):
        _require_on_record(database, patient)
        return patient
    if not patient.strip():
        raise RecordsError(tr("A patient needs a name or a number."))
    return new_patient(database, patient.strip())


def _require_on_record(database: Database, patient: int) -> None:
    with database.reading() as connection:
        if connection.scalar(select(patients.c.id).filter_by(id=patient)) is None:
            raise NoSuchRecordError(tr("This patient is no longer in the records."))


def _visit_of(database: Database, photos: Collection[int]) -> Visit:
    numbers = {load_photo(database, photo, whole=False).visit for photo in photos}
    if len(numbers) != 1:
        raise RecordsError(tr("Choose photographs of one visit."))
    return load_visit(database, numbers.pop(), whole=False)


def _give_visits(database: Database, moved: Collection[int], patient: int, reader: str) -> None:
    with database.writing() as connection:
        connection.execute(update(visits).where(visits.c.id.in_(moved)).values(patient=patient))
        connection.execute(update(photographs).where(photographs.c.visit.in_(moved)).values(filed_by_hand=True))
    for visit in moved:
        log(database, visit, reader, "other patient")  # it names nobody, so that deleting one leaves nothing of them
        refresh(database, visit)


def _move(database: Database, old: Visit, visit: int, eyes: Mapping[int, Eye | None], reader: str) -> None:
    chosen = [photo for photo in old.photos if photo.id in eyes]
    photos = [photo for photo in chosen if visit != old.id or eyes[photo.id] not in (photo.filed_eye, photo.eye)]
    if not photos:
        return
    refuse_in_dispute(old)
    new = load_visit(database, visit, whole=False)
    dates = (old.date, new.date) if old.patient_id == new.patient_id else None
    forget_set_aside = without_set_aside("other patient")
    with database.writing() as connection, reversible(database, [old.id, visit]):
        for touched in dict.fromkeys((old.id, visit)):
            reopen(database, touched, reader, "refiled")
        for photo in photos:
            eye = eyes[photo.id]
            connection.execute(
                update(photographs).filter_by(id=photo.id).values(visit=visit, eye=eye, filed_by_hand=True)
            )
            if visit != old.id:
                withdraw_words(
                    database, photo, lambda said: replace(forget_set_aside(said), absent_eye=None, recall=None)
                )
            log(
                database, old.id, reader, "refiled", photo=photo.id, number=photo.id, dates=dates, eyes=(photo.eye, eye)
            )
        if old.patient_id != new.patient_id:
            doubt_documents(database, old)
            drop_unused_aliases(database, old.patient_id, identities_in(database, old), visit)
        refresh(database, visit)
        tidy(database, old.id, visit)
