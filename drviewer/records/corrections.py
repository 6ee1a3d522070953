"""A reader's unsigned changes."""

from collections.abc import Callable

from msgspec.structs import replace
from sqlalchemy import delete, insert, update

from drviewer.clinical.arbitration import Reading
from drviewer.clinical.blinding import is_revealed
from drviewer.records import stored
from drviewer.records.audit import log
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError
from drviewer.records.refusals import refuse
from drviewer.records.review import opinions_of
from drviewer.records.schema import corrections, photographs
from drviewer.records.values import NO_CORRECTION, Correction, PhotoRecord
from drviewer.records.visits import NoSuchRecordError, load_photo, load_visit
from drviewer.records.worklist import refresh
from drviewer.translation import tr

Change = Callable[[Correction], Correction]
_NEED_THE_PICTURE = ("grade", "signs", "oedema_risk", "ungradable", "confirmed_eye", "marks")


def correct(
    database: Database, seen: PhotoRecord, reading: Reading, reader: str, change: Change
) -> tuple[Correction, Correction]:
    """Apply `change` to the stored correction, so that another window's edits stay. Returns it before and after."""
    with database.writing() as connection:
        photo = load_photo(database, seen.id, whole=False)
        if (photo.fingerprint, photo.page) != (seen.fingerprint, seen.page):
            raise NoSuchRecordError(tr("This photograph is no longer in the records."))
        visit = load_visit(database, photo.visit, whole=False)
        refuse(visit.refusal_to_read(reading, reader))
        start = visit.starting_point(reading)[photo.id]
        before = photo.corrections.get((reading, reader), start)
        after = change(before)
        if after == before:
            return before, after
        changed = [name for name in Correction.__struct_fields__ if getattr(before, name) != getattr(after, name)]
        _require_picture(photo, after, changed)
        save_correction(database, photo.id, reading, reader, None if after == start else after)
        if photo.blind_grade is None and visit.is_blind(reading) and _reveals(photo, before, after):
            blind_grade = -1 if after.grade is None else after.grade
            connection.execute(update(photographs).where(photographs.c.id == photo.id).values(blind_grade=blind_grade))
        fields = {
            name: (getattr(before, name), getattr(after, name)) for name in changed if name not in ("marks", "scheme")
        }
        pairs = [(before.marks.get(n), after.marks.get(n)) for n in sorted(before.marks.keys() | after.marks.keys())]
        marks = [(old, new) for old, new in pairs if old != new]
        log(
            database,
            visit.id,
            reader,
            "corrected",
            reading,
            photo.id,
            file=photo.name,
            fields=fields,
            marks=marks,
            scheme=visit.policy.scheme,
        )
        refresh(database, visit.id)
    return before, after


def save_correction(database: Database, photo: int, reading: int, reader: str, correction: Correction | None) -> None:
    key = {"photograph": photo, "reading": reading, "reader": reader}
    with database.writing() as connection:
        connection.execute(delete(corrections).filter_by(**key))
        if correction is not None:
            connection.execute(insert(corrections).values(**key, correction=stored.pack_correction(correction)))


def withdraw_words(database: Database, photo: PhotoRecord, change: Change) -> None:
    """Take out of everybody's corrections what no longer holds of this photograph."""
    for (reading, reader), correction in photo.corrections.items():
        kept = change(correction)
        if kept == NO_CORRECTION:
            save_correction(database, photo.id, reading, reader, None)
            continue
        theirs = update(corrections).filter_by(photograph=photo.id, reading=reading, reader=reader)
        with database.writing() as connection:  # only a reader may insert one
            connection.execute(theirs.values(correction=stored.pack_correction(kept)))


def without_set_aside(reason: str) -> Change:
    return lambda correction: replace(correction, set_aside=None) if correction.set_aside == reason else correction


def _reveals(photo: PhotoRecord, before: Correction, after: Correction) -> bool:
    return is_revealed(opinions_of(photo, after)) and not is_revealed(opinions_of(photo, before))


def _require_picture(photo: PhotoRecord, after: Correction, changed: list[str]) -> None:
    if photo.availability == "waiting":
        raise RecordsError(tr("This photograph is not analysed yet."))
    said = [name for name in changed if getattr(after, name) != getattr(NO_CORRECTION, name)]
    if photo.trouble and any(name in _NEED_THE_PICTURE for name in said):
        raise RecordsError(tr("A photograph that cannot be shown cannot be graded. Set it aside, or bring it back."))
