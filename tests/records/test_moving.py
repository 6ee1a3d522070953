"""Move a computer's records to a server."""

from contextlib import closing

import pytest

from drviewer.records import joining, transfer
from drviewer.records.audit import audit_trail
from drviewer.records.backups import back_up, restore
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError
from drviewer.records.joining import leave, move_to_server
from drviewer.records.patients import delete_patient
from drviewer.records.place import connect, locate
from drviewer.records.settings import load_workstation, save_settings
from drviewer.records.sources import read_photo
from drviewer.records.visits import load_visit
from drviewer.records.worklist import changes_since
from tests.clinic import FIRST, add_visit, correct, lose_copy, rows, sign
from tests.records.old_records import write_old
from tests.records.test_version_6 import FIXTURE, assert_whole
from tests.server import needs_server

pytestmark = [needs_server, pytest.mark.sqlite_only]


def test_records_of_an_earlier_release_arrive_whole(owner, tmp_path):
    with closing(Database(write_old(tmp_path / "old" / "records.sqlite", FIXTURE).parent)) as old:
        assert move_to_server(old, owner) == (6, 0, 13)  # the fixture has no files
    with closing(connect(old.directory, owner.address)) as moved:
        assert_whole(moved)


@pytest.mark.parametrize("version", [1, 3, 5])
def test_every_older_release_s_visits_read_the_same_on_the_server(owner, tmp_path, version):
    def contents(database):
        visits = [load_visit(database, row.id) for row in rows(database)]
        return [
            (each.signatures, each.details, each.standing.result, audit_trail(database, each.id)) for each in visits
        ]

    path = write_old(tmp_path / "old" / "records.sqlite", f"version_{version}_clinic.sql")
    with closing(Database(path.parent)) as old:
        move_to_server(old, owner)
        assert rows(owner) == rows(old) != [] and contents(owner) == contents(old)


def test_the_computer_then_uses_the_server_and_no_number_is_given_out_again(database, owner, desk, monkeypatch):
    monkeypatch.setattr(transfer, "_PAGE", 2)
    reader = desk("reader", FIRST)
    revision = changes_since(reader).revision
    visit = sign(database, correct(database, add_visit(database, "A", 2), grade=3))
    delete_patient(database, add_visit(database, "Deleted").patient_id, FIRST)
    save_settings(database, text_size=130)
    assert move_to_server(database, owner) == (1, 2, 0)
    assert changes_since(reader, revision).rows == rows(database)
    assert read_photo(load_visit(reader, visit.id).photos[0]).pixels.any() and add_visit(reader, "B").id == 3
    assert locate(database.directory).address == owner.address.signed_in("")
    with closing(connect(database.directory, owner.address)) as joined:
        assert load_workstation(joined).text_size == 130
    with pytest.raises(RecordsError, match="now uses a server"):  # a window that was left open
        add_visit(database, "Late")
    leave(database.directory)
    assert locate(database.directory).address is None and add_visit(database, "Late")


def test_a_move_that_is_cut_short_anywhere_goes_on(database, owner, monkeypatch):
    lose_copy(database, add_visit(database, "A").photos[0].digest, leaving=b"damaged")

    def stop(*_):
        raise RecordsError("stopped")

    for progress, left in ((stop, 0), (lambda done, total: done == total and stop(), 0), (lambda *_: None, 1)):
        with monkeypatch.context() as patch, pytest.raises(RecordsError, match="stopped"):
            patch.setattr(joining, "note_server", stop)
            move_to_server(database, owner, progress)
        assert len(rows(owner)) == left and locate(database.directory).address is None
    assert move_to_server(database, owner) == (1, 1, 1)


def test_a_copy_that_differs_is_not_kept(database, owner, monkeypatch):
    add_visit(database, "A")

    def copy_wrongly(source, target, *arguments):
        transfer.copy_tables(source, target, *arguments)
        target.exec_driver_sql("UPDATE photographs SET eye = 'OS'")

    monkeypatch.setattr(joining, "copy_tables", copy_wrongly)
    with pytest.raises(RecordsError, match="photographs differs"):
        move_to_server(database, owner)
    assert rows(owner) == []


def test_only_the_owner_moves_records_and_only_into_an_unused_database(database, owner, desk):
    add_visit(database, "A")
    with pytest.raises(RecordsError, match="Only the database's owner"):
        move_to_server(database, desk("administrator"))
    add_visit(owner, "B")
    with pytest.raises(RecordsError, match="has records already"):
        move_to_server(database, owner)


def test_a_server_s_backup_opens_on_one_computer(database, owner, desk, tmp_path):
    visit = sign(desk("reader", FIRST), add_visit(owner, "A", 2))
    delete_patient(owner, add_visit(owner, "Deleted").patient_id, FIRST)
    assert restore(database, back_up(owner, tmp_path).records)[1:] == (2, 0)
    assert load_visit(database, visit.id).signatures == visit.signatures and add_visit(database, "B").id == 3
