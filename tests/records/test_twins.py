"""One person and one picture, whichever way they arrive."""

import itertools

import pydicom
import pytest

from drviewer.clinical.arbitration import State
from drviewer.exports.files import write_annotated_image
from drviewer.intake.discovery import discover
from drviewer.records.backups import back_up
from drviewer.records.patients import delete_patient
from drviewer.records.photographs import take_in
from drviewer.records.sources import needed_digests, release
from drviewer.records.sqlite import digests_in
from tests.clinic import kept_files, rows, sign
from tests.pictures import healthy, mirrored, save, save_dicom
from tests.records.test_intake import open_folder

SIDE = 300


def camera(folder, **tags):
    """Both eyes, each as a JPEG and as DICOM."""
    for side, eye, pixels in (("L", "OS", healthy(SIDE)), ("R", "OD", mirrored(healthy(SIDE)))):
        save(pixels, folder / "jpeg" / f"4711_{eye}_20260302.jpg")
        save_dicom(pixels, folder / "dicom" / f"{side}.dcm", ImageLaterality=side, PatientID="4711", **tags)
    return folder / "jpeg", folder / "dicom"


@pytest.mark.parametrize("order", [[0, 1], [1, 0], [2]], ids=["JPEG first", "DICOM first", "together"])
def test_a_jpeg_and_its_dicom_are_one_patient_s_one_picture(database, tmp_path, order):
    folders = [*camera(tmp_path / "export"), tmp_path / "export"]
    analysed = 0
    for place in order * 2:
        (visit,), new = open_folder(database, folders[place])
        analysed += new
        visit = visit if visit.is_signed else sign(database, visit)
    assert (analysed, len(rows(database)), len(visit.photos), len(visit.signatures)) == (2, 1, 2, 1)


def test_another_picture_of_the_same_eye_is_no_twin(database, tmp_path):
    jpeg, dicom = camera(tmp_path / "export")
    spotted = healthy(SIDE).copy()
    spotted[150:158, 100:108] //= 3
    save(spotted, jpeg / "4711_OS_20260302.jpg")
    (visit,), analysed = open_folder(database, dicom.parent)
    assert (analysed, [photo.eye for photo in visit.photos]) == (3, ["OD", "OS", "OS"])


def test_a_number_of_the_day_is_not_dicom_s_id(database, tmp_path):
    take_in(database, discover([save(healthy(200), tmp_path / "2026-03-02" / "002_OD.jpg")]))
    take_in(database, discover([save_dicom(healthy(SIDE), tmp_path / "L.dcm", PatientID="002")]))
    assert len({row.patient_id for row in rows(database)}) == 2


def test_neither_dicom_sent_again_nor_our_own_export_reopens_a_visit(database, tmp_path, qapp):
    _, dicom = camera(tmp_path / "export")
    visit = sign(database, open_folder(database, dicom)[0][0])
    again = pydicom.dcmread(dicom / "L.dcm")
    again.compress(pydicom.uid.RLELossless, generate_instance_uid=False)
    again.save_as(dicom / "again.dcm")
    write_annotated_image(database, visit, visit.photos[0].id, dicom / "4711_OD_20260302.png")
    (visit,), analysed = open_folder(database, dicom)
    assert (analysed, visit.state, len(rows(database))) == (0, State.SIGNED, 1)


@pytest.mark.parametrize("label", ["0", "0000", "ANON"])
def test_studies_with_a_placeholder_for_an_id_are_different_people(database, tmp_path, label):
    for study, side in itertools.product((1, 2), "LR"):
        tags = {"PatientID": label, "StudyInstanceUID": f"2.25.{study}", "ImageLaterality": side, "PatientName": ""}
        save_dicom(healthy(SIDE + study), tmp_path / "export" / f"{study}{side}.dcm", **tags)
    take_in(database, discover([tmp_path / "export"]))
    assert len({row.patient_id for row in rows(database)}) == len(rows(database)) >= 2


def test_dicom_that_is_exported_again_over_its_file_is_still_backed_up_and_deleted(database, tmp_path):
    path = save_dicom(healthy(SIDE), tmp_path / "export" / "L.dcm")
    (visit,), _ = open_folder(database, path.parent)
    again = pydicom.dcmread(path)
    again.ImageComments = "Exported again"
    again.save_as(path)
    (visit,), _ = open_folder(database, path.parent)
    (photo,) = visit.photos
    release(database, [photo.digest])
    assert database.store.has(photo.digest) and photo.digest in needed_digests(database)
    assert photo.digest in digests_in(back_up(database, tmp_path).records)
    delete_patient(database, visit.patient_id, "")
    assert kept_files(database) == []
