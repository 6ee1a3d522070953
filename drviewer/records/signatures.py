"""Sign, amend and reopen a visit."""

import datetime
from collections.abc import Collection
from typing import Literal

from sqlalchemy import delete, insert, update

from drviewer.clinical import arbitration, signing
from drviewer.clinical.arbitration import Reading
from drviewer.clinical.assurance import needs_second_reading
from drviewer.clinical.grades import ICDR
from drviewer.clinical.outcomes import Outcome
from drviewer.clinical.signing import Obstacle
from drviewer.records import stored
from drviewer.records.audit import log
from drviewer.records.corrections import save_correction
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError
from drviewer.records.refusals import lack_text, refuse
from drviewer.records.schema import corrections, photographs, readings, signatures
from drviewer.records.sources import is_in_place, note_missing
from drviewer.records.values import ANYONE, NO_CORRECTION, Correction, PhotoRecord, Signature, SignedPhoto
from drviewer.records.visit import Visit
from drviewer.records.visits import load_visit
from drviewer.records.worklist import refresh
from drviewer.translation import tr

Cause = Literal["added", "refiled", "back"]


def obstacle_to_signing(visit: Visit, reading: Reading, reader: str, shown: Collection[int]) -> Obstacle | None:
    """`shown` are the photographs that the reader has had on screen."""
    if queued := [photo for photo in visit.photos if photo.is_queued]:
        return Obstacle("analysis", queued[0].id)
    draft = visit.draft(reading, reader)
    opinions = [draft.opinions(photo) for photo in visit.photos]
    return signing.obstacle_to_signing(opinions, draft.result, shown, visit.is_blind(reading))


def obstacle_text(visit: Visit, obstacle: Obstacle) -> str:
    photo = visit.photo(obstacle.photo)
    assert photo is not None
    return lack_text(obstacle.lack, photo.name)


def sign(database: Database, seen: Visit, reading: Reading, reader: str, shown: Collection[int]) -> Signature:
    """Sign the visit exactly as the reader saw it."""
    refuse(seen.refusal_to_read(reading, reader))
    for photo in seen.photos:  # before the transaction: a slow drive must not hold up other readers
        if photo.availability == "ready" and not is_in_place(photo):
            note_missing(database, photo)
    with database.writing() as connection:
        visit = load_visit(database, seen.id, whole=False)
        if _content(visit) != _content(seen):
            raise RecordsError(tr("This visit has just changed. Look at it again before you sign."))
        if obstacle := obstacle_to_signing(visit, reading, reader, shown):
            raise RecordsError(obstacle_text(visit, obstacle))
        draft = visit.draft(reading, reader)
        result = draft.result
        photos = tuple(_signed(photo, draft.correction(photo)) for photo in visit.photos)
        now = datetime.datetime.now().astimezone()
        is_sent_on = reading == 1 and needs_second_reading(result, (p.fingerprint for p in visit.photos), visit.policy)
        signature = Signature(
            reading=reading, reader=reader, time=now, result=result, photos=photos, second_reading=is_sent_on
        )
        statement = insert(signatures).values(visit=visit.id, signature=stored.pack_signature(signature))
        _put_in_force(database, visit, signature, connection.execute(statement.returning(signatures.c.id)).scalar_one())
        _replace_drafts(database, signature)
        connection.execute(update(photographs).where(photographs.c.visit == visit.id).values(ever_signed=True))
        amended = any(earlier.reading == reading for earlier in visit.signatures)
        grades = [level.grade if result.scheme == ICDR.name else level.code for level in result.levels]
        log(
            database,
            visit.id,
            reader,
            "signed",
            reading,
            amended=amended,
            outcome=result.outcome,
            grades=grades,
            due=visit.due_date(draft),
        )
        refresh(database, visit.id)
    return signature


def amend(database: Database, visit: int, reading: Reading, reader: str, reason: str) -> None:
    """Open a signed reading for changes, or a third one to settle a dispute. What is signed stands meanwhile."""
    if not reason.strip():
        raise RecordsError(tr("An amendment needs a reason."))
    with database.writing():
        loaded = load_visit(database, visit, whole=False)
        refuse(arbitration.refusal_to_amend(reading, reader, loaded.signers, loaded.history, loaded.disputed))
        if reading != 3 and reading not in loaded.in_force:
            raise RecordsError(tr("This reading is not signed."))
        _open_reading(database, loaded, reading)
        log(database, visit, reader, "amending", reading, reason=reason)
        refresh(database, visit)


