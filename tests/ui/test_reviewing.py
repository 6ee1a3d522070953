import datetime

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QLabel

from drviewer.clinical.arbitration import State
from drviewer.clinical.outcomes import Outcome
from drviewer.imaging.photograph import Identity
from drviewer.intake.discovery import Source
from drviewer.records.analyses import store_findings, waiting
from drviewer.records.photographs import take_in
from drviewer.records.readers import add_reader
from drviewer.records.settings import save_settings
from drviewer.records.visits import load_photo, load_visit
from drviewer.ui.shell.window import MainWindow
from tests.clinic import DAY, SIDE, add_photo, add_visit, findings, sign
from tests.pictures import healthy, mirrored, save


def standings(doctor):
    return [(lesion.kind, lesion.standing) for lesion in doctor.session.review.lesions(doctor.session.photo)]


def verdict(doctor):
    return doctor.session.review.verdict(doctor.session.photo)


def test_one_key_agrees_and_opens_the_next_most_urgent_patient(doctor, database):
    for name, grade in (
        ("Routine", 0),
        ("Urgent", 4),
        ("Refer", 2),
        ("Doubtful", findings(0, doubts=("unsure of referral",))),
    ):
        add_visit(database, name, grade)
    doctor.start()
    order = []
    for _ in range(4):
        doctor.press("Return")
        order.append(doctor.session.visit.patient)
    doctor.press("Return")
    assert order == ["Urgent", "Refer", "Routine", "Doubtful"]  # a warning does not rank
    assert {(row.state, row.signer) for row in doctor.session.rows.values()} == {(State.SIGNED, "First Reader")}


def test_correct_sign_restart_and_report_without_the_mouse(doctor, database, tmp_path, monkeypatch):
    visit = add_visit(database, "A", 1)
    doctor.start()
    doctor.press("Down", ".", "]", "A", "X", "K", "Ctrl+Shift+Right", "Shift+Left", "N", "3", "M", "M", "T")
    QTest.keyClicks(doctor.window.panel.reader.comment, "grade 4 <b>next</b> x")
    doctor.press("Return")
    assert doctor.session.visit.state == State.TO_READ  # Enter in the field did not sign
    doctor.press("Return")
    window = doctor.start()
    doctor.press("Down")
    photo = doctor.session.photo
    assert standings(doctor) == [("HE", "added"), ("MA", "accepted"), ("MA", "rejected"), ("HE", "accepted")]
    assert (photo.findings.grade, verdict(doctor).grade, verdict(doctor).oedema_risk) == (1, 3, 1)
    assert window.panel.reader.comment.text() == "grade 4 <b>next</b> x" and not window.panel.reader.isEnabled()
    assert load_visit(database, visit.id).in_force[1].result.outcome == Outcome.REFER
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "report"), ""))
    doctor.press("Ctrl+S")
    doctor.wait(lambda: not window.file_commands.background.jobs)
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


def test_undo_and_redo_go_back_to_the_photograph(doctor, database):
    add_visit(database, "A", 2)
    add_visit(database, "B", 0)
    doctor.start()
    doctor.press("Down", "4", "U", "Escape", "Down", "Ctrl+Z")
    assert (doctor.session.visit.patient, verdict(doctor).grade) == ("A", 4)
    doctor.press("Ctrl+Z")
    assert verdict(doctor).grade == 2
    doctor.press("Ctrl+Y")
    assert doctor.window.panel.outcome.text() == "Urgent"


def test_the_mouse_selects_resizes_and_adds_lesions(doctor, database):
    add_visit(database, "A", 1)
    pane = doctor.start().viewer.panes[0]
    doctor.press("Down")

    def at(x, y):
        return pane.mapFromScene(pane.box.mapViewToScene(QPointF(x, y)))

    QTest.mouseClick(pane.viewport(), Qt.MouseButton.LeftButton, pos=at(224, 168))
    assert doctor.session.lesion == 1 and pane.handles.isVisible()
    pane.handles.setSize((20, 30))
    assert doctor.session.lesions.selected.box == (220, 165, 20, 30)
    QTest.mouseDClick(pane.viewport(), Qt.MouseButton.LeftButton, pos=at(120, 280))
    QTest.mouseRelease(pane.viewport(), Qt.MouseButton.LeftButton, pos=at(120, 280))
    assert doctor.session.lesions.selected.standing == "added"
    assert doctor.session.lesions.selected.box.centre == pytest.approx((120, 280), abs=2)


