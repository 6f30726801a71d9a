"""Tables as text: aligned Markdown, tidy CSV and JSON."""

import json
import re
import textwrap
from collections.abc import Sequence

from op1lean_core.observations.observation import Observation
from op1lean_core.observations.tables import TEXT, Grid, Row, Table

DASH = "–"
_MARKUP = re.compile(r"[\\|*<>`\[\]&~$]|(?<![^\W_])_|_(?![^\W_])")


def printed(grid: Grid, row: Row, column: str) -> str:
    """A cell as people read it, with a dash for one that is left out."""
    if column not in row:
        return DASH
    digits = grid.columns.get(column)
    return " ".join(str(row[column]).split()) if digits is TEXT else f"{row[column]:z.{digits}f}"


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def markdown_grid(grid: Grid) -> str:
    body = [[escaped(printed(grid, row, column)) for column in grid.header] for row in grid.rows]
    widths = [max(3, *map(len, column)) for column in zip(grid.header, *body, strict=True)]
    aligns = ["<" if grid.columns.get(column) is TEXT else ">" for column in grid.header]
    layout = "| " + " | ".join(f"{{:{align}{width}}}" for align, width in zip(aligns, widths, strict=True)) + " |\n"
    rule = ["-" * (width - 1) + (":" if align == ">" else "-") for align, width in zip(aligns, widths, strict=True)]
    return "".join(layout.format(*line) for line in (grid.header, rule, *body))


def heading(table: Table) -> str:
    return f"# {table.name}: {table.title}\n\n{textwrap.fill(table.caption, 110, break_on_hyphens=False)}\n"


def markdown(table: Table, grid: Grid) -> str:
    return f"{heading(table)}\n{markdown_grid(grid)}"


def index(observations: Sequence[Observation]) -> str:
    """A contents page that links to each table's snapshot, in the report's order."""
    parts = [
        "# The tables, in order\n\n"
        "`pytest checks` recomputes each of these from the runs' weights. In a table of seed means, 95% low and high\n"
        "are the mean's t interval, and min, max and sd are over seeds.\n"
        "A dash is a cell that the runs can't support.\n"
    ]
    for observation in observations:
        links = "".join(f"- [{table.name}]({table.name}.md): {table.title}\n" for table in observation.all_tables)
        parts.append(f"## {observation.name}: {observation.title}\n\n{observation.question}\n\n{links}")
    return "\n".join(parts)


def tidy_csv(grids: dict[str, Grid]) -> str:
    """One CSV. With several tables it has a `table` column, and the union of their labels."""
    import pandas as pd

    frame = pd.concat({name: grid.tidy().astype(object) for name, grid in grids.items()}, names=["table"])
    frame = frame.reset_index("table", drop=len(grids) == 1)
    frame = frame[[*frame.columns.drop(["statistic", "value"]), "statistic", "value"]]
    # A spreadsheet would run text that starts like a formula.
    return frame.replace(r"^([=+\-@\t\r].)", r"'\1", regex=True).to_csv(index=False, lineterminator="\n")


def tidy_json(grids: dict[str, Grid]) -> str:
    records = {name: grid.tidy().to_dict("records") for name, grid in grids.items()}
    return json.dumps(records, ensure_ascii=False, indent=1) + "\n"
