"""Folders for files that are needed only for a while. They lie beside the records, and are as private."""

import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from drviewer.records.database import Database

_PREFIX = "scratch-"
_ABANDONED_SECONDS = 3600


def scratch_folder(database: Database) -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix=_PREFIX, dir=database.directory, ignore_cleanup_errors=True)


def scratch_name(database: Database) -> Path:
    """For a folder that is made when it is first needed."""
    return database.directory / f"{_PREFIX}{secrets.token_hex(8)}"


def clear_abandoned(database: Database) -> None:
    """What a program left when it was killed. A newer folder may be another window's."""
    for folder in database.directory.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