def test_a_held_key_does_not_sign(doctor, database):
    add_visit(database, "A")
    window = doctor.start()
    doctor.press("Down")
    QTest.simulateEvent(window, True, Qt.Key.Key_Return, Qt.KeyboardModifier.NoModifier, "\r", True)
    assert doctor.session.visit.state == State.TO_READ
    QTest.simulateEvent(window, True, Qt.Key.Key_Return, Qt.KeyboardModifier.NoModifier, "\r", False)
    assert doctor.session.visit.state == State.SIGNED


def test_signing_shows_every_photograph_first(doctor, database, tmp_path):
    add_visit(database, "A")
    take_in(database, [Source(save(healthy(300), tmp_path / "third.jpg"), Identity("A", "OS", DAY))])
    store_findings(database, load_photo(database, *waiting(database)), findings(0))
    doctor.start()
    doctor.press("Down", "Return")
    assert (doctor.session.photo.path.name, doctor.session.visit.state) == ("third.jpg", State.TO_READ)
    doctor.press("Return")
    assert doctor.session.visit.state == State.SIGNED


def test_a_photograph_that_cannot_be_shown_is_neither_graded_nor_routine(doctor, database):
    add_visit(database, "A").photos[0].file.unlink()
    window = doctor.start()
    doctor.press("Down", "0")
    assert "cannot be graded" in window.notice.text.text() and "no such file" in window.viewer.pane.message.text()
    doctor.press("Return")
    assert doctor.session.visit.in_force[1].result.outcome == Outcome.RETAKE and "missing" in window.panel.reason.text()


def test_grade_first_hides_the_model_until_the_doctor_has_graded(doctor, database):
    add_visit(database, "A", 0)
    add_visit(database, "B", 4)
    save_settings(database, grade_first=True)
    window = doctor.start()
    assert doctor.listed == ["A", "B"]
    doctor.press("Down", "Down", "Return")
    assert (window.panel.model.grade.text(), window.viewer.gallery.close_ups.lesions) == ("Hidden", [])
    assert window.panel.outcome.text() == "No outcome yet" and "Grade this" in window.notice.text.text()
    doctor.press("3")
    assert "Proliferative" in window.panel.model.grade.text() and window.viewer.gallery.close_ups.lesions


def test_a_blind_second_reading_and_its_disagreement(doctor, database):
    sign(database, add_visit(database, "Own", 0), "Second Reader")
    visit = add_visit(database, "A", 1)
    add_reader(database, "Second Reader", "4711")
    window = doctor.start()
    doctor.press("Down", "3", "Return")

    def log_in(dialog):
        dialog.name.setCurrentText("Second Reader")
        dialog.accept()
        assert dialog.problem.text() == "The PIN is wrong."
        dialog.pin.setText("4711")
        dialog.accept()

    doctor.answer("reader", log_in)
    window.action["second"].trigger()
    assert doctor.listed == ["A"] and not window.panel.reader.choices["grade"][3].isChecked()
    assert not window.action["history"].isEnabled() and not window.action["report"].isEnabled()
    doctor.press("0", "Return", "0", "Return")
    window.action["second"].trigger()
    window.worklist.state.setCurrentText("Disputed")
    assert doctor.listed == ["A"] and load_visit(database, visit.id).standing.result.grade("OD") == 3
    assert doctor.start().session.reader == ""  # a PIN is asked for at each start


def test_amending_and_the_audit_trail(doctor, database):
    sign(database, add_visit(database, "<b>A</b>", 2))
    window = doctor.start()
    doctor.press("Down", "0")
    assert verdict(doctor).grade == 2
    doctor.answer("amend", lambda dialog: (dialog.setTextValue("an artefact"), dialog.accept()))
    doctor.press("0", "Return")
    seen = []
    doctor.answer("history", lambda d: seen.extend(d.signatures.topLevelItem(n).text(2) for n in range(2)))
    assert seen == ["Superseded", "Review"]
    assert all(
        label.textFormat() == Qt.TextFormat.PlainText for label in window.findChildren(QLabel) if "<b>" in label.text()
    )


