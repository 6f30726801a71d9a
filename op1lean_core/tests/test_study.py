"""A user's study: what `op1lean new` writes, how it is found, and how its mistakes are reported."""

import re
import shutil
import sys
from types import SimpleNamespace

import pytest

from op1lean_core import load_study, open_store, scaffold, table, value
from op1lean_core.tests.helpers import bundled_run, contents, copy_runs, edit, failed, op1lean, relabelled, save_run


def test_the_new_study_is_short_and_never_replaces_a_file(cli, project):
    assert len((project / "study.py").read_text(encoding="utf-8").splitlines()) <= 40
    edit(project, "[Q1]", "[Q1,]")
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


def test_its_own_runs_of_a_condition_are_read_in_place_of_the_extended_studys(cli, project):
    copy_runs(project / "runs", "handover-s3")
    store = open_store(study="study.py")
    assert (len(store.conditions["handover"]), len(store.conditions["control"])) == (1, 5)
    for words in ("show", "Q1-claims"), ("show", "runs-conditions"), ("compare", "Q1", "--baseline", "handover"):
        assert "leaves out the extended study's 20 runs of handover" in cli(*words)[1]


def test_a_seed_table_can_cover_only_some_conditions(project):
    edit(project, '["colors"])', '["colors"], only="my-arm")')
    assert set(table("Q1-lean", open_store(study="study.py"))["condition"]) == {"my-arm"}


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
    assert "Q2-seed" in [each.name for each in study.tables()]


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
        ("# Each run", 'Q1.differences("less", lean, "handvoer")  # Each run', "Did you mean handover"),
        ("# Each run", 'Q2 = Observation("Q2", "Forgotten", "?")  # Each run', "Q2 is not in the study's list"),
        ('"control", "handover"', '"contrl", "handover"', "Did you mean control"),
        ('"α", ["colors"])', '"α", ["colors"], only=["my-arm", "handvoer"])', "Did you mean handover"),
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


def test_the_nearest_file_that_names_a_study_decides(cli, project, monkeypatch):
    (project / "runs/pyproject.toml").write_text('[project]\ndependencies = ["op1lean"]')
    monkeypatch.chdir(project / "runs")
    assert "Q1-lean" in cli("show")[1]


@pytest.mark.parametrize("late", ["Q1.differences('late', lean, 'handover')", "Q1.figure(lean, '', 'late')(draw)"])
def test_what_is_declared_below_the_study_is_an_error(cli, project, late):
    source = (project / "study.py").read_text(encoding="utf-8")
    (project / "study.py").write_text(source + late, encoding="utf-8")
    status, output = cli("show")
    assert (status, f"study.py:{len(source.splitlines()) + 1}: this is added to Q1 after" in output) == (2, True)


ENDINGS = ["__import__('sys').exit()", "__import__('os')._exit(0)"]
ENDINGS += [f"__import__('pytest').{call}" for call in ("skip('x')", "xfail('x')", "exit('x', returncode=0)")]


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("before", ["Q1 = Observation", "alpha = run.read", "plot.intervals"])
def test_no_code_of_a_study_ends_a_command_quietly(cli, project, before, ending):
    line = edit(project, before, f"{ending}; {before}")
    status, output = cli("report")
    assert (status, f"study.py:{line}: " in output) == (2, True)


@pytest.mark.parametrize(("before", "ending", "status"), [("Q1 = Obs", ENDINGS[0], 4), ("alpha = run", ENDINGS[2], 1)])
def test_nor_does_it_pass_or_skip_a_check(project, before, ending, status):
    edit(project, before, f"{ending}; {before}")
    result = op1lean("check", "--regen-all", cwd=project)
    assert (result.returncode, "skipped" in result.stdout) == (status, False)


USES_A_HELPER = """
import helpers
from op1lean_core import *

Q = Observation("{name}", "", "")

@Q.table("x", "", "", ["when"], {{"x": 0}})
def x(store):
    from parts.more import VALUE
    return [{{"when": "at the top", "x": helpers.VALUE}}, {{"when": "inside", "x": VALUE}}]

study = Study("{name}", "", "", [Q], extends={extends})
"""


def test_each_study_imports_its_own_files_as_they_are_now(three, tmp_path):
    def write(name, number, extends):
        (tmp_path / name / "parts").mkdir(parents=True, exist_ok=True)
        (tmp_path / name / "study.py").write_text(USES_A_HELPER.format(name=name, extends=extends))
        for file in "helpers.py", "parts/more.py":
            (tmp_path / name / file).write_text(f"VALUE = {number}")

    write("b", 2, 'load_study("../a/study.py")')
    for number in 1, 3:
        write("a", number, None)
        b, a = load_study(tmp_path / "b/study.py").lineage
        assert [[row["x"] for row in each.tables()[0].grid(three).rows] for each in (a, b)] == [[number] * 2, [2, 2]]
    assert not {"helpers", "parts"} & sys.modules.keys()


def test_a_second_study_in_the_folder_never_replaces_the_firsts_snapshots(project):
    op1lean("check", "--force-regen", cwd=project)
    before = contents(project / "snapshots")
    shutil.copy(project / "study.py", project / "second.py")
    result = op1lean("check", "--study=second.py", "--force-regen", cwd=project)
    assert (result.returncode, "another study, my-study in study.py" in result.stdout) == (4, True)
    assert contents(project / "snapshots") == before


def test_the_page_has_the_setting_and_only_the_conditions_that_its_tables_read(cli, project):
    edit(
        project,
        "    alpha = run",
        '    if run.condition.name not in ("my-arm", "handover"): return {}\n    alpha = run',
    )
    assert cli("report")[0] == 0
    page = (project / "report.html").read_text(encoding="utf-8")
    conditions = page[page.index("<h2>The conditions") :].partition("</dl>")[0]
    assert re.findall(r"<dt .*?>(\S+) <small>", conditions) == ["handover", "my-arm"]
    assert page.index("cf00 mix c00f") < page.index("a lean of 0.5") < page.index("lean less")


def test_the_workflow_installs_from_where_this_op1lean_came_with_no_password_and_no_variable(
    cli, tmp_path, monkeypatch
):
    origin = '{"url": "https://me:secret@example.org/lab/op1lean", "vcs_info": {"commit_id": "abc"}}'
    monkeypatch.setattr(scaffold, "distribution", lambda name: SimpleNamespace(read_text=lambda file: origin))
    assert cli("new", tmp_path)[0] == 0
    workflow = (tmp_path / ".github/workflows/checks.yml").read_text()
    assert ('"git+https://example.org/lab/op1lean@abc"' in workflow, "vars." in workflow) == (True, False)
