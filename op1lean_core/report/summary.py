"""The headline numbers and the verdicts, for the end of a check run and the top of the page."""

from collections import Counter

from op1lean_core.model.ngpt import BLOCKS
from op1lean_core.observations.tables import TEXT, Grid, Row, Table
from op1lean_core.observations.verdicts import CONTRADICTED, DIFFERS, OUTSIDE, published

HEADLINES = {
    "E1-depth": ("lean", (str(BLOCKS),)),
    "E3-gap": ("readout gap", ()),
    "E4-contribution": ("e₁'s contribution at op1", ("op1",)),
}
"""By table, the name and labels of its headline cell."""


def findings(table: Table, grid: Grid) -> list[Row]:
    """The rows of a table that a summary reads, as plain values that can pass between processes."""
    rows: list[Row] = [row | {name: float(value) for name, value in grid.numbers(row).items()} for row in grid.rows]
    if "verdict" in grid.columns:
        return [
            {"table": table.name} | {column: row[column] for column in grid.header if column in row} for row in rows
        ]
    if table.name not in HEADLINES:
        return []
    headline, at = HEADLINES[table.name]
    numbers = {number.condition: {"published": number.text} for number in published(table.name) if number.at == at}
    return [
        {"table": table.name, "headline": headline, **row, **numbers.get(row["condition"], {})}
        for row in rows
        if grid.key(row)[1:] == at
    ]


def summary(rows: list[Row]) -> dict[str, Grid]:
    """The summary's parts by title, from the findings of any tables. Empty parts are left out.

    Where some of a claim's readings break its rule, only those are listed.
    """
    rows = sorted(rows, key=lambda row: row["table"])
    verdicts = {(row["table"], row["claim"]): row["verdict"] for row in rows if "verdict" in row}
    counts = sorted(Counter(verdicts.values()).items(), key=lambda item: (-item[1], item[0]))
    against = [row for row in rows if row.get("verdict") in (DIFFERS, CONTRADICTED)]
    pinned = {row["claim"] for row in against if OUTSIDE in row["note"]}
    against = [
        row | {"ours": f"{row.get('ours', row.get('mean')):.3g}"}
        for row in against
        if OUTSIDE in row["note"] or row["claim"] not in pinned
    ]
    parts = {
        "Headline numbers": Grid(
            ("headline", "condition"),
            {"seeds": 0, "mean": 2, "95% low": 2, "95% high": 2, "published": TEXT},
            [row for row in rows if "headline" in row],
        ),
        "Verdicts": Grid(("verdict",), {"claims": 0}, [{"verdict": verdict, "claims": n} for verdict, n in counts]),
        "Claims that differ": Grid(("table", "claim", "reading"), {"published": TEXT, "ours": TEXT}, against),
    }
    return {title: grid for title, grid in parts.items() if grid.rows}
