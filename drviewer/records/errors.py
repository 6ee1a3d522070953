"""What can go wrong with the records."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError

from drviewer.translation import tr


class RecordsError(Exception):
    """A change was not made, or the records cannot be opened. The text says why."""


class UnreachableError(RecordsError):
    """The server does not answer. Trying again later may help."""


class SignInError(RecordsError):
    """The server does not know this user, or wants another password."""


class DamagedRecordsError(RecordsError):
    """The file itself is at fault, so trying again will not help."""

    def __init__(self, what: str) -> None:
        super().__init__(tr("{}: the records are damaged. File → Restore brings back a sound backup.").format(what))


@contextmanager
def explained(what: str) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, sqlite3.Error, OSError, UnicodeDecodeError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        # Stored text that is not UTF-8 fails in Python's own module, and so has no code.
        bad_text = isinstance(cause, UnicodeDecodeError | sqlite3.OperationalError) and not code
        # Our statements are right, so SQLite's general error means that a table is not as it was written.
        if bad_text or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise DamagedRecordsError(what) from error
        raise RecordsError(f"{what}: {getattr(cause, 'strerror', None) or cause}.") from error


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Around code that turns rows into values: damage that SQLite does not see shows up there."""
    try:
        yield
    except (ValueError, TypeError, LookupError) as error:
        raise DamagedRecordsError(what) from error
