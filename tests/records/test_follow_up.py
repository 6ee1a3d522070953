"""Due dates, recalls, referrals and progression."""

import datetime
import itertools

import pytest

from drviewer.clinical.details import Details
from drviewer.clinical.opinions import ChosenRecall
from drviewer.clinical.outcomes import Outcome
from drviewer.clinical.periods import Period
from drviewer.presentation import reasons
from drviewer.records import recalls
from drviewer.records.backups import back_up, restore
from drviewer.records.details import edit_details
from drviewer.records.errors import RecordsError
from drviewer.records.filing import merge_patients, merge_visits, refile, split_patient, split_visit
from drviewer.records.patients import delete_patient
from drviewer.records.reversal import reverse_filing
from drviewer.records.settings import load_policy, save_settings
from drviewer.records.signatures import amend
from drviewer.records.steps import note_step
from drviewer.records.visits import load_visit
from tests.clinic import DAY, FIRST, add_photo, add_visit, correct, findings, poor, read_second, rows, sign, sql


def later(days):
    return DAY + datetime.timedelta(days)


def listed(database, name, today=DAY):
    return [entry.row.patient for entry in recalls.listed(name, rows(database), load_policy(database), today)]


def pressing(database, today=DAY):
    return [each.row.patient for each in recalls.urgent_entries(rows(database)) if recalls.needs_action(each, today)]


def step(database, visit, stage, note="", day=DAY):
    note_step(database, visit.id, load_visit(database, visit.id).followed.result.outcome, stage, FIRST, day, note)


@pytest.mark.parametrize(
    ("right", "due"),
    [
        (0, "2027-03-02"),
        (1, "2026-09-02"),
        (2, "2026-09-02"),
        (3, "2026-06-02"),
        (findings(2, 2), "2026-06-02"),
        (findings(3, 2), "2026-06-02"),
        (4, "2026-04-02"),
        (poor(0), "2026-03-30"),
    ],
)
def test_each_signature_sets_a_due_date_that_later_settings_leave(database, right, due):
    visit = sign(database, add_visit(database, "A", right))
    save_settings(database, intervals=((1, 1),) * 5, periods={"retake": Period(1, "days")})
    assert str(load_visit(database, visit.id).due) == due


def test_a_clinic_s_urgent_period_and_pregnancy_shorten_it(database):
    save_settings(database, periods={"urgent": Period(5, "days")})
    urgent = sign(database, add_visit(database, "A", 4))
    assert (urgent.due, reasons.advice(urgent.standing.result)) == (
        later(5),
        "Refer urgently, to be seen within 5 days.",
    )
    visit = add_visit(database, "B")
    edit_details(database, visit, Details(pregnant=True), FIRST)
    assert reasons.advice(sign(database, visit).standing.result) == "Screen again in 3 months, because of pregnancy."


@pytest.mark.parametrize(
    ("chosen", "after_worse"), [(Period(18, "months"), later(31)), (Period(2, "weeks"), later(14))]
)
def test_the_reader_s_period_stands_but_never_delays_worse_findings(database, chosen, after_worse):
    visit = correct(
        database, add_visit(database, "A"), recall=ChosenRecall(chosen, Period(12, "months"), Outcome.ROUTINE)
    )
    assert visit.standing.result.period == chosen
    assert sign(database, correct(database, visit, photo=1, grade=4)).due == after_worse


def test_patients_become_due_then_overdue_and_a_new_visit_answers_it(database):
    sign(database, add_visit(database, "A"))
    for days, name in ((334, "later"), (335, "due"), (365, "due"), (366, "overdue")):
        assert [each for each in ("later", "due", "overdue") if listed(database, each, later(days))] == [name]
    add_visit(database, "A", date=later(370))
    assert listed(database, "overdue", later(400)) == []


def test_a_referral_is_sent_seen_and_closed_and_the_patient_returns_to_recall(database):
    visit = sign(database, add_visit(database, "A", 2))
    for stage in ("sent", "seen"):
        step(database, visit, stage)
        assert listed(database, "referrals") == ["A"] and listed(database, "overdue", later(900)) == []
    step(database, visit, "closed", day=later(50))
    assert (listed(database, "referrals"), listed(database, "closed")) == ([], ["A"])
    assert (listed(database, "overdue", later(415)), listed(database, "overdue", later(416))) == ([], ["A"])
    step(database, visit, "left", "Moved away")
    assert listed(database, "overdue", later(900)) == []


