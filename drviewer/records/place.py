"""Where the records are: in a folder, or on a server. The server's driver is loaded only for the latter."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from drviewer.records.address import Address, is_address, read_address
from drviewer.records.database import FILE_NAME, Database, usual_directory
from drviewer.records.errors import SignInError
from drviewer.records.workstation import joined_server

if TYPE_CHECKING:
    from drviewer.records.postgres.database import ServerDatabase


class Place(NamedTuple):
    directory: Path  # with a server, for this computer's own settings and logs
    address: Address | None = None

    @property
    def may_hold_records(self) -> bool:
        return self.address is not None or (self.directory / FILE_NAME).exists()


def locate(records: str | Path | None) -> Place:
    """From `--records`. A folder that has joined a server stands for that server."""
    if isinstance(records, str) and is_address(records):
        address = read_address(records)
        return Place(usual_directory() / "servers" / address.key, address)
    directory = Path(records) if records else usual_directory()
    return Place(directory, joined_server(directory))


def open_records(place: Place, upgrading: Callable[[], object] | None = None) -> Database:
    if place.address is None:
        return Database(place.directory, upgrading)
    return open_server(place.directory, place.address)


def open_server(directory: Path, address: Address) -> "ServerDatabase":
    """The keyring is asked only when the server wants a password that nothing else has given."""
    try:
        return connect(directory, address)
    except SignInError:
        from drviewer.records.passwords import remembered_password

        if address.password or not (password := remembered_password(address)):
            raise
    return connect(directory, address.signed_in(address.user, password))


def connect(directory: Path, address: Address) -> "ServerDatabase":
    from drviewer.records.postgres.database import ServerDatabase

    return ServerDatabase(directory, address)


def server_of(database: Database) -> "ServerDatabase | None":
    return cast("ServerDatabase", database) if database.is_shared else None
