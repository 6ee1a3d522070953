"""Learning a camera, from the real window."""

import pytest
from PIL import ExifTags, Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from drviewer.analysis import Lesion
from drviewer.analysis.dust import Speck
from drviewer.clinical import blinding
from drviewer.clinical.policy import Policy
from drviewer.records.cameras import change_camera, load_cameras
from drviewer.records.settings import save_settings
from tests import clinic, pictures
from tests.cameras import BASIS, add_eye, sign_a_camera_that_over_calls


def started(doctor):
    window = doctor.start()
    doctor.wait(lambda: window.analysis.analyser)
    return window


def test_a_camera_is_named_by_its_tags_and_shown_as_not_yet_checked(doctor, tmp_path):

    tags = Image.Exif()
    tags[ExifTags.Base.Make] = "Canon"
    tags[ExifTags.Base.Model] = "Canon <b>CR-2"
    window = doctor.start()
    doctor.open(pictures.save(pictures.healthy(), tmp_path / "in" / "P1_OS.jpg", exif=tags))
    assert "Camera Canon <b>CR-2: not yet checked." in window.panel.model.limits.text()

    def rename(dialog):
        QTest.keyClicks(dialog.name, "Room 2")
        QTest.keyClick(dialog.name, Qt.Key.Key_Return)
        doctor.wait(lambda: dialog.report)
        assert "8 that are referable, and 30 that are not" in dialog.adaptation.effect.text()
        assert not dialog.adaptation.adopt.isEnabled()
        dialog.inverted.click()

    doctor.answer("cameras", rename)
    doctor.wait_for_analysis()
    assert "Camera Room 2" in window.panel.model.limits.text()
    assert doctor.session.photo.findings.apparent_eye == "OD"


def test_a_doctor_sees_the_figures_adopts_rolls_back_and_opens_a_miss(doctor, database):
    save_settings(database, blind_share=0)
    missed = clinic.sign(database, clinic.correct(database, add_eye(database, "Missed", 0, -5), grade=3))
    sign_a_camera_that_over_calls(database)
    started(doctor)

    def work(dialog):
        box = dialog.adaptation
        doctor.wait(lambda: dialog.report)
        assert dialog.figures.overall.item(0, 1).text().endswith("8 of 9")
        assert "Of your last 39 eyes, it would have referred 30 fewer and missed none" in box.effect.text()
        box.adopt.click()
        doctor.wait(lambda: dialog.report)
        assert load_cameras(database).by_id[1].adoption(BASIS).offsets.referral > 1
        assert "adopted by First Reader" in box.in_use.text() and not box.adopt.isEnabled()
        box.choices["more"].click()
        assert box.adopt.isEnabled()
        box.roll_back.click()
        doctor.wait(lambda: dialog.report)
        assert not load_cameras(database).by_id[1].adoptions
        dialog.figures.missed.itemClicked.emit(dialog.figures.missed.item(0))

    doctor.answer("cameras", work)
    assert doctor.session.visit.id == missed.id


def test_dust_is_announced_shown_apart_and_can_be_accepted_as_a_lesion(doctor, database):
    found = clinic.findings(0).faint_lesions[0]
    dust = Lesion(0, "HE", found.box, 0.99, found.outline, dust=True)
    add_eye(database, "Other", 0, -3)
    visit = clinic.add_photo(database, "Dusty", "OD", clinic.findings(0, faint_lesions=(dust,)))
    window = doctor.start()
    change_camera(database, 1, dust=(Speck(500.0, 500.0, 8.0, True),))
    doctor.session.poll()
    assert "clean the lens" in window.notice.text.text()
    doctor.session.open_visit(visit.id)
    (shown,) = doctor.session.lesions.of(doctor.session.photo)
    assert (shown.standing, shown.counts) == ("dust", False)
    doctor.session.choose_lesion(0)
    window.editor.change_lesion()
    assert doctor.session.review.verdict(doctor.session.photo).grade == 2
    change_camera(database, 1, dust=())
    doctor.session.poll()
    assert "the dust has gone" in window.notice.text.text()


def test_a_visit_that_is_drawn_is_blind_on_screen_and_listed_after_the_urgent(doctor, database, monkeypatch):
    monkeypatch.setattr(blinding, "is_drawn", lambda policy, visit: visit == 1)
    drawn, *_ = (clinic.add_visit(database, *each) for each in (("Drawn", 0), ("Urgent", 4), ("Refer", 2)))
    window = doctor.start()
    assert doctor.listed == ["Urgent", "Drawn", "Refer"]
    window.worklist.grade.setCurrentIndex(window.worklist.grade.findText("Grade 4"))
    assert doctor.listed == ["Urgent", "Drawn"]
    doctor.session.open_visit(drawn.id)
    assert window.panel.model.grade.text() == "Hidden" and "read blind" in window.panel.advice.text()
    assert not doctor.session.listing.withholds(doctor.session.rows[drawn.id]) and not doctor.session.visit.is_withheld
    doctor.press("0")
    assert doctor.session.photo.blind_grade == 0


@pytest.mark.parametrize("share", [0, 5, 30])
def test_the_lot_draws_the_share_that_is_set(share):
    drawn = sum(blinding.is_drawn(Policy(blind_share=share), visit) for visit in range(10_000))
    assert drawn == pytest.approx(100 * share, rel=0.15)
