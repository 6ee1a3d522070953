"""Enter a patient's details: typed, from a list, or as they come with a photograph."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict
from sqlalchemy import Table, insert, select, update

from drviewer.clinical.details import MEASURED, NO_DETAILS, Details
from drviewer.files import printable
from drviewer.imaging.photograph import Identity
from drviewer.intake.details import ListedPatient
from drviewer.records.audit import log
from drviewer.records.clock import tick
from drviewer.records.combining import combined
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError
from drviewer.records.labels import known_as
from drviewer.records.schema import aliases, measurements, patients, visits
from drviewer.records.visit import Visit
from drviewer.records.visits import entered_details, load_visit, patient_visits
from drviewer.records.worklist import refresh
from drviewer.translation import tr

_ROWS_IN_A_TRANSACTION = 50  # a doctor's edits wait for one
_ROWS_ON_A_SERVER = 3


class ListReport(NamedTuple):
    entered: int
    unknown: list[str]  # patients, as the list calls them
    ambiguous: list[str]  # several patients have this number
    without_visit: list[str]  # no visit fits what was measured, so only the rest was entered


def edit_details(database: Database, seen: Visit, details: Details, reader: str) -> None:
    """Only what differs from `seen` is saved, so that another window's changes stay."""
    with database.writing():
        visit = load_visit(database, seen.id, whole=False)
        if (visit.patient_id, visit.patient) != (seen.patient_id, seen.patient):
            raise RecordsError(tr("This visit has just changed. Look at it again."))
        if not visit.assigned:
            raise RecordsError(tr("Assign these photographs to a patient first (F2)."))
        now = asdict(visit.details)
        wanted = combined(asdict(seen.details), asdict(details), now)
        _enter(database, visit, {name: value for name, value in wanted.items() if value != now[name]}, reader)


def enter_list(database: Database, listed: Iterable[ListedPatient], reader: str) -> ListReport:
    """A list overrules what is on record, but its empty cells clear nothing."""
    rows = list(listed)
    report = ListReport(0, [], [], [])
    entered = 0
    size = _ROWS_ON_A_SERVER if database.is_shared else _ROWS_IN_A_TRANSACTION
    for start in range(0, len(rows), size):
        with database.writing():
            entered += sum(_enter_row(database, row, reader, report) for row in rows[start:][:size])
    return report._replace(entered=entered)


def note_arrival(database: Database, visit: int, who: Identity) -> bool:
    """What comes with a photograph only fills gaps. Returns whether it did, and leaves the refresh to the caller."""
    if who.details == NO_DETAILS or not who.patient:
        return False
    with database.writing() as connection:
        patient = connection.execute(select(visits.c.patient).filter_by(id=visit)).scalar_one()
        if known_as(database, who.patient).get(printable(who.scope)) != patient:
            return False  # it was filed under somebody else by hand
        known = entered_details(database, visit)
        values = {name: value for name, value in msgspec.to_builtins(who.details).items() if name not in known}
        lasting = _keep_measured(database, visit, patient, values)
        if not _add(database, aliases, lasting, label=printable(who.patient), scope=printable(who.scope)):
            _add(database, patients, lasting, id=patient)
    return bool(values)


def _enter_row(database: Database, row: ListedPatient, reader: str, report: ListReport) -> bool:
    namesakes = set(known_as(database, row.patient).values())
    if len(namesakes) != 1:
        (report.ambiguous if namesakes else report.unknown).append(row.patient)
        return False
    theirs = patient_visits(database, namesakes.pop())
    fitting = [visit for visit in theirs if row.date in (None, visit.date)]
    visit = (fitting or theirs)[-1]
    given = {name: getattr(row.details, name) for name in msgspec.to_builtins(row.details)}
    if not fitting and given.keys() & MEASURED:
        report.without_visit.append(row.patient)
        given = {name: value for name, value in given.items() if name not in MEASURED}
    changes = {name: value for name, value in given.items() if value != getattr(visit.details, name)}
    _enter(database, visit, changes, reader)
    return True


def _enter(database: Database, visit: Visit, changes: Mapping[str, object], reader: str) -> None:
    if not changes:
        return
    with database.writing() as connection:
        lasting = _keep_measured(database, visit.id, visit.patient_id, msgspec.to_builtins(changes))
        _add(database, patients, lasting, id=visit.patient_id)
        # Without the values: the entry follows its visit, which may yet turn out to be another patient's.
        log(database, visit.id, reader, "details", names=list(changes))
        if lasting:
            connection.execute(update(visits).filter_by(patient=visit.patient_id).values(revision=tick(connection)))
        refresh(database, visit.id)


def _keep_measured(database: Database, visit: int, patient: int, values: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the rest."""
    if measured := {name: value for name, value in values.items() if name in MEASURED}:
        with database.writing() as connection:
            connection.execute(insert(measurements).values(visit=visit, patient=patient, details=measured))
    return {name: value for name, value in values.items() if name not in MEASURED}


def _add(database: Database, table: Table, values: dict[str, Any], **key: object) -> bool:
    """Returns whether there is such a row."""
    with database.writing() as connection:
        row = connection.execute(select(table.c.details).filter_by(**key)).first()
        if row and values:
            connection.execute(update(table).filter_by(**key).values(details=(row.details or {}) | values))
    return row is not None
