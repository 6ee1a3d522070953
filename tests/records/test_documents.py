"""Reports and scans that a camera has sent."""

from contextlib import closing

import pytest

from drviewer.exports.documents import Scan, save_document
from drviewer.network.inbox import Inbox
from drviewer.records.backups import KEPT_BACKUPS, back_up, restore
from drviewer.records.database import Database
from drviewer.records.documents import delete_document, documents_of, give_document, unclaimed_documents
from drviewer.records.errors import RecordsError
from drviewer.records.filing import merge_patients, refile, split_patient
from drviewer.records.patients import delete_patient
from drviewer.records.reversal import reverse_filing
from drviewer.records.visits import load_photo, load_visit
from tests.clinic import FIRST, add_visit, kept_files, lose_copy
from tests.peers import PDF, add_dicom_visit, save_oct, save_pdf, save_study
from tests.records.old_records import write_old


@pytest.fixture
def visit(database, tmp_path):
    for file in (save_oct(tmp_path / "oct.dcm"), save_pdf(tmp_path / "report.dcm")):
        Inbox(database).receive(file.read_bytes())
    assert len(unclaimed_documents(database)) == 2
    return add_dicom_visit(database, save_study(tmp_path, side=64))


def test_they_open_as_they_came(database, visit, tmp_path):
    report, scan = documents_of(database, visit.patient_id)
    assert save_document(database, report, tmp_path / "a.pdf").read_bytes() == PDF
    assert save_document(database, scan, tmp_path / "a.dcm").read_bytes() == (tmp_path / "oct.dcm").read_bytes()
    assert [Scan(database, scan).picture(page).max() for page in range(3)] == [60, 120, 180]
    lose_copy(database, report.digest, leaving=b"damaged")
    with pytest.raises(RecordsError, match="damaged"):
        save_document(database, report, tmp_path / "b.pdf")


def test_they_follow_a_merge_and_its_reversal(database, visit):
    other = add_visit(database, "Other")
    merge_patients(database, visit.patient_id, other.patient_id, FIRST)
    assert len(documents_of(database, other.patient_id)) == 2
    reverse_filing(database, visit.id, FIRST)
    assert documents_of(database, other.patient_id) == unclaimed_documents(database) == []
    assert len(documents_of(database, visit.patient_id)) == 2


@pytest.mark.parametrize("tags", [{"PatientName": "Other^Ann"}, {"PatientID": "", "PatientName": ""}])
def test_one_that_names_somebody_else_is_not_shown_as_this_patient_s(database, visit, tmp_path, tags):
    Inbox(database).receive(save_pdf(tmp_path / "other.dcm", **tags).read_bytes())
    (stray,) = unclaimed_documents(database)
    assert len(documents_of(database, visit.patient_id)) == 2
    delete_document(database, stray, FIRST)
    assert unclaimed_documents(database) == [] and not database.store.has(stray.digest)


def test_a_clinic_s_number_finds_a_patient_of_jpegs_unless_two_people_have_it(database, tmp_path):
    patient = add_visit(database, "P-17").patient_id
    for name, count in (("Test^Patient", 1), ("Other^Ann", 0)):
        Inbox(database).receive(save_pdf(tmp_path / "report.dcm", PatientName=name).read_bytes())
        assert len(documents_of(database, patient)) == count
    assert len(unclaimed_documents(database)) == 2


@pytest.mark.parametrize("whole", [True, False])
def test_when_photographs_go_to_another_patient_that_day_s_documents_wait_for_a_person(
    database, visit, tmp_path, whole
):
    add_dicom_visit(database, save_study(tmp_path, "20250302", side=64))
    Inbox(database).receive(save_pdf(tmp_path / "earlier.dcm", StudyDate="20250302").read_bytes())
    if whole:
        split_patient(database, visit.id, "Other", FIRST)
    else:
        refile(database, {visit.photos[0].id: "OD"}, FIRST, "Other", visit.date)
    other = load_visit(database, load_photo(database, visit.photos[0].id).visit)
    assert [each.date for each in documents_of(database, visit.patient_id)] == ["2025-03-02"]
    report, scan = unclaimed_documents(database)
    give_document(database, report, other, FIRST)
    assert [each.written_id for each in documents_of(database, other.patient_id)] == ["P-17"]
    delete_patient(database, other.patient_id, FIRST)
    assert unclaimed_documents(database) == [scan] and not database.store.has(report.digest)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_reversing_the_filing_returns_that_day_s_documents(database, visit, count):
    before = documents_of(database, visit.patient_id)
    if count:
        refile(database, {photo.id: photo.eye for photo in visit.photos[:count]}, FIRST, "Other", visit.date)
    else:
        split_patient(database, visit.id, "Other", FIRST)
    other = load_visit(database, load_photo(database, visit.photos[0].id).visit)
    give_document(database, unclaimed_documents(database)[0], other, FIRST)
    reverse_filing(database, other.id, FIRST)
    assert documents_of(database, visit.patient_id) == before and unclaimed_documents(database) == []


def test_unclaimed_documents_go_with_their_patient_and_those_in_doubt_are_counted(database, visit, tmp_path):
    for tags in ({"PatientBirthDate": "19550102"}, {"PatientName": "Other^Ann"}, {"PatientID": "P-18"}):
        Inbox(database).receive(save_pdf(tmp_path / "stray.dcm", **tags).read_bytes())
    assert delete_patient(database, visit.patient_id, FIRST) == 1
    left = [(each.written_id, each.name) for each in unclaimed_documents(database)]
    assert left == [("P-18", "Test Patient"), ("P-17", "Other Ann")] and len(kept_files(database)) == 2


def test_deleting_the_patient_leaves_nothing_of_them(database, visit):
    delete_patient(database, visit.patient_id, FIRST)
    assert unclaimed_documents(database) == []
    files = [path for path in database.directory.rglob("*") if path.is_file() and not path.name.endswith("-shm")]
    assert not any(b"P-17" in path.read_bytes() for path in files)


def test_a_backup_holds_them_until_their_patient_is_long_deleted(database, visit, tmp_path):
    backup = back_up(database, tmp_path)
    with closing(Database(tmp_path / "elsewhere")) as other:
        assert restore(other, backup.records)[1:] == (4, 0)
        assert save_document(other, documents_of(other, visit.patient_id)[0], tmp_path / "a.pdf").read_bytes() == PDF
    write_old(backup.records.with_name("records-earlier.sqlite"), "version_5_clinic.sql")
    delete_patient(database, visit.patient_id, FIRST)
    for _ in range(KEPT_BACKUPS):
        back_up(database, tmp_path)
    assert list(backup.records.parent.glob("*/??/*")) == []
