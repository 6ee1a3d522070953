"""A clinic's day in any order. The conditions are written out here anew, and not taken from `drviewer.clinical`."""

import csv
import itertools
import shutil
import tempfile
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import highdicom
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from drviewer.clinical.arbitration import State
from drviewer.clinical.opinions import ModelOpinion
from drviewer.clinical.outcomes import Outcome
from drviewer.clinical.revision import revised
from drviewer.exports.dicom_results import dicom_results
from drviewer.exports.dicom_sources import DicomExportError
from drviewer.exports.files import write_report
from drviewer.exports.visit_table import write_visit_table
from drviewer.imaging.frame import Box
from drviewer.intake.discovery import discover
from drviewer.presentation.wording import lesion_name, outcome_name
from drviewer.records import signatures
from drviewer.records.analyses import store_findings
from drviewer.records.audit import audit_trail
from drviewer.records.corrections import correct
from drviewer.records.errors import RecordsError
from drviewer.records.filing import refile
from drviewer.records.photographs import retry_files, take_in
from drviewer.records.settings import ClinicSettings
from drviewer.records.values import Mark
from drviewer.records.visits import load_photo, load_visits
from tests.clinic import (
    DAY,
    FIRST,
    SECOND,
    THIRD,
    findings,
    lose_copy,
    needs_poppler,
    open_database,
    pdf_pages,
    poor,
    rows,
    sql,
    unreadable,
)
from tests.pictures import healthy, save_dicom
from tests.server import sign_in

# What is truly in a photograph, and so what the model will say of it.
SHOTS = {
    "healthy": findings(0),
    "mild": findings(1),
    "exudates": findings(2, 2),
    "macula unseen": findings(0, None),
    "looks right": findings(0, apparent_eye="OD"),
    "poor": poor(0),
    "poor proliferative": poor(4, lesions=()),
}
PHOTOGRAPHER = "The Photographer"
DISEASED = ("exudates", "poor proliferative")
URGENT_FINDING = "vein occlusion"
WORDS = [
    {"grade": 0},
    {"grade": 1},
    {"grade": 4},
    {"oedema_risk": 0},
    {"ungradable": True, "ungradable_reason": "blur"},
    {"referral": Outcome.ROUTINE},
    {"other_findings": (URGENT_FINDING,)},
    {"set_aside": "file"},
    {"confirmed_eye": "OS"},
    {"absent_eye": "OS"},
    {"marks": {-1: Mark("HE", Box(9, 9, 9, 9))}},
]

readers = st.sampled_from([FIRST, SECOND, THIRD])
shots = st.sampled_from(["healthy", *SHOTS])
eyes = st.sampled_from(["OS", "OD"])
places = st.integers(0, 5)  # counted back from the latest
pytestmark = [needs_poppler, pytest.mark.usefixtures("qapp")]


@contextmanager
def refusable():
    """The clinical rules may refuse a step. A server's guards must never refuse what those allow."""
    try:
        yield
    except RecordsError as error:
        if error.__cause__:
            raise


