"""What the server itself allows each role, asked in plain SQL and through the records."""

import datetime
from contextlib import closing

import pytest
from msgspec.structs import replace

from drviewer.clinical.arbitration import State
from drviewer.clinical.details import Details
from drviewer.clinical.outcomes import Outcome
from drviewer.clinical.roles import ROLES
from drviewer.records import filing, signatures, stored
from drviewer.records.audit import audit_trail
from drviewer.records.backups import back_up
from drviewer.records.details import edit_details
from drviewer.records.errors import RecordsError, SignInError
from drviewer.records.patients import delete_patient
from drviewer.records.place import connect
from drviewer.records.postgres import people
from drviewer.records.reversal import reverse_filing
from drviewer.records.settings import load_clinic, load_workstation, save_settings
from drviewer.records.steps import note_step
from drviewer.records.visits import load_visit
from tests.clinic import DAY, FIRST, SECOND, add_visit, correct, kept_files, rows, sign, sql
from tests.server import PASSWORD, needs_server, new_database, plain_connection, superuser

pytestmark = needs_server
ENTRY = "INSERT INTO audit (visit, time, reader, reading, action, details) VALUES (1, '2026', {}, 1, '{}', '{{}}')"
# Visit 1 is signed, and visit 2 has a draft of the first reader's.
TAMPERING = [
    "UPDATE signatures SET signature = ''",
    "UPDATE signatures SET signer = 'Somebody'",
    "UPDATE signatures SET visit = 2",
    "DELETE FROM signatures",
    "TRUNCATE signatures",
    "UPDATE audit SET reader = 'Somebody'",
    "UPDATE audit SET details = '{}'",
    "UPDATE audit SET visit = NULL",
    "UPDATE audit SET visit = 3 - visit",
    "DELETE FROM audit",
    "TRUNCATE audit",
    "TRUNCATE patients CASCADE",
    "DELETE FROM visits WHERE id = 1",
    "DELETE FROM patients",
    "DELETE FROM people_changes",
]
NOBODY_S = [
    *TAMPERING,
    "DELETE FROM readings",
    "UPDATE readings SET signature = NULL",
    "UPDATE audit SET visit = visit; DELETE FROM readings",
    "DELETE FROM photographs",
    "UPDATE photographs SET ever_signed = false",
    "UPDATE photographs SET digest = 'other'",
    "DELETE FROM files",
    "UPDATE files SET content = 'other'",
    "UPDATE corrections SET correction = ''",
    "DELETE FROM corrections",
    f"INSERT INTO corrections VALUES (1, 2, '{FIRST}', '')",
    ENTRY.format(f"'{FIRST}'", "details"),
    ENTRY.format("''", "signed"),
    "UPDATE people SET role = 'administrator'",
    "INSERT INTO permissions VALUES ('clerk', 'grade')",
    "DELETE FROM guarded_actions",
    "UPDATE installation SET version = 1",
    "ALTER TABLE audit DISABLE TRIGGER ALL",
    "DROP TABLE audit",
    "CREATE TABLE drviewer.mine ()",
    "SET session_replication_role = replica",
    "CREATE ROLE another",
    "SELECT database_role('reader')",
    "SELECT set_password('postgres', 'mine')",
    "SELECT give_role('postgres', 'reader')",
    "SELECT give_role(session_user, 'administrator')",
    "CREATE TEMPORARY TABLE people AS SELECT session_user::text AS account, 'First Reader' AS name, 'reader' AS role;"
    + ENTRY.format(f"'{FIRST}'", "signed"),
]
FOLLOWERS = {"reader", "clerk", "administrator"}
ALLOWED = {
    "SELECT * FROM patients, signatures, audit, files": set(ROLES),
    ENTRY.format("own_name()", "opened"): set(ROLES),
    "INSERT INTO signatures (visit, signature) VALUES (2, '')": {"reader"},
    "INSERT INTO corrections VALUES (1, 2, own_name(), '')": {"reader"},
    ENTRY.format("own_name()", "signed"): {"reader"},
    "INSERT INTO steps (visit, patient, stage, day, outcome, photos) VALUES (1, 1, 'sent', '', 2, '[]')": FOLLOWERS,
    "DELETE FROM outbox": FOLLOWERS,
    ENTRY.format("own_name()", "camera"): {"reader", "administrator"},
    ENTRY.format("own_name()", "deleted patient"): {"administrator"},
    "DELETE FROM settings": {"administrator"},
    "DELETE FROM documents": {"administrator"},
    "SELECT * FROM readers": {"administrator"},
    "SELECT add_person(gen_random_uuid()::text, 'New')": {"administrator"},
}


