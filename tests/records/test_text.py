"""Text is kept, found and sorted alike on both databases."""

from drviewer.imaging.photograph import Identity
from drviewer.records.audit import audit_trail, log
from drviewer.records.labels import known_as
from drviewer.records.patients import find_patients, patient_for
from drviewer.records.visits import load_visit
from tests.clinic import add_visit

LABELS = ["a\0b", "a\1b", "a\1\1b", "a\1\2\0", "a", "A", "B", "á", "Á", "_", "50%", "'; --", "%(numbers)s", "\\", "👁"]


def test_every_label_is_a_patient_of_its_own_and_sorts_by_its_bytes(database):
    numbers = [patient_for(database, Identity(label)) for label in LABELS]
    assert [known_as(database, label) for label in LABELS] == [{"": number} for number in numbers]
    assert [label for _, label, _, _ in find_patients(database, "")] == sorted(LABELS, key=str.encode)


def test_a_search_takes_its_text_as_text(database):
    for label in ("Álvarez", "álvarez", "ALVAREZ", "50%", "5_0", "500"):
        patient_for(database, Identity(label))
    expected = {"Álv": ["Álvarez"], "álV": ["álvarez"], "alv": ["ALVAREZ"], "%": ["50%"], "_": ["5_0"]}
    assert {text: [found[1] for found in find_patients(database, text)] for text in expected} == expected


def test_a_nul_comes_back_from_a_visit_and_its_audit_trail(database):
    visit = add_visit(database, "a\0b")
    log(database, visit.id, "c\0d", "amending", reason="e\0f")
    (event,) = audit_trail(database, visit.id)
    assert (load_visit(database, visit.id).patient, event.reader, event.details) == ("a\0b", "c\0d", {"reason": "e\0f"})
