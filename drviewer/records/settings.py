"""Settings: those of the clinic, and those of one computer."""

import datetime
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from sqlalchemy import Select, Table, delete, exists, insert, select, update

from drviewer.clinical.policy import Policy
from drviewer.imaging.display import Adjustment
from drviewer.intake.naming import Remembered
from drviewer.models.engine import Device
from drviewer.records.clock import tick
from drviewer.records.combining import combined
from drviewer.records.database import Database
from drviewer.records.errors import decoding
from drviewer.records.schema import clinic_settings, corrections, photographs, readings, visits, workstation_settings
from drviewer.records.workstation import change_own_settings, own_settings
from drviewer.translation import tr

AnySettings = TypeVar("AnySettings", bound=Struct)


class ClinicSettings(Policy, frozen=True, kw_only=True):
    clinic: str = ""
    logo: bytes = b""
    letterhead: str = ""  # the clinic's address, and how to reach it
    eye_clinic: str = ""  # where referrals go
    letter_templates: dict[str, str] = msgspec.field(
        default_factory=dict
    )  # where the clinic departs from the usual ones
    patient_number_system: str = ""  # the address by which FHIR knows the clinic's patient numbers
    archive_host: str = ""
    archive_port: int = 104
    archive_title: str = ""
    archive_tls: bool = False
    archive_originals: bool = False  # whether the camera's DICOM photographs go with the results
    numbering_key: str = ""  # keeps the DICOM numbers that these records make apart from any other's
    lock_minutes: int = 10  # after which an idle window on a server locks; 0 for never

    @property
    def lack_of_archive(self) -> str:
        is_set = self.archive_host and self.archive_title
        return "" if is_set else tr("Enter the archive's address and title in the settings first.")


class WorkstationSettings(Struct, frozen=True, kw_only=True):
    reader: str = ""  # who read last
    account: str = ""  # who signed in to the server last
    locked: bool = False  # the next start must ask for their password, even if it is remembered
    analyses: bool = True
    device: Device = "auto"
    models: str = ""  # a folder; empty for the shipped models
    earlier_models: tuple[str, ...] = ()  # to roll back to, the latest last
    watched_folder: str = ""
    patient_list: str = ""
    name_pattern: str = ""
    sources: tuple[Remembered, ...] = ()
    backup_folder: str = ""
    backup_days: int = 1  # between backups; 0 for none but by hand
    backup_name: str = ""  # tells these records' backups from others in the same folder
    last_backup: datetime.datetime | None = None
    own_title: str = "DRVIEWER"
    receiving: bool = False
    receiver_port: int = 11112
    senders: str = ""  # TITLE@address, separated by commas
    worklist_callers: str = ""  # likewise
    receiver_tls: bool = False
    retrieval_port: int = 11113  # where an archive that has no C-GET delivers
    certificate: str = ""  # this and the next two are PEM files
    private_key: str = ""
    trusted_certificates: str = ""
    window: bytes = b""
    panels: bytes = b""
    opacity: dict[str, float] = {}
    both_eyes: bool = True
    layers: tuple[str, ...] = ("lesions",)
    adjustment: Adjustment = Adjustment()
    grid: bool = False
    last_visit: bool = True
    text_size: int = 100  # per cent
    language: str = ""  # empty for the system's


POLICY = select(clinic_settings).where(clinic_settings.c.name.in_(Policy.__struct_fields__))


def load_policy(database: Database) -> Policy:
    return _load(database, POLICY, Policy)


def load_clinic(database: Database) -> ClinicSettings:
    return _load(database, select(clinic_settings), ClinicSettings)


def load_workstation(database: Database) -> WorkstationSettings:
    if database.is_shared:
        return workstation_beside(database.directory)
    return _load(database, select(workstation_settings), WorkstationSettings)


def workstation_beside(directory: Path) -> WorkstationSettings:
    """Of a computer that uses a server. They can be read before anybody has signed in."""
    with decoding(tr("The settings cannot be read")):
        return msgspec.convert(own_settings(directory), WorkstationSettings)


def settings_from(rows: Iterable[Any], kind: type[AnySettings]) -> AnySettings:
    with decoding(tr("The settings cannot be read")):
        return msgspec.convert({row.name: msgspec.msgpack.decode(row.value) for row in rows}, kind)


def save_settings(database: Database, **changes: object) -> None:
    """Each goes to the clinic's or to this computer's, by its name. Other windows hear of them."""
    own = {name: value for name, value in changes.items() if _table_of(name) is workstation_settings}
    if not database.is_shared:
        _save_in_records(database, changes)
        return
    with decoding(tr("The settings cannot be read")):  # a value of the wrong type is refused here
        msgspec.msgpack.decode(msgspec.msgpack.encode(own), type=WorkstationSettings)
    if of_clinic := {name: value for name, value in changes.items() if name not in own}:
        _save_in_records(database, of_clinic)
    if own:
        change_own_settings(database.directory, own)


def save_entered(database: Database, seen: Mapping[str, object], entered: Mapping[str, object]) -> None:
    """From a dialog. Only what differs from `seen` is saved, so that another window's changes stay."""
    changes = {name: value for name, value in entered.items() if value != seen[name]}
    if of_clinic := [name for name in changes if _table_of(name) is clinic_settings]:
        with database.writing():
            now = load_clinic(database)
            wanted = {name: combined(seen[name], changes[name], getattr(now, name)) for name in of_clinic}
            save_settings(database, **wanted)
    if own := {name: value for name, value in changes.items() if name not in of_clinic}:
        save_settings(database, **own)


def _save_in_records(database: Database, changes: Mapping[str, object]) -> None:
    with database.writing() as connection:
        before = load_policy(database)
        for name, value in changes.items():
            table = _table_of(name)
            connection.execute(delete(table).where(table.c.name == name))
            connection.execute(insert(table).values(name=name, value=msgspec.msgpack.encode(value)))
        load_workstation(database)  # a value of the wrong type is refused here
        revision = tick(connection, "last_settings")
        after = load_clinic(database)
        if after.scheme != before.scheme:  # what is signed keeps its scheme
            signed = exists().where(readings.c.visit == visits.c.id)
            connection.execute(update(visits).where(~signed).values(digest=None, revision=revision))
        if after.finding_outcomes != before.finding_outcomes:
            corrected = select(photographs.c.visit).join(corrections)
            connection.execute(update(visits).where(visits.c.id.in_(corrected)).values(digest=None, revision=revision))


def remember_source(database: Database, source: Remembered) -> None:
    """It adds to what is remembered of that folder's other shapes of name."""
    with database.writing():
        known = {each.anchor: each for each in load_workstation(database).sources}
        earlier = known.get(source.anchor, source)
        known[source.anchor] = msgspec.structs.replace(source, readings=earlier.readings | source.readings)
        save_settings(database, sources=list(known.values()))


def _table_of(name: str) -> Table:
    if name in ClinicSettings.__struct_fields__:
        return clinic_settings
    if name in WorkstationSettings.__struct_fields__:
        return workstation_settings
    raise KeyError(name)


def _load(database: Database, statement: Select, kind: type[AnySettings]) -> AnySettings:
    with database.reading() as connection:
        return settings_from(connection.execute(statement), kind)
