"""A table for a paper. It fits the page of a plain `article`, and needs the booktabs package and nothing else."""

import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from op1lean_core.analysis.comparing import DifferenceTable
from op1lean_core.analysis.grids import TEXT, Grid, Row
from op1lean_core.analysis.seeds import SeedTable
from op1lean_core.analysis.tables import Table
from op1lean_core.report.latex_text import escaped
from op1lean_core.report.text import filled, printed

_WIDTH, _GAP, _LETTER = 345, 8, 4.3
"""In points: of the text, between two columns, and of a digit at this size."""
_HEIGHT, _LINE, _CAPTION_LINE, _RULES = 520, 9.6, 12, 24
_WIDEST = 110
"""Longer text wraps."""
_MOST_ACROSS = 12


class _Column(NamedTuple):
    """`cells` has the heading first. Text is broken into lines here, so that its size is known."""

    cells: list[list[str]]
    numeric: bool

    @classmethod
    def of(cls, heading: str, cells: list[str], numeric: bool, widest: float = _WIDEST) -> "_Column":
        cells = [cell.replace("-", "−") for cell in cells] if numeric else cells
        lines = [[cell] if numeric else _wrapped(cell, widest) for cell in cells]
        longest = max((_width(line) for cell in lines for line in cell), default=0)
        word = min(max(map(_width, heading.split()), default=0), widest)
        return cls([_wrapped(heading, max(longest, word)), *lines], numeric)

    @property
    def width(self) -> float:
        return _GAP + max(_width(line) for cell in self.cells for line in cell)


def _width(text: str) -> float:
    """No less than it will take."""
    return sum(map(_width_of_one, text))


@cache
def _width_of_one(character: str) -> float:
    if escaped(character).startswith("{[}U+"):
        return 10 * _LETTER
    sizes = {" .,:;!|ijl'": 0.65, "()-frst": 0.8, "0123456789": 1, "abcdeghknopquvxyz": 1.12}
    return _LETTER * next((size for characters, size in sizes.items() if character in characters), 2)


def _wrapped(text: str, widest: float) -> list[str]:
    for letters in range(max(min(len(text), int(widest / _LETTER * 1.2)), 1), 0, -1):
        lines = textwrap.wrap(text, letters)
        if all(_width(line) <= widest for line in lines):
            break
    return lines or [""]


def latex(table: Table, grid: Grid) -> str:
    caption = f"{table.title}. {table.caption}"
    if isinstance(table, SeedTable | DifferenceTable) and grid.rows:
        labels, values = _as_a_paper_has_it(filled(grid))
        caption += " Each cell is a mean over seeds, with its 95% interval."
    else:
        grid = filled(grid)
        labels = {name: [printed(grid, row, name) for row in grid.rows] for name in grid.labels}
        values = [
            _Column.of(name, [printed(grid, row, name) for row in grid.rows], digits is not TEXT)
            for name, digits in grid.columns.items()
        ]
    room = (_WIDTH - max((column.width for column in values), default=0)) / max(len(labels), 1) - _GAP
    names = [_Column.of(name, cells, False, min(room, _WIDEST)) for name, cells in labels.items()]
    return "\\clearpage\n".join(_floats(table, caption, list(_side_by_side(names, values))))


def _as_a_paper_has_it(grid: Grid) -> tuple[dict[str, list[str]], list[_Column]]:
    """A row per condition, with a cell for each label of the last axis. A long axis runs down the rows instead."""
    last = grid.labels[-1]
    across = len(grid.labels) > 1 and len({row[last] for row in grid.rows}) <= _MOST_ACROSS
    down = grid.labels[:-1] if across else grid.labels
    rows: dict[tuple[str, ...], dict[str, Row]] = {}
    for row in grid.rows:
        heading = printed(grid, row, last) if across else "mean"
        heading = f"{last} {heading}" if across and not isinstance(row[last], str) else heading
        rows.setdefault(tuple(printed(grid, row, label) for label in down), {})[heading] = row

    def cell(row: Row) -> str:
        mean, low, high = (printed(grid, row, column) for column in ("mean", "95% low", "95% high"))
        return f"{mean} ({low} to {high})" if "95% low" in row else mean

    def common(column: str) -> _Column:
        each = [dict.fromkeys(printed(grid, row, column) for row in cells.values()) for cells in rows.values()]
        return _Column.of(column, ["; ".join(texts) for texts in each], numeric=False)

    headings = dict.fromkeys(heading for cells in rows.values() for heading in cells)
    means = [_Column.of(at, [cell(cells.get(at, {})) for cells in rows.values()], True) for at in headings]
    notes = [common(column) for column in ("method", "note") if column in grid.columns]
    return {label: [key[place] for key in rows] for place, label in enumerate(down)}, [common("seeds"), *means, *notes]


def _side_by_side(names: list[_Column], values: list[_Column]) -> Iterator[list[_Column]]:
    """As many columns as fit, each time beside the rows' names."""
    group = list(names)
    for column in values:
        if len(group) > len(names) and sum(each.width for each in (*group, column)) > _WIDTH:
            yield group
            group = list(names)
        group.append(column)
    yield group


def _floats(table: Table, caption: str, groups: list[list[_Column]]) -> Iterator[str]:
    """The groups one below the other, going on in a new float when the page is full."""
    floats: list[list[str]] = [[]]
    room = _HEIGHT - _CAPTION_LINE * (len(caption) / 65 + 2)
    for columns in groups:
        header, *rows = zip(*(column.cells for column in columns), strict=True)
        aligns = "".join("r" if column.numeric else "l" for column in columns)
        while True:
            room -= _RULES + _LINE * max(map(len, header))
            body: list[str] = []
            while rows and ((needed := _LINE * max(map(len, rows[0]))) <= room or not (body or floats[-1])):
                body += _lines(rows.pop(0))
                room -= needed
            if body or not rows:
                opening = [rf"\begin{{tabular}}{{{aligns}}}", r"\toprule", *_lines(header), r"\midrule"]
                floats[-1] += [*opening, *body, r"\bottomrule", r"\end{tabular}\par\medskip"]
            if not rows:
                break
            floats.append([])
            room = _HEIGHT - _CAPTION_LINE * (len(table.title) / 65 + 2)

    for number, lines in enumerate(floats):
        heading = [rf"\caption{{{escaped(caption)}}}", rf"\label{{tab:{table.name}}}"]
        if number:
            heading = [rf"\caption{{{escaped(table.title)}, continued.}}"]
        style = rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}"
        yield "\n".join([r"\begin{table}[htbp]", style, *heading, *lines, r"\end{table}", ""])


def _lines(row: tuple[list[str], ...]) -> list[str]:
    return [" & ".join(map(escaped, line)) + r" \\" for line in zip_longest(*row, fillvalue="")]
