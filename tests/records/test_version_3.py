"""Records from before there were due dates, details and a second scheme."""

import datetime
import sqlite3
from contextlib import closing

import pytest

from drviewer.clinical.arbitration import State
from drviewer.clinical.outcomes import Outcome
from drviewer.presentation import reasons
from drviewer.presentation.events import event_text
from drviewer.records import recalls
from drviewer.records.audit import audit_trail
from drviewer.records.backups import restore
from drviewer.records.readers import check_pin
from drviewer.records.reversal import reverse_filing
from drviewer.records.settings import load_clinic, load_workstation
from drviewer.records.visits import load_visit
from tests.clinic import FIRST, rows, sql

EXPECTED = [
    ("Routine", State.SIGNED, Outcome.ROUTINE, "2027-09-02"),
    ("Returning", State.SIGNED, Outcome.ROUTINE, "2026-09-03"),
    ("Returning", State.SIGNED, Outcome.REFER, "2026-09-02"),
    ("Urgent", State.SIGNED, Outcome.URGENT, "2026-04-02"),
    ("Disputed", State.DISPUTED, Outcome.REFER, "2026-06-02"),
    ("Read twice", State.READ_TWICE, Outcome.ROUTINE, "2026-09-02"),
    ("Retake", State.SIGNED, Outcome.RETAKE, "2026-03-30"),
    ("Draft", State.TO_READ, Outcome.REFER, None),
    ("Merged", State.SIGNED, Outcome.ROUTINE, "2025-07-06"),
    ("Merged", State.SIGNED, Outcome.ROUTINE, "2027-09-02"),
]


def standings(database):
    ordered = sorted(rows(database), key=lambda row: row.id)
    return [(row.patient, row.state, row.outcome, row.follow_up and str(row.follow_up.due)) for row in ordered]


FIXTURE = "version_3_clinic.sql"


def test_every_stored_value_is_as_it_was(migrated, old):
    with closing(sqlite3.connect(old)) as before:
        for table in ("photographs", "analyses", "corrections", "signatures", "readings", "audit", "filings"):
            columns = ", ".join(column[1] for column in before.execute(f"PRAGMA table_info({table})"))
            statement = f"SELECT {columns} FROM {table}"
            assert sql(migrated, statement) == before.execute(statement).fetchall() != []
    check_pin(migrated, FIRST, "4711")
    assert (load_clinic(migrated).scheme, load_workstation(migrated).opacity) == ("ICDR", {"lesions": 0.8})


def test_earlier_signatures_get_due_dates_and_open_referrals(migrated):
    assert standings(migrated) == EXPECTED
    referrals = recalls.listed("referrals", rows(migrated), load_clinic(migrated), datetime.date(2026, 3, 3))
    assert [entry.row.patient for entry in referrals] == ["Urgent", "Disputed", "Returning"]
    visit = load_visit(migrated, 3)
    said = visit.standing.correction(visit.photos[0])
    assert (said.grade, said.scheme, said.comment, len(said.marks)) == (2, "ICDR", "A comment", 1)
    assert reasons.progression_text(visit, visit.standing.result) == "Worse than on 2025-03-03: OD grade 0 → 2."
    assert event_text(audit_trail(migrated, 3)[-1]) == "signed the review: Refer; OD grade 2, OS grade 0"


def test_an_earlier_merge_is_still_reversed(migrated):
    reverse_filing(migrated, 9, FIRST)
    assert load_visit(migrated, 9).patient == "Merged away"


@pytest.mark.sqlite_only
def test_a_backup_is_restored(database, old):
    restore(database, old)
    assert standings(database) == EXPECTED
