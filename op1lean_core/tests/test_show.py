"""`op1lean show`, and the same tables in Python."""

import csv
import io
import json
import sys

import pandas as pd
import pytest

from op1lean_core import load_study, open_store, table, value
from op1lean_core.errors import InputError
from op1lean_core.tests.helpers import call, copy_runs


def test_markdown_is_the_snapshot(cli, recorded):
    expected = (recorded / "snapshots/E3-gap.md").read_text(encoding="utf-8")
    assert cli("show", "e3-gap", "--store", recorded) == (0, expected)


def test_no_name_lists_the_tables_and_followups_only_on_request(cli):
    assert [line.split()[0] for line in cli("show")[1].splitlines()] == [
        found.name for found in load_study("report").tables()
    ]
    assert "F2-curves" in cli("show", "--followups")[1]
    assert cli("show", "F2") == (2, "op1lean: F2 belongs to another study than report. Add --followups.\n")


def test_csv_json_and_python_give_the_same_unrounded_frame(cli, three):
    frame = table("E1-depth", three)
    text = {form: cli("show", "E1-depth", "--store", three.path, "--format", form)[1] for form in ("csv", "json")}
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(text["csv"])), frame)
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(text["json"])["E1-depth"]), frame)
    assert (frame["value"] != frame["value"].round(6)).any()


def test_per_run_values_average_to_the_seed_means(three):
    means = table("E3-gap", three).query("statistic == 'mean'").set_index("condition")["value"]
    per_run = table("E3-gap", three, per_run=True)
    assert per_run.groupby("condition")["value"].mean().to_dict() == pytest.approx(means.to_dict())
    assert per_run["seed"].tolist() == [0, 0, 1]


def test_unsupported_cells_are_left_out_and_never_nan(three):
    names = [found.name for study in load_study("followups").lineage for found in study.tables()]
    assert not any(table(name, three).isna().any(axis=None) for name in names)
    assert set(table("E3-gap", three).query("condition == 'handover-slot'")["statistic"]) == {
        "seeds",
        "mean",
        "min",
        "max",
    }


def test_several_tables_make_one_csv_in_which_names_stay_text(cli, small):
    (small / "handover-s0.safetensors").rename(small / "=1+1.safetensors")
    rows = list(csv.DictReader(io.StringIO(cli("show", "runs", "E3-groups", "--store", small, "--format", "csv")[1])))
    assert "'=1+1.safetensors" in {row["file"] for row in rows if row["table"] == "runs"}
    assert "=" in {row["group"] for row in rows if row["table"] == "E3-groups"}


def test_a_misspelt_name_gets_the_near_matches(cli, three):
    status, output = cli("show", "E4-contributon")
    assert (status, "Did you mean E4-contribution" in output) == (2, True)
    with pytest.raises(InputError, match="Did you mean E1-depth"):
        table("E1-dept", three)


def test_the_command_line_starts_without_the_heavy_packages():
    script = "import sys, op1lean_core.cli; print({'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert call(sys.executable, "-c", script).stdout.strip() == "set()"


def test_counts_are_whole_numbers_in_csv(cli, three):
    assert "handover,seeds,2\n" in cli("show", "E3-gap", "--store", three.path, "--format", "csv")[1]


def test_with_followups_a_reports_table_has_the_arms_too(cli, small):
    copy_runs(small / "followups", "skip-cut-s0")
    assert "skip-cut" in cli("show", "E3-gap", "--store", small, "--followups")[1]
    assert "skip-cut" not in cli("show", "E3-gap", "--store", small)[1]
    assert "skip-cut" in set(table("F2-half-way", open_store(small))["condition"])


def test_a_table_without_runs_has_no_values_per_run(cli, three):
    status, output = cli("show", "E6-exposure", "--per-run", "--store", three.path)
    assert (status, "no values per run" in output) == (2, True)
    with pytest.raises(InputError, match="no values per run"):
        table("E5-correlation", three, per_run=True)


def test_value_gives_one_cell(three):
    row = table("E1-depth", three).query("condition == 'handover' and slice == 4").set_index("statistic")["value"]
    assert value("E1-depth", three, "handover", 4) == row["mean"]
    assert value("E1-depth", three, "handover", 4, "sd") == row["sd"]
    assert value("E7-visits", three, "whole") == pytest.approx(0.852833, abs=1e-6)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (("handover", 5), "There is no slice 5"),
        (("handovr", 4), "Did you mean handover"),
        (("control", 4), "the store has no control runs"),
        (("handover",), "is named by condition, slice"),
        (("handover-slot", 4, "sd"), "has no sd"),
        (("handover", 4, "median"), "no column of numbers 'median'"),
    ],
)
def test_value_raises_for_a_cell_that_is_not_there(three, labels, cause):
    with pytest.raises(InputError, match=cause):
        value("E1-depth", three, *labels)
