"""Windows on a clinic's server."""

import time
from contextlib import closing

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from drviewer.clinical.arbitration import State
from drviewer.presentation.events import event_text
from drviewer.records.audit import audit_trail
from drviewer.records.patients import delete_patient
from drviewer.records.place import connect, locate
from drviewer.records.postgres.people import give_role, list_people, presences, set_password
from drviewer.records.settings import load_workstation, save_settings
from drviewer.records.visits import load_visit
from drviewer.ui.dialogs.letters import LettersDialog
from drviewer.ui.jobs.workers import join_workers
from drviewer.ui.shell.entering import enter
from tests.clinic import FIRST, SECOND, add_photo, add_visit, rows, sign, sql
from tests.pictures import healthy, save
from tests.server import PASSWORD, needs_server
from tests.ui.conftest import Doctor

pytestmark = needs_server


@pytest.fixture
def sit(qtbot, desk):
    """Opens a window on somebody's records."""
    seated = []

    def start(database):
        seated.append(user := Doctor(qtbot, database))
        user.start()
        user.wait(lambda: user.session.has_all_rows)
        return user

    yield start
    for user in seated:
        user.window.close()
    join_workers()


def show_next(user):
    user.press("Return")
    user.wait(lambda: len(user.session.shown) == 2)


def type_password(user, dialog, password, account=None):
    dialog.user.setText(account or dialog.user.text())
    dialog.password.setText(password)
    dialog.accept()
    user.wait(lambda: not dialog.background.jobs)


def test_readers_pass_each_other_by_and_see_each_other_s_work(owner, desk, sit):
    urgent, referred, routine = (add_visit(owner, name, grade) for name, grade in (("A", 4), ("B", 2), ("C", 0)))
    sign(owner, add_visit(owner, "Done"))
    first = sit(desk("reader", FIRST))
    show_next(first)
    second = sit(desk("reader", SECOND))
    show_next(second)
    assert (first.session.visit.id, second.session.visit.id) == (urgent.id, referred.id)
    first.wait(lambda: first.session.marks.others == {referred.id: SECOND})
    show_next(second)
    assert second.session.visit.id == routine.id
    first.wait(lambda: first.session.rows[referred.id].signer == SECOND and routine.id in first.session.marks.others)
    first.session.open_visit(routine.id)
    assert f"{SECOND} is reading this" in first.window.panel.notes.text()
    assert [(event.reader, event.action) for event in audit_trail(owner, routine.id)] == [
        (SECOND, "opened"),
        (FIRST, "opened"),
    ]
    first.press("1")
    second.press("Return")
    first.wait(lambda: first.window.notice.text.text().startswith(f"{SECOND} has just signed"))
    assert "grade – → 1" in [event_text(event).partition(": ")[2] for event in audit_trail(owner, routine.id)]
    delete_patient(owner, routine.patient_id, "")
    first.wait(lambda: first.listed == ["A", "B", "Done"] and first.session.visit is None)


def test_a_window_offers_what_the_role_allows_and_follows_a_change_of_it(owner, desk, sit):
    add_visit(owner, "A")
    clerk = sit(desk("clerk"))
    show_next(clerk)
    names = ("grade_1", "second", "delete", "people", "lists", "refile", "details")

    def offered():
        return [name for name in names if clerk.window.action[name].isEnabled()]

    assert offered() == ["lists", "refile", "details"] and presences(owner) == []
    clerk.press("Return")
    assert rows(owner)[0].state == State.TO_READ
    assert not LettersDialog(clerk.window, clerk.session).button["templates"].isEnabled()

    def change_settings(dialog):
        assert not dialog.fields["clinic"].isEnabled() and not dialog.fields["archive_host"].isEnabled()
        dialog.fields["analyses"].setChecked(False)
        dialog.accept()

    clerk.window.notice.hide()
    clerk.answer("settings", change_settings)
    assert not clerk.session.workstation.analyses and not clerk.window.notice.isVisible()
    give_role(owner, clerk.database.address.user, "photographer")
    clerk.wait(lambda: offered() == ["refile", "details"])
    give_role(owner, clerk.database.address.user, None)
    clerk.wait(lambda: "role does not allow" in clerk.window.trouble.text.text())


@pytest.mark.parametrize("trouble", ["break_off", "hang"])
def test_a_window_says_that_the_server_is_away_and_goes_on_by_itself(owner, desk, proxy, sit, tmp_path, trouble):
    visit = add_visit(owner, "A")
    address = proxy.address.signed_in(desk("reader", FIRST).address.user, PASSWORD)
    with closing(connect(tmp_path / "far", address)) as far:
        user = sit(far)
        show_next(user)
        getattr(proxy, trouble)()
        user.press("3")
        user.wait(user.window.trouble.isVisible)
        assert user.window.editor.said.grade is None and not user.window.action["grade_3"].isEnabled()
        user.press("Return", "Down", "+")
        assert user.session.visit.id == visit.id and "did not answer" in user.window.notice.text.text()
        user.window.open_paths([save(healthy(300), tmp_path / "in" / "1001_OS_20260302.jpg")])
        user.wait(lambda: not user.window.arrivals.background.jobs)
        add_photo(owner, "B", "OS", None)
        proxy.mend()
        user.wait(lambda: len(user.session.rows) == 3 and all(row.photographs for row in user.session.rows.values()))
        assert not user.window.trouble.isVisible() and [each[:2] for each in presences(owner)] == [(visit.id, FIRST)]
        user.press("3", "Return")
        assert load_visit(owner, visit.id).in_force[1].result.grade() == 3
        user.window.close()
        join_workers()


