"""The visits that wait for the archive. Any number of windows may serve them, as each claims one for a while."""

import hashlib
import secrets
import time
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, insert, select, update

from drviewer.records.audit import log
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError
from drviewer.records.schema import clock, outbox, patients, visits
from drviewer.records.settings import load_clinic
from drviewer.records.visit import Visit
from drviewer.records.visits import load_photos, load_visit, load_visits
from drviewer.translation import tr

CLAIM_SECONDS = 300  # after this long with no sign of life, another worker takes over
_PAUSE_MINUTES = (1, 2, 5, 15, 30)  # after each try that failed; the last is repeated

_SENDINGS = (
    select(outbox, visits.c.date, patients.c.label.label("patient"), patients.c.name)
    .select_from(outbox.join(visits).join(patients))
    .order_by(outbox.c.id)
)


class Sending(NamedTuple):
    id: int
    visit: int
    reader: str
    basis: str
    seed: str
    stored: list[str]
    tries: int
    due: int | None
    claim: str | None
    problem: str  # of the last try
    date: str
    patient: str
    name: str | None


def still_stands(database: Database, sending: Sending, visit: Visit) -> bool:
    """Whether the visit still says what the user sent, of the same patient."""
    return visit.is_signed and _basis(database, visit) == sending.basis


def queue_sending(database: Database, seen: Visit, reader: str) -> None:
    """A visit that waits already is tried at once."""
    with database.writing() as connection:
        if lack := load_clinic(database).lack_of_archive:
            raise RecordsError(lack)
        visit = load_visit(database, seen.id, whole=False)
        basis = _basis(database, visit)
        if not visit.is_signed or basis != _basis(database, seen):
            raise RecordsError(tr("This visit has just changed. Look at it again."))
        connection.execute(delete(outbox).where(outbox.c.visit == visit.id, outbox.c.basis != basis))
        if waiting := connection.scalar(select(outbox.c.id).filter_by(visit=visit.id)):
            try_now(database, waiting)
            return
        fresh = {"seed": secrets.token_hex(16), "stored": [], "tries": 0, "due": _now(), "problem": ""}
        connection.execute(insert(outbox).values(visit=visit.id, reader=reader, basis=basis, **fresh))


def sendings(database: Database) -> list[Sending]:
    with database.reading() as connection:
        return [Sending(**row) for row in connection.execute(_SENDINGS).mappings()]


def is_due(sending: Sending) -> bool:
    return sending.due is not None and sending.due <= _now()


def claim_next(database: Database) -> Sending | None:
    """The condition is in the update itself, so that of two workers only one succeeds."""
    claim = secrets.token_hex(8)
    with database.writing() as connection:
        due = outbox.c.due <= _now()
        for number in connection.scalars(select(outbox.c.id).where(due).order_by(outbox.c.id)).all():
            taken = update(outbox).where(outbox.c.id == number, due).values(claim=claim, due=_now() + CLAIM_SECONDS)
            if connection.scalar(taken.returning(outbox.c.id)):
                return Sending(**connection.execute(_SENDINGS.where(outbox.c.id == number)).mappings().one())
    return None


def claimed_visit(database: Database, sending: Sending) -> Visit | None:
    """As it is now. None if the claim is lost: the sending was withdrawn, or another worker has it."""
    with database.reading() as connection:
        number = connection.scalar(select(outbox.c.visit).where(_is_claimed(sending)))
        return None if number is None else load_visit(database, number, whole=False)


def note_progress(database: Database, sending: Sending, stored: list[str]) -> None:
    """Renews the claim."""
    _change(database, sending, stored=stored, due=_now() + CLAIM_SECONDS)


def note_part(database: Database, sending: Sending, seen: Visit, archive: str, count: int, total: int) -> None:
    """The archive keeps what it got before a try stopped. A visit that was merged away leaves this to its heir."""
    with database.writing():
        left = [visit.id for visit in load_visits(database, [seen.id], whole=False)]
        heirs = [photo.visit for photo in load_photos(database, [photo.id for photo in seen.photos], whole=False)]
        for visit in (left or heirs)[:1]:
            log(database, visit, sending.reader, "sent in part", archive=archive, count=count, total=total)


def postpone(database: Database, sending: Sending, problem: str) -> None:
    pause = 60 * _PAUSE_MINUTES[min(sending.tries, len(_PAUSE_MINUTES) - 1)]
    _change(database, sending, claim=None, due=_now() + pause, tries=sending.tries + 1, problem=problem)


def hold(database: Database, sending: Sending, problem: str) -> None:
    """Trying again will not help until a person has acted."""
    _change(database, sending, claim=None, due=None, tries=sending.tries + 1, problem=problem)


def put_back(database: Database, sending: Sending) -> None:
    """Its worker is stopping, so the next need not wait for the claim to run out."""
    _change(database, sending, claim=None, due=_now())


def finish(database: Database, sending: Sending, archive: str, without: list[str]) -> None:
    """`without` names the kinds of object that the archive does not accept."""
    with database.writing() as connection:
        if visit := connection.scalar(delete(outbox).where(_is_claimed(sending)).returning(outbox.c.visit)):
            log(database, visit, sending.reader, "sent", archive=archive, without=without)


def try_now(database: Database, number: int) -> None:
    with database.writing() as connection:
        connection.execute(update(outbox).filter_by(id=number).values(due=_now()))


def withdraw(database: Database, number: int) -> None:
    with database.writing() as connection:
        connection.execute(delete(outbox).filter_by(id=number))


def _change(database: Database, sending: Sending, **values: object) -> None:
    with database.writing() as connection:
        connection.execute(update(outbox).where(_is_claimed(sending)).values(values))


def _is_claimed(sending: Sending) -> ColumnElement[bool]:
    return (outbox.c.id == sending.id) & (outbox.c.claim == sending.claim)


def _basis(database: Database, visit: Visit) -> str:
    """A restore changes it too, as a backup may hold a sending that was withdrawn since."""
    with database.reading() as connection:
        restored = connection.scalar(select(clock.c.last_restore))
    signed = [(reading, signature.time.isoformat()) for reading, signature in sorted(visit.in_force.items())]
    return hashlib.sha256(repr((visit.patient_id, str(visit.date), signed, restored)).encode()).hexdigest()[:32]


def _now() -> int:
    return int(time.time())