def test_a_retake_is_recalled_until_the_clinic_refers_it(database):
    visit = sign(database, add_visit(database, "A", poor(0)))
    assert (listed(database, "due"), listed(database, "referrals")) == (["A"], [])
    step(database, visit, "sent")
    assert (listed(database, "due"), listed(database, "referrals")) == ([], ["A"])


@pytest.mark.parametrize(
    ("grade", "stage", "note", "refusal"),
    [
        (4, "closed", " ", "reason"),
        (4, "left", "Moved", "Close"),
        (0, "sent", "", "routine"),
        (0, "left", "", "reason"),
    ],
)
def test_a_patient_leaves_no_list_without_a_reason(database, grade, stage, note, refusal):
    with pytest.raises(RecordsError, match=refusal):
        step(database, sign(database, add_visit(database, "A", grade)), stage, note)


def test_an_urgent_referral_stays_in_sight_until_the_patient_is_seen(database):
    visit = sign(database, add_visit(database, "A", 4))
    sign(database, add_visit(database, "A", date=later(3)))
    amend(database, visit.id, 1, FIRST, "Look again")
    correct(database, visit, grade=0)
    assert pressing(database) == ["A"]
    add_photo(database, "A", "OS", 0, name="late")
    assert pressing(database) == listed(database, "referrals") == ["A"]
    step(database, visit, "sent")
    assert (pressing(database, later(31)), pressing(database, later(32))) == ([], ["A"])
    step(database, visit, "seen")
    assert pressing(database, later(32)) == []


def test_a_referral_that_turns_urgent_must_be_sent_again(database):
    visit = sign(database, add_visit(database, "A", 2))
    step(database, visit, "closed", "Declined")
    read_second(database, visit, 4, 0)
    assert pressing(database) == ["A"]
    with pytest.raises(RecordsError, match="just changed"):
        note_step(database, visit.id, Outcome.REFER, "sent", FIRST)


def test_another_visit_s_closed_referral_does_not_close_this_one(database):
    closed = sign(database, add_visit(database, "B", 4))
    step(database, closed, "closed", "Under the eye clinic's care")
    fresh = sign(database, add_visit(database, "A", 4))
    merge_visits(database, closed.id, fresh.id, FIRST)
    assert pressing(database) == ["A"]
    reverse_filing(database, fresh.id, FIRST)
    assert (pressing(database), listed(database, "closed")) == (["A"], ["B"])


def test_a_referral_follows_a_merge_but_not_its_visit_to_another_patient(database):
    visit = sign(database, add_visit(database, "A", 4))
    step(database, visit, "sent")
    merge_patients(database, visit.patient_id, add_visit(database, "B", date=later(-9)).patient_id, FIRST)
    assert pressing(database) == []
    reverse_filing(database, visit.id, FIRST)
    assert pressing(database) == []
    split_patient(database, visit.id, "C", FIRST)
    assert pressing(database) == ["C"]
    reverse_filing(database, visit.id, FIRST)
    assert pressing(database) == []


@pytest.mark.sqlite_only
def test_steps_and_details_are_deleted_with_the_patient_and_return_with_a_backup(database, tmp_path):
    visit = sign(database, add_visit(database, "A", 4))
    details = Details(family_doctor="Harbour Practice", hba1c=58)
    edit_details(database, visit, details, FIRST)
    step(database, visit, "sent", "By courier")
    backup = back_up(database, tmp_path).records
    delete_patient(database, visit.patient_id, FIRST)
    assert sql(database, "SELECT id FROM steps UNION ALL SELECT id FROM measurements") == []
    assert not any(words in database.path.read_bytes() for words in (b"Harbour", b"courier"))
    restore(database, backup)
    assert (load_visit(database, visit.id).stage, load_visit(database, visit.id).details) == ("sent", details)


