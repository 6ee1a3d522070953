import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from drviewer.clinical.arbitration import State
from drviewer.clinical.outcomes import Outcome
from drviewer.clinical.verdicts import Ground
from drviewer.imaging.photograph import Identity
from drviewer.intake.discovery import Source, discover
from drviewer.intake.rules import load_rules
from drviewer.records.analyses import analyse_again, store_findings, waiting
from drviewer.records.errors import RecordsError
from drviewer.records.photographs import retry_files, take_in
from drviewer.records.queue import AnalysisQueue
from drviewer.records.sources import read_photo
from drviewer.records.surroundings import surroundings_of
from drviewer.records.visits import load_photo, load_visit
from tests.clinic import (
    DAY,
    FIRST,
    add_photo,
    add_visit,
    correct,
    findings,
    kept_files,
    lose_copy,
    outcome,
    rows,
    sign,
    unreadable,
)
from tests.pictures import diseased, healthy, mirrored, save


@pytest.fixture
def folder(tmp_path):
    save(mirrored(healthy(300)), tmp_path / "clinic" / "Smith" / "OD.jpg")
    save(healthy(300), tmp_path / "clinic" / "Smith" / "OS.jpg")
    return tmp_path / "clinic"


def analyse_all(database, analyser):
    queue = AnalysisQueue(database)
    queue.resume()
    return list(queue.drain(analyser))


def open_folder(database, folder):
    """The visits, and how many photographs needed analysing."""
    visits = {load_photo(database, photo).visit for photo in take_in(database, discover([folder]))}
    new = waiting(database)
    for number in new:
        store_findings(database, load_photo(database, number), findings(1))
    return [load_visit(database, visit) for visit in sorted(visits)], len(new)


@pytest.mark.parametrize(
    "relocate", [lambda old, new: old, shutil.move, shutil.copytree], ids=["same", "moved", "copied"]
)
def test_nothing_is_analysed_twice_and_reviews_follow_their_files(database, folder, tmp_path, relocate):
    (visit,), analysed = open_folder(database, folder)
    sign(database, visit)
    (again,), analysed_again = open_folder(database, relocate(folder, tmp_path / "elsewhere"))
    assert (analysed, analysed_again, again.id, again.state) == (2, 0, visit.id, State.SIGNED)
    assert read_photo(again.photos[0]).pixels.shape == (300, 300, 3)


def test_a_renamed_file_keeps_its_review(database, folder):
    sign(database, open_folder(database, folder)[0][0])
    (folder / "Smith" / "OD.jpg").rename(folder / "something else.jpg")
    (visit,), analysed = open_folder(database, folder)
    assert (analysed, visit.state, visit.photos[0].path.name) == (0, State.SIGNED, "something else.jpg")


def test_a_guess_never_adds_to_a_signed_visit(database, folder):
    signed = sign(database, open_folder(database, folder)[0][0])
    save(healthy(310), folder / "Smith" / "OD.jpg")
    (old, new), analysed = open_folder(database, folder)
    assert (analysed, old.id, old.state, new.state) == (1, signed.id, State.SIGNED, State.TO_READ)
    assert [read_photo(visit.photos[0]).pixels.shape[0] for visit in (old, new)] == [300, 310]
    assert new.patient_id == old.patient_id and outcome(new) == Outcome.RETAKE


def test_a_half_written_file_is_replaced_by_the_whole_one(database, folder, analyser):
    path = folder / "Smith" / "OD.jpg"
    whole = path.read_bytes()
    path.write_bytes(whole[:2000])
    take_in(database, discover([folder]))
    analyse_all(database, analyser)
    assert "truncated" in str(rows(database)[0].problem)
    path.write_bytes(whole)
    (visit,), _ = open_folder(database, folder)
    assert [photo.findings.status for photo in visit.photos] == ["analysed", "analysed"]


def test_one_picture_under_two_patients_is_shown_for_both_and_flagged(database, folder):
    shutil.copytree(folder / "Smith", folder / "Jones")
    visits, _ = open_folder(database, folder)
    flagged = [(visit.patient, visit.photos[0].id in surroundings_of(database, visit).twins) for visit in visits]
    assert flagged == [("Jones", True), ("Smith", True)]


def test_a_drive_that_is_gone_loses_nothing(database, folder, tmp_path):
    (visit,), _ = open_folder(database, folder)
    folder.rename(tmp_path / "unplugged")
    take_in(database, discover([visit.photos[0].path]))
    assert [photo.findings.grade for photo in load_visit(database, visit.id).photos] == [1, 1]


def test_a_reused_card_leaves_the_urgent_result_and_its_photograph(database, tmp_path):
    card = tmp_path / "card"
    first = save(healthy(300), card / "1_OD.jpg").read_bytes()
    (urgent,) = take_in(database, discover([card]))
    store_findings(database, load_photo(database, urgent), findings(4))
    save(healthy(310), card / "1_OD.jpg")
    (later,), _ = open_folder(database, card)
    earlier = load_visit(database, load_photo(database, urgent).visit)
    assert outcome(earlier) == Outcome.URGENT and earlier.photos[0].fetch().read_bytes() == first
    assert later.patient_id != earlier.patient_id


