"""Install each dependency at its lower bound into a folder, for `tox -e oldest`. tox pins torch to its own."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
bounds = project["dependencies"] + project["optional-dependencies"]["distributed"]
pins = [bound.partition(",")[0].replace(">=", "==") for bound in bounds if not bound.startswith("torch")]
shutil.rmtree(sys.argv[1], ignore_errors=True)
pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-warn-conflicts"]
subprocess.run([*pip, "--target", sys.argv[1], *pins], check=True)