@pytest.mark.parametrize(
    ("earlier", "now", "expected"),
    [
        (1, 2, "Worse than on 2025-03-02: OD grade 1 → 2."),
        (2, findings(2, 2), "Worse than on 2025-03-02: OD has new maculopathy."),
        (2, 2, ""),
        (2, 1, ""),
        (poor(0), 2, ""),
    ],
)
def test_progression_is_flagged_alike_in_the_visit_and_the_worklist(database, earlier, now, expected):
    sign(database, add_visit(database, "A", earlier, date=later(-365)))
    add_visit(database, "A", 4, date=later(-100))  # unsigned, so nobody's word
    visit = add_visit(database, "A", now)
    assert reasons.progression_text(visit, visit.standing.result) == expected
    by_number = {row.id: row for row in rows(database)}
    timelines = recalls.Timelines()
    timelines.note(by_number.values())
    assert timelines.has_progressed(by_number[visit.id], by_number) == bool(expected)


def amended(database, visit, **fields):
    amend(database, visit.id, 1, FIRST, "a second look")
    return sign(database, correct(database, load_visit(database, visit.id), **fields))


def test_a_period_chosen_for_a_retake_does_not_delay_an_urgent_referral(database):
    visit = add_visit(database, "A", poor(0))
    sign(
        database, correct(database, visit, recall=ChosenRecall(Period(6, "months"), Period(4, "weeks"), Outcome.RETAKE))
    )
    assert str(sign(database, add_photo(database, "A", "OD", 4, name="retake")).due) == "2026-04-02"


def test_a_closed_referral_does_not_cover_the_other_eye_s_later_disease(database):
    visit = sign(database, add_visit(database, "A", 4, None))
    step(database, visit, "closed", "treated")
    sign(database, add_photo(database, "A", "OS", 4))
    assert pressing(database) == ["A"]


def test_a_closed_referral_does_not_swallow_an_urgent_visit_that_is_merged_into_it(database):
    closed = sign(database, add_visit(database, "A", 4, 0))
    step(database, closed, "closed", "treated")
    merge_visits(database, sign(database, add_visit(database, "A", 0, 4, later(40))).id, closed.id, FIRST)
    assert pressing(database) == ["A"]


def test_a_reopened_referral_stays_open_through_amendments(database):
    visit = sign(database, add_visit(database, "A", 4))
    step(database, visit, "closed", "treated")
    step(database, amended(database, visit, grade=2), "open")
    amended(database, visit, grade=4)
    assert pressing(database) == ["A"]


def test_an_urgent_referral_goes_with_its_photograph(database):
    wrong, right = (sign(database, add_visit(database, *each)) for each in (("A", 4), ("B", 0)))
    refile(database, {wrong.photos[0].id: "OD"}, FIRST, right.patient_id, DAY)
    assert pressing(database) == ["B"]


def test_an_urgent_photograph_that_is_split_off_stays_in_sight(database):
    visit = sign(database, add_visit(database, "A", 4))
    split_visit(database, [visit.photos[0].id], FIRST, later(-1))
    sign(database, visit)
    assert pressing(database) == ["A"]


def test_a_withdrawn_referral_has_its_signed_date(database):
    visit = sign(database, add_visit(database, "A", 2))
    step(database, visit, "closed", "not needed")
    visit = amended(database, visit, grade=1)
    (entry,) = recalls.listed("later", rows(database), load_policy(database), DAY)
    assert entry.due == visit.due


def test_a_reopened_year_between_two_clear_ones_is_not_skipped(database):
    save_settings(database, scheme="NHS")
    sign(database, add_visit(database, "A", date=later(-730)))
    add_visit(database, "A", 3, date=later(-365))
    assert str(sign(database, add_visit(database, "A")).due) == "2027-03-02"


def test_a_second_merge_does_not_bring_back_an_overruled_address(database):
    visits = [add_visit(database, name) for name in "ZBC"]
    for visit, address in zip(visits, ("Old Street", "New Street"), strict=False):
        edit_details(database, visit, Details(address=address), FIRST)
    for merged, kept in itertools.pairwise(visits):
        merge_patients(database, merged.patient_id, kept.patient_id, FIRST)
    assert load_visit(database, visits[2].id).details.address == "New Street"


def test_what_was_noted_on_a_visit_during_a_merge_returns_with_it(database):
    visit, other = (sign(database, add_visit(database, *each)) for each in (("A", 2), ("B", 0)))
    merge_patients(database, visit.patient_id, other.patient_id, FIRST)
    edit_details(database, load_visit(database, visit.id), Details(pregnant=True), FIRST)
    step(database, visit, "sent")
    reverse_filing(database, visit.id, FIRST)
    returned = load_visit(database, visit.id)
    assert (returned.patient, returned.details.pregnant, returned.stage) == ("A", True, "sent")
