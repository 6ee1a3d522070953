"""Records from before several computers could share them."""

import sqlite3
from contextlib import closing

import pytest

from drviewer.clinical.arbitration import State
from drviewer.clinical.outcomes import Outcome
from drviewer.records.backups import restore
from drviewer.records.documents import documents_of
from drviewer.records.outbox import sendings, still_stands
from drviewer.records.readers import check_pin
from drviewer.records.reversal import reverse_filing
from drviewer.records.settings import load_clinic, load_workstation
from drviewer.records.visits import load_visit
from tests.clinic import FIRST, sql
from tests.records.test_version_3 import standings

FIXTURE = "version_6_clinic.sql"
EXPECTED = [
    ("Waits for the archive", State.SIGNED, Outcome.ROUTINE, "2027-03-02"),
    ("Referred", State.SIGNED, Outcome.REFER, "2026-09-02"),
    ("Disputed", State.DISPUTED, Outcome.REFER, "2026-06-02"),
    ("Draft", State.TO_READ, Outcome.REFER, None),
    ("Merged", State.REOPENED, Outcome.ROUTINE, "2026-03-30"),
    ("P-17", State.TO_READ, Outcome.ROUTINE, None),
]


def assert_whole(database):
    assert standings(database) == EXPECTED
    (sending,) = sendings(database)
    assert still_stands(database, sending, load_visit(database, sending.visit))
    assert len(documents_of(database, load_visit(database, 7).patient_id)) == 1
    assert (load_clinic(database).clinic, load_workstation(database).senders) == ("Clínica", "CAMERA@127.0.0.1")
    check_pin(database, FIRST, "4711")
    reverse_filing(database, 6, FIRST)
    assert load_visit(database, 5).state == State.SIGNED


def test_every_stored_value_is_as_it_was(migrated, old):
    with closing(sqlite3.connect(old)) as before:
        tables = {name for (name,) in before.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        for table in tables - {"alembic_version"}:
            columns = ", ".join(column[1] for column in before.execute(f"PRAGMA table_info({table})"))
            statement = f"SELECT {columns} FROM {table}"
            assert sql(migrated, statement) == before.execute(statement).fetchall()


def test_it_opens_whole(migrated):
    assert_whole(migrated)


@pytest.mark.sqlite_only
def test_a_backup_is_restored(database, old):
    restore(database, old)
    assert standings(database) == EXPECTED
