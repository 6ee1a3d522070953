"""Take photographs into the records, and recognise those that are there already."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sqlalchemy import bindparam, delete, insert, select, update

from drviewer.clinical.details import NO_DETAILS
from drviewer.files import printable
from drviewer.imaging.photograph import Identity
from drviewer.intake.discovery import Source
from drviewer.intake.files import ListedFile, examine
from drviewer.intake.watcher import day_of, file_stamp
from drviewer.records import patients
from drviewer.records.analyses import queue_analysis
from drviewer.records.arrival import Arrival, arrive, in_turns, with_twin
from drviewer.records.audit import log
from drviewer.records.daily_numbers import counted_here
from drviewer.records.database import Database
from drviewer.records.details import note_arrival
from drviewer.records.labels import known_as
from drviewer.records.schema import photographs, sightings
from drviewer.records.signatures import reopen
from drviewer.records.sources import fingerprint, is_in_place, keep, note_missing, release, seen_as, was_deleted
from drviewer.records.values import PhotoRecord
from drviewer.records.visit import Visit
from drviewer.records.visits import load_photo, load_photos, load_visit
from drviewer.records.worklist import refresh

_FIRST_CHUNK = 2  # photographs in a transaction; few at first, so that the analysis starts at once
_LARGEST_CHUNK = 50  # a doctor's edits wait for one
_LARGEST_ON_A_SERVER = 2  # where each takes a dozen round trips
_MOST_COPIES = 20

_SEEN = select(sightings.c.photograph).join(photographs).where(photographs.c.page == bindparam("page"))
_AT_PATH = _SEEN.where(sightings.c.path == bindparam("path"), sightings.c.workstation == bindparam("workstation"))
_SAME_BYTES = (
    _SEEN.where(sightings.c.fingerprint == bindparam("fingerprint"))
    .where(sightings.c.digest.is_(None) | (sightings.c.digest == bindparam("digest")))
    .order_by((sightings.c.path == bindparam("path")).desc(), sightings.c.photograph.desc())
    .limit(_MOST_COPIES)
)
_CLAIMED = select(sightings.c.digest).filter_by(claim=bindparam("claim"))
_NEW = insert(photographs).returning(photographs.c.id)
_UPDATE = update(photographs).where(photographs.c.id == bindparam("photo"))
_FORGET = delete(sightings).filter_by(photograph=bindparam("photo"), path=bindparam("old_path"))
_SIGHT = insert(sightings)


def take_in(database: Database, sources: Sequence[Source]) -> list[int]:
    """Record `sources`, and return the number of each one's photograph."""
    arrivals = [arrive(database, source) for source in sources]  # first: a slow drive must not hold up the doctor
    numbers: dict[Source, int] = {}
    for turn in in_turns(arrivals):
        compared = [with_twin(database, arrival) for arrival in turn]
        with database.writing():
            intake = _Intake(database, compared)
        numbers |= intake.numbers
        if intake.replaced:
            release(database, intake.replaced)
    return [numbers[source] for source in sources]


def take_in_chunks(database: Database, sources: Iterable[Source]) -> Iterator[list[int]]:
    """A visit's photographs stay in one chunk, as far as they come together.

    A file's pages always do, as a watched file that is on record is not looked at again.
    """
    chunk: list[Source] = []
    size = _FIRST_CHUNK
    for source in sources:
        goes_on = bool(chunk) and source.identity.patient is not None
        goes_on = goes_on and source.identity.patient == chunk[-1].identity.patient and len(chunk) < 2 * _LARGEST_CHUNK
        if len(chunk) >= size and not goes_on and source.path != chunk[-1].path:
            yield take_in(database, chunk)
            chunk = []
            size = min(2 * size, _LARGEST_ON_A_SERVER if database.is_shared else _LARGEST_CHUNK)
        chunk.append(source)
    if chunk:
        yield take_in(database, chunk)


def is_unrecorded(database: Database, path: Path) -> bool:
    """False for a file that is on record, or was until its patient was deleted."""
    if seen_as(database, path, file_stamp(path)):
        return False
    return not was_deleted(database, fingerprint(path))


def unrecorded_files(database: Database, files: Iterable[ListedFile]) -> list[ListedFile]:
    return [file for file in files if is_unrecorded(database, file.path)]


