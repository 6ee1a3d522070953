"""Records from before there were documents and an outbox."""

import sqlite3
from contextlib import closing

import pytest

from drviewer.clinical.arbitration import State
from drviewer.clinical.outcomes import Outcome
from drviewer.presentation.events import event_text
from drviewer.records.audit import audit_trail
from drviewer.records.backups import restore
from drviewer.records.cameras import load_cameras
from drviewer.records.settings import load_clinic, load_workstation
from drviewer.records.visits import load_visit
from tests.clinic import sql
from tests.records.test_version_3 import standings

FIXTURE = "version_5_clinic.sql"
EXPECTED = [
    ("Routine", State.SIGNED, Outcome.ROUTINE, "2027-03-02"),
    ("Referred", State.SIGNED, Outcome.REFER, "2026-06-02"),
    ("P-17", State.SIGNED, Outcome.ROUTINE, "2027-03-02"),
    ("Draft", State.TO_READ, Outcome.REFER, None),
    ("Merged", State.SIGNED, Outcome.ROUTINE, "2026-01-06"),
    ("Merged", State.SIGNED, Outcome.ROUTINE, "2027-03-02"),
]


def test_every_stored_value_is_as_it_was(migrated, old):
    with closing(sqlite3.connect(old)) as before:
        tables = {name for (name,) in before.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        for table in tables - {"alembic_version", "sqlite_sequence"}:
            columns = ", ".join(column[1] for column in before.execute(f"PRAGMA table_info({table})"))
            statement = f"SELECT {columns} FROM {table}"
            assert sql(migrated, statement) == before.execute(statement).fetchall()


def test_it_opens_whole(migrated):
    assert standings(migrated) == EXPECTED
    assert (load_visit(migrated, 1).details.hba1c, load_visit(migrated, 2).stage) == (7.5, "sent")
    assert event_text(audit_trail(migrated, 3)[-1]) == "sent to the archive ARCHIVE"
    assert [camera.title for camera in load_cameras(migrated).leaders] == ["Room 1"]
    assert (load_clinic(migrated).archive_port, load_workstation(migrated).senders) == (4242, "CAMERA@127.0.0.1")


@pytest.mark.sqlite_only
def test_a_backup_is_restored(database, old):
    restore(database, old)
    assert standings(database) == EXPECTED