@pytest.fixture
def clinic(owner, desk):
    first = desk("reader", FIRST)
    sign(first, add_visit(owner, "Signed", 2))
    correct(first, add_visit(owner, "Draft"), grade=1)


def accepted(address, statements):
    """Each is judged as at a commit, and then taken back."""
    import psycopg  # only where there is a server

    passed = []
    with plain_connection(address) as connection:
        for statement in statements:
            try:
                with connection.transaction(force_rollback=True):
                    connection.execute(f"{statement}; SET CONSTRAINTS ALL IMMEDIATE")
                passed.append(statement)
            except psycopg.Error as error:
                assert error.sqlstate in ("42501", "DR002", "23514"), statement
    return passed


@pytest.mark.parametrize("role", ROLES)
def test_plain_sql_does_what_the_role_allows_and_no_more(clinic, desk, role):
    allowed = [statement for statement, roles in ALLOWED.items() if role in roles]
    assert accepted(desk(role).address, [*NOBODY_S, *ALLOWED]) == allowed


def test_even_the_owner_s_sql_cannot_change_a_signature_or_the_audit_trail(clinic, owner):
    assert accepted(owner.address, TAMPERING) == []
    sql(owner, "ALTER TABLE audit DISABLE TRIGGER stand")
    with pytest.raises(RecordsError, match="turned off"):
        owner.verify()


def test_a_signature_in_another_s_name_shows_who_made_it(owner, desk):
    first, second = desk("reader", FIRST), desk("reader", SECOND)
    visit = add_visit(owner, "A")
    with pytest.raises(RecordsError, match="role does not allow"):
        sign(second, visit, FIRST)
    forged = stored.pack_signature(replace(sign(first, visit).in_force[1], reading=2))
    sql(second, "INSERT INTO signatures (visit, signature, signer) VALUES (1, ?, ?)", forged, FIRST)
    assert [each.reader for each in load_visit(owner, 1).signatures] == [FIRST, SECOND]
    assert sql(owner, "SELECT account FROM audit") == [(first.address.user,)]


@pytest.mark.parametrize("role", ["photographer", "clerk"])
def test_all_filing_and_its_reversal_work_without_the_right_to_grade(owner, desk, role):
    first, filer = desk("reader", FIRST), desk(role, "The Filer")
    early = sign(first, correct(first, add_visit(filer, "A", 2, None, DAY - datetime.timedelta(1)), comment="Kept"))
    note_step(first, early.id, Outcome.REFER, "sent", FIRST)
    late = correct(first, add_visit(filer, "A", None, 0), set_aside="other patient")
    other = add_visit(filer, "B")
    edit_details(filer, other, Details(hba1c=58), "The Filer")
    for change, touched in (
        (lambda: filing.merge_visits(filer, early.id, late.id, "The Filer"), late.id),
        (lambda: filing.merge_visits(filer, late.id, other.id, "The Filer"), other.id),
        (lambda: filing.merge_patients(filer, early.patient_id, other.patient_id, "The Filer"), early.id),
        (lambda: filing.split_patient(filer, early.id, "C", "The Filer"), early.id),
    ):
        change()
        reverse_filing(filer, touched, "The Filer")
        assert (load_visit(filer, early.id).state, len(rows(filer))) == (State.SIGNED, 3)
    assert add_visit(filer, "A", None, 0, early.date).state == State.REOPENED


def test_one_reader_may_discard_another_s_amendment(owner, desk):
    first, second = desk("reader", FIRST), desk("reader", SECOND)
    visit = sign(first, add_visit(owner, "A"))
    signatures.amend(first, visit.id, 1, FIRST, "another look")
    correct(first, visit, grade=2)
    signatures.discard_amendment(second, visit.id, SECOND)
    assert load_visit(owner, visit.id).is_signed