def test_refiling_a_visit_under_another_patient(doctor, database):
    add_visit(database, "Wrong", 3)
    right = add_visit(database, "Right", date=datetime.date(2025, 1, 1))
    doctor.start()
    doctor.press("Down")

    def refile(dialog):
        dialog.patient.setText("right")
        dialog.whole_visit.setChecked(True)
        dialog.accept()

    doctor.answer("refile", refile)
    assert doctor.listed == ["Right", "Right"]
    assert (doctor.session.visit.patient_id, doctor.session.review.result.grade("OD")) == (right.patient_id, 3)


def test_search_and_filters(doctor, database):
    add_visit(database, "Ärger", 2, date=datetime.date.today())
    sign(database, add_visit(database, "Berg", 0))
    worklist = doctor.start().worklist
    for choice, text, expected in (
        (worklist.state, "Signed", "Berg"),
        (worklist.grade, "Grade 2+", "Ärger"),
        (worklist.period, "Today", "Ärger"),
    ):
        choice.setCurrentText(text)
        assert doctor.listed == [expected]
        choice.setCurrentIndex(0)
    doctor.press("Ctrl+F", "B", "E", "Return")
    assert doctor.listed == ["Berg"] and doctor.session.visit.patient == "Berg"


@pytest.mark.parametrize("key", ["R", "C", "B", "Z", "G", "D", "+", "E"])
def test_each_viewing_aid_changes_the_screen(doctor, database, key):
    add_visit(database, "A", findings(0, fovea=(150.0, 150.0)))
    window = doctor.start()
    doctor.press("Down")
    before = window.viewer.grab().toImage()
    doctor.press(key)
    assert window.viewer.grab().toImage() != before


def test_comparing_with_an_earlier_visit(doctor, database):
    add_visit(database, "A", 1, date=datetime.date(2025, 1, 1))
    pixels = mirrored(healthy(SIDE))
    x, y, width, height = map(int, findings(2).lesions[-1].box)
    pixels[y : y + height, x : x + width] //= 2  # of the two further marks, only this one has a spot under it
    add_photo(database, "A", "OD", 2, pixels=pixels)
    doctor.start()
    doctor.press("Down")

    def look(dialog):
        doctor.wait(lambda: dialog.comparison)
        assert dialog.status.text().startswith("1 new (yellow), 3 persisting") and dialog.grades == {0: 1, 1: 2}
        dialog.flicker.setChecked(True)
        doctor.wait(lambda: dialog.after.picture is dialog.comparison.earlier)

    doctor.answer("compare", look)


def test_the_summary_counts_agreement(doctor, database):
    add_visit(database, "A", 2)
    doctor.start()
    doctor.press("Down", "3", "Return")
    figures = []
    doctor.answer("summary", lambda dialog: figures.extend(dialog.figures.values()))
    assert figures[0]["3"] == 1 and figures[3] == {"Same grade": 50, "Same referral": 100}


def test_settings_are_checked_and_kept(doctor):
    def fill(dialog):
        dialog.fields["clinic"].setText("A clinic")
        dialog.fields["name_pattern"].setText("{eye}")
        dialog.accept()
        assert "needs {patient}" in dialog.problem.text()
        dialog.fields["name_pattern"].clear()
        dialog.accept()

    doctor.start()
    doctor.answer("settings", fill)
    window = doctor.start()
    assert (
        window.session.clinic.clinic == "A clinic"
        and window.session.workstation.window
        and window.reception.line is None
    )


def test_a_second_window_sees_each_edit(doctor, database, qtbot):
    visit = add_visit(database, "A", 0)
    other = MainWindow(database)
    qtbot.addWidget(other)
    other.session.open_visit(visit.id)
    doctor.start()
    doctor.press("Down", "4")
    doctor.wait(lambda: other.panel.outcome.text() == "Urgent")


def test_no_key_has_two_meanings_and_the_window_fits_a_small_screen(doctor, database):
    add_visit(database, "A" * 300, 3)
    window = doctor.start()
    doctor.press("Down")
    keys = [QKeySequence(key).toString() for command in window.commands.values() for key in command.keys.split()]
    assert all(keys) and len(keys) == len(set(keys))
    assert window.size().toTuple() == (1366, 730) and window.viewer.width() > 1366 / 2