def test_an_idle_window_locks_and_anybody_of_the_clinic_can_take_it_over(owner, desk, sit):
    add_visit(owner, "A")
    clerk = desk("clerk", "The Clerk")
    user = sit(desk("reader", FIRST))
    window, lock = user.window, user.window.lock
    show_next(user)
    lock.last_use = time.time() - 590
    QTest.keyClick(window.windowHandle(), Qt.Key.Key_F)
    assert time.time() - lock.last_use < 300
    lock.last_use = time.time() - 601
    window.action["history"].trigger()  # it returns when the lock closes it
    assert not window.worklist.isVisible() and not window.panel.isVisible() and presences(owner) == []
    assert not any(action.isEnabled() for action in window.action.values()) and load_workstation(user.database).locked
    lock.dialog.reject()
    user.wait(lambda: lock.dialog)
    type_password(user, lock.dialog, "a wrong one")
    assert user.session.is_locked and "does not accept" in lock.dialog.problem.text()
    type_password(user, lock.dialog, PASSWORD)
    assert window.panel.isVisible() and user.session.visit and not load_workstation(user.database).locked
    window.action["reader"].trigger()
    type_password(user, lock.dialog, PASSWORD, clerk.address.user)
    assert (window.status.reader.text(), user.session.visit) == ("Clerk: The Clerk", None)
    user.session.open_visit(1)
    assert sql(owner, "SELECT reader, account FROM audit ORDER BY id")[-1] == ("The Clerk", clerk.address.user)


@pytest.mark.parametrize("change", ["removed", "new password"])
def test_a_password_that_the_server_no_longer_takes_does_not_unlock(owner, desk, sit, change):
    user = sit(desk("reader"))
    user.window.lock.lock()
    account = user.database.address.user
    give_role(owner, account, None) if change == "removed" else set_password(owner, account, "another one")
    type_password(user, user.window.lock.dialog, PASSWORD)
    assert user.session.is_locked


def test_whoever_locked_a_window_can_unlock_it_while_the_server_is_away(desk, proxy, sit, tmp_path):
    with closing(connect(tmp_path / "far", proxy.address.signed_in(desk("reader").address.user, PASSWORD))) as far:
        user = sit(far)
        user.window.lock.lock()
        proxy.break_off()
        for password, is_locked in (("a wrong one", True), (PASSWORD, False)):
            type_password(user, user.window.lock.dialog, password)
            assert user.session.is_locked == is_locked
        user.window.close()
        join_workers()


def test_no_visit_is_opened_in_the_name_of_a_reader_who_has_locked_the_window(owner, desk, sit, tmp_path):
    visit = add_visit(owner, "A")
    user = sit(desk("reader"))
    user.window.action["second"].trigger()
    user.window.lock.lock()
    user.open(tmp_path / "handed over by a second start")
    assert audit_trail(owner, visit.id) == [] and presences(owner) == []


def test_a_second_reader_who_is_given_another_role_gets_the_whole_worklist_back(owner, desk, sit):
    add_visit(owner, "A")
    user = sit(desk("reader"))
    user.window.action["second"].trigger()
    give_role(owner, user.database.address.user, "clerk")
    user.wait(lambda: not user.session.may("grade"))
    assert user.listed == ["A"] and user.window.action["lists"].isEnabled()


def test_a_remembered_password_opens_the_window_unless_it_was_locked(qtbot, desk, keyring_in_memory):
    theirs = desk("reader")
    asked = []

    def answer():
        if dialog := QApplication.activeModalWidget():
            asked.append(dialog.user.text())
            dialog.user.setText(theirs.address.user)
            dialog.password.setText(PASSWORD)
            dialog.remember.setChecked(True)
            dialog.accept()

    for locked, times in ((False, 1), (False, 1), (True, 2)):
        save_settings(theirs, locked=locked)
        timer = QTimer(singleShot=True, interval=0)
        timer.timeout.connect(answer)
        timer.start()
        database, _ = enter(theirs.directory, theirs.address.signed_in(""))
        timer.stop()
        database.close()
        assert (database.person, len(asked)) == (theirs.person, times)
    assert asked == ["", theirs.address.user] and list(keyring_in_memory.values()) == [PASSWORD]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in theirs.directory.glob("*.*"))


def test_the_file_menu_moves_the_records_and_adds_people(doctor, owner, sit):
    add_visit(doctor.database, "A")
    window = doctor.start()

    def fill(dialog):
        dialog.host.setText(owner.address.host)
        dialog.port.setValue(owner.address.port)
        dialog.name.setText(owner.address.database)
        type_password(doctor, dialog, PASSWORD, owner.address.user)

    QTimer.singleShot(0, lambda: fill(QApplication.activeModalWidget()))
    window.action["move"].trigger()
    assert not window.isVisible() and "verified 1 visits" in window.server.greeting
    assert window.server.next_place.address == owner.address and locate(doctor.database.directory).address
    user = sit(owner)
    assert user.listed == ["A"]

    def add(dialog):
        dialog.name.setText(FIRST)
        dialog.user.setText(f"first {time.time_ns()}")
        for field in dialog.password.fields.values():
            field.setText(PASSWORD)
        dialog.accept()

    def add_one(dialog):
        QTimer.singleShot(0, lambda: add(QApplication.activeModalWidget()))
        dialog.add.click()
        assert dialog.table.topLevelItemCount() == 1

    user.answer("people", add_one)
    assert [person[1:] for person in list_people(owner)] == [(FIRST, "photographer")]
