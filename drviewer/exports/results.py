"""The results file of `drviewer analyze`: JSON Lines or CSV, written a photograph at a time."""

import csv
import json
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any, TextIO

from drviewer.analysis import Findings, combined_outcome

Record = dict[str, Any]
SUFFIXES = (".jsonl", ".csv")
_LEFT_OUT = ("faint_lesions", "lesion_heatmap", "grade_heatmap")
FIELDS = (*(field.name for field in fields(Findings) if field.name not in _LEFT_OUT), "outcome")


def as_record(findings: Findings) -> Record:
    record = {name: getattr(findings, name, None) for name in FIELDS} | {
        "path": str(findings.path),
        "date": findings.date and findings.date.isoformat(),
        "regions": [{"box": _rounded(r.box, 1), "score": r.score} for r in findings.regions],
        "lesions": [
            {"kind": x.kind, "box": _rounded(x.box, 1), "score": x.score, "quadrant": x.quadrant}
            for x in findings.lesions
        ],
        "outcome": combined_outcome([findings]).label,
    }
    return {name: _rounded(value, 6) for name, value in record.items()}


def _rounded(value: Any, digits: int) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(item, digits) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item, digits) for item in value]
    return round(value, digits) if isinstance(value, float) else value


def open_table(path: Path) -> TextIO:
    """Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark."""
    encoding = "utf-8-sig" if path.suffix.lower() == ".csv" else "utf-8"
    return path.open("w", encoding=encoding, errors="backslashreplace", newline="")


def spreadsheet_row(values: Iterable[object]) -> list[str]:
    """Cells that no spreadsheet will run as a formula."""
    cells = []
    for value in values:
        if isinstance(value, str):
            cells.append(f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value)
        else:
            cells.append("" if value is None else json.dumps(value, ensure_ascii=False))
    return cells


class ResultsFile:
    def __init__(self, path: Path) -> None:
        self._file = open_table(path)
        self._table = csv.writer(self._file) if path.suffix.lower() == ".csv" else None
        if self._table:
            self._table.writerow(FIELDS)

    def write(self, record: Record) -> None:
        if self._table:
            self._table.writerow(spreadsheet_row(record.values()))
        else:
            self._file.write(json.dumps(record, ensure_ascii=False) + "\n")
        self._file.flush()

    def close(self) -> None:
        self._file.close()
