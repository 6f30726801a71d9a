"""How a computed table differs from its snapshot."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from op1lean_core.analysis.grids import NOISE, TEXT, Grid, Row
from op1lean_core.analysis.tables import Table
from op1lean_core.report.text import escaped, heading, printed

Key = tuple[str, ...]


def read_snapshot(path: Path) -> str:
    """A snapshot's text, however an editor saved it. A missing one is empty."""
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def parse(text: str) -> tuple[list[str], list[list[str]]]:
    """The words of a snapshot's prose, and its table's lines as cells, header first and without the rule."""
    lines = [line.strip() for line in text.splitlines()]
    prose = [word for line in lines if not line.startswith("|") for word in line.split()]
    table = [
        [cell.strip() for cell in re.findall(r"((?:\\.|[^|\\])+)\|?", line[1:])]
        for line in lines
        if line.startswith("|")
    ]
    rule = len(table) > 1 and all(re.fullmatch(r":?-+:?", cell) for cell in table[1])
    return prose, [table[0], *table[2:]] if rule else []


def _cell_change(grid: Grid, row: Row, column: str, old: str) -> str | None:
    new, value = escaped(printed(grid, row, column)), row.get(column)
    if old == new:
        return None
    if grid.columns[column] is TEXT or value is None or not re.fullmatch(r"-?\d+(\.\d+)?", old):
        return f"{column}: old {old}, new {new}"
    digits, size = len(old.partition(".")[2]), grid.largest[column]
    # Noise can tip a small column's decimals either way, but it is never allowed to be much of the column's size.
    noise = min(NOISE * max(1, abs(value)), size / 20)
    if isinstance(value, float) and digits in {grid.decimals(column, size + side * noise) for side in (-1, 0, 1)}:
        if abs(value - float(old)) <= 10**-digits / 2 + noise:
            return None
    elif float(old) == float(new):
        return f"{column}: old {old}, new {new}"
    digits = max(digits, len(new.partition(".")[2]))
    return f"{column}: old {old}, new {new}, change {float(new) - float(old):+.{digits}f}"


def row_changes(grid: Grid, stored: list[list[str]]) -> Iterator[tuple[Key, str]]:
    """Each row that was added or removed and each cell that moved, by the row's labels."""
    size = len(grid.labels)
    old = {tuple(cells[:size]): cells[size:] for cells in stored}
    new = {tuple(escaped(printed(grid, row, label)) for label in grid.labels): row for row in grid.rows}
    yield from ((key, "removed") for key in old if key not in new)
    for key, row in new.items():
        if key not in old:
            yield key, "added"
        elif len(old[key]) != len(grid.columns):
            yield key, f"has {len(old[key])} values in the snapshot, but should have {len(grid.columns)}"
        else:
            changes = (_cell_change(grid, row, *cell) for cell in zip(grid.columns, old[key], strict=True))
            yield from ((key, change) for change in changes if change)
    if old.keys() == new.keys() and [tuple(cells[:size]) for cells in stored] != list(new):
        yield ("rows",), "repeated or out of order"


def changes(table: Table, grid: Grid, snapshot: str) -> list[str]:
    """Every difference, a line each. Alignment and line endings are no difference."""
    prose, lines = parse(snapshot)
    if not lines:
        return ["the snapshot holds no table"]
    found = [] if prose == heading(table).split() else ["the title or caption differs"]
    old, new = lines[0], list(map(escaped, grid.header))
    if old != new:
        found.append(f"columns: old {', '.join(old)}; new {', '.join(new)}")
    return found + [f"{', '.join(key)} | {change}" for key, change in _changes_in_shared_columns(grid, lines)]


def _changes_in_shared_columns(grid: Grid, lines: list[list[str]]) -> Iterable[tuple[Key, str]]:
    """Where the columns have changed, those that both have can still show whether a number moved."""
    old, new = lines[0], list(map(escaped, grid.header))
    if old == new:
        return row_changes(grid, lines[1:])
    if old[: len(grid.labels)] != new[: len(grid.labels)] or any(len(line) != len(old) for line in lines):
        return ()
    grid = Grid(grid.labels, {name: d for name, d in grid.columns.items() if escaped(name) in old}, grid.rows)
    return row_changes(grid, [[line[old.index(escaped(name))] for name in grid.header] for line in lines[1:]])


def changed_runs(grid: Grid, snapshot: str) -> list[str]:
    """The run files that differ from those in a snapshot of a table of runs."""
    found = dict(_changes_in_shared_columns(grid, lines)) if (lines := parse(snapshot)[1]) else {}
    return [
        f"{key[0]} ({change if change in ('added', 'removed') else 'changed'})"
        for key, change in found.items()
        if key != ("rows",)
    ]
