import datetime

import pytest

from drviewer.clinical.arbitration import State
from drviewer.clinical.other_findings import TREATED
from drviewer.clinical.outcomes import Outcome
from drviewer.imaging.frame import Box
from drviewer.presentation import reasons
from drviewer.presentation.events import event_text
from drviewer.records import readers, signatures
from drviewer.records.analyses import analyse_again, store_findings
from drviewer.records.audit import audit_trail
from drviewer.records.errors import RecordsError
from drviewer.records.filing import refile
from drviewer.records.patients import delete_patient
from drviewer.records.settings import save_settings
from drviewer.records.values import Mark
from drviewer.records.visits import load_visit
from tests.clinic import (
    DAY,
    FIRST,
    SECOND,
    add_photo,
    add_visit,
    correct,
    findings,
    kept_files,
    outcome,
    poor,
    rows,
    sign,
    sql,
)

ROUTINE, RETAKE, REFER, URGENT = Outcome
BOX = Box(100, 100, 9, 9)
NO_EXUDATE = {5: Mark("EX", Box(210, 200, 8, 6), rejected=True)}


def events(database, visit):
    return [event_text(event) for event in audit_trail(database, visit.id)]


@pytest.mark.parametrize(
    ("model", "said", "expected"),
    [
        (findings(2), {"grade": 1}, ROUTINE),
        (findings(0), {"grade": 4}, URGENT),
        (findings(2, 2), {"grade": 0}, ROUTINE),
        (findings(2, 2), {"grade": 0, "oedema_risk": 2}, REFER),
        (findings(1, suspicion=URGENT), {"grade": 1}, ROUTINE),
        (findings(1, 2), {"oedema_risk": 1}, ROUTINE),
        (findings(1, 2, suspicion=REFER), {"oedema_risk": 0}, REFER),
        (findings(3, 2), {"oedema_risk": 0}, REFER),
        (findings(0), {"ungradable": True}, RETAKE),
        (findings(4, 2), {"ungradable": True}, RETAKE),
        (findings(3), {"ungradable": True, "referral": REFER}, REFER),
        (findings(0), {"referral": REFER}, REFER),
        (findings(2), {"referral": ROUTINE}, ROUTINE),
        (poor(0), {"referral": ROUTINE}, RETAKE),
        (poor(4), {"referral": ROUTINE}, RETAKE),
        (poor(4), {"grade": 0}, ROUTINE),
        (findings(0, None), {"grade": 0}, RETAKE),
        (findings(0, None), {"oedema_risk": 0}, ROUTINE),
        (findings(0), {"other_findings": ("vein occlusion", "glaucoma suspect")}, URGENT),
        (findings(0), {"other_findings": ("glaucoma suspect",), "referral": ROUTINE}, REFER),
        (findings(0), {"other_findings": ("cataract", "drusen", "laser scars")}, ROUTINE),
        (findings(4), {"other_findings": (TREATED,)}, REFER),
        (findings(0), {"marks": {-1: Mark("MA", BOX)}}, ROUTINE),
        (findings(0), {"marks": {-1: Mark("HE", BOX)}}, REFER),
        (poor(0), {"marks": {-1: Mark("HE", BOX)}}, REFER),
        (findings(0), {"set_aside": "retaken"}, RETAKE),
        (findings(4), {"set_aside": "retaken"}, URGENT),
        (findings(4), {"set_aside": "other patient"}, RETAKE),
    ],
)
def test_the_doctor_s_word_decides_and_the_model_s_is_kept(database, model, said, expected):
    visit = correct(database, add_visit(database, "A", right=model), **said)
    assert outcome(visit) == rows(database)[0].outcome == expected
    assert visit.photos[0].findings.grade == model.grade


def test_the_oedema_risk_follows_the_exudates_that_are_left(database):
    visit = correct(database, add_visit(database, "A", findings(2, 2)), marks=NO_EXUDATE)
    assert visit.standing.result.oedema_risk("OD") == 0
    visit = correct(database, visit, marks=NO_EXUDATE | {-1: Mark("EX", Box(195, 195, 9, 9))})
    assert visit.standing.result.oedema_risk("OD") == 2


def test_a_worse_grade_overtakes_an_earlier_routine(database):
    visit = correct(database, add_visit(database, "A", 2), referral=ROUTINE)
    assert outcome(correct(database, visit, grade=4)) == URGENT


