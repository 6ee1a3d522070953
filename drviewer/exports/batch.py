"""`drviewer analyze`'s run: photographs to a results file, going on from where an unfinished run stopped."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from drviewer.analysis import Analyser
from drviewer.exports.results import FIELDS, as_record
from drviewer.exports.tables import Record, TableFile
from drviewer.files import remove
from drviewer.intake.discovery import Source

JOURNAL_SUFFIX = ".unfinished"


def analyse_to_file(analyser: Analyser, sources: Sequence[Source], output: Path) -> Iterator[Record]:
    """Yields each record once it is written. The file ends up as an unbroken run would leave it."""
    journal_path = output.with_name(output.name + JOURNAL_SUFFIX)
    with closing(TableFile(output, FIELDS)) as results, journal_path.open("a+b") as journal:
        places = _index(journal)
        models = _digest((analyser.calibration, version("drviewer")))
        keys = [_key(source, models) for source in sources]
        fresh = analyser.analyse_by_source(
            source for source, key in zip(sources, keys, strict=True) if key not in places
        )
        for key in keys:
            if key in places:
                journal.seek(places[key])
                records = json.loads(journal.readline())[1:]
            else:
                records = [as_record(retina) for retina in next(fresh)]
                if records[0]["status"] != "error":  # its drive may be back next time
                    journal.write(f"{json.dumps([key, *records])}\n".encode())
                    journal.flush()
            for record in records:
                results.write(record)
                yield record
    remove(journal_path)


def _index(journal: BinaryIO) -> dict[str, int]:
    """Where each finished photograph's line starts."""
    places = {}
    start = journal.seek(0)
    for line in journal:
        with suppress(ValueError):
            places[json.loads(line)[0]] = start
        start += len(line)
    journal.write(b"\n")  # ends a line that a kill cut short
    journal.flush()
    return places


def _key(source: Source, models: str) -> str:
    """Changes with the file, whose it is, the models and the release."""
    stamp = None
    with suppress(OSError):
        status = source.path.stat()
        stamp = status.st_size, status.st_mtime_ns, status.st_ino
    return _digest((source, stamp, models))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
