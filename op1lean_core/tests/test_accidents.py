"""A call never checks something else than was meant, and never loses a file."""

import os
import shutil

import pytest
from typer.main import get_command

from op1lean_core.cli import app
from op1lean_core.tests.helpers import bundled_run, contents, copy_runs, op1lean, run_checks
from op1lean_core.tests.source_store import artifacts_of, publish


@pytest.mark.parametrize(("word", "meant"), [("runs", "--store=runs"), ("mechanism", "--study=mechanism")])
def test_a_bare_argument_is_refused_with_the_call_that_was_meant(tmp_path, word, meant):
    copy_runs(tmp_path / "runs", "control-s0")
    result = op1lean("check", word, "-q", cwd=tmp_path)
    assert (result.returncode, f"`op1lean check {meant}`" in result.stdout) == (4, True)


def test_an_option_given_twice_or_empty_is_refused(cli, recorded, small):
    assert "more than once" in cli("show", "E3", "--store", recorded, f"--store={small}")[1]
    assert cli("show", "E3", "--store=")[0] == 2
    result = run_checks(recorded, f"--store={small}")
    assert (result.returncode, "more than once" in result.stdout) == (4, True)


def test_the_summary_says_which_snapshots_were_not_checked(small):
    (small / "snapshots/followups").mkdir()
    (small / "snapshots/followups/F5-cost.md").write_text("stale")
    result = run_checks(small, "-k", "E3 or belongs")
    assert (result.returncode, "followups were not checked. Add --followups." in result.stdout) == (0, True)


@pytest.mark.parametrize("whose", ["pages that are no snapshots", "another study"])
def test_a_folder_that_is_not_ours_is_never_written_to(small, tmp_path, whose):
    docs, options = tmp_path / "docs", ()
    if whose == "another study":
        shutil.copytree(small / "snapshots", docs)
        options = ("--study=followups",)
    else:
        docs.mkdir()
        shutil.copytree(small / "snapshots", docs / "tables")
        shutil.copy(small / "snapshots/runs.md", docs)
        (docs / "README.md").write_text("# My project")
    before = contents(docs)
    result = run_checks(small, f"--snapshots={docs}", "--force-regen", *options)
    assert (result.returncode, whose in result.stdout, "Delete" in result.stdout) == (4, True, False)
    assert contents(docs) == before


@pytest.mark.parametrize(
    ("words", "out"),
    [
        (("report",), "handover-s0.safetensors"),
        (("report",), "new.safetensors"),
        (("report",), "snapshots/README.md"),
        (("report",), "snapshots"),
        (("figure", "E1-depth"), "mine.svg"),
        (("export",), "."),
    ],
)
def test_an_output_never_replaces_a_file_that_we_did_not_write(cli, small, words, out):
    (small / "mine.svg").write_text("<svg/>")
    (small / "metrics.json").write_text('{"source": "the original", "crop_patterns": {}}')
    before = contents(small)
    status, output = cli(*words, "--store", small, "--out", small / out)
    assert (status, output.count("\n"), contents(small) == before) == (2, 1, True)


@pytest.mark.skipif(os.name != "posix", reason="sets a POSIX limit")
@pytest.mark.parametrize(("words", "out"), [(("export",), "."), (("figure", "E1-depth"), "lean.png")])
def test_a_failed_write_leaves_the_old_output_whole(cli, recorded, tmp_path, words, out):
    import resource

    assert cli(*words, "--store", recorded, "--out", tmp_path / "out" / out)[0] == 0
    before, other = contents(tmp_path / "out"), copy_runs(tmp_path / "other", "control-s0")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        status, output = cli(*words, "--store", other, "--out", tmp_path / "out" / out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, f"{tmp_path / 'out'}" in output, contents(tmp_path / "out") == before) == (2, True, True)
    assert cli(*words, "--store", other, "--out", tmp_path / "out" / out)[0] == 0


def test_every_command_that_writes_can_be_run_twice(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    publish(tmp_path / "source", [artifacts_of(bundled_run("control-s0"))])
    commands = [
        "new .",
        "train --seeds 1 --steps 1",
        "report",
        *(f"figure Q1-lean --out lean.{form}" for form in ("svg", "png", "pdf")),
        "import source --store imported",
        "export --store imported --out exported",
    ]
    for command in commands:
        first, written = cli(*command.split()), contents(tmp_path)
        assert (first[0], cli(*command.split())[0]) == (0, 0), command
        assert {name for name, content in contents(tmp_path).items() if content != written[name]} == set()
    assert b"/Type3" not in written["lean.pdf"]
    assert [op1lean("check", "--force-regen", cwd=tmp_path).returncode for _ in range(2)] == [1, 0]
    assert {command.split()[0] for command in commands} | {"check", "show", "compare"} == set(get_command(app).commands)


def test_a_tilde_is_the_home_folder_in_every_option(cli, tmp_path, monkeypatch):
    home, work = tmp_path / "home", tmp_path / "work"
    copy_runs(home / "runs", "control-s0")
    (home / "c.toml").write_text("[control]\nruns = 1")
    work.mkdir()
    monkeypatch.chdir(work)
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(home))
    assert "already has" in cli("train", "--store=~/runs", "--conditions=~/c.toml")[1]
    assert cli("export", "--store=~/runs", "--out=~/out")[0] == cli("new", "~/study")[0] == 0
    result = op1lean("check", "--store=~/runs", "--snapshots=~/tables", "--regen-all", "-k", "E3-gap", cwd=work)
    assert result.returncode == 0
    assert {"out/arrays.npz", "study/study.py", "tables/E3-gap.md"} < contents(home).keys()
    assert not (work / "~").exists()


@pytest.mark.parametrize("words", [(), ("--study", "mechanism")])
def test_train_never_writes_to_a_bundled_folder_unasked(cli, words):
    status, output = cli("train", "--seeds", 30, *words)
    assert (status, "Name a folder for yours with --store" in output) == (2, True)


def test_a_figure_is_the_same_whatever_matplotlibs_settings_are(cli, recorded, tmp_path):
    (tmp_path / "matplotlibrc").write_text(
        "text.usetex: True\nfont.size: 30\naxes.facecolor: pink\nsavefig.bbox: tight"
    )
    env = {"MPLBACKEND": "module://matplotlib_inline.backend_inline", "MATPLOTLIBRC": str(tmp_path)}
    words = ("figure", "E1-depth", "--store", recorded, "--out")
    assert op1lean(*words, tmp_path / "theirs.svg", env=env).returncode == 0

    import matplotlib as mpl

    before = mpl.rcParams.copy()
    assert cli(*words, tmp_path / "ours.svg")[0] == 0
    assert dict.items(mpl.rcParams) == dict.items(before)
    assert (tmp_path / "theirs.svg").read_bytes() == (tmp_path / "ours.svg").read_bytes()
