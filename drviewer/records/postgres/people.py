"""The people who may sign in to a server, and who is reading what."""

from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Text, cast, func, select

from drviewer.clinical.arbitration import same_reader
from drviewer.clinical.roles import Person, Role
from drviewer.records.clock import tick
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError, SignInError
from drviewer.records.postgres.tables import being_read, people
from drviewer.records.registrations import numbering_key
from drviewer.translation import tr

if TYPE_CHECKING:
    from drviewer.records.postgres.database import ServerDatabase

_LONGEST_ACCOUNT = 63  # bytes, after which PostgreSQL cuts a name off
_SHORTEST_PASSWORD = 8
_SIGNED_IN = [select(func.is_owner()), select(people).where(people.c.account == cast(func.session_user(), Text))]
_BEING_READ = select(being_read)


class Presence(NamedTuple):
    visit: int
    reader: str
    holder: int  # tells one window's claim from another's


def signed_in_person(database: Database) -> Person | None:
    """None for the database's owner."""
    ((is_owner,),), found = database.gather(_SIGNED_IN, {})
    if is_owner:
        return None
    if not found or not found[0].role:
        raise SignInError(tr("This user is not one of the clinic's people."))
    return Person(*found[0])


def presences(database: Database) -> list[Presence]:
    (rows,) = database.gather([_BEING_READ], {})
    return [Presence(*row) for row in rows]


def list_people(database: Database) -> list[Person]:
    with database.reading() as connection:
        found = [Person(*row) for row in connection.execute(select(people))]
    return sorted(found, key=lambda person: (person.role is None, person.name.casefold()))


def add_person(database: "ServerDatabase", account: str, name: str, role: Role, password: str) -> None:
    """A name is never given out again, as signatures bear it."""
    name = " ".join(name.split())
    if not account or account != account.strip() or not account.isprintable():
        raise RecordsError(tr("A person needs a user name, with no space at either end."))
    if len(account.encode()) > _LONGEST_ACCOUNT:
        raise RecordsError(tr("This user name is too long."))
    if not name or not name.isprintable():
        raise RecordsError(tr("A person needs a name."))
    with database.writing() as connection:
        if any(same_reader(person.name, name) for person in list_people(database)):
            raise RecordsError(tr("There is a person called {} already.").format(name))
        connection.execute(select(func.add_person(account, name)))
        give_role(database, account, role)
        set_password(database, account, password)
        numbering_key(database)  # it is a setting of the clinic's, which most roles could not save


def give_role(database: Database, account: str, role: Role | None) -> None:
    """With None they can no longer sign in, and an open window of theirs stops working. Their signatures stay."""
    with database.writing() as connection:
        _require_known(database, account)
        if database.person and database.person.account == account:
            raise RecordsError(tr("Another administrator must change your own role."))
        connection.execute(select(func.give_role(account, role)))
        tick(connection, "last_settings")


def set_password(database: "ServerDatabase", account: str, password: str) -> None:
    if len(password) < _SHORTEST_PASSWORD or "\0" in password:
        raise RecordsError(tr("A password needs at least {} characters.").format(_SHORTEST_PASSWORD))
    with database.writing() as connection:
        _require_known(database, account)
        connection.execute(select(func.set_password(account, database.password_verifier(password))))
    if account == database.address.user:
        database.act_as(account, password, database.person)


def _require_known(database: Database, account: str) -> None:
    if not any(person.account == account for person in list_people(database)):
        raise RecordsError(tr("Nobody has the user name {}.").format(account))
