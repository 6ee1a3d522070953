"""The records on a server."""

import socket
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import Connection, Select, func, select, text

from drviewer.clinical.roles import Person
from drviewer.records import migrations, sqlite
from drviewer.records.address import Address
from drviewer.records.claims import Claims, Purpose
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError, SignInError, UnreachableError, explained
from drviewer.records.postgres import engine, setup
from drviewer.records.postgres.claims import ServerClaims
from drviewer.records.postgres.errors import explained_by_server, refusal_to_connect, unreachable
from drviewer.records.postgres.link import Link
from drviewer.records.postgres.people import signed_in_person
from drviewer.records.postgres.store import ServerStore
from drviewer.records.postgres.wire import Wire, dial
from drviewer.records.schema import REVISION
from drviewer.records.scratch import clear_abandoned, scratch_name
from drviewer.records.transfer import copy_tables
from drviewer.translation import tr

_WINDOW_WAITS = "3s"  # for the writers' turn
_WORKER_WAITS = "90s"
_COUNTERS = text("SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema()")
_GUARDS_OFF = text(
    "SELECT count(*) FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid"
    " WHERE relnamespace = current_schema()::regnamespace AND tgenabled = 'D'"
)


class ServerDatabase(Database):
    """Writers take turns, as they do on SQLite, so the same code is right on both."""

    is_shared = True
    store: ServerStore

    def __init__(self, directory: Path, address: Address) -> None:
        """`directory` holds what is this computer's own."""
        self._prepare(directory)
        self.address = address
        self.workstation = socket.gethostname()
        self.link = Link()
        self.engine = engine.open_engine(self._dial)
        self.store = ServerStore(self, scratch_name(self))
        self._claims = weakref.WeakSet[ServerClaims]()
        failure = tr("{} cannot be opened").format(address.title)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            with explained(tr("{} cannot be opened").format(directory)):
                directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with explained_by_server(failure), engine.transaction(self.engine, writing=True) as connection:
                if not setup.has_records(connection):
                    setup.create_records(connection)
            with self._transaction(False, failure):
                self.person = signed_in_person(self)
            clear_abandoned(self)
            on_failure.pop_all()

    @property
    def title(self) -> str:
        return self.address.title

    @property
    def is_away(self) -> bool:
        return self.link.is_away

    def vouch_for(self, user: str, password: str) -> Person | None:
        """Who this is, if the server lets them in. It changes nothing, so any thread may ask."""
        with closing(ServerDatabase(self.directory, self.address.signed_in(user, password))) as theirs:
            return theirs.person

    def act_as(self, user: str, password: str, person: Person | None) -> None:
        """Transactions that are under way end as they began."""
        self.address = self.address.signed_in(user, password)
        self.person = person
        self.engine.dispose()

    def adding(self) -> AbstractContextManager[Connection]:
        return self._transaction(True, tr("The change was not saved"), takes_turn=False)

    def gather(self, queries: Sequence[Select], parameters: Mapping[str, Any]) -> list[Sequence[Any]]:
        is_alone = not self._outer()
        with self.reading() as connection:
            return engine.gather(connection, queries, parameters, and_end=is_alone)

    def claims(self, purpose: Purpose) -> Claims:
        self._claims.add(claims := ServerClaims(self._dial, purpose))
        return claims

    def verify(self) -> None:
        """The server looks after its own pages, but its owner could have turned the guards off."""
        with self.reading() as connection:
            if connection.scalar(_GUARDS_OFF):
                raise RecordsError(tr("On the server, a trigger that guards the records has been turned off."))

    def size(self) -> int:
        with self.reading() as connection:
            whole = connection.execute(select(func.pg_database_size(func.current_database()))).scalar_one()
            return int(whole) - self.store.total_size()

    def counters(self) -> dict[str, int]:
        with self.reading() as connection:
            return {name.removesuffix("_id_seq"): last for name, last in connection.execute(_COUNTERS) if last}

    def count_on_from(self, counters: Mapping[str, int]) -> None:
        with self.writing() as connection:
            for table, last in counters.items():
                connection.execute(select(func.setval(func.pg_get_serial_sequence(table, "id"), max(last, 1))))

    def copy_to(self, path: Path) -> None:
        migrations.create(path)
        copy = sqlite.open_engine(path)
        try:
            with self.reading() as source, sqlite.transaction(copy, writing=True) as target:
                copy_tables(source, target, workstation="")
                sqlite.count_on_from(target, self.counters())
        finally:
            copy.dispose()
        sqlite.stand_alone(path)

    def erase_old_pages(self) -> None:
        """The server reuses their space by itself."""

    def close(self) -> None:
        for claims in list(self._claims):
            claims.close()
        self.engine.dispose()
        self.store.close()

    def password_verifier(self, password: str) -> str:
        """What the server keeps of a password. So the password itself never reaches it, nor its log."""
        with self.reading() as connection:
            return engine.wire_of(connection).pgconn.encrypt_password(password.encode(), b"", b"scram-sha-256").decode()

    @contextmanager
    def _begin(self, writing: bool, failure: str, takes_turn: bool) -> Iterator[Connection]:
        if self.link.is_hurried and self.link.is_away:
            raise unreachable(failure)
        patience = _WINDOW_WAITS if self.link.is_hurried else _WORKER_WAITS
        opening = (
            ("SELECT drviewer.begin_writing(%s, %s, %s)", (REVISION, patience, takes_turn))
            if writing
            else ("SELECT drviewer.begin_reading(%s)", (REVISION,))
        )
        try:
            with explained_by_server(failure), engine.transaction(self.engine, writing, opening) as connection:
                yield connection
        except (UnreachableError, SignInError):
            self.link.is_lost = True
            raise
        self.link.is_lost = False

    def _dial(self) -> Wire:
        try:
            return dial(self.address, self.link)
        except psycopg.Error as error:
            raise refusal_to_connect(error, self.title) from None  # its cause holds the password
