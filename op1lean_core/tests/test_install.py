"""An installed op1lean needs no checkout."""

import os
import re
import shutil
import sys
from functools import cache

import pytest

from op1lean_core import paths
from op1lean_core.tests.helpers import call, contents

PIP = (sys.executable, "-m", "pip", "--quiet")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in "op1lean_core", "checks", "fixtures":
        shutil.copytree(paths.ROOT / name, folder / name)
    for name in "conftest.py", "pyproject.toml", "README.md", ".gitignore", ".gitattributes":
        shutil.copy(paths.ROOT / name, folder)
    for words in ["init"], ["add", "."], ["commit", "-m", "All"]:
        assert (
            call("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words, cwd=folder).returncode == 0
        )
    return folder


@pytest.fixture(scope="module")
def installed(repository, tmp_path_factory):
    """A function that gives the folder of an install from a wheel or from git."""

    @cache
    def install(source):
        folder, requirement = tmp_path_factory.mktemp(source), f"git+{repository.as_uri()}"
        if source == "wheel":
            assert call(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, repository).returncode == 0
            (requirement,) = folder.glob("*.whl")
            assert requirement.stat().st_size < 100 * 2**20
        result = call(*PIP, "install", "--no-deps", "--no-compile", "--target", folder / "site é", requirement)
        assert result.returncode == 0, result.stdout
        return folder / "site é"

    return install


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_check_runs_from_another_folder_and_leaves_the_install_as_it_was(installed, tmp_path, source):
    target, elsewhere = installed(source), tmp_path / "elsewhere"
    assert not (target / "op1lean_core/tests").exists()

    elsewhere.mkdir()
    (elsewhere / "conftest.py").write_text("raise SystemExit('a project of the user, which must not be loaded')")
    before = contents(target)
    where = {"cwd": elsewhere, "env": {"PYTHONPATH": str(target), "PYTHONDONTWRITEBYTECODE": "1"}}
    command = target / "bin" / ("op1lean.exe" if os.name == "nt" else "op1lean")
    result = call(command, "check", "-k", "E3" if source == "git" else "E3 or E6 or unit_length", **where)
    assert result.returncode == 0, result.stdout
    assert f"store: {target / 'op1lean_core/bundle/fixtures/runs'}" in result.stdout
    assert contents(target) == before
    assert (target / "op1lean_core/py.typed").is_file()


def test_the_tutorials_commands_lead_from_a_plan_to_a_verdict_in_ci(installed, tmp_path):
    target = installed("wheel")
    blocks = re.findall(r"```sh\n(.*?)```", (paths.ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), re.DOTALL)
    env = {"PYTHONPATH": str(target), "PATH": os.pathsep.join([str(target / "bin"), os.environ["PATH"]])}
    env |= {"PYTHONDONTWRITEBYTECODE": "1", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
    before = contents(target)
    result = call("bash", "-e", "-c", "".join(blocks), cwd=tmp_path, env=env)
    assert result.returncode == 0, result.stdout
    assert "lean less” is " in (tmp_path / "summary.md").read_text(encoding="utf-8")
    claims = (tmp_path / "my-study/snapshots/Q1-claims.md").read_text(encoding="utf-8")
    assert ("cannot check" in claims, "| before the runs " in claims) == (False, True)
    assert "| cannot check | before the runs" in result.stdout
    assert (tmp_path / "my-study/runs/my-term-s0.safetensors").is_file()
    assert 'id="figure-Q1-lean"' in (tmp_path / "my-study/report.html").read_text(encoding="utf-8")
    assert contents(target) == before

    study = tmp_path / "my-study/study.py"
    study.write_text(study.read_text(encoding="utf-8").replace("alpha[-1,", "alpha[9,"), encoding="utf-8")
    result = call("bash", "-c", "op1lean check", cwd=study.parent, env=env)
    assert (result.returncode, bool(re.search(rf"{re.escape(str(study))}:\d+: IndexError", result.stdout))) == (1, True)