def discard_amendment(database: Database, visit: int, reader: str) -> None:
    """Any reader may, so that an amendment that was left open holds nobody up. The audit trail keeps its edits."""
    refuse(None if reader else "no reader")
    with database.writing() as connection:
        loaded = load_visit(database, visit, whole=False)
        if loaded.outdated or not loaded.amending:
            raise RecordsError(tr("The photographs have changed since the signature, so it must be signed again."))
        connection.execute(delete(readings).filter_by(visit=visit, signature=None))
        connection.execute(update(readings).filter_by(visit=visit).values(amending=False))
        of_photos = corrections.c.photograph.in_([photo.id for photo in loaded.photos])
        drafts = corrections.c.reading.in_(loaded.amending) & (corrections.c.reader != ANYONE)
        connection.execute(delete(corrections).where(of_photos, drafts))
        log(database, visit, reader, "discarded")
        refresh(database, visit)


def refuse_in_dispute(visit: Visit) -> None:
    """Before a photograph leaves it, and takes a reader's finding out of the dispute."""
    if visit.holds_second_opinion and 3 not in visit.in_force:
        raise RecordsError(tr("Settle or sign this visit's two readings before you refile a photograph."))


def reopen(database: Database, visit: int, reader: str, cause: Cause, file: str = "") -> None:
    """Call it before a visit's photographs change, as a signature covers only those that were signed."""
    with database.writing() as connection:
        if connection.execute(readings.select().where(readings.c.visit == visit)).first() is None:
            return
        loaded = load_visit(database, visit, whole=False)
        if loaded.holds_second_opinion:
            # Or a late photograph would rid the first reader of the others.
            _open_reading(database, loaded, loaded.last_word, outdated=True)
        else:
            connection.execute(delete(readings).where(readings.c.visit == visit))
        log(database, visit, reader, "reopened", cause=cause, file=file)


def _content(visit: Visit) -> object:
    """The photographs are there for a restored backup, which can bring the same numbers for another patient."""
    return visit.revision, visit.policy, [(photo.id, photo.fingerprint) for photo in visit.photos]


def _signed(photo: PhotoRecord, correction: Correction) -> SignedPhoto:
    model = photo.findings
    assert model is not None
    return SignedPhoto(photo.id, correction, model.grade, model.referable, model.models, model.calibration)


def _open_reading(database: Database, visit: Visit, reading: Reading, **flags: bool) -> None:
    key = {"visit": visit.id, "reading": reading}
    with database.writing() as connection:
        opened = update(readings).filter_by(**key).values(amending=True, **flags)
        if not connection.scalar(opened.returning(readings.c.visit)):
            connection.execute(insert(readings).values(**key, amending=True, **flags))


def _put_in_force(database: Database, visit: Visit, signature: Signature, number: int) -> None:
    reading = signature.reading
    ended = {reading, 3}  # a third reading that was only begun is about signatures that no longer stand
    second = visit.signed.get(2)
    if reading == 1 and second and not second.as_signed and second.result.outcome == Outcome.RETAKE:
        ended.add(2)  # an earlier release's, which lacks what this reader has now seen to
    of_visit = readings.c.visit == visit.id
    with database.writing() as connection:
        connection.execute(delete(readings).where(of_visit, readings.c.reading.in_(ended)))
        connection.execute(insert(readings).values(visit=visit.id, reading=reading, signature=number))
        if reading == 3:
            connection.execute(update(readings).where(of_visit).values(amending=False, outdated=False))


def _replace_drafts(database: Database, signature: Signature) -> None:
    """The last word on a photograph stays with it, for amendments and for wherever it is refiled."""
    ended = {1: (1, 3), 2: (2, 3), 3: (1, 2, 3)}[signature.reading]
    of_photos = corrections.c.photograph.in_(signature.corrections)
    with database.writing() as connection:
        connection.execute(delete(corrections).where(of_photos, corrections.c.reading.in_(ended)))
    for photo, correction in signature.corrections.items():
        if signature.reading != 2 and correction != NO_CORRECTION:
            save_correction(database, photo, 1, ANYONE, correction)
