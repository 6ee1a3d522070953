"""The server's errors in words. Its own text is left out wherever it could quote a row."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from sqlalchemy.exc import DBAPIError

from drviewer.records.errors import RecordsError, SignInError, UnreachableError
from drviewer.translation import tr

_GONE = ("08", "57P", "25P03")  # the beginnings of SQLSTATE codes


@contextmanager
def explained_by_server(what: str) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, psycopg.Error) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        assert isinstance(cause, psycopg.Error)
        if is_gone(cause):
            raise unreachable(what) from error
        raise RecordsError(f"{what}. {_reason(cause)}") from error


def is_gone(error: psycopg.Error) -> bool:
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
    return error.sqlstate.startswith(_GONE)


def unreachable(what: str) -> UnreachableError:
    return UnreachableError(tr("{}: the server did not answer.").format(what))


def refusal_to_connect(error: psycopg.Error, title: str) -> RecordsError:
    """libpq gives no code for these, and its text names only the server, the database and the user."""
    if error.pgconn and error.pgconn.needs_password:
        return SignInError(tr("{} needs a password.").format(title))
    said = str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip()
    if "password authentication" in str(error) or "not permitted to log in" in said:
        return SignInError(tr("{} does not accept this user name and password.").format(title))
    kind = UnreachableError if isinstance(error, psycopg.OperationalError) else RecordsError
    return kind(tr("The server {} cannot be reached.").format(title) + (f" ({said})" if said else ""))


def _reason(error: psycopg.Error) -> str:
    reasons = {
        "42501": tr("Your role does not allow it."),
        "42710": tr("The server has that user name already."),
        "42939": tr("The server has that user name already."),
        "53100": tr("The server's disk is full."),
        "55P03": tr("Another computer is busy with the records. Try again."),
        "DR001": tr("The server's records were written by a newer DR Viewer. Install that release on this computer."),
        "DR002": tr("Signatures and the audit trail cannot be changed."),
        "DR003": tr("The database's owner may not create roles. Give it CREATEROLE."),
    }
    return reasons.get(error.sqlstate or "") or tr("The server refused it ({}).").format(type(error).__name__)
