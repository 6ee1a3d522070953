"""What the window shows beside a visit."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from drviewer.records.cameras import cameras_of
from drviewer.records.database import Database
from drviewer.records.documents import Document, documents_of
from drviewer.records.progression import last_photographs
from drviewer.records.reversal import can_reverse
from drviewer.records.sources import twins_in
from drviewer.records.values import PhotoRecord
from drviewer.records.visit import Visit
from drviewer.records.visits import load_visit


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
    with database.reading():
        documents = tuple(documents_of(database, visit.patient_id))
        return Surroundings(twins_in(database, visit), documents, can_reverse(database, visit.id))
