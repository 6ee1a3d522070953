"""Have a computer use a server, with or without the records that it has."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import asdict
from sqlalchemy import select, update

from drviewer.records.address import Address
from drviewer.records.database import FILE_NAME, Database
from drviewer.records.errors import RecordsError
from drviewer.records.registrations import numbering_key
from drviewer.records.schema import clock
from drviewer.records.settings import load_workstation
from drviewer.records.sources import keep_earlier_photographs, needed_digests, not_kept
from drviewer.records.transfer import copy_tables, differing_table, is_unused
from drviewer.records.worklist import changes_since
from drviewer.records.workstation import change_own_settings, joined_server, note_server
from drviewer.translation import tr

if TYPE_CHECKING:
    from drviewer.records.postgres.database import ServerDatabase

Progress = Callable[[int, int], object]  # files done, and all; it may raise to stop the move


class Moved(NamedTuple):
    visits: int
    files: int
    lacking: int  # files that were gone or damaged already


def join(directory: Path, address: Address) -> None:
    """The computer keeps its own settings. Its own records stay where they are, and are no longer used."""
    if joined_server(directory) is None and (directory / FILE_NAME).exists():
        with closing(Database(directory)) as own:
            change_own_settings(directory, asdict(load_workstation(own)))
    note_server(directory, address)


def leave(directory: Path) -> None:
    note_server(directory, None)


def move_to_server(source: Database, server: "ServerDatabase", progress: Progress = lambda *_: None) -> Moved:
    """Copy, compare, and join. If it is cut short the server has no patient yet, and it goes on from there."""
    if server.person is not None:
        raise RecordsError(tr("Only the database's owner can move records into it."))
    numbering_key(source)
    keep_earlier_photographs(source)
    visits = len(changes_since(source).rows)  # it also builds the rows that need it
    _is_there_already(source, server)
    _send_files(source, server, progress)
    with source.writing() as ours:  # from here on, nothing more is saved on this computer
        files, lacking = _send_files(source, server, progress)
        with server.writing() as theirs:

            def going_on() -> None:
                progress(files, files)

            if not _is_there_already(source, server):
                revision = theirs.execute(select(clock.c.revision)).scalar_one()
                copy_tables(ours, theirs, server.workstation, going_on)
                server.count_on_from(source.counters())
                afresh = clock.c.revision + revision + 1  # for windows that are open on the server
                theirs.execute(update(clock).values(revision=afresh, last_removal=afresh, last_settings=afresh))
                if table := differing_table(ours, theirs, going_on):
                    raise RecordsError(tr("Nothing was moved: the server's copy of {} differs.").format(table))
        lacking += len(not_kept(source))
        change_own_settings(source.directory, asdict(load_workstation(source)))
        note_server(source.directory, server.address.signed_in(""))
    return Moved(visits, files, lacking)


def _is_there_already(source: Database, server: Database) -> bool:
    """Raises unless the server's records are unused, or are these very ones."""
    with source.reading() as ours, server.reading() as theirs:
        if is_unused(theirs):
            return False
        if differing_table(ours, theirs):
            raise RecordsError(tr("The server has records already. Two sets of records cannot be merged."))
    return True


def _send_files(source: Database, server: Database, progress: Progress) -> tuple[int, int]:
    """How many the server has afterwards, and how many it lacks. It takes only bytes that fit their digest."""
    needed = needed_digests(source)
    wanted = sorted(needed - server.store.sizes(needed).keys())
    for done, digest in enumerate(wanted, len(needed) - len(wanted)):
        progress(done, len(needed))
        content = source.store.get(digest)
        if content and len(content) > server.store.most_bytes:
            text = tr("Nothing was moved: a server keeps no file of over {:,} MB, and the records have one.")
            raise RecordsError(text.format(server.store.most_bytes // 1_000_000))
        if content:
            server.store.put(content)
    there = len(server.store.sizes(needed))
    return there, len(needed) - there
