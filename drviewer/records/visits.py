"""Load visits and photographs."""

import datetime
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from sqlalchemy import func, select

from drviewer.clinical.policy import Policy
from drviewer.records import stored
from drviewer.records.background import NUMBERS, Background, grouped
from drviewer.records.database import Database
from drviewer.records.errors import DamagedRecordsError, RecordsError, decoding
from drviewer.records.schema import (
    analyses,
    corrections,
    patients,
    photographs,
    readings,
    sightings,
    signatures,
    visits,
)
from drviewer.records.settings import POLICY, settings_from
from drviewer.records.values import Correction, PhotoRecord, Signature
from drviewer.records.visit import Visit
from drviewer.translation import tr

CHUNK = 500  # visits in one query

# Built once: building a statement takes longer than running it.
_VISITS = (
    select(
        *visits.c["id", "patient", "date", "occasion", "revision"], *patients.c["label", "name", "assigned", "details"]
    )
    .join(patients)
    .where(visits.c.id.in_(NUMBERS))
)
_SIGNATURES = (
    select(*signatures.c["id", "visit", "signature", "signer"])
    .where(signatures.c.visit.in_(NUMBERS))
    .order_by(signatures.c.id)
)
_READINGS = select(readings).where(readings.c.visit.in_(NUMBERS)).order_by(*readings.primary_key)
_PHOTOS = select(photographs).order_by(photographs.c.id)
_CORRECTIONS = select(corrections).order_by(*corrections.primary_key)
_OF_VISITS = (
    _VISITS,
    _SIGNATURES,
    _READINGS,
    _PHOTOS.where(photographs.c.visit.in_(NUMBERS)),
    _CORRECTIONS.join(photographs).where(photographs.c.visit.in_(NUMBERS)),
    POLICY,
    *Background.QUERIES,
)
_OF_PHOTOS = (_PHOTOS.where(photographs.c.id.in_(NUMBERS)), _CORRECTIONS.where(corrections.c.photograph.in_(NUMBERS)))
_DETAILS = select(*analyses.c["photograph", "details"]).where(analyses.c.photograph.in_(NUMBERS))
_THUMBNAILS = select(*analyses.c["photograph", "thumbnail"]).where(analyses.c.photograph.in_(NUMBERS))


class NoSuchRecordError(RecordsError):
    """Another window has deleted it, or has restored a backup."""


def load_visit(database: Database, visit: int, whole: bool = True) -> Visit:
    """Without `whole`, findings that no reader has marked lack their lesions and heatmaps, and load much faster."""
    for loaded in load_visits(database, [visit], whole):
        return loaded
    raise NoSuchRecordError(tr("This visit is no longer in the records."))


def load_visits(database: Database, numbers: Sequence[int], whole: bool = True) -> Iterator[Visit]:
    """In the order given, without those that are gone."""
    for start in range(0, len(numbers), CHUNK):
        chunk = numbers[start : start + CHUNK]
        with database.reading(), decoding(tr("A visit cannot be opened")):
            loaded = _load_visits(database, chunk, whole)
        yield from (loaded[number] for number in chunk if number in loaded)


def sound_visits(database: Database, numbers: Sequence[int]) -> dict[int, Visit]:
    """Without their lesions, and without those whose records are damaged."""
    try:
        return {visit.id: visit for visit in load_visits(database, numbers, whole=False)}
    except DamagedRecordsError:
        singly = numbers if len(numbers) > 1 else ()
        return {number: visit for number in singly for visit in sound_visits(database, [number]).values()}


def load_photo(database: Database, photo: int, whole: bool = True) -> PhotoRecord:
    for loaded in load_photos(database, [photo], whole):
        return loaded
    raise NoSuchRecordError(tr("This photograph is no longer in the records."))


def load_photos(database: Database, numbers: Sequence[int], whole: bool = True) -> Iterator[PhotoRecord]:
    for start in range(0, len(numbers), CHUNK):
        with database.reading(), decoding(tr("A photograph's record cannot be opened")):
            rows, correction_rows = database.gather(_OF_PHOTOS, {"numbers": list(numbers[start : start + CHUNK])})
            loaded = list(_load_photos(database, rows, correction_rows, whole, ()))
        yield from loaded


def patient_visits(database: Database, patient: int) -> list[Visit]:
    """Oldest first, without their lesions."""
    with database.reading() as connection:
        numbers = connection.scalars(
            select(visits.c.id).where(visits.c.patient == patient).order_by(visits.c.date, visits.c.id)
        )
        return list(load_visits(database, list(numbers), whole=False))


