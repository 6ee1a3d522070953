"""The ID, name and birth date by which cameras and archives know a patient."""

import hashlib
import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import select

from drviewer.imaging.photograph import Identity
from drviewer.intake.discovery import DAILY, is_one_person
from drviewer.records.database import Database
from drviewer.records.labels import KEYS
from drviewer.records.schema import aliases, patients, photographs, visits
from drviewer.records.settings import load_clinic, save_settings
from drviewer.records.visits import CHUNK

MADE_PREFIX = "DRV-"
_DICOM_SCOPE = re.compile(r"DICOM (?P<name>.*)\|(?P<born>[^|]*)\|(?P<issuer>[^|]*)\|")  # of one who has a real ID
_VALID_ID = re.compile(r"[^\\\0-\x1f]{1,64}")
_MOST_FILES = 8
_NO_BIRTH_DATE = "19010101"  # cameras that are not told write this, or an earlier one


class Registration(NamedTuple):
    patient: int
    id: str
    name: str  # with spaces between its parts
    born: str  # as DICOM writes a date, or empty
    issuer: str
    sex: str | None
    scope: str  # of the DICOM files that it comes from; empty if none ever named the patient

    def contradicts(self, born: str, issuer: str) -> bool:
        """What one side does not know contradicts nothing."""
        pairs = (plausible_birth(self.born), plausible_birth(born)), (self.issuer, issuer)
        return any(ours and theirs and ours != theirs for ours, theirs in pairs)

    def could_be(self, label: str, scope: str) -> bool:
        """Whether DICOM files of this label and scope have the same ID and name, and contradict nothing."""
        tags = _DICOM_SCOPE.fullmatch(scope)
        if not tags or not self.name or (label, tags["name"]) != (self.id, self.name.casefold()):
            return False
        return not self.contradicts(tags["born"], tags["issuer"])


def plausible_birth(born: str) -> str:
    digits = born.replace(".", "")
    return digits if digits > _NO_BIRTH_DATE else ""


def numbering_key(database: Database) -> str:
    if key := load_clinic(database).numbering_key:
        return key
    with database.writing():
        if not load_clinic(database).numbering_key:
            save_settings(database, numbering_key=secrets.token_hex(16))
        return load_clinic(database).numbering_key


def keyed_hash(key: str, *parts: object) -> str:
    return hashlib.sha256(repr((key, parts)).encode()).hexdigest().upper()


def registrations_of(database: Database, patient: int) -> list[Registration]:
    """A patient who was merged may have several. The first is the one to give out."""
    return registrations(database, [patient]).get(patient, [])


def registrations(database: Database, people: Collection[int]) -> dict[int, list[Registration]]:
    key = numbering_key(database)
    numbers = list(people)
    found: dict[int, list[Registration]] = {}
    with database.reading() as connection:
        for start in range(0, len(numbers), CHUNK):
            chunk = numbers[start : start + CHUNK]
            rows = connection.execute(select(patients).where(patients.c.id.in_(chunk), patients.c.assigned)).all()
            others = defaultdict(list)
            in_order = select(aliases).order_by(*aliases.c["merges", "label", "scope"])
            for alias in connection.execute(in_order.where(aliases.c.patient.in_(chunk))):
                others[alias.patient].append(alias)
            owners = select(*KEYS.c["label", "patient"]).where(KEYS.c.label.in_({row.label for row in rows}))
            sharing = Counter(label for label, _ in connection.execute(owners.distinct()))
            found |= {row.id: _registrations(key, row, others[row.id], sharing[row.label] > 1) for row in rows}
    return found


def dicom_files_of(database: Database, patient: int) -> list[Path]:
    """The latest few. They hold the name as the camera wrote it."""
    statement = (
        select(photographs.c.digest)
        .join(visits)
        .where(visits.c.patient == patient, photographs.c.instance.is_not(None), photographs.c.digest.is_not(None))
        .order_by(photographs.c.id.desc())
        .limit(_MOST_FILES)
    )
    with database.reading() as connection:
        return [database.store.fetch(digest) for digest in connection.scalars(statement).all()]


def _registrations(key: str, row: Any, others: list[Any], has_namesake: bool) -> list[Registration]:
    """A name, or a number that others have too, could be somebody else's in an archive. Then an ID is made."""
    details = {name: value for each in (*reversed(others), row) for name, value in (each.details or {}).items()}
    sex = details.get("sex")
    made = MADE_PREFIX + keyed_hash(key, row.id, row.label, row.scope)[:12]
    own: list[Registration] = []
    merged: list[Registration] = []
    for each in (row, *others):
        if (tags := _DICOM_SCOPE.fullmatch(each.scope)) and _VALID_ID.fullmatch(each.label):
            name = row.name if (row.name or "").casefold() == tags["name"] else tags["name"].title()
            found = Registration(row.id, each.label, name or "", tags["born"], tags["issuer"], sex, each.scope)
            (own if each.label in (row.label, made) else merged).append(found)
    is_number = is_one_person(Identity(row.label, daily=row.scope.startswith(DAILY)), ("DICOM", row.scope))
    if own or (merged and not is_number):
        return own + merged
    # The patient's own number stands before one that was merged away, which may have been mistyped.
    born = (details.get("birth_date") or "").replace("-", "")
    if is_number and not has_namesake and _VALID_ID.fullmatch(row.label):
        return [Registration(row.id, row.label, row.name or "", born, "", sex, ""), *merged]
    return [Registration(row.id, made, row.name or row.label, born, "", sex, ""), *merged]
