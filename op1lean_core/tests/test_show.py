"""`op1lean show`, and the same tables in Python."""

import csv
import io
import json
import sys

import pandas as pd
import pytest

from op1lean_core import table
from op1lean_core.errors import InputError
from op1lean_core.observations.registry import tables
from op1lean_core.tests.helpers import call


def test_markdown_is_the_snapshot(cli, recorded):
    expected = (recorded / "snapshots/E3-gap.md").read_text(encoding="utf-8")
    assert cli("show", "e3-gap", "--store", recorded) == (0, expected)


def test_no_name_lists_the_tables_and_followups_only_on_request(cli):
    assert [line.split()[0] for line in cli("show")[1].splitlines()] == [found.name for found in tables(False)]
    assert "F2-curves" in cli("show", "--followups")[1]
    assert cli("show", "F2") == (2, "op1lean: F2 is a follow-up. Add --followups.\n")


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
    assert not any(table(found.name, three).isna().any(axis=None) for found in tables(True))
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