@pytest.mark.parametrize(
    ("third", "expected"), [(poor(0), ROUTINE), (poor(4, lesions=()), RETAKE), (findings(3), RETAKE)]
)
def test_an_ungradable_photograph_beside_a_good_one_bars_routine_only_if_it_suggests_disease(database, third, expected):
    add_visit(database, "A")
    visit = add_photo(database, "A", "OS", third, name="third")
    assert outcome(correct(database, visit, photo=2, ungradable=True)) == expected


def test_one_eye_twice_is_routine_only_once_a_reader_confirms_both(database):
    visit = add_visit(database, "A", findings(0, apparent_eye="OD"), findings(0, apparent_eye="OD"))
    assert outcome(visit) == RETAKE
    assert outcome(correct(database, visit, photo=1, confirmed_eye="OS")) == ROUTINE


def test_an_absent_eye_is_one_reader_s_word_and_ends_with_a_photograph_of_it(database):
    visit = correct(database, add_visit(database, "A", left=None), absent_eye="OS")
    assert [visit.draft(1, reader).result.outcome for reader in (FIRST, SECOND)] == [ROUTINE, RETAKE]
    assert outcome(add_visit(database, "A", None, poor(0))) == RETAKE


def test_treated_disease_takes_the_clinic_s_outcome_and_lengthens_no_other_interval(database):
    severe = correct(database, add_visit(database, "A", 3), other_findings=(TREATED,))
    assert severe.standing.result.interval == (0, 3)
    save_settings(database, finding_outcomes={TREATED: ROUTINE})
    assert outcome(correct(database, add_visit(database, "B", 4), other_findings=(TREATED,))) == ROUTINE


def test_taking_a_grade_back_takes_back_the_routine_that_rested_on_it(database):
    visit = correct(database, correct(database, add_visit(database, "A", 4), grade=1), referral=ROUTINE)
    assert outcome(correct(database, visit, grade=None)) == URGENT


def test_another_date_moves_the_signatures_and_leaves_no_empty_visit(database):
    visit = sign(database, add_visit(database, "A", findings(0, eye="OD")))
    eyes = {photo.id: photo.eye for photo in visit.photos}
    moved = load_visit(database, refile(database, eyes, FIRST, visit.patient_id, DAY + datetime.timedelta(1)))
    assert [row.id for row in rows(database)] == [moved.id] and moved.signatures == visit.signatures


def test_a_clinic_chooses_what_another_finding_calls_for(database):
    correct(database, add_visit(database, "A"), other_findings=("cataract",))
    save_settings(database, finding_outcomes={"cataract": REFER})
    assert rows(database)[0].outcome == REFER


@pytest.mark.parametrize(
    ("right", "text"),
    [
        (findings(0), "Screen again in 12–24 months."),
        (findings(2), "Refer, to be seen in 3–6 months."),
        (findings(1, suspicion=REFER), "Refer, to be seen in 3–6 months."),
        (findings(0, 2), "Refer, to be seen in 1–3 months."),
        (findings(4, 2), "Refer urgently, to be seen within 1 month."),
    ],
)
def test_the_shortest_interval_wins(database, right, text):
    assert reasons.advice(add_visit(database, "A", right).standing.result) == text


def test_a_signed_review_can_only_be_amended(database):
    visit = sign(database, correct(database, add_visit(database, "A", 2), grade=3))
    with pytest.raises(RecordsError, match="Amend"):
        correct(database, visit, grade=0)
    for statement in ("UPDATE signatures SET signature = ''", "UPDATE audit SET details = '{}'"):
        with pytest.raises(Exception, match="cannot be changed"):
            sql(database, statement)
    signatures.amend(database, visit.id, 1, SECOND, "a second look")
    visit = correct(database, visit, SECOND, grade=0)
    assert (outcome(visit), visit.is_signed) == (REFER, False)
    visit = sign(database, visit, SECOND)
    assert [(s.reader, s.result.grade("OD")) for s in visit.signatures] == [(FIRST, 3), (SECOND, 0)]
    texts = [text.split(": ", 1)[1] for text in events(database, visit)]
    assert texts[0::3] == ["grade – → 3", "grade 3 → 0"] and texts[2] == "a second look"


def test_neither_new_models_nor_new_settings_change_a_signed_result(database):
    visit = sign(database, add_visit(database, "A", 2))
    save_settings(database, intervals=[(1, 2)] * 5)
    assert analyse_again(database, visit.id) == 0
    store_findings(database, visit.photos[0], findings(0))
    result = load_visit(database, visit.id).standing.result
    assert (result.grade("OD"), reasons.advice(result)) == (2, "Refer, to be seen in 3–6 months.")


