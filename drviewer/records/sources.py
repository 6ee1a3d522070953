"""A photograph's file: the records' own copy, or for a record of an earlier release that has none yet, its source."""

import hashlib
import io
import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sqlalchemy import bindparam, exists, func, select, union, update

from drviewer.files import file_digest, real_path
from drviewer.imaging.photograph import Photograph
from drviewer.imaging.problems import UnreadableError
from drviewer.imaging.reading import read_header, read_photograph
from drviewer.imaging.retinas import isolate
from drviewer.intake.files import examine
from drviewer.intake.watcher import file_stamp
from drviewer.records.audit import log
from drviewer.records.database import Database
from drviewer.records.received import discard, received_folder, waiting_name
from drviewer.records.schema import deleted, documents, photographs, sightings
from drviewer.records.values import PhotoRecord
from drviewer.records.visits import load_photos
from drviewer.records.worklist import refresh

_SAMPLES = 8
_SAMPLE_BYTES = 8192

_STAMPED = select(sightings).filter_by(path=bindparam("path"), stamp=bindparam("stamp"))
# A photograph has no sighting of its own bytes once its file has been written over by a twin.
_HOLDERS = (sightings, documents, photographs)


class Kept(NamedTuple):
    digest: str
    fingerprint: str


class Seen(NamedTuple):
    digest: str | None  # None if no copy was kept
    fingerprint: str


class Space(NamedTuple):
    photographs: int  # bytes
    database: int
    free: int | None  # a server does not say
    not_kept: list[Path]


def fingerprint(path: Path) -> str:
    """From the file's size and samples spread over it, which is quick on a network drive. Empty if unreadable."""
    try:
        read_header(path)
        with path.open("rb") as file:
            return _sampled(file)
    except (OSError, UnreadableError):
        return ""


def keep(database: Database, path: Path) -> Kept | None:
    """Copy a file into the store. None if it is empty, too large, or cannot be read."""
    try:
        if not read_header(path) or path.stat().st_size > database.store.most_bytes:
            return None
        content = path.read_bytes()
    except (OSError, UnreadableError):
        return None
    return Kept(database.store.put(content), _sampled(io.BytesIO(content)))


def release(database: Database, digests: Iterable[str | None]) -> None:
    """Remove the copies that no record needs. It takes the writers' turn, as another may be about to use one."""
    unneeded = set(filter(None, digests))
    with database.writing() as connection:
        for table in _HOLDERS:
            if unneeded:
                unneeded -= set(connection.scalars(select(table.c.digest).where(table.c.digest.in_(unneeded))))
        for digest in unneeded:
            database.store.remove(digest)
            discard(received_folder(database) / waiting_name(digest))


def read_photo(photo: PhotoRecord, may_halve: bool = False) -> Photograph:
    """Raises `UnreadableError` unless these are the very bytes that were taken in."""
    if photo.file.is_dir():
        raise UnreadableError("cannot list", photo.name)
    photograph = read_photograph(photo.fetch(), photo.page, may_halve=may_halve and not photo.part)
    if not is_in_place(photo):
        raise UnreadableError("changed")
    return replace(photograph, path=photo.path, pixels=isolate(photograph.pixels, photo.part))


def is_in_place(photo: PhotoRecord) -> bool:
    if photo.digest is None:
        return fingerprint(photo.path) == photo.fingerprint
    return file_digest(photo.fetch()) == photo.digest


def note_missing(database: Database, seen: PhotoRecord) -> None:
    """An analysed photograph cannot be shown. A signature that was made while it could stays as it is."""
    with database.writing() as connection:
        photo = next(load_photos(database, [seen.id], whole=False), None)
        if not photo or photo.trouble or not photo.findings:
            return
        if (photo.digest or photo.path, photo.page) != (seen.digest or seen.path, seen.page):
            return
        connection.execute(update(photographs).where(photographs.c.id == photo.id).values(trouble="missing"))
        log(database, photo.visit, "", "missing", photo=photo.id, file=photo.name)
        refresh(database, photo.visit)


