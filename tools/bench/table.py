"""Markdown tables of figures, in which a missing figure gets a note."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tools.bench.usage import NoFigure

# A figure, or the reason why there is none.
Figure = float | str


def attempt[T](measurement: Callable[[], T]) -> T | str:
    try:
        return measurement()
    except NoFigure as reason:
        return str(reason)


def ratio(ours: Figure, theirs: Figure) -> Figure:
    if isinstance(ours, str) or isinstance(theirs, str):
        return ""
    return ours / theirs


@dataclass(frozen=True)
class Column:
    title: str
    unit: float = 1

    @property
    def is_ratio(self) -> bool:
        return " / " in self.title


@dataclass
class Table:
    columns: Sequence[Column]
    rows: dict[str, Sequence[Figure]] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [["Workload", *(column.title for column in self.columns)]]
        notes = []
        for name, figures in self.rows.items():
            lines.append([name])
            for column, figure in zip(self.columns, figures, strict=True):
                if isinstance(figure, str):
                    lines[-1].append("-")
                    notes += [f"- {name}, {column.title}: {figure}"] if figure else []
                else:
                    lines[-1].append(_number(figure / column.unit))
        lines.append(["Geometric mean", *map(self._mean, range(len(self.columns)))])

        first, *widths = (max(map(len, cells)) for cells in zip(*lines, strict=True))
        lines.insert(1, ["-" * first, *("-" * (w - 1) + ":" for w in widths)])
        rows = (
            " | ".join([name.ljust(first), *map(str.rjust, cells, widths)])
            for name, *cells in lines
        )
        table = "\n".join(f"| {row} |" for row in rows)
        return "\n\n".join(filter(None, [table, "\n".join(notes)]))

    def _mean(self, index: int) -> str:
        cells = [row[index] for row in self.rows.values()]
        ratios = [cell for cell in cells if not isinstance(cell, str)]
        if not self.columns[index].is_ratio or not ratios:
            return ""
        share = f" ({len(ratios)} of {len(cells)})" if len(ratios) < len(cells) else ""
        return _number(statistics.geometric_mean(ratios)) + share


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 or not value else f"{value:#.3g}"
