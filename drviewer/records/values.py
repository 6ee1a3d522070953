"""What the records hold. What the model said and what the doctor said are separate values."""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from drviewer.analysis import Findings
from drviewer.clinical.arbitration import Reading
from drviewer.clinical.eyes import Eye
from drviewer.clinical.lesions import LesionKind
from drviewer.clinical.opinions import Availability, ReaderOpinion
from drviewer.clinical.referral import Result
from drviewer.files import printable
from drviewer.imaging.frame import Box
from drviewer.records.store import Store

RULES = 2  # the clinical rules' version; 1 is that of release 0.2.0
ANYONE = ""  # in place of a reader: the correction that was last signed
SPLIT_OFF = "split off "  # begins the occasion of a visit that was made by hand

# A recheck adds to findings of release 0.2.0 what today's rules need to know.
Job = Literal["analysis", "recheck"]


class Mark(Struct, frozen=True):
    """The doctor's word on one lesion."""

    kind: LesionKind
    box: Box
    rejected: bool = False


class Correction(ReaderOpinion, frozen=True, kw_only=True):
    """The doctor's word on one photograph."""

    comment: str = ""
    marks: dict[int, Mark] = field(default_factory=dict)  # by the lesion's id; negative for those that the doctor added


NO_CORRECTION = Correction()


@dataclass(frozen=True, eq=False)
class PhotoRecord:
    id: int
    visit: int
    path: Path  # of its source
    file: Path  # the one to read: the records' copy, if they have one
    page: int
    fingerprint: str
    digest: str | None
    instance: str | None
    filed_eye: Eye | None
    findings: Findings | None
    pending: Job | None
    trouble: Literal["unreadable", "missing"] | None
    ever_signed: bool
    filed_by_hand: bool
    blind_grade: int | None
    corrections: dict[tuple[int, str], Correction]  # by reading and reader
    store: Store | None = None  # None in a worker process, for which the file has been fetched

    def fetch(self) -> Path:
        """`file`, once it can be read on this computer."""
        return self.store.fetch(self.digest) if self.store and self.digest else self.file

    @property
    def eye(self) -> Eye | None:
        return self.filed_eye or (self.findings.eye if self.findings else None)

    @property
    def part(self) -> Box | None:
        """Where it lies, in a picture of several retinas."""
        return self.findings.part if self.findings else None

    @property
    def name(self) -> str:
        return printable(self.path.name) + (f" [{self.page + 1}]" if self.page else "")

    @property
    def availability(self) -> Availability:
        return self.trouble or ("waiting" if self.pending == "analysis" else "ready")

    @property
    def is_queued(self) -> bool:
        """Whether a job may yet change what is known of it."""
        return self.pending == "analysis" or (self.pending is not None and not self.trouble)

    @property
    def is_reviewed(self) -> bool:
        return self.ever_signed or bool(self.corrections)


class SignedPhoto(Struct, frozen=True):
    id: int
    correction: Correction
    model_grade: int | None
    model_referable: bool | None
    models: tuple[str, ...]
    calibration: str | None


class Signature(Struct, frozen=True, kw_only=True):
    rules: int = RULES
    reading: Reading
    reader: str
    time: datetime.datetime
    result: Result
    photos: tuple[SignedPhoto, ...]
    second_reading: bool = False  # the clinic's rule sent it on to one

    @property
    def corrections(self) -> dict[int, Correction]:
        return {photo.id: photo.correction for photo in self.photos}
