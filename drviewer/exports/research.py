"""Photographs and grades without identity, in the layout that `drviewer-train` reads."""

import csv
import random
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from drviewer.imaging.field import find_field
from drviewer.imaging.frame import RetinaFrame
from drviewer.imaging.photograph import Pixels, UnreadableError
from drviewer.records.database import Database
from drviewer.records.intake import read_photo
from drviewer.records.visits import load_visit

_SPLIT_SHARES = {"train": 0.7, "val": 0.15, "test": 0.15}


def export_for_research(database: Database, visits: Iterable[int], folder: Path) -> Iterator[bool]:
    """Export signed, graded photographs to a new `folder`. Yields whether each photograph went out."""
    (folder / "images").mkdir(parents=True)
    patients: dict[int, tuple[str, str]] = {}
    shuffled = list(visits)
    random.shuffle(shuffled)  # the worklist's order would hint at names and dates
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(("file", "split", "patient", "eye", "grade", "oedema"))
        for visit in (load_visit(database, number, whole=False) for number in shuffled):
            (split,) = random.choices(list(_SPLIT_SHARES), list(_SPLIT_SHARES.values()))
            split, pseudonym = patients.setdefault(visit.patient_id, (split, secrets.token_hex(6)))
            for photo in visit.photos:
                verdict = photo.verdict()
                # What the model refused may be a face or a document.
                fit = (
                    1 in visit.in_force
                    and verdict.grade is not None
                    and photo.findings
                    and photo.findings.status == "analysed"
                )
                try:
                    retina = retina_alone(read_photo(photo).pixels) if fit else None
                except UnreadableError:
                    retina = None
                if retina is not None:
                    name = f"{secrets.token_hex(8)}.png"
                    Image.fromarray(retina).save(folder / "images" / name, compress_level=1)
                    table.writerow((name, split, pseudonym, verdict.eye, verdict.grade, verdict.oedema_risk))
                yield retina is not None


def retina_alone(pixels: Pixels) -> Pixels | None:
    """The field of view with all around it blanked. None if the retina fills the picture, as text would lie on it."""
    field = find_field(pixels)
    if field is None or cv2.contourArea(field.outline.astype(np.float32)) > 0.95 * pixels.shape[0] * pixels.shape[1]:
        return None
    frame = RetinaFrame.of(pixels, field)
    transform = frame.transform
    matrix = np.array([[transform.scale, 0, transform.left], [0, transform.scale, transform.top]])
    mask = cv2.warpAffine(frame.mask, matrix, pixels.shape[1::-1], flags=cv2.INTER_NEAREST)
    x, y, width, height = cv2.boundingRect(mask)
    return np.asarray(cv2.copyTo(pixels, mask)[y : y + height, x : x + width], np.uint8)
