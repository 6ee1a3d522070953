"""A file on its way into the records: its copy, and the picture on record that it is a twin of."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
from sqlalchemy import bindparam, select

from drviewer.files import printable
from drviewer.imaging.photograph import Identity, Pixels
from drviewer.imaging.problems import UnreadableError
from drviewer.imaging.reading import read_photograph
from drviewer.intake.discovery import Source
from drviewer.intake.files import absolute
from drviewer.intake.watcher import file_stamp
from drviewer.records.database import Database
from drviewer.records.labels import known_as
from drviewer.records.schema import photographs, visits
from drviewer.records.sources import keep, seen_as
from drviewer.records.visits import load_photos

_MOST_COMPARED = 12
_BLOCK = 8  # pixels, over which the rounding of JPEG evens out
_MOST_DIFFERENCE = 8  # grey levels, in any block

_OF_PAGE = select(photographs.c.id).where(photographs.c.page == bindparam("page")).order_by(photographs.c.id.desc())
_SAME_INSTANCE = _OF_PAGE.where(photographs.c.instance == bindparam("instance"))
_OTHER_FORMAT = _OF_PAGE.where(photographs.c.instance.is_(None) == bindparam("is_dicom"))
_SAME_STEM = _OTHER_FORMAT.where(photographs.c.path.between(bindparam("low"), bindparam("high")))
_SAME_PATIENT = _OTHER_FORMAT.join(visits).where(visits.c.patient.in_(bindparam("patients", expanding=True)))


class Arrival(NamedTuple):
    source: Source
    identity: Identity
    path: Path  # absolute
    stamp: str
    digest: str | None  # None if it could not be read
    fingerprint: str
    is_seen: bool  # this very file is on record
    twin: int | None = None

    @property
    def instance(self) -> str | None:
        """None for what is not DICOM."""
        who = self.source.identity
        return who.instance if who.scope.startswith("DICOM") else None

    @property
    def columns(self) -> dict[str, object]:
        return {"path": os.fsencode(self.path), "digest": self.digest, "fingerprint": self.fingerprint}

    def sighting(self, photo: int, workstation: str) -> dict[str, object]:
        claim = printable(self.identity.claim) or None
        return {**self.columns, "photograph": photo, "stamp": self.stamp, "claim": claim, "workstation": workstation}


def arrive(database: Database, source: Source) -> Arrival:
    path = absolute(source.path)
    stamp = file_stamp(path)
    seen = next(iter(seen_as(database, path, stamp)), None)
    is_seen = seen is not None and seen.digest is not None and database.store.has(seen.digest)
    digest, fingerprint = (seen if is_seen else keep(database, path)) or (None, "")
    return Arrival(source, source.identity, path, stamp, digest, fingerprint, is_seen)


def in_turns(arrivals: Iterable[Arrival]) -> Iterator[list[Arrival]]:
    """So that of two twins, one is on record before the other is compared with it. DICOM goes first."""
    turns: dict[tuple[bool, int], list[Arrival]] = defaultdict(list)
    sent = Counter[tuple[str | None, int]]()
    for arrival in arrivals:
        key = arrival.instance, arrival.source.page
        sent[key] += bool(arrival.instance)
        turns[arrival.instance is None, max(1, sent[key])].append(arrival)
    return (turns[turn] for turn in sorted(turns))


def with_twin(database: Database, arrival: Arrival) -> Arrival:
    """A camera's JPEG beside its DICOM, or DICOM that is sent again. Only likely ones are decoded, and compared."""
    if not arrival.digest or arrival.is_seen or not (numbers := _likely_twins(database, arrival)):
        return arrival
    with suppress(UnreadableError):
        pixels = read_photograph(database.store.fetch(arrival.digest), arrival.source.page).pixels
        photos = {photo.id: photo for photo in load_photos(database, numbers, whole=False)}
        for photo in (photos[number] for number in numbers if number in photos):
            eye_agrees = None in (photo.filed_eye, arrival.identity.eye) or photo.filed_eye == arrival.identity.eye
            with suppress(UnreadableError):
                if eye_agrees and _are_one_picture(pixels, read_photograph(photo.fetch(), photo.page).pixels):
                    return arrival._replace(twin=photo.id)
    return arrival


def _likely_twins(database: Database, arrival: Arrival) -> list[int]:
    stem = os.fsencode(arrival.path.with_suffix(""))
    key = {"page": arrival.source.page, "is_dicom": arrival.instance is not None}
    who = arrival.identity
    with database.reading() as connection:
        numbers = list(connection.scalars(_SAME_STEM, {**key, "low": stem + b".", "high": stem + b"/"}))
        namesakes = list(known_as(database, who.patient).values()) if who.patient else []
        if arrival.instance:
            resent = (
                _SAME_INSTANCE.join(visits).where(visits.c.patient.in_(namesakes)) if who.patient else _SAME_INSTANCE
            )
            numbers += connection.scalars(resent, {**key, "instance": arrival.instance})
        if namesakes:
            that_day = _SAME_PATIENT.where(visits.c.date.in_(("", str(who.date)))) if who.date else _SAME_PATIENT
            numbers += connection.scalars(that_day, {**key, "patients": namesakes})
    return list(dict.fromkeys(numbers))[:_MOST_COMPARED]


def _are_one_picture(one: Pixels, other: Pixels) -> bool:
    if one.shape != other.shape:
        return False
    first, second = (cv2.blur(pixels[..., 1], (_BLOCK, _BLOCK)) for pixels in (one, other))
    return bool(cv2.absdiff(first, second).max() <= _MOST_DIFFERENCE)
