"""The studies that a signed visit's results belong to, each with its photographs."""

from typing import NamedTuple

from pydicom import Dataset

from drviewer.exports.dicom_patient import birth_and_issuer, dataset, decoded_tags, made_uid, patient_tags, study_of
from drviewer.exports.dicom_photographs import Accepts, plan_photograph
from drviewer.imaging.dicom import identity_of, read_tags
from drviewer.imaging.reading import is_dicom, read_header
from drviewer.records.database import Database
from drviewer.records.labels import known_as
from drviewer.records.registrations import numbering_key, registrations_of
from drviewer.records.sources import is_in_place
from drviewer.records.values import PhotoRecord
from drviewer.records.visit import Visit
from drviewer.translation import tr

_IDENTIFIERS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")


class DicomExportError(Exception):
    """The results cannot go to an archive as they are. The text says why."""


class Source(NamedTuple):
    photo: PhotoRecord
    tags: Dataset  # without pixels
    is_made: bool  # it came in another format


class Study(NamedTuple):
    tags: Dataset
    sources: list[Source]
    is_made: bool  # no camera has named it


class Checked(NamedTuple):
    """A visit's photographs, before it is known what the archive accepts."""

    studies: list[Study]  # with the cameras' own objects
    others: list[PhotoRecord]  # of other formats


def studies_of(database: Database, visit: Visit, accepts: Accepts) -> list[Study]:
    return plan_studies(database, visit, check_photographs(database, visit), accepts)


def check_photographs(database: Database, visit: Visit) -> Checked:
    if not visit.is_signed:
        raise DicomExportError(tr("Sign the review first: an archive keeps what it is sent."))
    studies: dict[str, Study] = {}
    others = []
    for photo in visit.photos:
        if photo.trouble == "unreadable" or not visit.standing.verdict(photo).counts:
            continue
        if not is_in_place(photo):
            raise DicomExportError(tr("{} is missing or damaged.").format(photo.name))
        if is_dicom(read_header(photo.file)):
            tags = _checked_tags(database, visit, photo)
            study = studies.setdefault(tags.StudyInstanceUID, Study(study_of(tags), [], is_made=False))
            study.sources.append(Source(photo, tags, is_made=False))
        else:
            others.append(photo)
    return Checked(list(studies.values()) or [_new_study(database, visit)], others)


def plan_studies(database: Database, visit: Visit, checked: Checked, accepts: Accepts) -> list[Study]:
    """Photographs of other formats join the study of the first DICOM one, or else get their own."""
    first, *rest = checked.studies
    made = [
        Source(photo, plan_photograph(numbering_key(database), visit, photo, first.tags, accepts), is_made=True)
        for photo in checked.others
    ]
    return [first._replace(sources=first.sources + made), *rest]


def _checked_tags(database: Database, visit: Visit, photo: PhotoRecord) -> Dataset:
    tags = decoded_tags(photo.file)
    if not all(map(tags.get, _IDENTIFIERS)):
        raise DicomExportError(tr("{} lacks the identifiers of its study.").format(photo.name))
    # Otherwise one patient's report would land in another's study.
    if not _names_the_patient(database, visit, photo):
        text = tr("{} names another patient than it is filed under. Correct it in the archive.")
        raise DicomExportError(text.format(photo.name))
    return tags


def _names_the_patient(database: Database, visit: Visit, photo: PhotoRecord) -> bool:
    """By the patient's own label and name, or by the ID that the worklist gave out for them."""
    tags = read_tags(photo.file)
    who = identity_of(tags)
    known = registrations_of(database, visit.patient_id)
    is_alias = known_as(database, who.patient or "").get(who.scope) == visit.patient_id
    # An identity that was merged in need only agree with the one that is given out.
    if any(each.contradicts(*birth_and_issuer(tags)) for each in (known[:1] if is_alias else known)):
        return False
    same_name = None in (who.name, visit.name) or str(who.name).casefold() == str(visit.name).casefold()
    if same_name and who.patient == (visit.patient if visit.assigned else None):
        return True
    return is_alias and who.patient in [each.id for each in known[:1]]


def _new_study(database: Database, visit: Visit) -> Study:
    if not visit.assigned:
        raise DicomExportError(tr("Assign these photographs to a patient first (F2)."))
    tags = patient_tags(database, registrations_of(database, visit.patient_id)[0])
    whose = [str(element.value) for element in tags]  # a corrected name must not leave two patients in one study
    tags.update(
        dataset(
            StudyInstanceUID=made_uid(numbering_key(database), visit.id, str(visit.date), whose),
            StudyDate=f"{visit.day:%Y%m%d}",
            StudyTime="000000",
            StudyID=str(visit.id),
        )
    )
    return Study(study_of(tags), [], is_made=True)
