import csv

import cv2
import pytest

from drviewer.models.geometry import LESION_KINDS
from tests import pictures

SIDE = 706


def write_labels(folder, rows):
    with (folder / "labels.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """A graded and an outlined folder, in which grades 2 to 4 have painted lesions."""
    root = tmp_path_factory.mktemp("annotated")
    graded, outlined = root / "grades" / "toy", root / "lesions" / "toy"
    eyes = [
        cv2.resize(eye, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for eye in (pictures.healthy(), pictures.diseased())
    ]
    landmarks = dict(
        zip(("disc_x", "disc_y", "fovea_x", "fovea_y"), [at / 2 for at in pictures.DISC + pictures.FOVEA], strict=True)
    )
    rows = []
    for split, grades in {"train": [0, 0, 2, 3], "val": [0, 1, 2, 3, 4] * 3, "test": [0, 3]}.items():
        for grade in grades:
            name = f"{len(rows)}.jpg"
            pictures.save(eyes[grade >= 2], graded / "images" / name)
            rows.append(
                {"file": name, "split": split, "patient": name, "grade": grade, "quality": len(rows) % 2, **landmarks}
            )
    write_labels(graded, rows)
    spots = {"HE": pictures.blots(pictures.HAEMORRHAGES, 13), "EX": pictures.blots(pictures.EXUDATES, 6)}
    for split in ("train", "val", "test"):
        pictures.save(eyes[1], outlined / "images" / f"{split}.jpg")
        for kind in LESION_KINDS:
            mask = cv2.resize(spots.get(kind, 0 * spots["HE"]), (SIDE, SIDE)) > 0.5
            pictures.save(mask, outlined / kind / f"{split}.png")
    write_labels(
        outlined, [{"file": f"{split}.jpg", "split": split, "patient": split} for split in ("train", "val", "test")]
    )
    return graded, outlined
