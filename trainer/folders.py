"""Annotated folders: `images/`, `labels.csv`, and a folder of masks for each lesion kind."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from drviewer.models.geometry import GRADE_COUNT, LESION_KINDS

SPLITS = ("train", "val", "test")
_REQUIRED = ("file", "split", "patient")
_CATEGORIES = {"grade": range(GRADE_COUNT), "oedema": range(3), "quality": range(2)}
_MEASURES = ("clarity", "field", "artifact", "fovea_x", "fovea_y", "disc_x", "disc_y")


class TrainingError(Exception):
    """The folders or the settings cannot give a model. The text says why."""


@dataclass(frozen=True, eq=False)
class Example:
    folder: Path
    path: Path
    split: str
    patient: str
    eye: str | None
    labels: Mapping[str, float]  # what wasn't annotated is missing
    masks: tuple[Path, ...]  # one for each lesion kind, or none


def folder_name(folder: Path) -> str:
    """A name that tells folders apart without giving away where they are kept."""
    return "/".join(folder.resolve().parts[-2:])


def read_folders(folders: Iterable[Path]) -> list[Example]:
    """Read every folder, or raise one `TrainingError` that lists all their problems."""
    problems: list[str] = []
    examples = [example for folder in folders for example in _read_folder(folder, problems)]
    splits: dict[str, set[str]] = {}
    for example in examples:
        if example.split != "test":
            splits.setdefault(example.patient, set()).add(example.split)
    for folder, patient in {(e.folder, e.patient): None for e in examples if e.split == "test"}:
        if any(e.folder == folder and e.patient == patient and e.split != "test" for e in examples):
            splits[patient].add("test")
    problems += [f"patient {name} is in {' and '.join(sorted(s))}" for name, s in splits.items() if len(s) > 1]
    if problems:
        raise TrainingError("\n".join(problems))
    return examples


def in_split(examples: Iterable[Example], split: str) -> list[Example]:
    return [example for example in examples if example.split == split]


def _read_folder(folder: Path, problems: list[str]) -> list[Example]:
    table = folder / "labels.csv"
    try:
        rows = pd.read_csv(table, sep=None, engine="python", dtype=str, keep_default_na=False, encoding="utf-8-sig")
    except Exception as error:  # pandas passes on its parsers' own errors
        problems.append(f"{table}: cannot be read as a UTF-8 table ({error})")
        return []
    rows = rows.fillna("").rename(columns=lambda name: name.strip().lower()).map(str.strip)
    if missing := [name for name in _REQUIRED if name not in rows]:
        problems.append(f"{table}: its first row names no column {', '.join(missing)}")
        return []
    examples = []
    for row in rows[(rows != "").any(axis=1)].to_dict("records"):
        try:
            examples.append(_example(folder, {str(name): value for name, value in row.items()}))
        except ValueError as error:
            problems.append(f"{table}, {row['file']}: {error}")
    return examples


def _example(folder: Path, row: dict[str, str]) -> Example:
    path = folder / "images" / row["file"]
    outlined = any((folder / kind).is_dir() for kind in LESION_KINDS)
    masks = tuple(folder / kind / f"{path.stem}.png" for kind in LESION_KINDS if outlined)
    if absent := [str(file) for file in (path, *masks) if not file.is_file()]:
        raise ValueError(f"no such file: {', '.join(absent)}")
    if row["split"].lower() not in SPLITS:
        raise ValueError(f"the split '{row['split']}' is none of {', '.join(SPLITS)}")
    if not row["patient"]:
        raise ValueError("the patient is empty")
    labels = {name: float(row[name].replace(",", ".")) for name in (*_CATEGORIES, *_MEASURES) if row.get(name)}
    for name, allowed in _CATEGORIES.items():
        if labels.get(name, 0) not in allowed:
            raise ValueError(f"the {name} {row[name]} is not a whole number from 0 to {allowed[-1]}")
    return Example(folder, path, row["split"].lower(), row["patient"], row.get("eye", "").upper() or None, labels, masks)
