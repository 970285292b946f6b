"""The library as a released commit had it."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from support.files import ROOT

FORMAT_1 = "dd6a484"


def _from_history(commit, *arguments):
    result = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=False)
    if result.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"needs the commit {commit} in the clone's history"
        )
    return result.stdout


def released_file(path, commit=FORMAT_1):
    return _from_history(commit, "show", f"{commit}:{path}").decode()


@contextmanager
def released(project, commit=FORMAT_1):
    """Inside, the project's `pulumi` runs that commit's program."""
    archive = _from_history(commit, "archive", commit, "components")
    (folder := project.root / commit).mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    current, project.env = project.env, {**project.env, "PYTHONPATH": str(folder / "components")}
    try:
        yield
    finally:
        project.env = current