class Clinic(RuleBasedStateMachine):
    def __init__(self, kind):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.database = open_database(kind, self.folder / "records")
        roles = {FIRST: "reader", SECOND: "reader", THIRD: "reader", PHOTOGRAPHER: "photographer"}
        self.desks = {
            name: sign_in(self.database, self.folder, role, name) if self.database.is_shared else self.database
            for name, role in roles.items()
        }
        self.numbers = itertools.count()
        self.shots = {}  # by photograph
        self.away = {}  # the bytes of files that have failed, by photograph
        self.authors = {}  # of the edits that nobody has signed, by the comment that marks each
        self.edits = []
        self.trail = set()
        self.disputes = {}  # the outcome that must hold, by visit
        self.checked = set()

    def teardown(self):
        for desk in (self.database, *self.desks.values()):
            desk.close()
        shutil.rmtree(self.folder)

    def visits(self):
        return list(load_visits(self.database, sorted(row.id for row in rows(self.database))))

    def visit(self, place):
        visits = self.visits()
        return visits[-1 - place % len(visits)]

    def photo(self, place):
        return load_photo(self.database, list(self.shots)[-1 - place % len(self.shots)])

    def analyse(self, number):
        result = unreadable("cannot open", "gone") if number in self.away else SHOTS[self.shots[number]]
        store_findings(self.desks[PHOTOGRAPHER], load_photo(self.database, number), result)

    def add(self, patient, eye, shot, fate="analysed"):
        path = self.folder / f"{next(self.numbers)}.dcm"
        tags = {
            "PatientID": patient,
            "ImageLaterality": {"OD": "R", "OS": "L"}[eye],
            "SOPInstanceUID": f"2.25.{path.stem}",
        }
        (number,) = take_in(self.desks[PHOTOGRAPHER], discover([save_dicom(healthy(64), path, **tags)]))
        self.shots[number] = shot
        if fate == "failed":
            self.take_away(load_photo(self.database, number))
        if fate != "waiting":
            self.analyse(number)

    def take_away(self, photo):
        if photo.id not in self.away:
            self.away[photo.id] = lose_copy(self.database, photo.digest)

    def say(self, photo, reading, reader, word):
        comment = f"edit {next(self.numbers)}"
        model = photo.findings.opinion if photo.findings else ModelOpinion()
        change = partial(revised, model=model, comment=comment, **word)
        before, after = correct(self.desks[reader], photo, reading, reader, change)
        assert self.authors.get(before.comment, reader) == reader, "an unsigned edit was inherited"
        self.authors[comment] = reader
        self.edits.append((photo, reading, reader, before, after))

    def sign(self, visit, reading, reader):
        (visit,) = load_visits(self.database, [visit.id])
        signature = signatures.sign(self.desks[reader], visit, reading, reader, [photo.id for photo in visit.photos])
        assert signature.result == visit.draft(reading, reader).result
        for photo in signature.photos:
            said = photo.correction
            assert self.authors.pop(said.comment, reader) == reader, "an unsigned edit was signed by another"
            assert not (signature.result.outcome == Outcome.ROUTINE and photo.id in self.away and not said.set_aside)
            if reading == 2 and 2 not in visit.in_force and visit.photo(photo.id).availability == "ready":
                assert said.grade is not None or said.ungradable or said.set_aside, "a second reading was not blind"
        self.disputes.pop(visit.id, None)

    @initialize(right=shots, left=shots)
    def first_patient(self, right, left):
        self.new_patient(right, left, None)

    @rule(right=shots, left=st.none() | shots, word=st.none() | st.sampled_from(WORDS))
    def new_patient(self, right, left, word):
        patient = f"P{next(self.numbers)}"
        self.add(patient, "OD", right)
        if word:
            self.say(self.photo(0), 1, FIRST, word)
        if left:
            self.add(patient, "OS", left)

    @rule(
        mishap=st.sampled_from(["file lost", "second signs unseen", "late photograph"]), grade=st.sampled_from([0, 4])
    )
    def healthy_patient_with_a_mishap(self, mishap, grade):
        self.new_patient("healthy", "healthy", None)
        visit = self.visit(0)
        with refusable():
            if mishap == "file lost":
                self.take_away(visit.photos[0])
            self.sign(visit, 1, FIRST)
            for photo in visit.photos if mishap == "late photograph" else ():
                self.say(photo, 2, SECOND, {"grade": grade})
            self.sign(visit, 2, SECOND)
            self.every_visit_is_right()
            self.add(visit.patient, "OS", "healthy")

    @rule(left=st.sampled_from([None, "poor", "poor proliferative"]), word=st.sampled_from(WORDS[3:6]))
    def healthy_right_eye_beside_a_doubtful_left(self, left, word):
        self.new_patient("healthy", left, None)
        with refusable():
            self.say(self.visit(0).photos[-1], 1, FIRST, word)

    @rule(place=places, eye=eyes, shot=shots, fate=st.sampled_from(["failed", "analysed", "waiting"]))
    def late_photograph(self, place, eye, shot, fate):
        self.add(self.visit(place).patient, eye, shot, fate)

    @rule(place=places)
    def lose_a_file(self, place):
        self.take_away(self.photo(place))

    @rule()
    def files_come_back_and_the_queue_runs(self):
        while self.away:
            _, content = self.away.popitem()
            self.database.store.put(content)
        retry_files(self.desks[PHOTOGRAPHER])
        for number in self.shots:
            self.analyse(number)
        assert all(photo.availability == "ready" for visit in self.visits() for photo in visit.photos)

    @rule(place=places, reader=readers, word=st.sampled_from(WORDS), reading=st.sampled_from([None, None, 2]))
    def edit(self, place, reader, word, reading):
        photo = self.photo(place)
        (visit,) = load_visits(self.database, [photo.visit])
        with refusable():
            self.say(photo, reading or visit.own_reading(reader), reader, word)

    @precondition(lambda self: self.edits)
    @rule()
    def undo(self):
        photo, reading, reader, before, after = self.edits.pop()
        with refusable():
            correct(self.desks[reader], photo, reading, reader, lambda now: before if now == after else now)

    @rule(place=places, target_place=places, eye=eyes, whole=st.booleans())
    def move(self, place, target_place, eye, whole):
        photo = self.photo(place)
        (visit,) = load_visits(self.database, [photo.visit])
        moved = {each.id: each.eye for each in visit.photos} if whole else {photo.id: eye}
        with refusable():
            refile(self.desks[PHOTOGRAPHER], moved, PHOTOGRAPHER, self.visit(target_place).patient_id, DAY)

    @rule(place=places, reader=readers, reading=st.sampled_from([1, 1, 2, 3]))
    def press_enter(self, place, reader, reading):
        with refusable():
            self.sign(self.visit(place), reading, reader)

    @rule(place=places, first=readers, second=readers, grades=st.sampled_from([(0, 4), (0, 0), (4, 0), (1, 0)]))
    def read_twice(self, place, first, second, grades):
        visit = self.visit(place)
        for reading, reader, grade in zip((1, 2), (first, second), grades, strict=True):
            with refusable():
                for photo in visit.photos:
                    self.say(photo, reading, reader, {"grade": grade})
                self.sign(visit, reading, reader)

    @rule(place=places, reader=readers, reading=st.sampled_from([1, 2, 3]), signs=st.booleans())
    def amend(self, place, reader, reading, signs):
        visit = self.visit(place)
        with refusable():
            signatures.amend(self.desks[reader], visit.id, reading, reader, "another look")
            if signs:
                self.sign(visit, reading, reader)

    @invariant()
    def every_visit_is_right(self):
        listed = {row.id: row for row in rows(self.database)}
        visits = self.visits()
        assert self.disputes.keys() <= listed.keys()
        for visit in visits:
            assert listed[visit.id].outcome == visit.standing.result.outcome
            if (visit.id, visit.revision) not in self.checked:
                self.checked.add((visit.id, visit.revision))
                self.check_routine(visit)
                self.check_the_reader_s_word(visit)
                self.check_readings(visit)
                self.check_exports(visit, listed[visit.id])
        trail = {(event.time, event.action) for visit in visits for event in audit_trail(self.database, visit.id)}
        assert self.trail <= trail and len(trail) == sql(self.database, "SELECT count(*) FROM audit")[0][0]
        self.trail = trail

    def check_routine(self, visit):
        review = visit.standing
        if review.result.outcome != Outcome.ROUTINE:
            return
        if review.signature and len(review.corrections) < len(visit.photos):  # another reading covers the late one
            assert visit.amending or visit.signed[1].result.outcome == Outcome.ROUTINE
            assert all(photo.availability == "ready" or photo.is_reviewed for photo in visit.photos)
            return
        clearing = {"OD": [], "OS": []}
        for photo in visit.photos:
            said = review.correction(photo)
            shot = self.shots[photo.id]
            seen = photo.findings is not None and photo.findings.status != "error"
            assert said.set_aside or (seen and (review.signature or photo.availability == "ready")), (
                "a photograph is not there"
            )
            assert URGENT_FINDING not in said.other_findings
            overruled = said.grade is not None or (said.referral == Outcome.ROUTINE and shot == "exudates")
            assert not (seen and shot in DISEASED) or (overruled and not said.ungradable), "disease was passed over"
            graded = seen and not said.ungradable and (said.grade is not None or not shot.startswith("poor"))
            assert said.referral == Outcome.ROUTINE or (said.grade or 0) < 2
            assert not (said.marks and graded) or said.grade is not None or said.referral == Outcome.ROUTINE
            if graded and not said.set_aside and (shot != "macula unseen" or said.oedema_risk is not None):
                clearing[photo.eye].append("OD" if shot == "looks right" and said.confirmed_eye != "OS" else photo.eye)
        photographed = {photo.eye for photo in visit.photos if not review.correction(photo).set_aside}
        absent = {review.correction(photo).absent_eye for photo in visit.photos} - photographed
        assert all(looks or eye in absent for eye, looks in clearing.items()), "an eye is not cleared"
        assert "OS" in clearing["OS"] or not (clearing["OS"] and clearing["OD"]), "one eye was photographed twice"

    def check_the_reader_s_word(self, visit):
        review = visit.standing
        for photo in visit.photos:
            said = review.correction(photo)
            verdict = review.verdict(photo)
            if said.other_findings:
                assert review.result.outcome == Outcome.URGENT
            elif said.ungradable:
                assert (verdict.grade, verdict.outcome) == (None, Outcome.RETAKE)
            elif said.grade is not None and not said.set_aside:
                assert verdict.grade == said.grade
                assert verdict.refers == (said.grade >= 2 and said.referral is None)

    def check_readings(self, visit):
        assert len(set(visit.signers.values())) == len(visit.signers), "one reader holds two readings"
        outcome = visit.standing.result.outcome
        assert outcome >= self.disputes.get(visit.id, Outcome.ROUTINE), "a dispute ended with no signature"
        if visit.in_force.keys() == {1, 2}:
            worse = max(signature.result.outcome for signature in visit.in_force.values())
            agreed = len({(s.result.outcome, s.result.grade("OD")) for s in visit.in_force.values()}) == 1
            if worse >= Outcome.REFER and not agreed and not visit.amending:
                assert visit.state == State.DISPUTED and outcome >= worse
                self.disputes[visit.id] = worse

    def check_exports(self, visit, row):
        disputed = row.state == State.DISPUTED
        write_visit_table(self.database, [row], self.folder / "table.csv")
        (line,) = csv.DictReader((self.folder / "table.csv").read_text(encoding="utf-8-sig").splitlines())
        assert (line["outcome"], line["disputed"]) == (row.outcome.label, str(disputed).lower())
        assert (line["grade_od"], line["grade_os"]) == tuple(
            "" if grade is None else str(grade) for grade in row.grades
        )

        text = " ".join(pdf_pages(write_report(self.database, visit.id, self.folder / "report.pdf")))
        assert f"{DAY} {outcome_name(row.outcome)}{' (disputed)' if disputed else ''} {line['reason']}" in text
        assert ("DRAFT" in text) == (not visit.is_signed)
        assert all(f"Grade {grade}:" in text for grade in row.grades if grade is not None)
        if not visit.is_signed:
            return
        allowed = {0: set(), 1: {"MA"}}.get(row.grade) if None not in row.grades else None
        assert allowed is None or not any(f"{lesion_name(kind)} ×" in text for kind in {"MA", "HE", "EX"} - allowed)
        if not self.away.keys() & {photo.id for photo in visit.photos}:
            with suppress(DicomExportError):  # a photograph that was refiled names another patient
                self.check_dicom(visit, row, allowed)

    def check_dicom(self, visit, row, allowed):
        results = dicom_results(self.database, visit, ClinicSettings())
        report = next((result for result in results if result.Modality == "SR"), None)
        if report is None:
            assert not any(visit.standing.verdict(photo).counts and not photo.trouble for photo in visit.photos)
            return
        content = highdicom.sr.ComprehensiveSR.from_dataset(report).content
        groups = content.get_image_measurement_groups()
        said = [(e.name.value, e.value) for group in groups for e in group.get_qualitative_evaluations()]
        assert dict(said)["OUTCOME"].value == row.outcome.name
        assert dict(said)["DISPUTED"].meaning == ("Yes" if row.state == State.DISPUTED else "No")
        grades = [int(code.value[-1]) for name, code in said if name == "GRADE" and code.value != "UNGRADABLE"]
        assert max(grades, default=None) == row.grade
        kinds = {group.finding_type.value for group in content.get_planar_roi_measurement_groups()}
        assert allowed is None or kinds <= allowed


def test_a_clinic_s_day(kind):
    chosen = settings(
        max_examples=30,
        stateful_step_count=18,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],  # shrinking a failure would take many minutes
    )
    run_state_machine_as_test(lambda: Clinic(kind), settings=chosen)


@pytest.mark.parametrize("left", [None, *SHOTS])
def test_a_healthy_right_eye_beside_each_kind_of_left(kind, left):
    """Chance does not reach all of these in a quick run."""
    clinic = Clinic(kind)
    try:
        clinic.new_patient("healthy", left, None)
        clinic.every_visit_is_right()
    finally:
        clinic.teardown()
