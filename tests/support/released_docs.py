"""The examples in the docs of the released commit."""

import os
import re
import subprocess

import pytest

from support.files import ROOT
from support.released import FORMAT_1


def released_program():
    """The program of docs/library.md."""
    command = ["git", "show", f"{FORMAT_1}:docs/library.md"]
    page = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if page.returncode:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"needs the commit {FORMAT_1} in the clone's history")
    (program,) = re.findall(r"^```python\n(.*?)^```$", page.stdout, re.M | re.S)
    return program
