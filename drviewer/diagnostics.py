"""`drviewer doctor`: does each part of this installation work?"""

import io
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib.metadata import entry_points, version
from typing import NamedTuple

import numpy as np
from PIL import Image

from drviewer.analysis import Analyser
from drviewer.imaging.decoding import FORMATS, decode_image
from drviewer.records import migrations
from drviewer.records.place import Place, open_records
from drviewer.records.settings import WorkstationSettings, load_workstation
from drviewer.records.sources import count_photographs, measure_space
from drviewer.resources import MANUAL, SAMPLE
from drviewer.translation import language_name, languages


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str

    def __str__(self) -> str:
        return f"{'ok' if self.passed else 'FAILED':8}{self.name}: {self.detail}"


def examine(place: Place) -> Iterator[Check]:
    """The models and the device are those that the settings in `place` choose."""
    examination = _Examination(place)
    yield Check("DR Viewer", True, f"{version('drviewer')} on {platform.platform()}")
    yield attempt("Records", examination.records)
    yield attempt("Upgrading", migrations.check)
    yield attempt("Sharing a server", _server_parts)
    yield attempt("Decoders", _decoders)
    yield attempt("DICOM results", _dicom_results)
    yield attempt("FHIR, manual and languages", _bundled)
    yield attempt("Models", examination.models)
    if examination.analyser:
        yield attempt("Sample", examination.sample)
        yield Check(
            "Device", not examination.notices, " ".join([examination.analyser.engine.device_name, *examination.notices])
        )


def attempt(name: str, work: Callable[[], str]) -> Check:
    try:
        return Check(name, True, work())
    except Exception as error:  # whatever is broken is what the user came to hear of
        return Check(name, False, str(error) or type(error).__name__)


class _Examination:
    def __init__(self, place: Place) -> None:
        self.place = place
        self.settings = WorkstationSettings()
        self.analyser: Analyser | None = None
        self.notices: list[str] = []

    def records(self) -> str:
        if not self.place.may_hold_records:
            return f"none yet in {self.place.directory}"
        with closing(open_records(self.place)) as database:
            database.verify()
            self.settings = load_workstation(database)
            space = measure_space(database)
            sizes = f"{(space.photographs + space.database) // 1_000_000} MB used"
            sizes += "" if space.free is None else f", {space.free // 1_000_000} MB free"
            lacking = f"; there is no copy of {len(space.not_kept)}" if space.not_kept else ""
            return f"{count_photographs(database)} photographs in {database.title}; {sizes}{lacking}"

    def models(self) -> str:
        self.analyser = Analyser(self.settings.models or None, self.settings.device, self.notices.append)
        return ", ".join(self.analyser.calibration.models)

    def sample(self) -> str:
        assert self.analyser
        started = time.perf_counter()
        findings = self.analyser.analyse(SAMPLE)
        if findings.status != "analysed":
            raise RuntimeError(findings.message)
        if findings.referable and not self.settings.models:
            raise RuntimeError("this healthy eye was referred")
        return f"a healthy eye, graded {findings.grade} in {time.perf_counter() - started:.1f} s"


def _decoders() -> str:
    from drviewer.imaging.dicom_pixels import missing_decoders

    colour = (180, 90, 40)
    for name in FORMATS:
        Image.new("RGB", (32, 32), colour).save(file := io.BytesIO(), name)
        if np.abs(decode_image(file) - np.array(colour)).max() > 8:
            raise RuntimeError(f"{name} is decoded wrongly")
    if missing := missing_decoders():
        raise RuntimeError(f"there is none for DICOM in {', '.join(missing)}")
    return f"{', '.join(FORMATS)} and compressed DICOM"


def _dicom_results() -> str:
    import highdicom
    import pynetdicom

    return f"highdicom {highdicom.__version__}, pynetdicom {pynetdicom.__version__}"


def _server_parts() -> str:
    """An installer could leave out the driver's compiled half, the SQL or the keyrings."""
    from drviewer.records.postgres.setup import check

    keyrings = [entry.load() for entry in entry_points(group="keyring.backends")]
    if not keyrings:
        raise FileNotFoundError("the keyring's backends are missing")
    return f"{check()}; {len(keyrings)} kinds of keyring"


def _bundled() -> str:
    """What an installer could leave out, as nothing imports it by name."""
    from fhir.resources.R4B.bundle import Bundle

    Bundle.model_validate({"type": "collection", "entry": [{"resource": {"resourceType": "Patient"}}]})
    if not (pages := list(MANUAL.glob("*.md"))):
        raise FileNotFoundError("the manual is missing")
    return f"R4; {len(pages)} pages; {', '.join(map(language_name, languages()))}"