def test_an_edit_that_was_taken_back_does_not_block_another_analysis(database):
    visit = correct(database, correct(database, add_visit(database, "A"), grade=3), grade=None)
    assert analyse_again(database, visit.id) == 2


def test_signing_waits_for_what_the_reader_has_not_seen(database):
    visit = add_visit(database, "A")
    everything = [photo.id for photo in visit.photos]
    with pytest.raises(RecordsError, match="shown"):
        signatures.sign(database, visit, 1, FIRST, everything[:1])
    save_settings(database, intervals=[(1, 2)] * 5)
    with pytest.raises(RecordsError, match="just changed"):
        signatures.sign(database, visit, 1, FIRST, everything)
    visit = load_visit(database, visit.id)
    correct(database, visit, "Somebody Else", grade=4)
    with pytest.raises(RecordsError, match="just changed"):
        signatures.sign(database, visit, 1, FIRST, everything)
    refile(database, {everything[0]: None}, "", visit.patient_id, DAY)
    with pytest.raises(RecordsError, match="not assigned to an eye"):
        sign(database, visit)
    analyse_again(database, visit.id)
    with pytest.raises(RecordsError, match="analysed"):
        sign(database, visit)


@pytest.mark.parametrize(
    ("model", "said", "settings", "lack"),
    [
        (findings(0), {"ungradable": True}, {}, "Say why"),
        (findings(0, 2), {}, {}, "Press a grade"),
        (findings(0), {}, {"grade_first": True}, "Grade this photograph first"),
    ],
)
def test_what_the_reader_must_say_before_signing(database, model, said, settings, lack):
    save_settings(database, **settings)
    visit = correct(database, add_visit(database, "A", model), **said)
    with pytest.raises(RecordsError, match=lack):
        sign(database, visit)


def test_moving_a_signed_photograph_reopens_both_patients(database):
    one = sign(database, correct(database, add_visit(database, "A"), grade=3))
    other = sign(database, add_visit(database, "B"))
    refile(database, {one.photos[0].id: "OD"}, FIRST, other.patient_id, DAY)
    one, other = (load_visit(database, visit.id) for visit in (one, other))
    assert (one.state, other.state) == (State.REOPENED, State.REOPENED)
    assert (outcome(one), outcome(other), len(one.signatures)) == (RETAKE, REFER, 1)


@pytest.mark.parametrize("left", [None, 0], ids=["its last photograph", "one of two"])
def test_the_audit_trail_follows_a_refiled_photograph(database, left):
    wrong = correct(database, add_visit(database, "Wrong", 0, left), grade=3, set_aside="other patient")
    right = load_visit(database, refile(database, {wrong.photos[0].id: "OD"}, FIRST, "Right", DAY))
    delete_patient(database, wrong.patient_id, FIRST)
    graded, moved = events(database, right)
    assert "grade – → 3" in graded and "to another patient" in moved and outcome(right) == REFER


def test_a_late_photograph_reopens_its_visit_but_a_new_day_does_not(database):
    visit = sign(database, add_visit(database, "A", left=None))
    add_visit(database, "A", date=DAY + datetime.timedelta(400))
    assert load_visit(database, visit.id).state == State.SIGNED
    assert add_visit(database, "A", right=None).state == State.REOPENED


def test_deleting_a_patient_leaves_no_trace_in_the_files(database):
    visit = sign(database, correct(database, add_visit(database, "Quixotic"), comment="Zygomatic remark"))
    add_visit(database, "B")
    delete_patient(database, visit.patient_id, FIRST)
    stored = b"".join(file.read_bytes() for file in database.directory.rglob("*") if file.is_file())
    assert b"Quixotic" not in stored and b"Zygomatic" not in stored and visit.photos[0].path.exists()
    assert visit.photos[0].path.read_bytes() not in stored and len(kept_files(database)) == 2
    assert [row.patient for row in rows(database)] == ["B"]


def test_pins(database):
    readers.add_reader(database, FIRST, "4711")
    readers.check_pin(database, "first reader", "4711")
    for wrong in ("", "4712"):
        with pytest.raises(RecordsError, match="PIN is wrong"):
            readers.remove_reader(database, FIRST, wrong)
    with pytest.raises(RecordsError, match="already"):
        readers.add_reader(database, "FIRST READER")