def entered_details(database: Database, visit: int) -> dict[str, Any]:
    """As they are stored, with None for what was cleared."""
    rows, *behind = database.gather([_VISITS, *Background.QUERIES], {"numbers": [visit]})
    return Background(behind).entered(rows[0])


def newest_photo(database: Database) -> PhotoRecord | None:
    """Of those that this computer has taken in, as a clinic may have several cameras."""
    with database.reading() as connection:
        own = select(func.max(sightings.c.photograph)).filter_by(workstation=database.workstation)
        number = connection.scalar(own)
        return None if number is None else load_photo(database, number, whole=False)


def thumbnails(database: Database, photos: Collection[int]) -> dict[int, bytes]:
    """Of those that have one."""
    (rows,) = database.gather([_THUMBNAILS], {"numbers": list(photos)})
    return {row.photograph: row.thumbnail for row in rows if row.thumbnail}


def _signature(row: Any) -> Signature:
    """A server notes who signed, and its word counts."""
    signature = stored.unpack_signature(row.signature)
    return replace(signature, reader=row.signer) if row.signer else signature


def _load_visits(database: Database, numbers: Sequence[int], whole: bool) -> dict[int, Visit]:
    answers = database.gather(_OF_VISITS, {"numbers": list(numbers)})
    rows, signature_rows, reading_rows, photo_rows, correction_rows, policy_rows, *behind = answers
    signed: dict[int, dict[int, Signature]] = defaultdict(dict)
    for row in signature_rows:
        signed[row.visit][row.id] = _signature(row)
    readings_of = grouped(reading_rows, "visit")
    marked = {p.id for each in signed.values() for s in each.values() for p in s.photos if p.correction.marks}
    photos_of = grouped(_load_photos(database, photo_rows, correction_rows, whole, marked), "visit")
    policy = settings_from(policy_rows, Policy)
    background = Background(behind)
    return {
        row.id: Visit(
            id=row.id,
            patient_id=row.patient,
            patient=row.label,
            name=row.name,
            assigned=row.assigned,
            date=datetime.date.fromisoformat(row.date) if row.date else None,
            occasion=row.occasion,
            revision=row.revision,
            photos=tuple(sorted(photos_of[row.id], key=lambda photo: photo.eye or "unknown")),
            signatures=tuple(signed[row.id].values()),
            in_force={each.reading: signed[row.id][each.signature] for each in readings_of[row.id] if each.signature},
            amending=frozenset(each.reading for each in readings_of[row.id] if each.amending),
            outdated=any(each.outdated for each in readings_of[row.id]),
            clinic_policy=policy,
            details=background.details(row),
            steps=background.steps(row),
            last_visit=background.last_visit(row),
        )
        for row in rows
    }


def _load_photos(
    database: Database, rows: Sequence[Any], correction_rows: Sequence[Any], whole: bool, marked: Collection[int]
) -> Iterator[PhotoRecord]:
    """Where a reader has marked lesions, the rules need them, so those photographs are always whole."""
    said: dict[int, dict[tuple[int, str], Correction]] = {row.id: {} for row in rows}
    for row in correction_rows:
        said[row.photograph][row.reading, row.reader] = stored.unpack_correction(row.correction)
    detailed = [
        row.id
        for row in rows
        if row.summary and (whole or row.id in marked or any(each.marks for each in said[row.id].values()))
    ]
    detail_rows = database.gather([_DETAILS], {"numbers": detailed})[0] if detailed else ()
    found = {row.photograph: row.details for row in detail_rows}
    details = {number: found[number] for number in detailed}  # one that is lost is damage, not an eye without lesions
    for row in rows:
        path = Path(os.fsdecode(row.path))
        yield PhotoRecord(
            id=row.id,
            visit=row.visit,
            path=path,
            file=database.store.path(row.digest) if row.digest else path,
            digest=row.digest,
            instance=row.instance,
            page=row.page,
            fingerprint=row.fingerprint,
            filed_eye=row.eye,
            findings=stored.unpack_findings(path, row.page, row.summary, details.get(row.id)) if row.summary else None,
            pending=row.pending,
            trouble=row.trouble,
            ever_signed=row.ever_signed,
            filed_by_hand=row.filed_by_hand,
            blind_grade=row.blind_grade,
            corrections=said[row.id],
            store=database.store,
        )
