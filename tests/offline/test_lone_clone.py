"""What the tests do with no folder `shared` beside the checkout, and the workflow that runs them so."""

import subprocess

import pytest

from support import upstream
from support.files import ROOT, read, shared


@pytest.fixture
def no_shared(monkeypatch, tmp_path):
    monkeypatch.setattr(upstream, "FOLDER", tmp_path)
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.delenv(upstream.OPTIONAL_IN_CI, raising=False)


@pytest.mark.parametrize(
    ("variables", "outcome"),
    [([], pytest.skip), (["CI"], pytest.fail), (["CI", upstream.OPTIONAL_IN_CI], pytest.skip)],
    ids=["skips outside CI", "fails in CI", "skips in a CI that allows it"],
)
def test_a_test_that_needs_a_missing_file(no_shared, monkeypatch, variables, outcome):
    for name in variables:
        monkeypatch.setenv(name, "1")
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="beside the checkout") as raised:
        shared("reference")
    assert raised.type is outcome.Exception


def test_the_last_lines_name_the_schemas_and_count_only_the_skips_for_shared(no_shared):
    _, schemas, skipped = upstream.what_was_not_checked([upstream.MISSING, "another reason"])
    assert schemas.startswith("Nothing was checked against upstream's schemas")
    assert skipped.endswith(": 1.")


def test_there_are_no_such_lines_when_shared_is_whole(no_shared, tmp_path):
    (tmp_path / "crds").mkdir()
    assert upstream.what_was_not_checked(["another reason"]) == []


def test_the_only_workflow_runs_ci_with_the_whole_history_and_passes_actionlint(programs):
    (path,) = (path for path in (ROOT / ".github").rglob("*") if path.is_file())
    checkout, *_, run = read(path)["jobs"]["test"]["steps"]
    assert checkout["with"]["fetch-depth"] == 0
    assert run == {"run": ".ci/run", "env": {upstream.OPTIONAL_IN_CI: "1"}}
    lint = subprocess.run([programs / "actionlint", path], capture_output=True, text=True, check=False)
    assert lint.returncode == 0, lint.stdout + lint.stderr
