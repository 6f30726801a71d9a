"""Runs of the real checks that must be red, and what they must say."""

import importlib
import re
import shutil

import numpy as np
import pytest

from op1lean_core import InputError
from op1lean_core.report import artifacts
from op1lean_core.report.summary import add_to_job_summary
from op1lean_core.tests.helpers import (
    FORMAT_2,
    RELEASED,
    bundled_run,
    contents,
    copy_runs,
    failed,
    op1lean,
    run_checks,
    save_run,
    with_weights,
)


def test_one_changed_weight_names_the_run_then_the_cells_then_the_command(small, tmp_path):
    run = bundled_run("handover-s1")
    (readout := run.weights["readout"].copy())[2, 0] += 0.25
    save_run(small, with_weights(run, {"readout": readout}))
    before, page = contents(small), tmp_path / "summary.md"
    result = run_checks(small, "-k", "E3 or [runs]", env={"GITHUB_STEP_SUMMARY": str(page)})
    assert result.returncode == 1
    assert {"runs", "E3-groups", "E3-gap"} <= failed(result)
    story = (
        r"Runs that changed: handover-s1\.safetensors \(changed\)\n.*E3-groups\.md:\n"
        r" *handover, readout, = \| mean: old 0\.\d{3}, new 0\.\d{3}, change \+0\.12\d\n(.*\n)+?"
        r" *To accept: pytest checks .--store=.*my runs é. --force-regen"
    )
    assert re.search(story, result.stdout)
    assert re.search(story, page.read_text(encoding="utf-8"))
    assert "Traceback" not in result.stdout
    assert contents(small) == before


def test_added_removed_and_swapped_runs_are_named(small):
    copy_runs(small, "control-s0")
    (small / "handover-slot-s0.safetensors").unlink()
    first, second = (small / f"handover-s{seed}.safetensors" for seed in (0, 1))
    content = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(content)
    result = run_checks(small, "-k", "[runs]")
    assert result.returncode == 1
    for label, change in {"control-s0": "added", "handover-slot-s0": "removed"}.items():
        assert f"{label}.safetensors ({change})" in result.stdout
    assert "handover-s0.safetensors | label: old handover-s0, new handover-s1" in result.stdout
    assert "handover-s1.safetensors | label: old handover-s1, new handover-s0" in result.stdout


def test_spoiled_snapshots_fail_until_they_are_regenerated_on_purpose(small):
    snapshots = small / "snapshots"
    good = contents(snapshots)
    (snapshots / "E1-depth.md").write_bytes(good["E1-depth.md"].replace(b"| 0.", b"| 1.", 1))
    (snapshots / "E1-claims.md").unlink()
    (snapshots / "E3-gap.md").write_bytes(b"")
    (snapshots / "README.md").write_bytes(good["README.md"].replace(b"E1", b"E9"))
    (snapshots / "E8-old.md").write_bytes(good["E3-gap.md"])
    spoiled = contents(snapshots)
    for _ in range(2):
        result = run_checks(small, "-k", "E1 or E3 or index or belongs")
        expected = {"E1-depth", "E1-claims", "E3-gap", "test_index[report]", "test_every_snapshot_belongs_to_a_table"}
        assert (result.returncode, failed(result)) == (1, expected)
        assert "E8-old.md belongs to no table" in result.stdout
        assert contents(snapshots) == spoiled

    assert failed(run_checks(small, "--force-regen", "-k", "E1")) == {"E1-depth", "E1-claims"}
    assert contents(snapshots) == spoiled | {name: good[name] for name in ("E1-depth.md", "E1-claims.md")}


@pytest.mark.parametrize(
    ("option", "through_environment"), [("--force-regen", False), ("--regen-all", True), ("--regen-from=.", True)]
)
def test_regenerating_is_refused_in_ci(small, option, through_environment):
    (small / "snapshots/E3-gap.md").unlink()
    before = contents(small)
    options, addopts = ([], option) if through_environment else ([option], "")
    result = run_checks(small, *options, env={"CI": "true", "PYTEST_ADDOPTS": addopts})
    assert (result.returncode, "CI is set" in result.stdout) == (4, True)
    assert contents(small) == before


