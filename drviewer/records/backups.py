"""Copy the records out, bring a copy back, and set damaged ones aside."""

import datetime
import functools
import os
import secrets
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from sqlalchemy import select, update

from drviewer.files import patiently, remove, written_whole
from drviewer.intake.files import STORE_FOLDER
from drviewer.records import migrations, sqlite
from drviewer.records.database import FILE_NAME, Database
from drviewer.records.errors import RecordsError, explained
from drviewer.records.schema import REVISION, clock
from drviewer.records.settings import WorkstationSettings, load_workstation, save_settings
from drviewer.records.store import Store
from drviewer.translation import tr

BACKUP_FOLDER = "DR Viewer backup"
KEPT_BACKUPS = 7


class Copied(NamedTuple):
    records: Path  # the backup that was made, or after a restore, the records as they were
    photographs: int  # that had to be copied
    lacking: int  # that were gone or damaged where they should have come from


def back_up(database: Database, place: Path, stopped: Callable[[], bool] | None = None) -> Copied:
    """Add the records as they are now to the backups in `place`, with the photographs that those lack."""
    folder = place if place.name == BACKUP_FOLDER else place / BACKUP_FOLDER
    if not load_workstation(database).backup_name:
        save_settings(database, backup_name=secrets.token_hex(3))
    prefix = f"records-{load_workstation(database).backup_name}"
    store = Store(folder / STORE_FOLDER)
    with explained(tr("The backup to {} failed").format(place)):
        folder.mkdir(mode=0o700, exist_ok=True)  # not its parents: they may be a drive that is unplugged
        with FileLock(folder / "backup.lock", mode=0o600):
            target = sqlite.dated_name(folder, prefix)
            with written_whole(target) as partial:
                partial.touch(mode=0o600)
                database.copy_to(partial)
                copied, lacking = _copy_photographs(sqlite.digests_in(partial), database.store, store, stopped)
            _prune(folder, prefix, store)
    save_settings(database, last_backup=datetime.datetime.now(datetime.UTC))
    return Copied(target, copied, lacking)


def is_due(settings: WorkstationSettings) -> bool:
    """By the calendar, so that a nightly backup does not slip to every other night."""
    last = settings.last_backup.astimezone().date() if settings.last_backup else datetime.date.min
    return bool(settings.backup_folder and 0 < settings.backup_days <= (datetime.date.today() - last).days)


def restore(database: Database, backup: Path) -> Copied:
    """Replace the records with a backup, which is only read."""
    if database.is_shared:
        raise RecordsError(tr("A server's records are restored on the server. See the manual."))
    kept = sqlite.dated_name(database.directory, "before-restore").with_suffix("") / FILE_NAME
    revision = 0
    with (
        explained(tr("{} cannot be restored").format(backup)),
        tempfile.TemporaryDirectory(dir=database.directory) as scratch,
    ):
        copy = Path(scratch, FILE_NAME)
        sqlite.copy_pages(backup, copy)
        engine = sqlite.open_engine(copy)
        try:
            with sqlite.transaction(engine, writing=False) as connection:
                outdated = sqlite.stored_revision(connection, backup) < REVISION
                sqlite.verify(connection, backup)
            if outdated:
                migrations.upgrade(engine)
            beside = Store(backup.parent / STORE_FOLDER)
            needed = sqlite.digests_in(copy)
            copied, lacking = _copy_photographs(needed, beside, database.store, verify=True)
            kept.parent.mkdir(mode=0o700)
            with written_whole(kept) as partial:
                sqlite.copy_pages(database.path, partial)
            with suppress(RecordsError), database.reading() as connection:
                revision = connection.scalar(select(clock.c.revision)) or 0
            # Other windows must reload, and never take an old revision for a current one.
            with sqlite.transaction(engine, writing=True) as connection:
                revision = max(revision, connection.execute(select(clock.c.revision)).scalar_one()) + 1
                connection.execute(update(clock).values(dict.fromkeys(clock.columns, revision)))
        finally:
            engine.dispose()
        unneeded = [path for path in database.store.files() if path.name not in needed]
        with database.turn:
            sqlite.copy_pages(copy, database.path)
        for path in unneeded:  # no patient is left whose deletion would remove them
            patiently(functools.partial(os.renames, path, Store(kept.parent / STORE_FOLDER).path(path.name)))
    return Copied(kept, copied, lacking)


def set_aside(directory: Path) -> Path:
    """Rename damaged records, so that new ones can start. Returns their new name."""
    kept = sqlite.dated_name(directory, "damaged")
    with explained(tr("{} cannot be renamed").format(directory / FILE_NAME)):
        for file in sorted(directory.glob(f"{FILE_NAME}*")):  # with SQLite's side files
            patiently(functools.partial(file.rename, directory / file.name.replace(FILE_NAME, kept.name)))
    return kept


def _copy_photographs(
    digests: set[str], source: Store, target: Store, stopped: Callable[[], bool] | None = None, verify: bool = False
) -> tuple[int, int]:
    """How many were copied, and how many could not be. With `verify`, those that are there are read too."""
    copied = lacking = 0
    sizes = source.sizes(digests)
    for digest in digests:
        if stopped and stopped():
            raise RecordsError(tr("The backup was cancelled."))
        if target.get(digest) if verify else target.size(digest) and sizes.get(digest, 0) in (0, target.size(digest)):
            continue
        if content := source.get(digest):
            target.put(content)
            copied += 1
        else:
            lacking += 1
    return copied, lacking


def _prune(folder: Path, prefix: str, store: Store) -> None:
    """Our older backups go, and with them the photographs of patients who were deleted."""
    outdated = sorted(folder.glob(f"{prefix}-*.sqlite"))[:-KEPT_BACKUPS]
    for file in outdated:
        remove(file)
    if outdated:
        with suppress(sqlite3.Error):  # what a backup that cannot be read needs is unknown, so everything stays
            needed = set().union(*map(sqlite.digests_in, folder.glob("[!.]*.sqlite")))
            for path in [path for path in store.files() if path.name not in needed]:
                remove(path)
