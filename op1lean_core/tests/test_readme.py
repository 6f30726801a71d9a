"""The numbers in the README and the findings are the snapshots', and the reference names all that users import."""

import re
from functools import cache

import pytest

import op1lean_core
from op1lean_core import load_study, paths
from op1lean_core.analysis.prose import quote
from op1lean_core.report.drift import parse, read_snapshot
from op1lean_core.studies.followups.f1_arms import ARMS
from op1lean_core.studies.mechanism.arms import CUT_ARMS
from op1lean_core.studies.report.common import REPORTED

README, FINDINGS, REFERENCE = (
    re.sub(r"\n(?=[^\n|#-])", " ", (paths.ROOT / name).read_text(encoding="utf-8")).replace("   ", " ")
    for name in ("README.md", "docs/findings.md", "docs/python.md")
)


@cache
def rows(name):
    (path,) = paths.SNAPSHOTS.rglob(f"{name}.md")
    header, *body = parse(read_snapshot(path))[1]
    return [dict(zip(header, line, strict=True)) for line in body]


def quoted(row, interval=True):
    ends = float(row["95% low"]), float(row["95% high"])
    return quote(float(row["mean"]), ends, len(row["mean"].partition(".")[2]), interval)


def cell(name, *labels):
    return next(row for row in rows(name) if tuple(row.values())[: len(labels)] == labels)


def said(name, *labels, interval=True):
    return quoted(cell(name, *labels), interval)


def has_row(text, name, *cells):
    return any(line.startswith(f"| {name} |") and " | ".join(cells) in line for line in text.splitlines())


@pytest.mark.parametrize("text", [README, FINDINGS], ids=["README", "findings"])
def test_every_interval_is_a_snapshots_at_the_precision_that_it_supports(text):
    names = [path.stem for path in paths.SNAPSHOTS.rglob("*-*.md") if not path.stem.startswith("runs")]
    known = {quoted(row) for name in names for row in rows(name) if "mean" in row and row.get("95% low", "–") != "–"}
    found = re.findall(r"−?[\d.,]+ \(−?[\d.,]+ to −?[\d.,]+\)", text)
    assert found
    assert [interval for interval in found if interval not in known] == []


@pytest.mark.parametrize("condition", REPORTED)
def test_the_headline_row_is_the_snapshots_beside_the_published_values(condition):
    theirs = {(n.table, n.labels): n.published.replace("-", "−") for n in load_study("report").published}
    at = {"E1-depth": (condition, "4"), "E3-gap": (condition,), "E4-contribution": (condition, "op1")}
    assert has_row(
        README, condition, *(f"{said(t, *labels, interval=False)} ({theirs[t, labels]})" for t, labels in at.items())
    )


@pytest.mark.parametrize("index", ["README.md", "mechanism/README.md"])
def test_the_counts_of_verdicts_are_the_indexs(index):
    counts = re.findall(
        r"Of (?:the report's \d+|\d+ expectations stated).*?\.",
        " ".join(read_snapshot(paths.SNAPSHOTS / index).split()),
    )
    assert counts
    assert all(sentence.replace(" stated here", "") in README for sentence in counts)


@pytest.mark.parametrize("arm", ARMS)
def test_a_followup_arms_row_has_both_placements_and_its_verdict(arm):
    (verdict,) = {row["verdict"] for row in rows("F1-claims") if row["claim"].startswith(f"{arm}:")}
    both = [said("F1-differences", arm, lean) for lean in ("lean", "lean in context")]
    assert has_row(README, arm, *both)
    assert has_row(FINDINGS, arm, f"{verdict} |")


@pytest.mark.parametrize("arm", [*CUT_ARMS, "skip-cut"])
def test_a_cut_line_arms_row_is_the_snapshots(arm):
    changes = [said("M2-differences", arm, quantity) for quantity in ("N first", "N in context")]
    red = [said("M2-arms", arm, f"red α {placed}", interval=False) for placed in ("first", "in context")]
    assert has_row(FINDINGS, arm, *changes, " and ".join(red))


def test_the_recipes_criteria_and_outcomes_are_the_snapshots():
    names = "handover", "flat-anti", "contained", "contained-tight"
    for quantity in dict.fromkeys(row["quantity"] for row in rows("M4-criteria")):
        assert has_row(FINDINGS, quantity, *(said("M4-criteria", name, quantity) for name in names)), quantity
    for row in rows("M4-recipes"):
        assert f"`{row['recipe']}` {row['outcome']}" in FINDINGS
    assert f"`contained` {cell('M4-recipes', 'contained')['outcome']}" in README


def test_every_expectation_that_is_not_supported_is_named():
    claims = [row for number in range(2, 6) for row in rows(f"M{number}-claims") if row["verdict"] != "supported"]
    assert all(has_row(FINDINGS, row["claim"], quoted(row), row["verdict"]) for row in claims)


@pytest.mark.parametrize(
    "labels",
    [
        ("F2-half-way", "handover", "gap's lead"),
        ("F2-half-way", "handover-tied", "gap's lead"),
        ("F5-cost", "handover", "non-red", "change"),
        ("F5-cost", "control", "non-red", "change"),
        ("F5-cost", "handover", "red at op1", "change"),
        ("F5-cost", "handover", "red at op2 alone", "change"),
        ("M3-lean", "postfix", "N in context"),
        ("M5-differences", "difference-whole", "lean first"),
    ],
)
def test_a_further_finding_is_the_snapshots(labels):
    assert said(*labels) in FINDINGS


def test_the_numbers_that_have_no_interval_are_the_snapshots():
    assert f"{float(cell('M1-hidden', 'any')['hidden']) * 100:.0f}% of labelled visits" in README
    pull = cell("F3-pull", "handover", "all", "4")
    assert f"took {float(pull['in training']):.3f} of the pull" in FINDINGS
    assert f"estimate of {float(pull['estimate']):.3f}" in FINDINGS
    (needed,) = (row["seeds to resolve"] for row in rows("F1-claims") if "prompt-span" in row["claim"])
    assert f"about {needed} seeds" in FINDINGS


def test_the_reference_has_every_public_name():
    assert [name for name in dir(op1lean_core) if not re.search(rf"\b{name}\b", REFERENCE)] == []