def retry_files(database: Database) -> bool:
    """Queue the unreadable and missing photographs whose files are back. Returns whether there were any."""
    statement = (
        select(photographs.c.id, *sightings.c["stamp", "workstation"])
        .join(sightings, (sightings.c.photograph == photographs.c.id) & (sightings.c.path == photographs.c.path))
        .where(photographs.c.trouble.is_not(None), photographs.c.pending.is_distinct_from("analysis"))
    )
    with database.reading() as connection:
        seen = {row.id: row for row in connection.execute(statement)}
    found = False
    for photo in load_photos(database, list(seen), whole=False):
        if photo.trouble == "missing" and photo.digest and is_in_place(photo):  # as from a backup
            queue_analysis(database, photo.id)
            found = True
        # Another computer may have another patient's photograph at the same path.
        elif seen[photo.id].workstation == database.workstation and (source := _returned(photo, seen[photo.id].stamp)):
            take_in(database, [source])
            found = True
    return found


def _returned(photo: PhotoRecord, recorded_stamp: str) -> Source | None:
    stamp = file_stamp(photo.path)
    problem = photo.findings.problem if photo.findings else None
    hopeless = photo.trouble == "unreadable" and stamp == recorded_stamp and not (problem and problem.may_pass)
    if not stamp or hopeless or not (content := fingerprint(photo.path)):
        return None
    if content != photo.fingerprint:
        # Cameras reuse names. What was written on another day is another photograph, unless the user opens it.
        same_day = not recorded_stamp or day_of(recorded_stamp) == day_of(stamp)
        if photo.trouble == "missing" or not same_day:
            return None
    return Source(photo.path, examine(photo.path).identity or Identity(), photo.page)


