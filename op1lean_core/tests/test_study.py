"""A user's study: what `op1lean new` writes, how it is found, and how its mistakes are reported."""

from dataclasses import replace

import pytest

from op1lean_core import load_study, open_store, value
from op1lean_core.tests.helpers import bundled_run, contents, copy_runs, failed, op1lean, relabelled, save_run


@pytest.fixture
def project(cli, tmp_path, monkeypatch):
    """A new study, as the working folder, with handover-tied's weights standing in for five runs of its arm."""
    folder = tmp_path / "My Study é"
    assert cli("new", folder)[0] == 0
    for seed in range(5):
        run = relabelled(bundled_run(f"handover-tied-s{seed}"), "my-arm", seed, readout="own", anti=(2.5, 1.0))
        save_run(folder / "runs", replace(run, weights=run.weights | {"readout": run.weights["embedding"]}))
    monkeypatch.chdir(folder)
    return folder


def edit(project, old, new):
    source = (project / "study.py").read_text(encoding="utf-8")
    assert old in source
    (project / "study.py").write_text(source.replace(old, new), encoding="utf-8")
    return source[: source.index(old)].count("\n") + 1


def test_the_new_study_is_short_and_never_replaces_a_file(cli, project):
    assert len((project / "study.py").read_text(encoding="utf-8").splitlines()) <= 40
    before = contents(project)
    assert (cli("new", project)[0], contents(project)) == (2, before)


def test_its_arm_is_paired_with_the_bundled_handover_from_any_folder_of_the_project(cli, project, monkeypatch):
    monkeypatch.chdir(project / "runs")
    status, output = cli("show", "Q1-claims")
    assert (status, "# Q1-claims: Expectations" in output, "| supported" in output) == (0, True, True)
    assert "| my-arm " in cli("compare", "E3-gap", "--baseline", "handover")[1]
    assert value("Q1-lean", open_store(study=project / "study.py"), "handover", "red") > 0.9


def test_a_change_in_its_code_or_its_runs_is_drift(project):
    assert op1lean("check", "--force-regen", cwd=project).returncode == 1
    result = op1lean("check", cwd=project)
    assert (result.returncode, "lean less” is supported" in result.stdout) == (0, True)
    edit(project, "alpha[RED].mean()", "alpha[RED].min()")
    save_run(project / "runs", relabelled(bundled_run("contained-s0"), "other"))
    result = op1lean("check", "-rf", cwd=project)
    assert failed(result) == {"Q1-lean", "runs", "runs-conditions", "test_index[my-study]"}
    assert "other-s0.safetensors (added)" in result.stdout


def test_its_own_runs_of_a_condition_are_read_in_place_of_the_extended_studys(project):
    copy_runs(project / "runs", "handover-s3")
    store = open_store(study="study.py")
    assert (len(store.conditions["handover"]), len(store.conditions["control"])) == (1, 5)


def test_conditions_can_come_from_a_loop_and_observations_from_another_file(project):
    (project / "second_question.py").write_text(
        "from op1lean_core import Observation\nQ2 = Observation('Q2', 'Seeds', '?')\n"
        "seed = Q2.seed_table('seed', 'Seed', '', 'the seed')(lambda run: run.seed)"
    )
    edit(project, "\nQ1 = ", "from op1lean_core import condition\nfrom second_question import Q2\nQ1 = ")
    edit(project, "[Q1]", "[Q1, Q2]")
    edit(project, '"conditions.toml"', '[condition(f"tau-{tau}", "contained", tau=tau) for tau in (0.03, 0.3)]')
    study = load_study("study.py")
    assert [(entry.tau, entry.crops) for entry in study.conditions.values()] == [
        (0.03, "with-evidence"),
        (0.3, "with-evidence"),
    ]
    assert "Q2-seed" in [table.name for table in study.tables()]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("def draw(plot: Plot)", "def draw(plot: Plot", "SyntaxError"),
        ("Observation, Plot", "Observaton, Plot", "ImportError: cannot import name 'Observaton'"),
        ("alpha[-1, :, 0]", "alpha[9, :, 0]", "IndexError"),
        ("run.read(COLOR_NAMES)", 'run.read(["red"])', "There is no word 'red'"),
        ('"α", ["colors"])', '"α", ["colors", "more"])', "is named by condition, colors, more|has the axes"),
        ('"my-arm", "non-red"', '"my-arm", "nonred"', "There is no colors 'nonred'. Did you mean non-red"),
        ('baseline="handover"', 'baseline="handovr"', "There is no condition 'handovr'"),
        ("rule=below(0)", "rule=0", "must be a region"),
        ("plot.intervals(lean,", 'plot.intervals(lean, {"x": ["blue"]},', "There is no colors 'blue'"),
    ],
)
def test_a_mistake_is_reported_at_the_users_file_and_line(cli, project, old, new, cause):
    line = edit(project, old, new)
    status, output = cli("report")
    assert (status, output.count("\n")) == (2, 1)
    assert any(part in output for part in cause.split("|"))
    assert f"study.py:{line}:" in output or ("|" in cause and "study.py:" in output)


@pytest.mark.parametrize(("old", "new", "status"), [("alpha[-1, :, 0]", "alpha[9, :, 0]", 1), ("[Q1]", "[Q2]", 4)])
def test_the_checks_report_it_there_too_with_no_traceback(project, old, new, status):
    line = edit(project, old, new)
    result = op1lean("check", "--force-regen", cwd=project)
    assert (result.returncode, f"study.py:{line}:" in result.stdout, "op1lean_core/" in result.stdout) == (
        status,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--study", "mechanisms"), "Did you mean mechanism"),
        (("--study", "other.py"), "no such study file"),
        (("--study", "study.py", "--followups"), "can't go with --study"),
        (("M2",), "Add --study=mechanism"),
    ],
)
def test_a_wrong_study_is_refused(cli, project, words, cause):
    status, output = cli("show", *words)
    assert (status, cause in output) == (2, True)


def test_a_misspelt_setting_never_falls_back_on_the_report(cli, project):
    (project / "pyproject.toml").write_text('[tool.op1lean]\nstudies = "study.py"')
    assert "takes one key" in cli("show")[1]
