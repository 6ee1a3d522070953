"""Annotated folders: `images/`, `labels.csv`, and a folder of masks for each lesion kind."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from drviewer.imaging.names import eye_of_word
from drviewer.imaging.tables import TableError, read_table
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
        splits.setdefault(example.patient, set()).add(example.split)
    problems += [f"patient {name} is in {' and '.join(sorted(s))}" for name, s in splits.items() if len(s) > 1]
    if problems:
        raise TrainingError("\n".join(problems))
    return examples


def in_split(examples: Iterable[Example], split: str) -> list[Example]:
    return [example for example in examples if example.split == split]


def _read_folder(folder: Path, problems: list[str]) -> list[Example]:
    table = folder / "labels.csv"
    try:
        rows = read_table(table, _REQUIRED)
    except TableError as error:
        problems.append(str(error))
        return []
    examples = []
    for row in rows:
        try:
            examples.append(_example(folder, row))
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
    return Example(folder, path, row["split"].lower(), row["patient"], eye_of_word(row.get("eye", "")), labels, masks)
