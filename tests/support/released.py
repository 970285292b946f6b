"""The library as a released commit had it."""

import os
import subprocess
from contextlib import contextmanager

import pytest

from support.files import ROOT

FORMAT_1 = "dd6a484"


@contextmanager
def released(project, commit=FORMAT_1):
    """Inside, the project's `pulumi` runs that commit's program."""
    archive = subprocess.run(
        ["git", "archive", commit, "components"], cwd=ROOT, capture_output=True, check=False
    )
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"needs the commit {commit} in the clone's history"
        )
    (folder := project.root / commit).mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    current, project.env = project.env, {**project.env, "PYTHONPATH": str(folder / "components")}
    try:
        yield
    finally:
        project.env = current