def not_kept(database: Database) -> list[int]:
    """The photographs that were taken in by an earlier release, and of which the records have no copy."""
    statement = select(photographs.c.id).where(photographs.c.digest.is_(None), photographs.c.fingerprint != "")
    with database.reading() as connection:
        return list(connection.scalars(statement.order_by(photographs.c.id.desc())))


def measure_space(database: Database) -> Space:
    return Space(
        photographs=database.store.total_size(),
        database=database.size(),
        free=None if database.is_shared else shutil.disk_usage(database.directory).free,
        not_kept=[photo.path for photo in load_photos(database, not_kept(database), whole=False)],
    )


def keep_earlier_photographs(database: Database, stopped: Callable[[], bool] | None = None) -> None:
    """Copy in those of `not_kept` whose files are still where they were, the latest first."""
    for photo in load_photos(database, not_kept(database), whole=False):
        if stopped and stopped():
            return
        if is_in_place(photo) and (kept := keep(database, photo.path)) and kept.fingerprint == photo.fingerprint:
            identity = examine(photo.path).identity
            values = {"digest": kept.digest, "instance": identity.instance if identity else None}
            with database.writing() as connection:
                connection.execute(update(photographs).filter_by(id=photo.id, digest=None).values(values))
                connection.execute(
                    update(sightings).filter_by(photograph=photo.id, digest=None).values(digest=kept.digest)
                )
                release(database, [kept.digest])  # if its patient was deleted meanwhile


def is_source(database: Database, path: Path) -> bool:
    names = {os.fsencode(os.path.abspath(path)), os.fsencode(real_path(path))}
    with database.reading() as connection:
        return connection.scalar(select(sightings.c.photograph).where(sightings.c.path.in_(names))) is not None


def seen_as(database: Database, path: Path, stamp: str) -> list[Seen]:
    """Each sighting of a file with this stamp. Another computer's may be of another file, so there the bytes decide."""
    with database.reading() as connection:
        rows = connection.execute(_STAMPED, {"path": os.fsencode(os.path.abspath(path)), "stamp": stamp}).all()
    own = [row for row in rows if row.workstation == database.workstation]
    same = own or [row for row in rows if row.fingerprint == fingerprint(path)]
    return [Seen(row.digest, row.fingerprint) for row in same]


def is_kept(database: Database, path: Path) -> bool:
    """Whether the records have a copy of this file as it is now."""
    return any(seen.digest for seen in seen_as(database, path, file_stamp(path)))


def copies_of(database: Database, instance: str) -> list[str]:
    """The digests of the photographs and documents that have this DICOM number, whoever they are filed under."""
    statements = (select(table.c.digest).filter_by(instance=instance) for table in (photographs, documents))
    with database.reading() as connection:
        return [digest for digest in connection.scalars(union(*statements)) if digest]


def has_fingerprint(database: Database, sampled: str) -> bool:
    with database.reading() as connection:
        return bool(connection.scalar(select(exists().where(sightings.c.fingerprint == sampled))))


def was_deleted(database: Database, hashed: str) -> bool:
    """By a photograph's fingerprint, or a document's digest."""
    with database.reading() as connection:
        return connection.scalar(select(deleted).filter_by(fingerprint=hashed)) is not None


def needed_digests(database: Database) -> set[str]:
    statements = (select(table.c.digest) for table in _HOLDERS)
    with database.reading() as connection:
        return {digest for digest in connection.scalars(union(*statements)) if digest}


def count_photographs(database: Database) -> int:
    with database.reading() as connection:
        return int(connection.execute(select(func.count()).select_from(photographs)).scalar_one())


def _sampled(file: BinaryIO) -> str:
    size = file.seek(0, os.SEEK_END)
    digest = hashlib.sha256(str(size).encode())
    for index in range(_SAMPLES):
        file.seek(max(0, size - _SAMPLE_BYTES) * index // (_SAMPLES - 1))
        digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32] if size else ""
