"""Merging and splitting by hand, and taking it back."""

import datetime

import pytest

from drviewer.clinical.arbitration import State
from drviewer.clinical.outcomes import Outcome
from drviewer.records import filing
from drviewer.records.audit import audit_trail
from drviewer.records.errors import RecordsError
from drviewer.records.patients import delete_patient
from drviewer.records.registrations import registrations_of
from drviewer.records.reversal import reverse_filing
from drviewer.records.surroundings import surroundings_of
from drviewer.records.visits import load_photo, load_visit, load_visits
from tests.clinic import FIRST, add_photo, add_visit, outcome, rows, sign
from tests.peers import add_dicom_visit, save_study

LATER = datetime.date(2026, 9, 1)
FILINGS = {
    "merge visits": lambda db, a, later, b: filing.merge_visits(db, later.id, a.id, FIRST),
    "split visit": lambda db, a, later, b: filing.split_visit(db, [a.photos[1].id], FIRST, None),
    "merge patients": lambda db, a, later, b: filing.merge_patients(db, a.patient_id, b.patient_id, FIRST),
    "split patient": lambda db, a, later, b: filing.split_patient(db, a.id, "C", FIRST),
    "refile": lambda db, a, later, b: filing.refile(db, {a.photos[0].id: "OS"}, FIRST, b.patient_id, b.date),
}


def can_reverse(database, visit):
    return surroundings_of(database, load_visit(database, visit)).can_reverse


@pytest.fixture
def visits(database):
    added = add_visit(database, "A"), add_visit(database, "A", 3, date=LATER), add_visit(database, "B", 4)
    return [sign(database, visit) for visit in added]


def picture(database):
    visits = load_visits(database, sorted(row.id for row in rows(database)))
    return [(v.id, v.patient, v.date, v.state, v.signatures, [(p.id, p.eye) for p in v.photos]) for v in visits]


@pytest.mark.parametrize("file", FILINGS.values(), ids=FILINGS)
def test_each_filing_is_audited_and_reversed_with_its_signatures(database, visits, file):
    before = picture(database)
    file(database, *visits)
    visit = load_photo(database, visits[0].photos[0].id).visit
    assert picture(database) != before and can_reverse(database, visit)
    reverse_filing(database, visit, FIRST)
    assert picture(database) == before and not can_reverse(database, visit)
    kinds = {event.action for each in visits for event in audit_trail(database, each.id)}
    assert "reversed" in kinds and kinds & {"refiled", "other patient"}


def test_a_merged_visit_is_read_again_and_the_worse_result_stands(database, visits):
    FILINGS["merge visits"](database, *visits)
    merged = load_visit(database, visits[0].id)
    assert (len(merged.photos), merged.state) == (4, State.REOPENED) and outcome(merged) >= Outcome.REFER


def test_a_signature_made_since_does_not_cover_the_visits_that_come_back(database, visits):
    FILINGS["merge visits"](database, *visits)
    sign(database, visits[0])
    reverse_filing(database, visits[0].id, FIRST)
    assert not any(load_visit(database, visit.id).is_signed for visit in visits[:2])


def test_later_files_of_a_merged_patient_follow_until_it_is_reversed(database, visits):
    FILINGS["merge patients"](database, *visits)
    assert [row.state for row in rows(database)] == 3 * [State.SIGNED]
    meanwhile = [
        add_photo(database, patient, "OD", 0, datetime.date(2026, 10, day)) for day, patient in enumerate("AB", 1)
    ]
    assert [visit.patient for visit in meanwhile] == ["B", "B"]
    reverse_filing(database, visits[0].id, FIRST)
    assert [load_visit(database, visit.id).patient for visit in meanwhile] == ["A", "B"]
    assert add_photo(database, "A", "OD", 0, datetime.date(2026, 11, 1)).patient_id == visits[0].patient_id


def test_a_split_that_undoes_a_merge_takes_later_files_with_it(database, visits):
    FILINGS["merge patients"](database, *visits)
    FILINGS["split patient"](database, *visits)
    assert add_photo(database, "A", "OD", 0, datetime.date(2026, 10, 1)).patient == "C"


def test_what_cannot_be_reversed_is_refused(database, visits):
    FILINGS["refile"](database, *visits)
    delete_patient(database, visits[2].patient_id, FIRST)
    with pytest.raises(RecordsError, match="deleted"):
        reverse_filing(database, visits[0].id, FIRST)


def stranger(database, folder, day="20230302"):
    """DICOM that joins patient 1001 by the number alone."""
    tags = {"PatientID": "1001", "PatientName": "Wrong^Wanda", "PatientBirthDate": "19850607"}
    return add_dicom_visit(database, save_study(folder, day, side=64, **tags))


def given_out(database, visit):
    first = registrations_of(database, visit.patient_id)[0]
    return first.name, first.born


def refile_all(database, visit, patient, date):
    return filing.refile(database, {photo.id: photo.eye for photo in visit.photos}, FIRST, patient, date)


@pytest.mark.parametrize("redated", [False, True])
@pytest.mark.parametrize("how", ["refile", "split"])
def test_a_stranger_s_name_leaves_with_their_photographs_until_that_is_reversed(database, tmp_path, how, redated):
    own = add_visit(database, "1001")
    wrong = stranger(database, tmp_path)
    if redated:
        wrong = load_visit(database, refile_all(database, wrong, own.patient_id, LATER))
    if how == "refile":
        moved = refile_all(database, wrong, "Wanda", wrong.date)
    else:
        filing.split_patient(database, moved := wrong.id, "Wanda", FIRST)
    assert "Wanda" not in given_out(database, own)[0] and not given_out(database, own)[1]
    assert [row.name for row in rows(database) if row.id == own.id] == [""]
    reverse_filing(database, moved, FIRST)
    assert given_out(database, own) == ("Wrong Wanda", "19850607")
    assert load_visit(database, own.id).name == "Wrong Wanda"


def test_an_identity_stays_while_any_of_its_photographs_does(database, tmp_path):
    own = add_visit(database, "1001")
    first, second = stranger(database, tmp_path), stranger(database, tmp_path, "20240302")
    refile_all(database, first, "Other", first.date)
    filing.refile(database, {second.photos[0].id: "OD"}, FIRST, "Another", second.date)
    assert given_out(database, own) == ("Wrong Wanda", "19850607")
    filing.refile(database, {second.photos[1].id: "OS"}, FIRST, "Another", second.date)
    assert given_out(database, own) == ("", "")
