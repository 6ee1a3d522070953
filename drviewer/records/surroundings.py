"""What the window shows beside a visit."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, exists, select

from drviewer.records.cameras import cameras_of
from drviewer.records.database import Database
from drviewer.records.documents import Document, documents_of
from drviewer.records.labels import KEYS
from drviewer.records.progression import last_photographs
from drviewer.records.schema import documents, filings, photographs
from drviewer.records.values import PhotoRecord
from drviewer.records.visit import Visit
from drviewer.records.visits import load_visit

_OTHERS = photographs.alias("others")
_TWINS = select(photographs.c.id).where(
    photographs.c.visit == bindparam("visit"),
    photographs.c.fingerprint != "",
    exists().where(
        _OTHERS.c.fingerprint == photographs.c.fingerprint,
        _OTHERS.c.page == photographs.c.page,
        _OTHERS.c.visit != photographs.c.visit,
    ),
)
_FILED = select(filings.c.change).where(filings.c.visit == bindparam("visit"))
_NAMED = (
    select(documents.c.id).join(KEYS, KEYS.c.label == documents.c.label).where(KEYS.c.patient == bindparam("patient"))
)


class Surroundings(NamedTuple):
    """What can change while the visit itself does not."""

    twins: frozenset[int] = frozenset()  # its photographs that another visit holds too
    documents: tuple[Document, ...] = ()
    can_reverse: bool = False


class OpenedVisit(NamedTuple):
    visit: Visit
    surroundings: Surroundings
    cameras: Mapping[int, int]  # by photograph
    last_photographs: Sequence[PhotoRecord]


def load_opened(database: Database, number: int) -> OpenedVisit:
    with database.reading():
        visit = load_visit(database, number)
        cameras = cameras_of(database, [photo.id for photo in visit.photos])
        earlier = last_photographs(database, visit.last_visit) if visit.last_visit else []
        return OpenedVisit(visit, surroundings_of(database, visit), cameras, earlier)


def surroundings_of(database: Database, visit: Visit) -> Surroundings:
    """Most patients have no document, and then a server is asked once."""
    wanted = {"visit": visit.id, "patient": visit.patient_id}
    twins, filed, named = database.gather([_TWINS, _FILED, _NAMED], wanted)
    theirs = documents_of(database, visit.patient_id) if named else []
    return Surroundings(frozenset(row.id for row in twins), tuple(theirs), bool(filed))
