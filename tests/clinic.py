"""Records with findings that a test chooses, for what does not depend on the models."""

import datetime
import shutil
import sqlite3
import subprocess
import unicodedata
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from drviewer.analysis import Findings, Lesion
from drviewer.analysis.judgement import withhold_grade
from drviewer.clinical.revision import revised
from drviewer.imaging.frame import Box
from drviewer.imaging.photograph import Identity
from drviewer.imaging.problems import Problem
from drviewer.intake.discovery import Source
from drviewer.records import corrections, signatures
from drviewer.records.analyses import store_findings
from drviewer.records.database import Database
from drviewer.records.photographs import take_in
from drviewer.records.place import connect
from drviewer.records.visits import load_photo, load_visit
from drviewer.records.worklist import changes_since
from tests import pictures
from tests.server import emptied_database, needs_server, plain_sql

SIDE = 400
DAY = datetime.date(2026, 3, 2)
FIRST = "First Reader"
SECOND = "Second Reader"
THIRD = "Third Reader"
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler's tools")
DATABASES = ["sqlite", pytest.param("postgresql", marks=needs_server)]


def open_database(kind, folder):
    """New records."""
    return Database(folder) if kind == "sqlite" else connect(folder, emptied_database())


def findings(grade, oedema=0, **changes):
    """With two haemorrhages for each step of the grade, a faint one, and an exudate as the oedema risk says."""
    boxes = [Box(200.0 + 20 * n, 150.0 + 15 * n, 8.0, 6.0) for n in range(2 * grade + 1)]
    kind = "HE" if grade > 1 else "MA"
    lesions = [lesion(n, kind, box, 0.9 - n / 20) for n, box in enumerate(boxes)]
    exudates = [lesion(len(boxes), "EX", Box(210.0 if oedema == 2 else 320.0, 200.0, 8.0, 6.0))] if oedema else []
    fields = {
        "status": "analysed",
        "width": SIDE,
        "height": SIDE,
        "grade": grade,
        "grade_probabilities": tuple(0.8 if each == grade else 0.05 for each in range(5)),
        "referable_score": grade / 4,
        "oedema_risk": oedema,
        "macula_seen": oedema is not None,
        "fovea": (200.0, 200.0),
        "disc_diameter": 55.0,
        "lesions": (*lesions[:-1], *exudates),
        "faint_lesions": (lesions[-1],),
        "models": ("Test model 1",),
        "calibration": "0123456789",
    }
    return Findings(path=Path(), **fields | changes)


def lesion(number, kind, box, score=0.5):
    x, y, width, height = box
    outline = np.float32([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])
    return Lesion(number, kind, box, score, outline)


def poor(grade, oedema=0, **changes):
    return withhold_grade(findings(grade, oedema, **changes), Problem("poor", ("blur",)))


def unreadable(code="truncated", *details):
    return Findings(path=Path(), status="error", problem=Problem(code, details))


def add_photo(database, patient, eye, result, date=DAY, name="", pixels=None):
    """`result` is a grade, whole findings, or None to leave it waiting."""
    number = zlib.crc32(f"{patient}{date}{eye}{name}".encode())
    if pixels is None:
        pixels = pictures.mirrored(pictures.healthy(SIDE)) if eye == "OD" else pictures.healthy(SIDE)
    path = database.directory.parent / "photos" / f"{name or number}.jpg"
    pictures.save(pixels, path, comment=str(number))
    photo = load_photo(database, *take_in(database, [Source(path, Identity(patient, eye, date))]))
    if result is not None:
        store_findings(database, photo, findings(result) if isinstance(result, int) else result)
    return load_visit(database, photo.visit)


def add_visit(database, patient, right=0, left=0, date=DAY):
    """Each eye is a grade, whole findings, or None for no photograph."""
    eyes = [(eye, result) for eye, result in (("OD", right), ("OS", left)) if result is not None]
    return [add_photo(database, patient, eye, result, date) for eye, result in eyes][-1]


def correct(database, visit, reader=FIRST, reading=1, photo=0, **fields):
    record = visit.photos[photo]
    model = record.findings.opinion
    scheme = load_visit(database, visit.id).policy.grading
    corrections.correct(database, record, reading, reader, lambda said: revised(said, model, scheme, **fields))
    return load_visit(database, visit.id)


def sign(database, visit, reader=FIRST, reading=1):
    current = load_visit(database, visit.id)
    signatures.sign(database, current, reading, reader, [photo.id for photo in current.photos])
    return load_visit(database, visit.id)


def read_second(database, visit, *grades, reader=SECOND):
    for photo, grade in enumerate(grades):
        correct(database, visit, reader, 2, photo, grade=grade)
    return sign(database, visit, reader, 2)


def outcome(visit):
    return visit.standing.result.outcome


def rows(database):
    return changes_since(database).rows


def sql(database, statement, *parameters):
    """Past the records' own code, as another program would."""
    if database.is_shared:
        return plain_sql(database.address, statement.replace("?", "%s"), *parameters)
    with closing(sqlite3.connect(database.path)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def lose_copy(database, digest, leaving=None):
    """The records' copy goes, or is damaged. Returns what it held. A server keeps no bytes that fail their digest."""
    content = database.store.get(digest)
    database.store.remove(digest)
    if leaving is not None:
        database.store.path(digest).parent.mkdir(parents=True, exist_ok=True)
        database.store.path(digest).write_bytes(leaving)
    return content


def kept_files(database):
    if database.is_shared:
        return [content for (content,) in sql(database, "SELECT content FROM files")]
    return [path.read_bytes() for path in database.store.files()]


def damage(database, *tables):
    """Overwrite the first page of each table, or with none given, the file's own."""
    pages = [sql(database, "SELECT rootpage FROM sqlite_schema WHERE name = ?", table)[0][0] for table in tables]
    ((size,),) = sql(database, "PRAGMA page_size")
    database.close()
    with database.path.open("r+b") as file:
        for page in pages or [1]:
            file.seek((page - 1) * size)
            file.write(b"\xee" * size)


def pdf_pages(path):
    text = subprocess.run(["pdftotext", path, "-"], capture_output=True, check=True).stdout.decode()
    return [" ".join(unicodedata.normalize("NFKC", page).split()) for page in text.split("\f")[:-1]]
