"""What the page and the findings say of any store, and tables for a paper."""

import html
import re
import shutil

import pytest

from op1lean_core import TEXT, Table, load_study, open_store, value
from op1lean_core.analysis import findings
from op1lean_core.analysis.grids import Grid
from op1lean_core.report.latex import latex
from op1lean_core.report.latex_text import escaped
from op1lean_core.tests.helpers import bundled_run, call, relabelled, save_run, store_of, with_steps


def test_the_page_of_one_unknown_run_has_every_table_says_what_is_missing_and_keeps_names_as_text(cli, tmp_path):
    save_run(tmp_path, relabelled(bundled_run("control-s0"), "mine")).rename(tmp_path / "a&lt;b'.safetensors")
    assert cli("report", "--store", tmp_path, "--followups", "--out", tmp_path / "out/page.html")[0] == 0
    page = (tmp_path / "out/page.html").read_text(encoding="utf-8")
    names = {table.name for study in load_study("followups").lineage for table in study.tables()}
    assert set(re.findall(r'id="table-(.*?)"', page)) == names
    assert "a&amp;lt;b&#39;.safetensors" in page
    assert ">nan<" not in page
    assert all(target.startswith(("#", "data:")) for target in re.findall(r'(?:src|href)="(.*?)"', page))
    for words in "can't say whether the report holds", "has no control, handover-tied", "but with anchor_weight = 0.0":
        assert words in html.unescape(page)


STORES = {
    "another concept": lambda: ["difference-s0"],
    "trials": lambda: [
        "handover-s2",
        *(with_steps(bundled_run(f"{n}-s0"), 5) for n in ("contained", "whole", "skip-cut")),
    ],
    "other recipes": lambda: [
        relabelled(bundled_run("control-s0"), "handover"),
        relabelled(bundled_run("postfix-s0"), "contained"),
    ],
}


@pytest.mark.parametrize("kind", STORES)
def test_every_finding_is_a_sentence_on_any_store_and_claims_no_bundled_result(kind):
    store = store_of(*STORES[kind]())
    for study in load_study("adoption").lineage:
        said = [*findings.answer(study, store), *(findings.finding(study, each, store) for each in study.observations)]
        assert all(sentence.endswith(".") for sentence in said)
        assert not re.search(r"removes the lean|would be adopted|\bnan\b|None|[1-9] (is|are) supported", " ".join(said))


def test_on_two_runs_no_finding_answers_what_takes_five(three):
    for study in load_study("followups").lineage:
        for each in study.observations:
            if each.name not in (
                "scope",
                "E4",
                "E7",
                "runs",
            ):  # These ask how much, and get a number with its interval.
                assert findings.finding(study, each, three).startswith("These runs can't"), each.name


def test_a_finding_quotes_the_stores_own_table(three):
    study = load_study("report")
    lean = value("E1-depth", three, "handover-slot", 4)
    assert f"{lean:.2f} on handover-slot" in findings.finding(study, study.observations[1], three)


def test_a_description_is_used_only_for_the_recipe_that_it_describes(recorded):
    assert open_store(recorded).describe("handover").startswith("The standard recipe: any")
    assert (
        store_of(relabelled(bundled_run("handover-s0"), "handover", tau=0.2))
        .describe("handover")
        .endswith("tau = 0.2.")
    )


AWKWARD = r"[a] *b* 50% a_b #1 $x$ {y} ~ ^ \input{z} <|> -- & é ᾱ ⏎ 日"


def test_latex_keeps_text_as_text():
    table = Table("T", AWKWARD, AWKWARD, ("name",), {"x": 2, "note": TEXT}, list)
    written = latex(table, Grid(table.labels, table.columns, [{"name": AWKWARD, "x": -0.5}]))
    assert written.isascii()
    assert r"50\% a\_b \#1 \$x\$ \{y\}" in written
    assert "U+" not in escaped("≠ ∈ ∞ µ ° Ω")
    assert (r"\input" in written, "& $-$0.50 \\\\" in written) == (False, True)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_booktabs_alone_and_every_table_fits_the_page(cli, small, tmp_path):
    (small / "handover-s0.safetensors").rename(small / "[a] 50% a_b #1 $x$ {y} ~ ^ & é 日.safetensors")
    where = ("--followups", "--store", small, "--format", "latex")
    names = [each.name for study in load_study("followups").lineage for each in study.observations]
    compared = cli("compare", "E1-depth", "--baseline", "handover-slot", *where)[1]
    tables = (cli("show", *names, *where)[1] + compared).replace("\\end{table}", "\\end{table}\\clearpage")
    assert re.search(r"handover & 2 & 0\.\d+ \(\S+ to \S+\) & ", cli("show", "E1-depth", *where)[1])
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, encoding="ascii")
    result = call("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex", cwd=tmp_path)
    assert result.returncode == 0, result.stdout[-2000:]
    assert re.findall(r"Overfull .*|Float too large.*", result.stdout) == []
