"""A reader at another computer, for `tests.benchmarks.clinic`. It prints each change that the server confirms."""

import itertools
import os
import random
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from drviewer.imaging.frame import Box
from drviewer.records import signatures
from drviewer.records.address import read_address
from drviewer.records.audit import log
from drviewer.records.corrections import correct
from drviewer.records.errors import RecordsError
from drviewer.records.place import connect
from drviewer.records.postgres.people import presences
from drviewer.records.surroundings import load_opened
from drviewer.records.values import Mark
from drviewer.records.visits import load_visit
from drviewer.records.worklist import changes_since, waiting_rows

EDITS_IN_A_VISIT = 3


def follow(database, revision):
    """As a window does."""
    while True:
        time.sleep(0.2)
        with suppress(RecordsError):
            revision = changes_since(database, revision).revision
            presences(database)


def read(database, number, pause):
    name = database.person.name
    visit = load_opened(database, number).visit
    log(database, number, name, "opened")
    photo = visit.photos[0]
    for mark in random.sample(range(-(10**9), 0), EDITS_IN_A_VISIT):
        time.sleep(random.uniform(0, 2 * pause))
        added = {mark: Mark("MA", Box(1, 2, 3, 4))}
        correct(database, photo, 1, name, lambda said, added=added: replace(said, grade=2, marks=said.marks | added))
        os.write(1, f"mark {number} {mark} {time.time()} {name}\n".encode())
    signatures.sign(database, load_visit(database, number), 1, name, [each.id for each in visit.photos])
    os.write(1, f"signed {number} 0 {time.time()} {name}\n".encode())


def main(folder, address, first, pause):
    database = connect(Path(folder), read_address(address))
    threading.Thread(target=follow, args=(database, waiting_rows(database).revision), daemon=True).start()
    marks = database.claims("reading")
    for number in itertools.count(int(first)):
        try:
            if marks.take_only(number):
                read(database, number, float(pause))
        except RecordsError:
            time.sleep(0.5)


if __name__ == "__main__":
    main(*sys.argv[1:])