class _Intake:
    """One transaction's photographs. Each visit's row is refreshed once, at the end."""

    def __init__(self, database: Database, arrivals: Sequence[Arrival]) -> None:
        self._database = database
        self._changed: set[int] = set()
        self._reused: set[int] = set()  # visits whose files' names now hold other pictures
        self.replaced: set[str | None] = set()  # the digests of half-written files
        for arrival in arrivals:
            self._note_reuse(arrival)
        self.numbers = {arrival.source: self._record(arrival) for arrival in arrivals}
        for visit in self._changed:
            refresh(database, visit)

    def _record(self, arrival: Arrival) -> int:
        if arrival.digest and not self._database.store.has(arrival.digest):
            keep(self._database, arrival.path)  # another window has deleted a patient who had the same bytes
        arrival = arrival._replace(identity=counted_here(self._database, arrival.identity))
        arrival = self._check_claim(arrival)
        at_path = self._at_path(arrival)
        if not arrival.digest:
            return self._unreachable(at_path[0], arrival) if at_path else self._add(arrival)
        known = next((photo for photo in self._same_bytes(arrival) if self._is_this(photo, arrival)), None)
        failed = [photo for photo in at_path if _has_failed(photo)]
        known = known or next((photo for photo in failed if self._could_be(photo, arrival.source.identity)), None)
        if known:
            number = self._update(known, arrival)
        elif twin := next(load_photos(self._database, [arrival.twin] if arrival.twin else [], whole=False), None):
            number = self._add_twin(twin, arrival)
        else:
            number = self._add(arrival)
        for photo in failed:
            if photo.id != number and not photo.is_reviewed and photo.digest != arrival.digest:
                self._give_up(photo, number)
        self._note_details(number, arrival.identity)
        return number

    def _note_details(self, photo: int, who: Identity) -> None:
        if who.details != NO_DETAILS:
            visit = load_photo(self._database, photo, whole=False).visit
            if note_arrival(self._database, visit, who):
                self._changed.add(visit)

    def _note_reuse(self, arrival: Arrival) -> None:
        if arrival.digest and arrival.source.identity.guessed and not arrival.is_seen:
            others = [photo for photo in self._at_path(arrival) if photo.fingerprint != arrival.fingerprint]
            self._reused |= {photo.visit for photo in others if not _has_failed(photo)}

    def _check_claim(self, arrival: Arrival) -> Arrival:
        """An entry of a patient list stands for one picture. Cameras reuse names, so the next is somebody else's."""
        who = arrival.source.identity
        if not who.claim or not arrival.digest:
            return arrival
        with self._database.reading() as connection:
            claimed = set(connection.scalars(_CLAIMED, {"claim": printable(who.claim)})) - {None}
        completes = any(_has_failed(photo) and photo.digest in claimed for photo in self._at_path(arrival))
        if not claimed or arrival.digest in claimed or completes:
            return arrival
        return arrival._replace(identity=Identity(eye=None, guessed=True))

    def _at_path(self, arrival: Arrival) -> list[PhotoRecord]:
        with self._database.reading() as connection:
            key = {"path": os.fsencode(arrival.path), "page": arrival.source.page}
            numbers = connection.scalars(_AT_PATH, key | {"workstation": self._database.workstation})
            found = load_photos(self._database, list(numbers), whole=False)
            return sorted(found, key=lambda photo: -photo.id)

    def _same_bytes(self, arrival: Arrival) -> Iterator[PhotoRecord]:
        key = {**arrival.columns, "page": arrival.source.page}
        with self._database.reading() as connection:
            numbers = dict.fromkeys(connection.scalars(_SAME_BYTES, key))
        return (load_photo(self._database, number, whole=False) for number in numbers)

    def _is_this(self, photo: PhotoRecord, arrival: Arrival) -> bool:
        """The same bytes under another patient's name are that patient's photograph too, and are flagged."""
        if photo.path == arrival.path or photo.id == arrival.twin:
            return True
        who = arrival.identity
        visit = self._visit(photo)
        moved = not os.path.exists(photo.path)
        if not who.patient or not visit.assigned:
            return moved or photo.path.parts[-2:] == arrival.path.parts[-2:] or (arrival.is_seen and not who.patient)
        return self._could_be(photo, who) and (who.eye in (None, photo.filed_eye) or photo.filed_by_hand or moved)

    def _could_be(self, photo: PhotoRecord, who: Identity) -> bool:
        if not who.patient:
            return True
        visit = self._visit(photo)
        is_theirs = visit.patient_id in known_as(self._database, who.patient).values()
        occasion = visit.occasion.partition("~")[0]
        same_day = None in (who.date, visit.date) or who.date == visit.date
        return is_theirs and same_day and (photo.filed_by_hand or occasion in ("", who.occasion))

    def _add(self, arrival: Arrival) -> int:
        who = arrival.identity
        new = {"visit": self._open_visit(who, arrival.path), "page": arrival.source.page, "eye": who.eye}
        with self._database.writing() as connection:
            values = {**new, **arrival.columns, "instance": arrival.instance, "pending": "analysis"}
            number = int(connection.execute(_NEW, values).scalar_one())
            connection.execute(_SIGHT, arrival.sighting(number, self._database.workstation))
        return number

    def _add_twin(self, photo: PhotoRecord, arrival: Arrival) -> int:
        """The same picture in another format. DICOM's is the one that is read, as results go to its study."""
        self._sight(photo, arrival)
        log(self._database, photo.visit, "", "twin", photo=photo.id, file=printable(arrival.path.name), of=photo.name)
        if arrival.instance is not None and photo.instance is None:
            with self._database.writing() as connection:
                connection.execute(_UPDATE, {"photo": photo.id, **arrival.columns, "instance": arrival.instance})
            self._changed.add(photo.visit)
            self._follow_identity(photo, arrival)
        return photo.id

    def _update(self, photo: PhotoRecord, arrival: Arrival) -> int:
        moved = photo.path != arrival.path and not os.path.exists(photo.path)
        is_twin = photo.digest not in (None, arrival.digest) and not _has_failed(photo)
        if arrival.is_seen and not photo.trouble and photo.digest and photo.path != arrival.path:
            return photo.id
        self._sight(photo, arrival)
        if is_twin:
            return photo.id
        if _has_failed(photo) and photo.digest != arrival.digest:
            self.replaced.add(photo.digest)
        values = {**arrival.columns, "instance": arrival.instance}
        if not moved:
            values["path"] = os.fsencode(photo.path)
        with self._database.writing() as connection:
            connection.execute(_UPDATE, {"photo": photo.id, **values})
        if moved:
            log(
                self._database,
                photo.visit,
                "",
                "moved",
                photo=photo.id,
                number=photo.id,
                path=printable(str(arrival.path)),
            )
        if photo.trouble == "missing":
            keep(self._database, arrival.path)  # mends a damaged copy
        if photo.trouble:
            queue_analysis(self._database, photo.id)
        if moved or photo.trouble or photo.digest != arrival.digest:
            self._changed.add(photo.visit)
        if photo.path == arrival.path or not self._visit(photo).assigned:
            self._follow_identity(photo, arrival)
        else:  # later photographs in the folder's new place belong to the same patient
            patients.add_alias(self._database, self._visit(photo).patient_id, arrival.identity)
        return photo.id

    def _unreachable(self, photo: PhotoRecord, arrival: Arrival) -> int:
        """The latest record of this path stands for it, unless that is a photograph which the records have whole."""
        if photo.digest and not _has_failed(photo):
            return self._add(arrival) if arrival.stamp else photo.id
        if photo.trouble == "unreadable":
            queue_analysis(self._database, photo.id)
        note_missing(self._database, photo)
        self._follow_identity(photo, arrival)
        return photo.id

    def _sight(self, photo: PhotoRecord, arrival: Arrival) -> None:
        with self._database.writing() as connection:
            connection.execute(_FORGET, {"photo": photo.id, "old_path": os.fsencode(arrival.path)})
            connection.execute(_SIGHT, arrival.sighting(photo.id, self._database.workstation))

    def _give_up(self, photo: PhotoRecord, successor: int) -> None:
        """A file that never could be read has become another patient's photograph."""
        with self._database.writing() as connection:
            connection.execute(delete(photographs).where(photographs.c.id == photo.id))
        self.replaced.add(photo.digest)
        self._leave(photo.visit, load_photo(self._database, successor, whole=False).visit)

    def _follow_identity(self, photo: PhotoRecord, arrival: Arrival) -> None:
        """Until it is signed or filed by hand, better knowledge of whose a photograph is refiles it."""
        who = arrival.identity
        if not who.patient or photo.ever_signed or photo.filed_by_hand:
            return
        old = self._visit(photo)
        parts = [each for each in old.photos if (each.digest, each.page) == (photo.digest, photo.page) and each.part]
        same_patient = known_as(self._database, who.patient).get(printable(who.scope)) == old.patient_id
        same_visit = same_patient and who.date in (None, old.date) and who.occasion == old.occasion.partition("~")[0]
        eye = None if parts else who.eye
        if same_visit and eye == photo.filed_eye:
            return
        visit = old.id if same_visit else self._open_visit(who, arrival.path)
        with self._database.writing() as connection:
            for each in parts or [photo]:
                connection.execute(_UPDATE, {"photo": each.id, "visit": visit, "eye": eye})
        self._leave(old.id, visit)

    def _open_visit(self, who: Identity, path: Path) -> int:
        """A guess joins neither a visit that was signed, nor one whose files have been written over."""
        database = self._database
        occasion = f"{who.occasion}~{who.written}" if who.written else who.occasion
        patient = patients.patient_for(database, who, path.name)
        visit = patients.latest_visit(database, patient, who.date, occasion) if who.patient else None
        if visit and who.daily and not self._has_a_source(visit):  # the card was emptied, and counts from 1 again
            self._reused.add(visit)
        if visit and who.guessed and (visit in self._reused or load_visit(database, visit, whole=False).signatures):
            if who.daily and visit in self._reused:
                patients.free_identity(database, who)
                patient = patients.patient_for(database, who)
            visit = None
        if visit:
            reopen(database, visit, "", "added", printable(path.name))
        filed_as = patients.identity_key(who.patient, who.scope) if who.patient else ""
        visit = visit or patients.new_visit(database, patient, who.date, occasion, filed_as)
        self._changed.add(visit)
        return visit

    def _has_a_source(self, visit: int) -> bool:
        return any(os.path.exists(photo.path) for photo in load_visit(self._database, visit, whole=False).photos)

    def _visit(self, photo: PhotoRecord) -> Visit:
        return load_visit(self._database, photo.visit, whole=False)

    def _leave(self, visit: int, heir: int) -> None:
        self._changed.discard(visit)
        patients.tidy(self._database, visit, heir)


def _has_failed(photo: PhotoRecord) -> bool:
    return photo.trouble == "unreadable" or not photo.fingerprint
