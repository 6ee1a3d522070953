"""Records that release 0.2.0 wrote."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import msgspec
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from drviewer.clinical.arbitration import State
from drviewer.clinical.outcomes import Outcome
from drviewer.presentation import reasons
from drviewer.presentation.events import event_text
from drviewer.records import schema
from drviewer.records.analyses import store_findings
from drviewer.records.audit import audit_trail
from drviewer.records.backups import restore
from drviewer.records.database import Database
from drviewer.records.queue import AnalysisQueue
from drviewer.records.readers import check_pin
from drviewer.records.settings import load_clinic, load_workstation
from drviewer.records.sources import fingerprint
from drviewer.records.visits import load_visit
from tests import pictures
from tests.clinic import FIRST, SECOND, SIDE, THIRD, correct, findings, outcome, rows, sign, sql
from tests.records.old_records import write_old

ROUTINE, RETAKE, REFER, URGENT = Outcome
EXPECTED = {
    "Routine": (State.SIGNED, ROUTINE),
    "Read twice": (State.READ_TWICE, ROUTINE),
    "Disputed": (State.DISPUTED, URGENT),
    "Signed again": (State.DISPUTED, URGENT),
    "Both readings": (State.READ_TWICE, ROUTINE),  # the second reader came round to the first's reading
    "Settled": (State.SETTLED, REFER),
    "Amending": (State.DISPUTED, URGENT),
    "Truncated": (State.LOOK_AGAIN, RETAKE),
    "Rim": (State.LOOK_AGAIN, RETAKE),
    "Same eye": (State.LOOK_AGAIN, RETAKE),
    "Occlusion": (State.LOOK_AGAIN, URGENT),
    "Exudates": (State.SIGNED, REFER),
    "Poor": (State.SIGNED, ROUTINE),  # until its recheck
    "One eye": (State.SIGNED, ROUTINE),
    "Retake": (State.SIGNED, RETAKE),
    "Draft": (State.TO_READ, REFER),
    "Waiting": (State.ANALYSING, RETAKE),
    "Two editors": (State.TO_READ, URGENT),
    "No reader": (State.TO_READ, ROUTINE),
    "Refiled from": (State.REOPENED, RETAKE),
    "Refiled to": (State.TO_READ, URGENT),
    "Both amended": (State.READ_TWICE, URGENT),
    "Queued again": (State.TO_READ, RETAKE),
}


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def standings(database):
    return {row.patient: (row.state, row.outcome) for row in rows(database)}


def visit_of(database, patient):
    return load_visit(database, next(row.id for row in rows(database) if row.patient == patient))


@pytest.fixture
def old(tmp_path):
    return write_old(tmp_path / "old.sqlite")


@pytest.fixture
def migrated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the records' paths are relative
    with closing(Database(write_old(tmp_path / "migrated" / "records.sqlite").parent)) as database:
        yield database


def put_file(database, photo, pixels):
    path = pictures.save(pixels, photo.path)
    sql(database, "UPDATE photographs SET fingerprint = ? WHERE id = ?", fingerprint(path), photo.id)


def test_findings_and_marks_open_whole(tmp_path):
    with closing(Database(write_old(tmp_path / "records.sqlite", "version_1.sql").parent)) as database:
        visit = load_visit(database, 1)
        assert standings(database) == {"A": (State.SIGNED, REFER)} and visit.signers == {1: FIRST}
        assert (load_clinic(database).clinic, len(audit_trail(database, 1))) == ("A clinic", 2)
    photo = visit.photos[0]
    said = visit.standing.correction(photo)
    assert (photo.findings.grade, said.grade, said.comment) == (1, 3, "A comment")
    assert [lesion.standing for lesion in visit.standing.lesions(photo)] == ["added", "rejected", "model", "faint"]
    assert photo.findings.grade_heatmap.values.tolist() == [[0, 255]] and len(photo.findings.regions) == 1


def test_each_visit_stands_by_today_s_rules(migrated):
    assert standings(migrated) == EXPECTED
    assert all(row.follow_up for row in rows(migrated) if row.signer)
    assert visit_of(migrated, "Both readings").signers == {1: FIRST, 2: SECOND}
    assert visit_of(migrated, "Settled").signers == {1: FIRST, 2: SECOND, 3: THIRD}


def test_every_signature_and_audit_entry_is_whole(migrated, old):
    with closing(sqlite3.connect(old)) as before:
        signatures = before.execute("SELECT visit, signature FROM signatures ORDER BY visit, id").fetchall()
        entries = before.execute("SELECT time, reader, event FROM audit ORDER BY visit, id").fetchall()
    visits = [load_visit(migrated, row.id) for row in sorted(rows(migrated), key=lambda row: row.id)]
    trail = [event for visit in visits for event in audit_trail(migrated, visit.id)]
    assert [(event.time.isoformat(), event.reader, event_text(event)) for event in trail] == entries
    assert sql(migrated, "SELECT visit, original FROM signatures ORDER BY visit, id") == signatures
    for new, (_, data) in zip((each for visit in visits for each in visit.signatures), signatures, strict=True):
        was = msgspec.msgpack.decode(data)
        assert (new.reader, new.time, new.result.outcome) == (was["reader"], was["time"], was["outcome"])
        assert reasons.advice(new.result) == was["advice"]
        assert [verdict.grade for verdict in new.result.verdicts] == [p["verdict"]["grade"] for p in was["photos"]]


def test_sentences_become_codes_and_settings_and_drafts_keep_their_owners(migrated):
    values = sql(migrated, "SELECT summary FROM photographs UNION ALL SELECT signature FROM signatures")
    assert not any(words in (value or b"") for (value,) in values for words in (b"blurred", b"months", b"The model"))
    poor = visit_of(migrated, "Poor").photos[2].findings
    assert poor.message == "too poor to grade: it is blurred or hazy; too little of the retina is in view"
    assert visit_of(migrated, "Same eye").photos[1].findings.cautions == ("The model is unsure of the grade.",)
    assert (load_clinic(migrated).intervals[0], load_workstation(migrated).watched_folder) == ((18, 24), "camera")
    check_pin(migrated, FIRST, "4711")
    draft = visit_of(migrated, "Draft")
    assert [draft.draft(1, reader).correction(draft.photos[0]).comment for reader in (FIRST, SECOND)] == [
        "",
        "Not signed",
    ]


@pytest.mark.parametrize(
    ("patient", "grades"), [("Two editors", [4, 0, 0]), ("No reader", [0, 4, 4]), ("Refiled to", [4, 4, 4])]
)
def test_only_what_was_signed_is_inherited(migrated, patient, grades):
    visit = visit_of(migrated, patient)
    assert [visit.draft(1, reader).result.grade("OD") for reader in (FIRST, SECOND, THIRD)] == grades


def test_a_grade_given_to_a_file_that_failed_does_not_outlive_its_analysis(migrated):
    store_findings(migrated, visit_of(migrated, "Queued again").photos[0], findings(4))
    assert outcome(visit_of(migrated, "Queued again")) == URGENT


@pytest.mark.sqlite_only
def test_the_tables_are_those_of_new_records(migrated, database):
    def shape(records):
        columns = """SELECT m.name, c.name, c."notnull" OR c.pk, c.pk
                     FROM sqlite_schema AS m, pragma_table_info(m.name) AS c WHERE m.type = 'table'"""
        parts = "SELECT name, iif(type = 'trigger', sql, '') FROM sqlite_schema WHERE sql NOT NULL"
        return [sorted(sql(records, statement)) for statement in (columns, parts, "SELECT * FROM alembic_version")]

    assert shape(migrated) == shape(database)
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_safety_copy_is_made_first_and_once(migrated, old):
    Database(migrated.directory).close()
    (copy,) = migrated.directory.glob("before-upgrade-*.sqlite")
    assert dump(copy) == dump(old)


@pytest.mark.sqlite_only
def test_an_old_backup_is_restored_and_left_as_it_is(database, old):
    before = old.read_bytes()
    restore(database, old)
    assert standings(database) == EXPECTED and old.read_bytes() == before


def test_another_look_is_signed_beside_the_old_signature(migrated):
    for photo in visit_of(migrated, "Same eye").photos:
        put_file(migrated, photo, pictures.healthy(SIDE + photo.id))
    sql(migrated, "UPDATE photographs SET pending = NULL WHERE pending = 'recheck'")
    visit = correct(migrated, visit_of(migrated, "Same eye"), SECOND, photo=1, confirmed_eye="OS")
    assert (visit.state, visit.is_signed) == (State.LOOK_AGAIN, False)
    visit = sign(migrated, visit, SECOND)
    assert (visit.state, outcome(visit)) == (State.SIGNED, ROUTINE)
    assert [signature.reader for signature in visit.signatures] == [FIRST, SECOND]


def test_the_recheck_finds_what_the_old_release_did_not_record(migrated, analyser):
    for patient in ("Routine", "Read twice", "Poor"):
        for photo in visit_of(migrated, patient).photos:
            put_file(migrated, photo, pictures.healthy(SIDE + photo.id))
    put_file(migrated, visit_of(migrated, "Routine").photos[1], pictures.shadowed(pictures.healthy(SIDE), (200, 200)))
    put_file(migrated, visit_of(migrated, "Poor").photos[2], pictures.diseased())
    queue = AnalysisQueue(migrated)
    queue.resume_rechecks()
    list(queue.drain(analyser))
    changed = {"Routine": (State.LOOK_AGAIN, RETAKE), "Poor": (State.LOOK_AGAIN, REFER)}
    without_files = {"No reader": (State.TO_READ, RETAKE)}
    assert standings(migrated) == EXPECTED | changed | without_files


def test_a_damaged_value_does_not_stop_the_others(tmp_path):
    path = write_old(tmp_path / "records.sqlite")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("INSERT INTO audit VALUES (NULL, 2, '2026-01-01', '', 1, CAST(x'41ff' AS TEXT))")
        connection.execute("UPDATE analyses SET findings = x'c1' WHERE photograph = 1")
    with closing(Database(tmp_path)) as database:
        assert standings(database) == EXPECTED | {"Routine": (State.TO_READ, RETAKE)}


KILLER = """
import os, sys
from pathlib import Path
from sqlalchemy import Engine, event
from drviewer.records.database import Database

left = int(sys.argv[2])

@event.listens_for(Engine, "before_cursor_execute")
def count(connection, cursor, statement, *_):
    global left
    cursor.execute("PRAGMA cache_size = 1")  # so that half-made changes reach the disk
    left -= 1
    if not left:
        os._exit(9)

Database(Path(sys.argv[1]))
"""


@pytest.mark.parametrize("statements", [4, 12, 60, 150, 230])
def test_a_kill_in_mid_migration_loses_nothing(tmp_path, old, statements):
    path = write_old(tmp_path / "killed" / "records.sqlite")
    assert subprocess.run([sys.executable, "-c", KILLER, path.parent, str(statements)]).returncode == 9
    assert dump(path) == dump(old)
    with closing(Database(path.parent)) as database:
        assert standings(database) == EXPECTED
