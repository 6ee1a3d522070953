"""Each camera counts its day's patients by itself, even where two computers have the same path for their folders."""

import os
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from drviewer.files import printable
from drviewer.imaging.photograph import Identity
from drviewer.records.database import Database
from drviewer.records.labels import known_as
from drviewer.records.schema import photographs, sightings, visits
from drviewer.records.sources import fingerprint


def counted_here(database: Database, who: Identity) -> Identity:
    """With a scope of this computer's own, if another computer's camera has given the same number."""
    if not (database.is_shared and who.daily and who.patient):
        return who
    namesakes = known_as(database, who.patient)
    own = replace(who, scope=f"{who.scope} on {database.workstation}")
    if printable(own.scope) in namesakes:
        return own
    holder = namesakes.get(printable(who.scope))
    return own if holder and not _was_photographed_here(database, holder) else who


def _was_photographed_here(database: Database, patient: int) -> bool:
    """Or into a folder that the computers share."""
    theirs = select(sightings).select_from(sightings.join(photographs).join(visits)).where(visits.c.patient == patient)
    with database.reading() as connection:
        rows = connection.execute(theirs).all()
    if any(row.workstation == database.workstation for row in rows):
        return True
    return any(row.fingerprint and fingerprint(Path(os.fsdecode(row.path))) == row.fingerprint for row in rows)