def test_only_an_administrator_deletes_a_patient(clinic, owner, desk):
    with pytest.raises(RecordsError, match="role does not allow"):
        delete_patient(desk("clerk", "The Clerk"), 1, "The Clerk")
    assert audit_trail(owner, 1)
    delete_patient(desk("administrator", "The Administrator"), 1, "The Administrator")
    assert [row.patient for row in rows(owner)] == ["Draft"] and len(kept_files(owner)) == 2
    assert sql(owner, "SELECT reader, action FROM audit WHERE visit IS NULL") == [
        ("The Administrator", "deleted patient")
    ]


def test_the_clinic_s_settings_are_shared_and_a_computer_s_are_its_own(clinic, desk, tmp_path):
    administrator, clerk = desk("administrator"), desk("clerk")
    save_settings(administrator, clinic="Harbour", watched_folder="/camera")
    save_settings(clerk, text_size=130)
    with pytest.raises(RecordsError, match="role does not allow"):
        save_settings(clerk, clinic="Mine", text_size=150)
    assert load_clinic(clerk).clinic == "Harbour"
    own = [load_workstation(each) for each in (administrator, clerk)]
    assert [(each.watched_folder, each.text_size) for each in own] == [("/camera", 100), ("", 130)]
    assert back_up(administrator, tmp_path).photographs == 4


def test_people_come_change_and_go(owner, desk, tmp_path):
    administrator = desk("administrator")
    account = f'Ána"; DROP ROLE %s -- \\ {owner.address.user[-8:]}'
    word = "pa'ss \\ wörd %s"
    people.add_person(administrator, account, "Ana O'Neil", "clerk", word)
    with closing(connect(tmp_path, owner.address.signed_in(account, word))) as theirs:
        assert theirs.person == (account, "Ana O'Neil", "clerk")
        people.give_role(administrator, account, "reader")
        assert sign(theirs, add_visit(owner, "A"), "Ana O'Neil").is_signed
        people.set_password(theirs, account, PASSWORD)
        with pytest.raises(RecordsError, match="role does not allow"):
            people.set_password(theirs, administrator.address.user, PASSWORD)
        with pytest.raises(SignInError, match="does not accept"):
            owner.vouch_for(account, word)
        assert rows(theirs)
        people.give_role(administrator, account, None)
        with pytest.raises(RecordsError, match="role does not allow"):
            rows(theirs)
    with pytest.raises(SignInError):
        owner.vouch_for(account, PASSWORD)
    changes = sql(owner, "SELECT change FROM people_changes WHERE account = ?", account)
    assert [change for (change,) in changes] == ["added", "clerk", "password", "reader", "password", "removed"]


def test_what_is_no_new_person_is_refused(owner, desk):
    desk("reader", FIRST)
    for account, name, word, reason in (
        ("postgres", "Somebody", PASSWORD, "has that user name"),
        ("pg_mine", "Somebody", PASSWORD, "has that user name"),
        ("é" * 32, "Somebody", PASSWORD, "too long"),
        ("a\0b", "Somebody", PASSWORD, "needs a user name"),
        ("unused", "first  READER", PASSWORD, "already"),
        ("unused", "Somebody", "short", "at least 8"),
    ):
        with pytest.raises(RecordsError, match=reason):
            people.add_person(owner, account, name, "clerk", word)
    assert len(people.list_people(owner)) == 1


def test_an_owner_who_may_not_make_roles_works_alone(tmp_path, desk):
    with closing(connect(tmp_path / "alone", new_database(superuser(), rights=""))) as alone:
        assert sign(alone, add_visit(alone, "A")).is_signed
        with pytest.raises(RecordsError, match="CREATEROLE"):
            people.add_person(alone, "unused", "Somebody", "clerk", PASSWORD)
        with pytest.raises(RecordsError, match="role does not allow"):  # another clinic's, on the same server
            alone.vouch_for(desk("administrator").address.user, PASSWORD)
