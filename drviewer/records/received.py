"""The folder in which a camera's object waits until the records have their copy."""

from contextlib import suppress
from pathlib import Path

from drviewer.files import remove
from drviewer.records.database import Database

# Release 0.2.0 named its files with 32 digits. They are sources, and are never removed.
_DIGITS = 24


def received_folder(database: Database) -> Path:
    return database.directory / "received"


def waiting_name(digest: str) -> str:
    return f"{digest[:_DIGITS]}.dcm"


def is_waiting(path: Path) -> bool:
    return len(path.stem) == _DIGITS and path.suffix == ".dcm"


def discard(path: Path) -> None:
    with suppress(OSError):  # a virus scanner may hold it; the next sweep tries again
        remove(path)
