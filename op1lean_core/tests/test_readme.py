"""The README's figures are the snapshots'."""

from collections import Counter

import pytest
from op1lean_core.observations.verdicts import REPORTED, published

from op1lean_core import paths
from op1lean_core.report.drift import parse, read_snapshot
from op1lean_core.report.summary import HEADLINES
from op1lean_core.tests.helpers import ARMS

README = (paths.ROOT / "README.md").read_text(encoding="utf-8")


def rows(name):
    header, *body = parse(read_snapshot(paths.SNAPSHOTS / f"{name}.md"))[1]
    return [dict(zip(header, line, strict=True)) for line in body]


def cell(name, *labels):
    return next(row for row in rows(name) if tuple(row.values())[: len(labels)] == labels)


def headline_row(condition):
    cells = [condition, cell("runs-conditions", condition)["runs"]]
    for name, (_, at) in HEADLINES.items():
        (theirs,) = (number.text for number in published(name) if (number.condition, number.at) == (condition, at))
        cells.append(f"{cell(name, condition, *at)['mean']} ({theirs})")
    return f"| {' | '.join(cells)} |"


def verdict_sentence():
    names = [path.stem for path in paths.SNAPSHOTS.glob("*-claims.md")]
    n = Counter({(name, row["claim"]): row["verdict"] for name in names for row in rows(name)}.values())
    return (
        f"Of {n.total()} claims, **{n['reproduced']} are reproduced and {n['differs']} differ**; "
        f"{n['inconclusive']} are inconclusive, and {n['cannot check']} can't be checked."
    )


def test_the_headline_table_is_the_snapshots():
    assert "\n".join(map(headline_row, REPORTED)) in README


def test_the_verdict_counts_are_the_snapshots():
    assert verdict_sentence() in README


def with_interval(name, *labels):
    return "{mean} ({95% low} to {95% high})".format_map(cell(f"followups/{name}", *labels))


@pytest.mark.parametrize(
    "labels",
    [
        ("F1-differences", "handover-tied", "lean"),
        ("F1-differences", "handover-slot", "lean"),
        ("F2-half-way", "handover", "gap's lead"),
        ("F4-lean", "handover", "after others", "4"),
        ("F4-lean", "skip-cut", "after others", "4"),
        ("F5-cost", "handover", "non-red", "change"),
        ("F5-cost", "handover", "red", "change"),
    ],
)
def test_the_followup_findings_are_the_snapshots(labels):
    assert with_interval(*labels) in README


@pytest.mark.parametrize("arm", ARMS)
def test_an_arms_row_is_the_snapshots(arm):
    (verdict,) = {row["verdict"] for row in rows("followups/F1-claims") if row["claim"].startswith(f"{arm}:")}
    (line,) = (line for line in README.splitlines() if line.startswith(f"| {arm} |"))
    assert with_interval("F1-differences", arm, "lean") in line
    assert line.endswith(f": {verdict} |")


def test_the_seeds_still_needed_are_the_snapshots():
    (needed,) = (row["seeds to resolve"] for row in rows("followups/F1-claims") if "prompt-span" in row["claim"])
    assert f"prompt-span would need about {needed}," in README


def test_the_real_pull_is_the_snapshots():
    row = cell("followups/F3-pull", "handover", "all", "4")
    assert f"took {row['in training']} of the pull on E7's lines, against an estimate of {row['estimate']}." in README
