"""The commands for a clinic's server: `join`, `leave`, `move` and `people`."""

import argparse
import getpass
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from drviewer.clinical.roles import ROLES
from drviewer.commands.terminal import Parser, add_records, fail, is_attended, local_path, open_place, say, sign_in


def join(arguments: Sequence[str]) -> int:
    options = _parse("join", "Have this computer use a server's records from now on.", arguments)

    from drviewer.records import joining
    from drviewer.records.address import read_address
    from drviewer.records.errors import RecordsError
    from drviewer.records.passwords import remember_password

    directory = _directory(options)
    with closing(sign_in(directory, read_address(options.address))) as server:
        joining.join(directory, server.address)
    say(f"this computer now uses {server.title}")
    try:
        if server.address.password:
            remember_password(server.address)
    except RecordsError as error:
        say(f"{error} Commands can take it from ~/.pgpass.")
    return 0


def leave(arguments: Sequence[str]) -> int:
    options = _parse("leave", "Have this computer use its own records again.", arguments, has_address=False)

    from drviewer.records import joining

    joining.leave(_directory(options))
    say("this computer uses its own records again; the server's stay there")
    return 0


def move(arguments: Sequence[str]) -> int:
    options = _parse("move", "Move this computer's records and photographs to a server, and verify them.", arguments)

    from tqdm import tqdm

    from drviewer.presentation.server import moved_text
    from drviewer.records.address import read_address
    from drviewer.records.joining import move_to_server
    from drviewer.records.place import locate

    place = locate(_directory(options))
    if place.address:
        return fail(f"this computer uses {place.address.title} already")
    if not place.may_hold_records:
        return fail(f"{place.directory}: there are no records here")
    with (
        closing(sign_in(place.directory, read_address(options.address))) as server,
        closing(open_place(place)) as source,
        tqdm(disable=None, leave=False, unit="file") as bar,
    ):

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        moved = move_to_server(source, server, progress)
    say(moved_text(moved))
    return 1 if moved.lacking else 0


def people(arguments: Sequence[str]) -> int:
    options = _people_parser().parse_args(arguments)

    from drviewer.records.place import locate
    from drviewer.records.postgres import people

    place = locate(options.records)
    if place.address is None:
        return fail("only a server has people who sign in; give its address after --records")
    with closing(sign_in(place.directory, place.address)) as server:
        match options.action:
            case "add":
                people.add_person(server, options.user, options.name, options.role, _new_password(options.user))
            case "role" | "remove":
                people.give_role(server, options.user, options.role)
            case "password":
                people.set_password(server, options.user, _new_password(options.user))
        for person in people.list_people(server):
            print(person.account, person.name, person.role or "removed", sep="\t")
    return 0


def _people_parser() -> Parser:
    parser = Parser(
        prog="drviewer people",
        description="List or change who may sign in to the server.",
        epilog="A new password is asked for, or is read from the standard input.",
    )
    actions = parser.add_subparsers(dest="action", required=True)
    for action, arguments, purpose in (
        ("list", (), "list everybody"),
        ("add", ("user", "name", "role"), "add a person; reviews are signed with their name"),
        ("role", ("user", "role"), "give a person another role"),
        ("password", ("user",), "give a person a new password"),
        ("remove", ("user",), "stop a person from signing in"),
    ):
        each = actions.add_parser(action, help=purpose)
        each.set_defaults(role=None)
        for name in arguments:
            each.add_argument(name, choices=ROLES if name == "role" else None)
        add_records(each)
    return parser


def _new_password(user: str) -> str:
    from drviewer.records.errors import RecordsError

    if not is_attended():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass.getpass(f"New password for {user}: ")
    if password != getpass.getpass("Once more: "):
        raise RecordsError("the two passwords differ")
    return password


def _parse(name: str, description: str, arguments: Sequence[str], has_address: bool = True) -> argparse.Namespace:
    parser = Parser(prog=f"drviewer {name}", description=description)
    if has_address:
        parser.add_argument("address", metavar="ADDRESS", help="postgresql://user@host/database")
    help_text = "this computer's records, if not the usual ones"
    parser.add_argument("--records", type=_own_folder, metavar="DIR", help=help_text)
    return parser.parse_args(arguments)


def _own_folder(text: str) -> Path:
    try:
        return local_path(text)
    except argparse.ArgumentTypeError:
        raise argparse.ArgumentTypeError("this command takes a folder here") from None


def _directory(options: argparse.Namespace) -> Path:
    from drviewer.records.database import usual_directory

    return options.records or usual_directory()
