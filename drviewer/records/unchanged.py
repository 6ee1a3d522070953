"""Make a change only if what the user acted on still holds. A dialog can be open for minutes while others work."""

from collections.abc import Iterator
from contextlib import contextmanager

from drviewer.records.database import Database
from drviewer.records.errors import RecordsError
from drviewer.records.visit import Visit
from drviewer.records.visits import load_visit, load_visits
from drviewer.records.worklist import Row
from drviewer.translation import tr


@contextmanager
def as_filed(database: Database, *seen: Visit) -> Iterator[None]:
    """Each visit has the patient, the date and the photographs that it had. Results and grades may have come."""
    with database.writing():
        now = load_visits(database, [visit.id for visit in seen], whole=False)
        _require(list(map(_filing, now)) == list(map(_filing, seen)))
        yield


@contextmanager
def as_listed(database: Database, seen: Row) -> Iterator[None]:
    """The referral or recall is the same patient's, and at the same stage."""
    with database.writing():
        visit = load_visit(database, seen.id, whole=False)
        _require(visit.patient_id == seen.patient_id)
        _require(seen.follow_up is not None and visit.stage == seen.follow_up.stage)
        yield


def _filing(visit: Visit) -> object:
    return visit.patient_id, visit.date, {photo.id: photo.filed_eye for photo in visit.photos}


def _require(holds: bool) -> None:
    if not holds:
        raise RecordsError(tr("This visit has just changed. Look at it again."))
