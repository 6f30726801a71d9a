"""The numbers in the README and the findings are the snapshots', and the reference names all that users import."""

import re
from functools import cache
from itertools import product
from pathlib import Path

import pytest

import op1lean_core
from op1lean_core import load_study, paths
from op1lean_core.analysis.prose import quote
from op1lean_core.report.drift import parse, read_snapshot
from op1lean_core.studies.followups.f1_arms import ARMS
from op1lean_core.studies.mechanism.arms import CUT_ARMS
from op1lean_core.studies.report.common import REPORTED

INTERVAL = re.compile(r"−?\d[\d.,]* \(−?[\d.,]+ to −?[\d.,]+\)")
QUOTED = Path(__file__).parent / "data/quoted.txt"
"""A line for each interval in the two pages, in order: its page, the words before it, and the cell that it quotes."""


@cache
def text(name):
    """With each paragraph and each item of a list on one line."""
    return re.sub(r"(?<!\n)\n *(?=[^\n|#-])", " ", (paths.ROOT / name).read_text(encoding="utf-8"))


def intervals(page):
    """Each with the words that say what it is: in a table, its row's name, and otherwise the five before it."""
    for line in page.splitlines():
        for found in INTERVAL.finditer(line):
            before = INTERVAL.sub("…", line[: found.start()]).split()[-5:]
            yield line.split("|")[1].strip() if line.startswith("|") else " ".join(before), found[0]


@cache
def rows(name):
    (path,) = paths.SNAPSHOTS.rglob(f"{name}.md")
    header, *body = parse(read_snapshot(path))[1]
    return [dict(zip(header, line, strict=True)) for line in body]


def quoted(row, interval=True):
    """Each way that a row may be quoted. The pages round the true values, which a snapshot has already rounded."""
    digits = len(row["mean"].partition(".")[2])
    values, slack = [float(row[name]) for name in ("mean", "95% low", "95% high")], 0.49 * 10**-digits
    return {quote(mean, ends, digits, interval) for mean, *ends in product(*((x - slack, x + slack) for x in values))}


def cell(name, *labels):
    return next(row for row in rows(name) if tuple(row.values())[: len(labels)] == labels)


def has_row(name, *cells, between=" | "):
    """Each cell is a set of the texts that it may have."""
    lines = [line for line in text("docs/findings.md").splitlines() if line.startswith(f"| {name} |")]
    return any(between.join(texts) in line for texts in product(*cells) for line in lines)


@pytest.mark.parametrize("page", ["README.md", "docs/findings.md"])
def test_every_interval_is_that_of_the_cell_that_its_words_name(page):
    listed = [line.split(" | ") for line in QUOTED.read_text(encoding="utf-8").splitlines()]
    cells = [(words, cell(*at)) for name, words, *at in listed if name == page]
    for (said, interval), (words, row) in zip(intervals(text(page)), cells, strict=True):
        assert said == words
        assert interval in quoted(row), words


@pytest.mark.parametrize("condition", REPORTED)
def test_the_published_values_stand_beside_ours(condition):
    theirs = {(n.table, n.labels): n.published.replace("-", "−") for n in load_study("report").published}
    at = {"E1-depth": (condition, "4"), "E3-gap": (condition,), "E4-contribution": (condition, "op1")}
    cells = [{f"{ours}; {theirs[t, labels]}" for ours in quoted(cell(t, *labels))} for t, labels in at.items()]
    assert has_row(condition, *cells)


@pytest.mark.parametrize("index", ["README.md", "mechanism/README.md", "adoption/README.md"])
def test_the_counts_of_verdicts_are_the_indexs(index):
    words = " ".join(read_snapshot(paths.SNAPSHOTS / index).split())
    counts = re.findall(r"Of (?:the report's \d+|\d+ expectations stated).*?\.", words)
    assert counts
    assert [each for each in counts if each.replace(" stated here", "") not in text("docs/findings.md")] == []
    assert index != "README.md" or counts[0] in text("README.md")


@pytest.mark.parametrize("arm", ARMS)
def test_a_followup_arms_row_has_its_verdict(arm):
    (verdict,) = {row["verdict"] for row in rows("F1-claims") if row["claim"].startswith(f"{arm}:")}
    assert has_row(arm, {f"{verdict} |"})


@pytest.mark.parametrize("arm", [*CUT_ARMS, "skip-cut"])
def test_a_cut_line_arms_row_has_reds_own_alpha(arm):
    red = [quoted(cell("M2-arms", arm, f"red α {placed}"), interval=False) for placed in ("first", "in context")]
    assert has_row(arm, *red, between=" and ")


def test_the_recipes_outcomes_are_the_snapshots():
    for row in rows("M4-recipes"):
        assert f"`{row['recipe']}` {row['outcome']}" in text("docs/findings.md")
    upright = cell("A1-adopted", "upright")
    for page in "README.md", "docs/findings.md":
        assert f"`upright` {upright['outcome']}" in text(page)
    assert [row["condition"] for row in rows("A1-adopted") if row["misses"] == "containment"] == ["prompt-span"]
    assert cell("A1-gates", "contained", "removal")["misses on"] == "multiply, lighten, darken, exclusion, hue-hsv"


def test_every_expectation_that_is_not_supported_is_named():
    claims = [row for name in ("M2", "M3", "M4", "M5", "A2", "A3") for row in rows(f"{name}-claims")]
    failed = [row for row in claims if row["verdict"] != "supported"]
    assert [row["claim"] for row in failed if not has_row(row["claim"], quoted(row), {row["verdict"]})] == []


def test_the_numbers_that_have_no_interval_are_the_snapshots():
    findings, pull = text("docs/findings.md"), cell("F3-pull", "handover", "all", "4")
    assert f"{float(cell('M1-hidden', 'any')['hidden']) * 100:.0f}% of labelled visits" in findings
    assert f"took {float(pull['in training']):.3f} of the pull" in findings
    assert f"estimate of {float(pull['estimate']):.3f}" in findings
    grades = cell("A2-grades", "upright")
    assert (
        "{under the gate} of its {seeds} runs are under the gate, and the lowest has {lowest grade}".format_map(grades)
        in findings
    )
    for at in ("upright", "grade"), ("upright", "removal"), ("prompt-span", "removal"):
        assert f"with {cell('A1-gates', *at)['mean']}" in findings
    (needed,) = (row["seeds to resolve"] for row in rows("F1-claims") if "prompt-span" in row["claim"])
    assert f"about {needed} seeds" in findings


def test_the_readmes_figure_has_the_snapshots_values():
    marks = re.findall(r">([✓✗]) (−?[\d.]+)<", (paths.ROOT / "docs/gates.svg").read_text(encoding="utf-8"))
    assert marks == [
        ("✓" if row["passed"] == "yes" else "✗", row["mean"].replace("-", "−")) for row in rows("A1-gates")
    ]


def test_the_reference_has_every_public_name():
    reference = text("docs/python.md") + text("docs/helpers.md")
    assert [name for name in dir(op1lean_core) if not re.search(rf"\b{name}\b", reference)] == []


def test_every_link_in_the_docs_leads_to_a_file_and_a_heading():
    for page in [paths.ROOT / "README.md", paths.ROOT / "CHANGELOG.md", *(paths.ROOT / "docs").glob("*.md")]:
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = (page.parent / file if file else page).read_text(encoding="utf-8")
            slugs = [
                re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in re.findall(r"(?m)^#+ (.*)", target)
            ]
            assert not heading or heading in slugs, (page.name, heading)
