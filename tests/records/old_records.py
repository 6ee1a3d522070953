"""Write the records of an earlier release."""

import sqlite3
from contextlib import closing
from pathlib import Path


def write_old(path, name="version_1_clinic.sql"):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(Path(__file__).with_name(name).read_text(encoding="utf-8"))
        connection.execute("PRAGMA journal_mode = WAL")
    return path
