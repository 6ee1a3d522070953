"""Reports and scans that a camera has sent. They are kept and never graded.

A document belongs to the patient whom its label and scope name at the moment. So it may come before their
photographs, and it follows every merge and reversal.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from sqlalchemy import Select, delete, insert, select, update

from drviewer.clinical.eyes import Eye
from drviewer.files import printable
from drviewer.imaging.photograph import Identity
from drviewer.records.audit import log
from drviewer.records.clock import tick
from drviewer.records.database import Database
from drviewer.records.errors import RecordsError
from drviewer.records.labels import KEYS, known_as, named_by
from drviewer.records.registrations import registrations_of
from drviewer.records.schema import deleted, documents, patients
from drviewer.records.sources import keep, release, was_deleted
from drviewer.records.visit import Visit
from drviewer.records.visits import load_visit
from drviewer.translation import tr

DocumentKind = Literal["pdf", "oct", "wide field", "data"]

_LATEST_FIRST = select(documents).order_by(documents.c.date.desc(), documents.c.id.desc())


class Document(NamedTuple):
    id: int
    digest: str
    instance: str
    kind: DocumentKind
    title: str
    label: str
    scope: str
    written_id: str
    name: str | None
    date: str  # ISO 8601, or empty
    eye: Eye | None


def keep_document(database: Database, path: Path, who: Identity, kind: DocumentKind, title: str) -> None:
    """The same bytes are kept once."""
    kept = keep(database, path)  # before the transaction: a scan is large
    unkept = RecordsError(tr("A document is too large to keep, or cannot be read."))
    if kept is None:
        raise unkept
    values = {
        "digest": kept.digest,
        "instance": who.instance,
        "kind": kind,
        "title": printable(title),
        "label": printable(who.patient or ""),
        "scope": printable(who.scope),
        "written_id": printable(who.patient or ""),
        "name": who.name,
        "date": who.date.isoformat() if who.date else "",
        "eye": who.eye,
    }
    with database.writing() as connection:
        # Another window may just have deleted the same document.
        if not database.store.has(kept.digest) and not keep(database, path):
            raise unkept
        if connection.scalar(select(documents.c.id).filter_by(digest=kept.digest)) is None:
            connection.execute(insert(documents).values(values))
            tick(connection)


def documents_of(database: Database, patient: int) -> list[Document]:
    labels = select(KEYS.c.label).where(KEYS.c.patient == patient)
    owned = _with_owners(database, _LATEST_FIRST.where(documents.c.label.in_(labels)))
    return [document for document, owner in owned if owner == patient]


def unclaimed_documents(database: Database) -> list[Document]:
    """Those that name no patient on record."""
    is_named = select(KEYS).where(KEYS.c.label == documents.c.label, KEYS.c.scope == documents.c.scope).exists()
    labels = select(documents.c.label).where(~is_named)
    owned = _with_owners(database, _LATEST_FIRST.where(documents.c.label.in_(labels)))
    return [document for document, owner in owned if owner is None]


def document_file(database: Database, document: Document) -> Path:
    """Raises `RecordsError` unless it holds the very bytes that were received."""
    if not database.store.is_sound(document.digest):
        raise RecordsError(tr("This document's file is missing or damaged. Send it again, or restore a backup."))
    return database.store.path(document.digest)


def give_document(database: Database, document: Document, seen: Visit, reader: str) -> None:
    """To the patient of this visit."""
    with database.writing() as connection:
        key = connection.execute(select(*patients.c["label", "scope"]).filter_by(id=seen.patient_id)).first()
        if key is None or load_visit(database, seen.id, whole=False).patient_id != seen.patient_id:
            raise RecordsError(tr("This visit has just changed. Look at it again."))
        _refile(database, [document], key.label, key.scope)
        log(database, seen.id, reader, "document given")


def disown_document(database: Database, document: Document, seen: Visit, reader: str) -> None:
    with database.writing():
        _refile(database, [document], "", "")
        log(database, seen.id, reader, "document disowned")


def doubt_documents(database: Database, left: Visit) -> None:
    """After photographs have left this visit for another patient. The camera may have had the wrong one all day."""
    day = left.date.isoformat() if left.date else None
    _refile(database, [each for each in documents_of(database, left.patient_id) if each.date == day], "", "")


def return_documents(database: Database, keys: Mapping[int, tuple[str, str]]) -> None:
    """Give each of these numbers its label and scope again, unless it has been given to a patient since."""
    for document in unclaimed_documents(database):
        if document.id in keys:
            _refile(database, [document], *keys[document.id])


def delete_document(database: Database, document: Document, reader: str) -> None:
    with database.writing() as connection:
        _erase(database, {document.digest})
        tick(connection)
        log(database, None, reader, "deleted document")
    release(database, [document.digest])
    database.erase_old_pages()


def erase_documents_of(database: Database, patient: int) -> set[str]:
    """With the unclaimed ones that can be nobody else's. Returns their digests, for the caller to release."""
    with database.writing():
        strays = [each for each in strays_of(database, patient) if _is_only_theirs(database, each, patient)]
        digests = {document.digest for document in (*documents_of(database, patient), *strays)}
        _erase(database, digests)
    return digests


def strays_of(database: Database, patient: int) -> list[Document]:
    """The unclaimed ones that bear one of the patient's IDs."""
    with database.reading() as connection:
        labels = set(connection.scalars(select(KEYS.c.label).where(KEYS.c.patient == patient)))
    return [document for document in unclaimed_documents(database) if document.written_id in labels]


def _erase(database: Database, digests: set[str]) -> None:
    with database.writing() as connection:
        connection.execute(delete(documents).where(documents.c.digest.in_(digests)))
        for digest in digests:
            if not was_deleted(database, digest):
                connection.execute(insert(deleted).values(fingerprint=digest))


def _is_only_theirs(database: Database, stray: Document, patient: int) -> bool:
    """One that a person has put in doubt has no label, and may be the only copy of somebody else's scan."""
    known = registrations_of(database, patient)
    if set(known_as(database, stray.label).values()) != {patient}:
        return False
    under_its_id = [each for each in known if each.id == stray.label]
    return bool(under_its_id) and all(each.could_be(stray.label, stray.scope) for each in under_its_id)


def _refile(database: Database, chosen: Sequence[Document], label: str, scope: str) -> None:
    theirs = documents.c.digest.in_([document.digest for document in chosen])
    with database.writing() as connection:
        refiled = update(documents).where(theirs).values(label=label, scope=scope)
        if connection.execute(refiled.returning(documents.c.id)).all():
            tick(connection)


def _with_owners(database: Database, statement: Select) -> list[tuple[Document, int | None]]:
    """The statement must give all documents of each label: where two people share one, neither is guessed."""
    with database.reading() as connection:
        found = [Document(**row) for row in connection.execute(statement).mappings()]
        scopes: dict[str, set[str]] = {}
        for document in found:
            scopes.setdefault(document.label, set()).add(document.scope)
        namesakes = {label: known_as(database, label) for label in scopes}
    return [
        (each, named_by(Identity(each.label, scope=each.scope), namesakes[each.label], scopes[each.label]))
        for each in found
    ]
