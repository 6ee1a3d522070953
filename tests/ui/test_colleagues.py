"""A dialog is open while a colleague changes what it rests on, or while the records cannot be written."""

import datetime

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QSpinBox

from drviewer.clinical.details import Details
from drviewer.clinical.outcomes import Outcome
from drviewer.clinical.periods import Period
from drviewer.records import filing
from drviewer.records.details import edit_details
from drviewer.records.settings import load_clinic, save_settings
from drviewer.records.steps import note_step
from drviewer.records.visits import load_visit
from drviewer.ui.shell import file_commands
from tests.clinic import DAY, SECOND, add_photo, add_visit, rows, sign, sql

EARLIER = DAY - datetime.timedelta(400)


def show(doctor, visit):
    doctor.start()
    doctor.session.open_visit(visit.id)


def is_refused(dialog, words):
    dialog.accept()
    return dialog.isVisible() and words in dialog.problem.text()


def test_a_detail_that_a_colleague_has_just_entered_is_not_overwritten(doctor, database):
    show(doctor, visit := add_visit(database, "A"))

    def enter(dialog):
        edit_details(database, visit, Details(address="1 New Street"), SECOND)
        dialog.fields["address"].setPlainText("2 Old Street")
        assert is_refused(dialog, "Somebody else")

    doctor.answer("details", enter)
    assert load_visit(database, visit.id).details.address == "1 New Street"


def test_two_people_s_changes_to_one_page_of_the_settings_both_stay(doctor, database):
    doctor.start()
    first, *others = load_clinic(database).intervals
    intervals = ((first[0], 18), *others)

    def enter(dialog):
        save_settings(database, periods={"urgent": Period(2, "weeks")}, intervals=intervals)
        dialog.fields["retake"].count.setValue(3)
        months = dialog.tabs.widget(2).findChildren(QSpinBox)[-12:]  # two for each grade, and for oedema
        months[3].setValue(9)
        dialog.accept()

    doctor.answer("settings", enter)
    clinic = load_clinic(database)
    assert clinic.periods == {"urgent": Period(2, "weeks"), "retake": Period(3, "weeks")}
    assert clinic.intervals[:2] == ((12, 18), (6, 9))


def test_a_setting_or_a_template_that_a_colleague_has_just_changed_is_not_overwritten(doctor, database):
    doctor.start()

    def set_name(dialog):
        save_settings(database, clinic="Theirs")
        dialog.fields["clinic"].setText("Ours")
        assert is_refused(dialog, "Somebody else")

    def reword(dialog):
        save_settings(database, letter_templates={dialog.kind.currentData(): "Theirs"})
        dialog.text.setPlainText("Ours")
        assert is_refused(dialog, "Somebody else")

    doctor.answer("settings", set_name)
    doctor.answer("templates", reword)
    clinic = load_clinic(database)
    assert (clinic.clinic, *clinic.letter_templates.values()) == ("Theirs", "Theirs")


@pytest.mark.parametrize("command", ["settings", "templates"])
def test_a_dialog_keeps_what_was_typed_until_it_is_saved(doctor, database, command):
    doctor.start()

    def enter(dialog):
        (dialog.text if command == "templates" else dialog.fields["letterhead"]).setPlainText("Typed")
        sql(database, "CREATE TRIGGER full BEFORE INSERT ON settings BEGIN SELECT RAISE(ABORT, 'full'); END")
        assert is_refused(dialog, "not saved")
        sql(database, "DROP TRIGGER full")
        dialog.accept()

    doctor.answer(command, enter)
    clinic = doctor.session.clinic
    assert "Typed" in (clinic.letterhead, *clinic.letter_templates.values())


@pytest.mark.parametrize(
    ("command", "moved"),
    [("refile", "shown"), ("merge_patients", "shown"), ("merge_visits", "shown"), ("merge_visits", "chosen")],
)
def test_filing_is_refused_once_a_visit_in_it_is_another_patient_s(doctor, database, command, moved):
    visits = {"chosen": add_visit(database, "A", date=EARLIER), "shown": add_visit(database, "A")}
    add_visit(database, "B")
    show(doctor, visits["shown"])

    def file(dialog):
        filing.split_patient(database, visits[moved].id, "C", SECOND)
        before = rows(database)
        if command != "refile":
            dialog.choices.setCurrentRow(0)
        assert is_refused(dialog, "just changed") and rows(database) == before

    doctor.answer(command, file)


@pytest.mark.parametrize("command", ["refile", "merge_patients"])
def test_filing_under_a_patient_who_has_just_been_merged_away_says_so(doctor, database, command):
    chosen, heir, shown = (add_visit(database, name) for name in "ABC")
    show(doctor, shown)

    def file(dialog):
        if command == "refile":
            dialog.patient.setText("A")
        else:
            dialog.choices.setCurrentRow(0)
        filing.merge_patients(database, chosen.patient_id, heir.patient_id, SECOND)
        assert is_refused(dialog, "no longer in the records")

    doctor.answer(command, file)


def test_a_late_photograph_is_not_left_behind_when_a_whole_visit_is_refiled(doctor, database):
    show(doctor, add_visit(database, "A", 0, None))

    def file(dialog):
        add_photo(database, "A", "OS", 4)
        dialog.patient.setText("B")
        dialog.whole_visit.setChecked(True)
        assert is_refused(dialog, "just changed")

    doctor.answer("refile", file)


@pytest.mark.parametrize("is_heir", [True, False])
def test_a_patient_who_is_merged_while_the_question_is_open_is_not_deleted(doctor, database, monkeypatch, is_heir):
    shown, other = (add_visit(database, name) for name in "AB")
    show(doctor, shown)
    gone, heir = (other, shown) if is_heir else (shown, other)

    def confirm(*_):
        filing.merge_patients(database, gone.patient_id, heir.patient_id, SECOND)
        return True

    monkeypatch.setattr(file_commands, "confirm", confirm)
    doctor.window.action["delete"].trigger()
    assert len(rows(database)) == 2 and "Nothing was deleted" in doctor.window.notice.text.text()


@pytest.mark.parametrize("change", ["seen", "another patient's"])
def test_a_step_is_noted_only_for_the_referral_that_was_listed(doctor, database, change):
    show(doctor, visit := sign(database, add_visit(database, "A", 4)))

    def meanwhile():
        if change == "seen":
            note_step(database, visit.id, Outcome.URGENT, "seen", SECOND)
        else:
            filing.split_patient(database, visit.id, "B", SECOND)
        QApplication.activeModalWidget().accept()

    def note_as_sent(dialog):
        dialog.table.selectRow(0)
        QTimer.singleShot(0, meanwhile)
        dialog.button["sent"].click()

    doctor.answer("lists", note_as_sent)
    assert load_visit(database, visit.id).stage == ("seen" if change == "seen" else "open")
