"""Annotated folders made from the sample. Each photograph is turned differently, or they would be duplicates."""

import csv
import itertools

import cv2
import numpy as np

from drviewer.models.geometry import LESION_KINDS
from tests import pictures

_angles = itertools.count(0, 4.1)


def turn(side):
    """A new matrix from the sample to a photograph of `side` pixels."""
    matrix = cv2.getRotationMatrix2D((705, 705), next(_angles), 1)
    return matrix * side / 1411


def warped(image, matrix, side):
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    return cv2.warpAffine(small, matrix * (1411 / side, 1411 / side, 1), (side, side))


def photograph(path, side=128, diseased=False):
    return pictures.save(warped(pictures.diseased() if diseased else pictures.healthy(), turn(side), side), path)


def write_labels(folder, rows):
    with (folder / "labels.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)


def graded_folder(folder, grades_by_split, side):
    rows = []
    for split, grade in ((split, grade) for split, grades in grades_by_split.items() for grade in grades):
        name, matrix = f"{len(rows)}.jpg", turn(side)
        eye = pictures.diseased() if grade >= 2 else pictures.healthy()
        pictures.save(warped(eye, matrix, side), folder / "images" / name)
        places = (np.array([(*pictures.DISC, 1), (*pictures.FOVEA, 1)]) @ matrix.T).ravel()
        landmarks = dict(zip(("disc_x", "disc_y", "fovea_x", "fovea_y"), places, strict=True))
        rows.append(
            {"file": name, "split": split, "patient": name, "grade": grade, "quality": len(rows) % 2, **landmarks}
        )
    write_labels(folder, rows)
    return folder


def toy_folders(root, side=706):
    """A graded and an outlined folder, in which grades 2 to 4 have painted lesions."""
    grades = {"train": [0, 0, 2, 3], "val": [0, 1, 2, 3, 4] * 3, "test": [0, 3]}
    graded, outlined = graded_folder(root / "grades" / "toy", grades, side), root / "lesions" / "toy"
    spots = {"HE": pictures.blots(pictures.HAEMORRHAGES, 13), "EX": pictures.blots(pictures.EXUDATES, 6)}
    for split in grades:
        matrix = turn(side)
        pictures.save(warped(pictures.diseased(), matrix, side), outlined / "images" / f"{split}.jpg")
        for kind in LESION_KINDS:
            mask = warped(spots.get(kind, 0 * spots["HE"]), matrix, side) > 0.5
            pictures.save(mask, outlined / kind / f"{split}.png")
    write_labels(outlined, [{"file": f"{split}.jpg", "split": split, "patient": split} for split in grades])
    return graded, outlined
