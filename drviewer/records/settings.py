"""The clinic's settings, kept with the records."""

import msgspec
from msgspec import Struct

from drviewer.models.engine import Device
from drviewer.records.codec import pack
from drviewer.records.database import Database

Months = tuple[int, int]  # from, to


class Settings(Struct, frozen=True):
    reader: str = ""  # who read last
    grade_first: bool = False
    clinic: str = ""
    logo: bytes = b""
    intervals: tuple[Months, ...] = ((12, 24), (6, 12), (3, 6), (0, 3), (0, 1))  # for each grade, from the ICO
    oedema_interval: Months = (1, 3)
    device: Device = "auto"
    models: str = ""  # a folder; empty for the shipped models
    earlier_models: tuple[str, ...] = ()  # to roll back to, the latest last
    watched_folder: str = ""
    patient_list: str = ""
    name_pattern: str = ""
    own_title: str = "DRVIEWER"
    archive_host: str = ""
    archive_port: int = 104
    archive_title: str = ""
    receiving: bool = False
    receiver_port: int = 11112
    senders: str = ""  # TITLE@address, separated by commas
    window: bytes = b""
    panels: bytes = b""
    opacity: dict[str, float] = {}
    both_eyes: bool = True


def load_settings(database: Database) -> Settings:
    stored = database.execute("SELECT name, value FROM settings")
    return msgspec.convert({name: msgspec.msgpack.decode(value) for name, value in stored}, Settings)


def save_settings(database: Database, **changes: object) -> Settings:
    with database.transaction():
        for name, value in changes.items():
            database.execute("REPLACE INTO settings VALUES (?, ?)", name, pack(value))
        return load_settings(database)
