"""An installed op1lean needs no checkout."""

import os
import shutil
import sys

import pytest

from op1lean_core import paths
from op1lean_core.tests.helpers import call, contents

pytestmark = pytest.mark.install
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


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_check_runs_from_another_folder_and_leaves_the_install_as_it_was(repository, tmp_path, source):
    target, elsewhere = tmp_path / "site é", tmp_path / "elsewhere"
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        assert call(*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository).returncode == 0
        (requirement,) = tmp_path.glob("*.whl")
    result = call(*PIP, "install", "--no-deps", "--no-compile", "--target", target, requirement)
    assert result.returncode == 0, result.stdout
    assert not (target / "op1lean_core/tests").exists()

    elsewhere.mkdir()
    (elsewhere / "conftest.py").write_text("raise SystemExit('a project of the user, which must not be loaded')")
    installed = contents(target)
    where = {"cwd": elsewhere, "env": {"PYTHONPATH": str(target), "PYTHONDONTWRITEBYTECODE": "1"}}
    command = target / "bin" / ("op1lean.exe" if os.name == "nt" else "op1lean")
    result = call(command, "check", *(["-k", "E3"] if source == "git" else []), **where)
    assert result.returncode == 0, result.stdout
    assert f"store: {target / 'op1lean_core/bundle/fixtures/runs'}" in result.stdout
    assert contents(target) == installed
    assert (target / "op1lean_core/report/page.html.j2").is_file()
