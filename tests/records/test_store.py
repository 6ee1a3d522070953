"""The records keep each photograph, and so do their backups."""

import datetime
import shutil
from contextlib import closing

import pytest

from drviewer.clinical.arbitration import State
from drviewer.clinical.outcomes import Outcome
from drviewer.imaging.problems import UnreadableError
from drviewer.intake.discovery import Discovery, discover
from drviewer.intake.files import list_files
from drviewer.records import backups, store
from drviewer.records.analyses import analyse_again
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError
from drviewer.records.patients import delete_patient
from drviewer.records.photographs import retry_files, take_in
from drviewer.records.settings import WorkstationSettings, load_workstation, remember_source
from drviewer.records.sources import keep_earlier_photographs, measure_space, read_photo
from drviewer.records.visits import load_visit
from tests.clinic import FIRST, SIDE, add_photo, add_visit, kept_files, lose_copy, outcome, rows, sign, sql
from tests.pictures import healthy, save
from tests.records.test_intake import analyse_all


@pytest.mark.parametrize(
    "harm",
    [lambda path: path.unlink(), lambda path: path.rename(path.with_name("x")), lambda path: save(healthy(64), path)],
    ids=["removed", "renamed", "overwritten"],
)
def test_what_happens_to_a_source_changes_nothing(database, analyser, harm):
    visit = add_visit(database, "A")
    content = visit.photos[0].path.read_bytes()
    harm(visit.photos[0].path)
    assert not retry_files(database)
    analyse_again(database, visit.id)
    assert [each.findings.status for each in analyse_all(database, analyser)] == ["analysed", "analysed"]
    signed = sign(database, visit)
    assert signed.state == State.SIGNED and signed.photos[0].file.read_bytes() == content


def test_one_file_is_kept_once_and_until_its_last_patient_goes(database, tmp_path):
    first = save(healthy(64), tmp_path / "clinic" / "101_OD.jpg")
    shutil.copy(first, first.with_name("102_OD.jpg"))
    take_in(database, discover([first.parent]))
    kept = []
    for row in rows(database):
        kept.append(measure_space(database).photographs)
        delete_patient(database, row.patient_id, FIRST)
    assert [*kept, measure_space(database).photographs] == [first.stat().st_size, first.stat().st_size, 0]


def test_a_damaged_copy_is_never_shown_and_is_mended_from_its_source(database):
    (photo,) = add_photo(database, "A", "OD", 4).photos
    lose_copy(database, photo.digest, leaving=save(healthy(SIDE), photo.path.with_name("other.jpg")).read_bytes())
    with pytest.raises(UnreadableError, match="changed"):
        read_photo(photo)
    with pytest.raises(RecordsError, match="just changed"):
        sign(database, load_visit(database, photo.visit))
    assert retry_files(database)
    assert read_photo(photo).pixels.shape[0] == SIDE and outcome(load_visit(database, photo.visit)) == Outcome.URGENT


@pytest.mark.sqlite_only
def test_a_disk_that_is_nearly_full_is_refused_and_reviews_go_on(database, tmp_path, monkeypatch):
    visit = add_visit(database, "A")
    monkeypatch.setattr(store, "RESERVE", 10**18)
    with pytest.raises(RecordsError, match="Make room"):
        add_visit(database, "B")
    assert sign(database, visit).state == State.SIGNED and len(rows(database)) == 1


def test_earlier_records_take_in_what_is_still_there_and_list_the_rest(database):
    there, gone, replaced = (add_photo(database, patient, "OD", 0).photos[0] for patient in "ABC")
    for table in ("photographs", "sightings"):
        sql(database, f"UPDATE {table} SET digest = NULL")
    for photo in (there, gone, replaced):
        lose_copy(database, photo.digest)
    gone.path.unlink()
    save(healthy(64), replaced.path)
    keep_earlier_photographs(database)
    assert kept_files(database) == [there.path.read_bytes()]
    assert set(measure_space(database).not_kept) == {gone.path, replaced.path}


def test_a_backup_copies_only_what_is_new_and_restores_on_another_computer(database, tmp_path):
    sign(database, add_visit(database, "A"))
    first = backups.back_up(database, tmp_path)
    visit = add_photo(database, "B", "OD", 3)
    second = backups.back_up(database, tmp_path)
    assert (first.photographs, second.photographs) == (2, 1) and load_workstation(database).last_backup
    shutil.rmtree(tmp_path / "photos")
    next(second.records.parent.glob("*/??/*")).write_bytes(b"cut short")
    assert backups.back_up(database, tmp_path).photographs == 1
    assert discover([second.records.parent]) == []
    with closing(Database(tmp_path / "other computer")) as other:
        assert backups.restore(other, second.records)[1:] == (3, 0)
        assert [row.state for row in rows(other)] == [State.SIGNED, State.TO_READ]
        assert read_photo(load_visit(other, visit.id).photos[0]).pixels.shape[0] == SIDE


@pytest.mark.sqlite_only
def test_a_restore_puts_newer_photographs_with_the_records_that_it_replaces(database, tmp_path):
    empty = backups.back_up(database, tmp_path).records
    visit = add_visit(database, "A")
    replaced = backups.restore(database, empty).records
    assert not list(database.store.files())
    assert backups.restore(database, replaced)[1:] == (2, 0) and read_photo(visit.photos[0])


def test_deleting_a_patient_forgets_their_folder(database, tmp_path):
    for number in (1, 2):
        folder = save(healthy(64 + number), tmp_path / "Zebulon" / f"IMG_{number}.jpg").parent
    (family,) = Discovery(list_files([folder])).questions
    remember_source(database, family.accepted(family.roles))
    take_in(database, discover([folder], remembered=load_workstation(database).sources))
    (row,) = rows(database)
    delete_patient(database, row.patient_id, FIRST)
    assert b"Zebulon" not in b"".join(path.read_bytes() for path in database.directory.glob("*.*"))


def test_a_deleted_patient_leaves_the_backups_with_the_last_that_held_them(database, tmp_path, monkeypatch):
    monkeypatch.setattr(backups, "KEPT_BACKUPS", 2)
    visit = add_visit(database, "A")
    add_photo(database, "B", "OD", 0)
    folder = backups.back_up(database, tmp_path).records.parent
    delete_patient(database, visit.patient_id, FIRST)
    counts = []
    for _ in range(2):
        backups.back_up(database, tmp_path)
        counts.append(len(list(folder.glob("*/??/*"))))
    assert counts == [3, 1] and len(list(folder.glob("*.sqlite"))) == 2


def test_a_backup_says_what_it_lacks_and_one_that_fails_does_not_count(database, tmp_path):
    lose_copy(database, add_visit(database, "A").photos[0].digest, leaving=b"damaged")
    with pytest.raises(RecordsError, match="unplugged failed"):
        backups.back_up(database, tmp_path / "unplugged")
    with pytest.raises(RecordsError, match="cancelled"):
        backups.back_up(database, tmp_path, stopped=lambda: True)
    assert load_workstation(database).last_backup is None and not list(tmp_path.glob("DR Viewer backup/*.sqlite"))
    assert backups.back_up(database, tmp_path)[1:] == (1, 1)


@pytest.mark.parametrize(
    ("folder", "days", "ago", "due"), [("x", 1, 1, True), ("x", 7, 6, False), ("x", 0, 99, False), ("", 1, 9, False)]
)
def test_when_a_backup_is_due(folder, days, ago, due):
    last = datetime.datetime.now(datetime.UTC) - datetime.timedelta(ago)
    assert backups.is_due(WorkstationSettings(backup_folder=folder, backup_days=days, last_backup=last)) == due
