"""Files that hold a command's expected output, for people to read."""

import difflib
import os

import pytest

from support.files import ROOT

FOLDER = ROOT / "tests/fixtures/golden"
RECORD = "TALOS_TENANTS_RECORD_GOLDEN"


def changed_lines(expected, actual, name):
    lines = difflib.unified_diff(expected.splitlines(True), actual.splitlines(True), name, "now")
    return "".join(lines)


def assert_matches_golden(path, actual):
    if os.environ.get(RECORD):
        path.write_text(actual)
        # Or a variable that was left set would make every output right.
        pytest.fail(f"recorded {path.name}. Read `git diff`, and run again without {RECORD}.", pytrace=False)
    expected = path.read_text() if path.exists() else ""
    if actual != expected:
        difference = changed_lines(expected, actual, path.name)
        test = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        update = f"{RECORD}=1 .venv/bin/pytest '{test}'"
        pytest.fail(f"{difference}\nIf this change is meant, run: {update}", pytrace=False)
