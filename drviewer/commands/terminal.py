"""What the commands share: their options, their messages, and opening the records."""

import argparse
import getpass
import re
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from drviewer.records.address import Address
    from drviewer.records.database import Database
    from drviewer.records.place import Place
    from drviewer.records.postgres.database import ServerDatabase

_ADDRESS = re.compile(r"postgres(ql)?(\+\w+)?:/.*", re.IGNORECASE)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse quotes what it does not understand, and an address may hold a password."""
        super().error(_ADDRESS.sub("postgresql://…", message))


def local_path(text: str) -> Path:
    if _ADDRESS.match(text):
        raise argparse.ArgumentTypeError("a server's address goes after --records")
    return Path(text)


def add_records(parser: argparse.ArgumentParser) -> None:
    help_text = "the records' folder or postgresql:// address, if not the usual one"
    parser.add_argument("--records", metavar="R", help=help_text)


def open_place(place: "Place") -> "Database":
    from drviewer.records.database import Database

    if place.address:
        return sign_in(place.directory, place.address)
    return Database(place.directory, lambda: say("upgrading the records, after a safety copy"))


def sign_in(directory: Path, address: "Address") -> "ServerDatabase":
    """A person at a terminal is asked for a password that nothing else gives. A script is not."""
    from drviewer.records.errors import SignInError
    from drviewer.records.place import connect, open_server

    try:
        return open_server(directory, address)
    except SignInError:
        if address.password or not is_attended():
            raise
    user = address.user or input("User name: ")
    return connect(directory, address.signed_in(user, getpass.getpass(f"Password of {user}: ")))


def is_attended() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def follow(results: Iterable[tuple[object, str, str | None]], total: int) -> Counter[str]:
    """Show progress, and name each file that fails. Takes each photograph's path, status and message."""
    from tqdm import tqdm

    statuses: Counter[str] = Counter()
    for path, status, message in tqdm(results, total=total, disable=None, leave=False):
        statuses[status] += 1
        if status == "error":
            tqdm.write(f"{path}: {message}", sys.stderr)
    return statuses


def counts(statuses: Counter[str]) -> str:
    return f"{statuses['analysed']} analysed, {statuses['ungradable']} ungradable, {statuses['error']} not read"


def fail(message: str) -> int:
    say(message)
    return 1


def say(message: str) -> None:
    print(f"drviewer: {message}", file=sys.stderr)
