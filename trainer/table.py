"""A table of results, for the terminal, the report and its JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[object]]

    @classmethod
    def of_columns(cls, title: str, columns: Mapping[str, Mapping[str, object]]) -> Self:
        names = dict.fromkeys(name for column in columns.values() for name, cell in column.items() if cell)
        return cls(title, list(columns), {name: [c.get(name) or "" for c in columns.values()] for name in names})

    def __str__(self) -> str:
        """As Markdown, aligned for a terminal."""
        lines = [["", *self.columns], ["---"] * (len(self.columns) + 1)]
        lines += [[name, *map(str, cells)] for name, cells in self.rows.items()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        padded = (map(str.ljust, line, widths) for line in lines)
        return "\n".join(f"| {' | '.join(cell.replace('|', '¦') for cell in line)} |" for line in padded)
