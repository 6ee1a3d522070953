"""Real processes that are killed, run out of disk, or write at the same time."""

import random
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from drviewer.clinical.arbitration import State
from drviewer.clinical.outcomes import Outcome
from drviewer.records import signatures, stored
from drviewer.records.audit import audit_trail
from drviewer.records.backups import back_up, restore
from drviewer.records.database import Database
from drviewer.records.errors import DamagedRecordsError, RecordsError
from drviewer.records.visits import load_photo, load_visit
from drviewer.records.worklist import changes_since
from tests.clinic import FIRST, add_visit, correct, damage, rows, sign, sql
from tests.server import as_text

EDITOR = """
import sys
from pathlib import Path
from msgspec.structs import replace
from drviewer.imaging.frame import Box
from drviewer.records.corrections import correct
from drviewer.records.address import read_address
from drviewer.records.errors import RecordsError
from drviewer.records.place import Place, open_records
from drviewer.records.values import Mark
from drviewer.records.visits import load_photo

directory, address, first, count, disk = *sys.argv[1:3], *map(int, sys.argv[3:])
database = open_records(Place(Path(directory), read_address(address) if address else None))
photo = load_photo(database, 1)
if disk:
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (disk, disk))
for number in range(first, first - count, -1):
    try:
        mark = {number: Mark("MA", Box(1, 2, 3, 4))}
        correct(database, photo, 1, "First Reader", lambda said: replace(said, marks=said.marks | mark))
    except RecordsError as error:
        sys.exit(str(error))
    print(number, flush=True)
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and modes")


def start_editing(database, first, count, disk=0):
    address = as_text(database.address) if database.is_shared else ""
    command = [sys.executable, "-c", EDITOR, database.directory, address, *map(str, (first, count, disk))]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def assert_kept(database, acknowledged):
    marks = load_photo(database, 1).corrections[1, FIRST].marks
    assert acknowledged and set(map(int, acknowledged)) <= marks.keys()
    assert len(audit_trail(database, 1)) == len(marks)
    assert database.is_shared or sql(database, "PRAGMA integrity_check") == [("ok",)]


def test_a_kill_at_any_moment_loses_no_acknowledged_edit(database):
    add_visit(database, "A")
    database.close()  # so that each opening has to recover the log
    moments = random.Random(0)
    acknowledged = []
    for attempt in range(1, 7):
        with start_editing(database, -10_000 * attempt, 10_000) as process:
            acknowledged.append(process.stdout.readline())
            time.sleep(moments.uniform(0, 0.05))
            process.kill()
            acknowledged += process.stdout.read().split()
    assert_kept(database, acknowledged)


def test_two_programs_lose_none_of_each_other_s_edits(database):
    add_visit(database, "A")
    processes = [start_editing(database, first, 150) for first in (-1, -1001)]
    acknowledged = [number for process in processes for number in process.communicate()[0].split()]
    assert len(acknowledged) == 300
    assert_kept(database, acknowledged)


@posix
@pytest.mark.sqlite_only
def test_a_full_disk_refuses_the_edit_and_keeps_the_rest(database):
    add_visit(database, "A")
    database.close()
    output, error = start_editing(database, -1, 10_000, disk=400_000).communicate()
    assert error.startswith("The change was not saved")
    assert_kept(database, output.split())


@posix
@pytest.mark.sqlite_only
def test_only_their_owner_can_read_records_and_backups(database, tmp_path):
    add_visit(database, "A")
    backups = back_up(database, tmp_path).records.parent
    paths = [database.directory, *database.directory.rglob("*"), backups, *backups.rglob("*")]
    assert len(paths) >= 14 and not any(path.stat().st_mode & 0o077 for path in paths)


@pytest.mark.sqlite_only
def test_restoring_a_backup_keeps_what_it_replaces(database, tmp_path):
    sign(database, add_visit(database, "A"))
    backup = back_up(database, tmp_path).records
    add_visit(database, "B")
    revision = changes_since(database).revision
    kept = restore(database, backup).records
    changes = changes_since(database, revision)
    assert (
        changes.afresh
        and changes.restored
        and [(row.patient, row.state) for row in changes.rows] == [("A", State.SIGNED)]
    )
    restore(database, kept)
    assert len(rows(database)) == 2


@pytest.mark.sqlite_only
def test_a_backup_is_restored_over_damaged_records(database, tmp_path):
    add_visit(database, "A")
    backup = back_up(database, tmp_path).records
    damage(database, "photographs", "clock")
    with pytest.raises(DamagedRecordsError, match="Restore"):
        database.verify()
    assert restore(database, backup).records.exists()
    database.verify()
    assert [row.patient for row in rows(database)] == ["A"]


@pytest.mark.sqlite_only
def test_foreign_damaged_and_newer_files_are_refused(database, tmp_path):
    add_visit(database, "A")
    (tmp_path / "letter.sqlite").write_text("Dear colleague" * 100)
    (tmp_path / "empty.sqlite").touch()
    for name in ("letter.sqlite", "empty.sqlite", "missing.sqlite"):
        with pytest.raises(RecordsError, match=name):
            restore(database, tmp_path / name)
    assert len(rows(database)) == 1
    sql(database, "PRAGMA user_version = 99")
    with pytest.raises(RecordsError, match="newer"):
        Database(database.directory)


@pytest.mark.sqlite_only
def test_an_empty_file_is_damage_and_no_fresh_start(database):
    add_visit(database, "A")
    database.close()
    database.path.write_bytes(b"")
    with pytest.raises(DamagedRecordsError, match="empty"):
        Database(database.directory)


def test_two_first_starts_make_one_set_of_records(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        opened = list(pool.map(Database, [tmp_path / "records"] * 6))
    add_visit(opened[0], "A")
    assert [len(rows(each)) for each in opened] == [1] * 6
    for each in opened:
        each.close()


@pytest.mark.parametrize("column", ["photographs.summary", "signatures.signature", "corrections.correction"])
@pytest.mark.sqlite_only
def test_a_changed_byte_is_reported_and_spares_the_other_visits(database, column):
    damaged = sign(database, correct(database, add_visit(database, "A", 4), grade=3))
    add_visit(database, "B")
    table, name = column.split(".")
    (value,) = sql(database, f"SELECT {name} FROM {table} WHERE rowid = 1")[0]
    sql(database, "DROP TRIGGER signatures_stand")
    sql(database, f"UPDATE {table} SET {name} = ? WHERE rowid = 1", re.sub(rb"(?<=\xa5grade)[\x03\x04]", b"\0", value))
    sql(database, "UPDATE visits SET digest = x'00'")
    with pytest.raises(DamagedRecordsError):
        load_visit(database, damaged.id)
    assert {row.patient: row.outcome for row in rows(database)} == {"A": Outcome.RETAKE, "B": Outcome.ROUTINE}


def test_a_row_that_lacks_a_field_is_built_anew(database):
    add_visit(database, "A", 2)
    before = rows(database)
    sql(database, "UPDATE visits SET digest = ?", stored.seal({"id": 1}))
    assert rows(database) == before


@pytest.mark.sqlite_only
def test_an_edit_from_before_a_restore_does_not_land_on_another_patient(database, tmp_path):
    empty = back_up(database, tmp_path).records
    old = add_visit(database, "A")
    restore(database, empty)
    new = add_visit(database, "B")
    assert (new.id, new.photos[0].id) == (old.id, old.photos[0].id)
    with pytest.raises(RecordsError, match="no longer"):
        correct(database, old, grade=4)
    with pytest.raises(RecordsError, match="just changed"):
        signatures.sign(database, old, 1, FIRST, [photo.id for photo in old.photos])