def test_a_card_that_is_emptied_counts_new_patients_from_one(database, tmp_path):
    first = save(healthy(300), tmp_path / "card" / "1_OS.jpg")
    open_folder(database, first.parent)
    first.unlink()
    for side, name in enumerate(("1_OD.jpg", "1_OS.jpg"), 310):
        open_folder(database, save(healthy(side), first.with_name(name)).parent)
    sides = [[len(read_photo(photo).pixels) for photo in load_visit(database, row.id).photos] for row in rows(database)]
    assert sides == [[300], [310, 311]]


def test_a_file_that_is_renamed_for_another_patient_is_theirs_too(database, tmp_path):
    path = save(healthy(300), tmp_path / "clinic" / "101_OD.jpg")
    (visit,), _ = open_folder(database, path.parent)
    correct(database, visit, grade=3)
    path.rename(path.with_name("102_OD_2.jpg"))
    (other,), analysed = open_folder(database, path.parent)
    assert (other.patient, analysed, len(surroundings_of(database, other).twins)) == ("102", 1, 1)


def test_an_entry_of_a_list_stands_for_one_picture(database, tmp_path):
    (tmp_path / "list.csv").write_text("file,patient\nIMG_0001.jpg,Smith\n")
    for side, folder in enumerate(("monday", "tuesday"), 300):
        save(healthy(side), tmp_path / folder / "IMG_0001.jpg")
        take_in(database, discover([tmp_path / folder], load_rules(tmp_path / "list.csv", None)))
    assert [(row.patient, row.assigned) for row in rows(database)] == [("Smith", True), ("IMG_0001.jpg", False)]


def test_each_retina_of_a_picture_has_its_record(database, analyser, tmp_path):
    sick = diseased()
    save(np.hstack([mirrored(healthy(len(sick))), sick]), tmp_path / "clinic" / "4711_OD.png")
    for _ in range(2):
        (number,) = take_in(database, discover([tmp_path / "clinic"]))
        analyse_all(database, analyser)
        visit = load_visit(database, load_photo(database, number).visit)
        analyse_again(database, visit.id)
        assert [(photo.eye, photo.findings.referable) for photo in visit.photos] == [("OD", False), ("OS", True)]
    assert outcome(visit) >= Outcome.REFER and len(kept_files(database)) == 1
    assert not read_photo(visit.photos[0]).pixels[:, len(sick) :].any()


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(
    "harm",
    [lambda path: path.write_bytes(path.read_bytes()[:3000]), Path.unlink, lambda path: path.write_bytes(b"")],
    ids=["truncated", "unreachable", "empty"],
)
def test_a_file_that_failed_is_analysed_when_it_is_back(database, analyser, tmp_path, harm, signed):
    add_visit(database, "A")
    path = save(diseased(), tmp_path / "third.jpg")
    whole = path.read_bytes()
    harm(path)
    take_in(database, [Source(path, Identity("A", "OS", DAY))])
    (failed,) = analyse_all(database, analyser)
    visit = load_visit(database, failed.photo.visit)
    assert visit.standing.result.deciding.ground == Ground.UNREADABLE and not retry_files(database)
    with pytest.raises(RecordsError, match="cannot be graded"):
        correct(database, visit, photo=2, grade=0)
    if signed:
        assert outcome(sign(database, correct(database, visit, photo=2, set_aside="file"))) == Outcome.ROUTINE
    path.write_bytes(whole)
    assert retry_files(database) and len(analyse_all(database, analyser)) == 1
    visit = load_visit(database, visit.id)
    assert (outcome(visit), visit.state) == (Outcome.REFER, State.REOPENED if signed else State.TO_READ)


def test_another_day_s_picture_does_not_stand_in_for_one_that_failed(database):
    (photo,) = add_photo(database, "A", "OD", unreadable()).photos
    save(healthy(310), photo.path)
    os.utime(photo.path, (0, photo.path.stat().st_mtime + 3 * 86_400))
    assert not retry_files(database)


def test_a_copy_that_goes_before_the_signature_bars_routine_until_it_is_back(database):
    visit = add_visit(database, "A")
    content = lose_copy(database, visit.photos[1].digest)
    visit.photos[1].path.unlink()
    with pytest.raises(RecordsError, match="just changed"):
        sign(database, visit)
    assert rows(database)[0].ground == Ground.MISSING
    database.store.put(content)
    assert retry_files(database)
    store_findings(database, load_photo(database, *waiting(database)), findings(0))
    assert outcome(sign(database, visit, FIRST)) == Outcome.ROUTINE


def test_analysing_again_without_the_copy_keeps_the_findings(database, analyser):
    visit = add_visit(database, "A", 4, None)
    lose_copy(database, visit.photos[0].digest)
    analyse_again(database, visit.id)
    analyse_all(database, analyser)
    visit = load_visit(database, visit.id)
    assert (outcome(visit), visit.photos[0].trouble) == (Outcome.URGENT, "missing")
