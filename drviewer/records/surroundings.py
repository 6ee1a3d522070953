"""What the window shows beside a visit, and that can change while the visit itself does not."""

from typing import NamedTuple

from drviewer.records.database import Database
from drviewer.records.documents import Document, documents_of
from drviewer.records.reversal import can_reverse
from drviewer.records.sources import twins_in
from drviewer.records.visit import Visit


class Surroundings(NamedTuple):
    twins: frozenset[int] = frozenset()  # its photographs that another visit holds too
    documents: tuple[Document, ...] = ()
    can_reverse: bool = False


def surroundings_of(database: Database, visit: Visit) -> Surroundings:
    with database.reading():
        documents = tuple(documents_of(database, visit.patient_id))
        return Surroundings(twins_in(database, visit), documents, can_reverse(database, visit.id))