def test_a_statistic_that_is_not_finite_fails_even_while_regenerating(small):
    run = bundled_run("handover-s1")
    save_run(small, with_weights(run, {"s_z": np.array([3e38], np.float32)}))
    before = contents(small)
    result = run_checks(small, "--regen-all", "-k", "E4")
    assert result.returncode == 1
    assert "E4-log-odds: handover, op1, mean = nan, but should be finite" in result.stdout
    assert contents(small) == before


@pytest.mark.parametrize(
    ("folder", "options"),
    [(".", ()), (".", ("-n", "2")), ("followups", ("--followups",))],
    ids=["serial", "xdist", "followups"],
)
def test_an_unusable_store_is_reported_once(small, tmp_path, folder, options):
    (small / folder).mkdir(exist_ok=True)
    (small / folder / "handover-s0.safetensors").write_bytes(b"")
    page = tmp_path / "summary.md"
    result = run_checks(small, *options, env={"GITHUB_STEP_SUMMARY": str(page)})
    assert result.returncode == 4
    for text in result.stdout, page.read_text(encoding="utf-8"):
        assert text.count("handover-s0.safetensors: is empty") == 1
        assert "Traceback" not in text


def test_a_first_run_says_how_to_record_and_writes_nothing(tmp_path):
    store = copy_runs(tmp_path / "runs", "control-s0")
    result = op1lean("check", "--store=runs", cwd=tmp_path, env={"GITHUB_STEP_SUMMARY": "summary.md"})
    assert result.returncode == 1
    for text in result.stdout, (tmp_path / "summary.md").read_text(encoding="utf-8"):
        assert text.count("op1lean check --store=runs --force-regen") == 1
    assert list(contents(store)) == ["control-s0.safetensors"]


def test_a_users_ci_keeps_the_obtained_snapshots_and_can_apply_them(small, tmp_path):
    good = contents(small)
    (small / "snapshots/E3-gap.md").unlink()
    (small / "snapshots/E3-groups.md").write_bytes(b"stale\r\nas on Windows\r\n")
    check = ("check", f"--store={small.name}")
    result = op1lean(*check, "-k", "E3", "--regression-artifacts=obtained/mine", cwd=tmp_path, env={"CI": "true"})
    assert result.returncode == 1
    (small / "snapshots/E3-groups.md").write_bytes(b"stale\nas on Windows\n")
    assert op1lean(*check, "--regen-from=obtained", cwd=tmp_path).returncode == 0
    assert contents(small) == good


@pytest.mark.parametrize("released", [RELEASED, FORMAT_2], ids=lambda path: path.name)
def test_an_earlier_releases_snapshots_keep_their_numbers_and_fail_with_the_upgrade_step(tmp_path, released):
    store, some = shutil.copytree(released, tmp_path / "runs"), ("-k", "index or [runs] or E3 or belongs")
    result = run_checks(store, *some)
    assert (result.returncode, failed(result) - {"E3-claims"}) == (1, {"runs", "test_index[report]"})
    assert result.stdout.count("To upgrade, accept them once.\nTo accept: pytest checks") >= len(failed(result))
    assert "Runs that changed: none" in result.stdout
    assert run_checks(store, *some, "--regen-all").returncode == 0
    assert contents(store)["snapshots/E3-gap.md"] == contents(released)["snapshots/E3-gap.md"]


def test_without_the_private_class_of_pytest_regressions_only_regen_from_is_lost(monkeypatch, tmp_path):
    monkeypatch.delattr("pytest_regressions._artifacts._Candidate")
    importlib.reload(artifacts)
    with pytest.raises(InputError, match="--regen-from needs"):
        artifacts.match_line_endings(tmp_path, [tmp_path])


def test_the_job_summary_stays_under_a_mebibyte(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(page := tmp_path / "summary.md"))
    for _ in range(3):
        add_to_job_summary([("A failure", "α" * 20_000)] * 40)
    assert page.stat().st_size < 2**20
    assert page.read_text(encoding="utf-8").count("The rest is cut") == 1
