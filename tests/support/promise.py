"""Fixtures that every later release must pass unchanged."""

import json

import pytest

from support.files import ROOT

FOLDER = ROOT / "tests/fixtures/promise"
STACKS = FOLDER / "stacks"


def recorded(name, record):
    """A missing fixture is written from `record()`, and its test fails that once."""
    if not (path := FOLDER / f"{name}.json").exists():
        path.write_text(json.dumps(record(), indent=1, sort_keys=True) + "\n")
        pytest.fail(f"recorded {path.name}: review it, and commit it")
    return json.loads(path.read_text())
