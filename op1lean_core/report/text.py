"""Tables as text: aligned Markdown, tidy CSV and JSON."""

import csv
import io
import json
import re
import textwrap
from collections.abc import Mapping

from op1lean_core.analysis.grids import TEXT, Grid, Row
from op1lean_core.analysis.tables import Table

DASH = "–"
_MARKUP = re.compile(r"[\\|*<>`\[\]&~$]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA = re.compile(r"[=+\-@\t\r].", re.DOTALL)


def printed(grid: Grid, row: Row, column: str) -> str:
    """A cell as people read it, with a dash for one that is left out. A label's odd white space is spelled out."""
    if column not in row:
        return DASH
    digits, value = grid.digits.get(column), row[column]
    if digits is not TEXT:
        return f"{value:z.{0 if isinstance(value, int) else digits}f}"
    text = " ".join(str(value).split())
    return repr(str(value)) if column in grid.labels and (text != str(value) or not text) else text


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.encode(errors="backslashreplace").decode().split()))


def paragraph(text: str) -> str:
    """Text that stays text in Markdown, in lines that a diff can show."""
    lines = textwrap.fill(escaped(text), 110, break_on_hyphens=False, break_long_words=False)
    return re.sub(r"^(?=#|[-+=]+(?:\s|$))|(?<=^\d)(?=[.)]\s)", r"\\", lines, flags=re.MULTILINE)


def markdown_grid(grid: Grid) -> str:
    header = [escaped(column) for column in grid.header]
    body = [[escaped(printed(grid, row, column)) for column in grid.header] for row in grid.rows]
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    aligns = ["<" if grid.columns.get(column) is TEXT else ">" for column in grid.header]
    layout = "| " + " | ".join(f"{{:{align}{width}}}" for align, width in zip(aligns, widths, strict=True)) + " |\n"
    rule = ["-" * (width - 1) + (":" if align == ">" else "-") for align, width in zip(aligns, widths, strict=True)]
    return "".join(layout.format(*line) for line in (header, rule, *body))


def heading(table: Table) -> str:
    return f"# {table.name}: {escaped(table.title)}\n\n{paragraph(table.caption)}\n"


def markdown(table: Table, grid: Grid) -> str:
    return f"{heading(table)}\n{markdown_grid(grid)}"


def tidy_csv(grids: Mapping[str, Grid]) -> str:
    """One CSV. With several tables it has a `table` column, and the union of their labels."""
    tidy = {name: grid.records() for name, grid in grids.items()}
    labels = dict.fromkeys(column for header, _ in tidy.values() for column in header[:-2])
    columns = [*["table"] * (len(grids) > 1), *labels, "statistic", "value"]
    writer = csv.writer(file := io.StringIO(), lineterminator="\n")
    writer.writerow(map(_inert, columns))
    for name, (header, records) in tidy.items():
        for record in records:
            cells = dict(zip(header, record, strict=True), table=name)
            writer.writerow(_inert(cells.get(column)) for column in columns)
    return file.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def tidy_json(grids: Mapping[str, Grid]) -> str:
    tidy = {name: grid.records() for name, grid in grids.items()}
    rows = {name: [dict(zip(header, row, strict=True)) for row in records] for name, (header, records) in tidy.items()}
    return json.dumps(rows, ensure_ascii=False, indent=1, default=str) + "\n"


def filled(grid: Grid) -> Grid:
    """Without the columns that no row has anything in."""
    used = {name: digits for name, digits in grid.columns.items() if any(row.get(name, "") != "" for row in grid.rows)}
    return Grid(grid.labels, used, grid.rows) if grid.rows else grid
