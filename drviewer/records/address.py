"""A server's address, as `postgresql://user@host:port/database`."""

import hashlib
import os
import re
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from drviewer.records.errors import RecordsError
from drviewer.translation import tr

USUAL_PORT = 5432
_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl", "passfile")  # the options that name one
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
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        host = f"[{self.host}]" if ":" in self.host else quote(self.host, safe="")
        port = f":{self.port}" if self.port else ""
        query = f"?{urlencode(self.options, quote_via=quote)}" if self.options else ""
        return f"postgresql://{user}{host}{port}/{quote(self.database, safe='')}{query}"

    @property
    def title(self) -> str:
        port = "" if self.port in (None, USUAL_PORT) else f":{self.port}"
        return f"{self.host or 'localhost'}{port}/{self.database}"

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
        url = urlsplit(text, allow_fragments=False)
        options = dict(parse_qsl(url.query.replace("+", "%2B"), strict_parsing=True))  # libpq takes a + as it is
        port = int(options.pop("port", 0) or url.port or 0) or None
    except ValueError:
        raise _unreadable() from None
    is_cut_wrongly = "@" in url.path or not all(name.isidentifier() for name in options)  # by a / or ? in the password
    if not is_address(text) or "://" not in text or is_cut_wrongly or "sslpassword" in options:
        raise _unreadable()
    host = options.pop("host", unquote(url.hostname or ""))
    database = options.pop("dbname", unquote(url.path.removeprefix("/")))
    user = options.pop("user", unquote(url.username or ""))
    password = options.pop("password", unquote(url.password or ""))
    return Address(host, port, database, user, with_whole_paths(options), password)


def with_whole_paths(options: dict[str, str]) -> dict[str, str]:
    """The address is kept, and the next start may be in another folder. libpq does not know ~."""
    files = {name: path for name, path in options.items() if name in _FILES and path != "system"}
    return options | {name: _whole(path) for name, path in files.items()}


def _whole(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))  # noqa: PTH111  # a Path raises for an unknown ~name


def _unreadable() -> RecordsError:
    return RecordsError(
        tr("A server's address is written postgresql://user@host:port/database. Write a / in a password as %2F.")
    )
