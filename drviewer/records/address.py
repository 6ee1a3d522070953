"""A server's address, as `postgresql://user@host:port/database`."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from drviewer.records.errors import RecordsError
from drviewer.translation import tr

_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?:/", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    host: str = ""  # a name, a number, or the folder of a socket
    port: int | None = None
    database: str = ""
    user: str = ""
    options: dict[str, str] = field(default_factory=dict)  # libpq's, such as sslrootcert
    password: str = field(default="", repr=False)

    def __str__(self) -> str:
        """Never with the password."""
        is_socket = self.host.startswith("/")
        query = self.options | ({"host": self.host} if is_socket else {})
        host = None if is_socket else self.host or None
        return str(URL.create("postgresql", self.user or None, None, host, self.port, self.database, query))

    @property
    def title(self) -> str:
        return f"{self.host or 'localhost'}{f':{self.port}' if self.port else ''}/{self.database}"

    @property
    def key(self) -> str:
        """The same for every user of these records."""
        return hashlib.sha256(self.title.encode(errors="replace")).hexdigest()[:16]

    def signed_in(self, user: str, password: str = "") -> "Address":
        return replace(self, user=user, password=password)


def is_address(text: str) -> bool:
    return bool(_SCHEME.match(text))


def read_address(text: str) -> Address:
    """The error does not quote it, as it may hold a password."""
    try:
        url = make_url(text)
        options = {name: values[-1] for name, values in url.normalized_query.items()}
        port = int(options.pop("port", 0) or url.port or 0) or None
    except (ArgumentError, ValueError):
        raise _unreadable() from None
    host = options.pop("host", unquote(url.host or ""))
    database = options.pop("dbname", url.database or "")
    user = options.pop("user", url.username or "")
    password = options.pop("password", url.password or "")
    is_cut_wrongly = "@" in host + database  # by an @ in the password
    if not is_address(text) or is_cut_wrongly or "sslpassword" in options:
        raise _unreadable()
    return Address(host, port, database, user, options, password)


def _unreadable() -> RecordsError:
    return RecordsError(
        tr("A server's address is written postgresql://user@host:port/database. Write an @ in a password as %40.")
    )
