"""Runs of the real checks that must be green."""

import codecs

import pytest

from op1lean_core.tests.helpers import (
    TABLES_ONLY,
    bundled_run,
    copied_project,
    op1lean,
    relabelled,
    run_checks,
    save_run,
)


@pytest.mark.parametrize(("capability", "threads"), [("default", "1"), ("avx2", "3")])
def test_other_arithmetic_passes(recorded, capability, threads):
    result = run_checks(recorded, *TABLES_ONLY, env={"ATEN_CPU_CAPABILITY": capability, "OMP_NUM_THREADS": threads})
    assert result.returncode == 0, result.stdout


def test_files_as_windows_and_macos_leave_them_pass_from_another_folder(small, tmp_path):
    for path in (small / "snapshots").iterdir():
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    for name in ".DS_Store", "._handover-s0.safetensors", "README.md", "snapshots/._runs.md":
        (small / name).write_text("litter")
    for path in small.rglob("*.*"):
        path.chmod(0o444)
    result = op1lean("check", f"--store={small.name}", "-p", "no:cacheprovider", *TABLES_ONLY, cwd=tmp_path)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    "env",
    [
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""},
        {"PYTHONIOENCODING": "cp1252"},
    ],
    ids=["ascii", "cp1252"],
)
def test_a_narrow_console_passes_and_prints(small, env):
    result = run_checks(small, "-k", "E3 or E4", env=env)
    assert result.returncode == 0, result.stdout
    assert "e\\u2081's" in result.stdout
    assert "⏎" in op1lean("show", "E3", "--store", small, env=env).stdout


def test_two_workers_pass_and_give_the_whole_summary(recorded):
    result = run_checks(recorded, "-n", "2", *TABLES_ONLY)
    assert result.returncode == 0, result.stdout
    for part in "- E1: These runs", "- E3: These runs", "are inconclusive", "report: what differs", "can't say whether":
        assert part in result.stdout


def test_a_narrowed_run_summarises_only_what_ran(recorded):
    result = run_checks(recorded, "-k", "E3")
    assert "3 passed" in result.stdout
    assert "- E3: These runs" in result.stdout
    assert "- E1:" not in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 100


def test_one_run_of_an_unknown_condition_records_and_passes(tmp_path):
    switches = {"span": ("op2", "answer"), "skip_cut": True, "newline_mask": True, "crops": "with-evidence"}
    switches |= {"order": ("op", "op2", "op1", "=", "answer", "newline"), "late_bias": 1.0, "first_seed": 7}
    save_run(tmp_path, relabelled(bundled_run("handover-s0"), "été_2", **switches))
    options = ("--followups", f"--snapshots={tmp_path / 'tables'}", *TABLES_ONLY)
    assert run_checks(tmp_path, "--force-regen", *options).returncode == 1
    result = run_checks(tmp_path, *options)
    assert result.returncode == 0, result.stdout
    assert " – |" in (tmp_path / "tables/E1-depth.md").read_text(encoding="utf-8")


def test_a_slow_example_meets_no_deadline(recorded, tmp_path):
    slow = "import time, hypothesis as h\n@h.given(h.strategies.none())\ndef test_slow(x): time.sleep(0.5)\n"
    (copied_project(tmp_path) / "checks/properties/test_slow.py").write_text(slow)
    assert "1 passed" in run_checks(recorded, "-k", "test_slow", cwd=tmp_path).stdout


def test_ci_set_to_false_may_regenerate(small):
    (small / "snapshots/E3-gap.md").unlink()
    assert run_checks(small, "--regen-all", "-k", "E3-gap", env={"CI": "false"}).returncode == 0
    assert (small / "snapshots/E3-gap.md").exists()


def test_a_project_under_brackets_checks_a_store_named_with_a_space_inside_another_pytest_project(small, tmp_path):
    project = copied_project(tmp_path / "proj[1]")
    for folder in tmp_path, small:
        (folder / "conftest.py").write_text("raise SystemExit('not ours')")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    result = op1lean("check", "--store", small, "-k", "E3", cwd=tmp_path, env={"PYTHONPATH": str(project)})
    assert (result.returncode, "3 passed" in result.stdout) == (0, True), result.stdout
    assert "proj[1]" in result.stdout
