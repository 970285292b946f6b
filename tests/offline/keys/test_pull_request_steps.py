"""The workflows' shell steps that need no cluster, on a pull request."""

import json
import os
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from support.files import Files, read, tenantctl
from support.keys import commit, data_of, git, write_copy, write_encrypted
from support.workflows import job_of, run_step

ENVIRONMENT = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture
def fleet(tmp_path):
    tenantctl("init", tmp_path, "--owner", "@acme/platform")
    return tmp_path


def take_pull_request(files, propose):
    """Leaves the runner's folder as the action `proposed` does."""
    git(files.root, "clone", "--quiet", ".", "proposed")
    proposed = Files(files.root / "proposed", files.platform)
    git(proposed.root, "switch", "--quiet", "--create", "change")
    propose(proposed)
    commit(proposed)
    git(proposed.root, "switch", "--quiet", "main")
    git(proposed.root, "merge", "--quiet", "--no-ff", "--no-edit", "change")
    head = {"github.event.pull_request.head.sha": git(proposed.root, "rev-parse", "change").strip()}
    action = read(files.root / ".github/actions/proposed/action.yml")
    run_step(action["runs"]["steps"], files.root, ENVIRONMENT, head)


def test_check_and_preview_refuse_a_ciphertext_from_the_base_branchs_history(fleet):
    files = Files(fleet)
    write_encrypted(files, "acme-a")
    victim = data_of(files, "acme-a")
    commit(files)
    files.path("acme-a").unlink()
    commit(files)
    take_pull_request(files, lambda proposed: write_copy(proposed, "globex-a", victim))
    for job in (job_of(fleet, "check", "check"), job_of(fleet, "preview", "changed")):
        assert "it comes from acme-a" in run_step(job["steps"], fleet, ENVIRONMENT, status=1)[0]


def test_a_file_with_a_hostile_name_becomes_no_job(fleet):
    def propose(proposed):
        for name in ("globex-a", "globex-b acme-a", "globex-$(touch ran)", "globex-c\njobs=[]", "globex-*"):
            proposed.write(name)

    commit(files := Files(fleet))
    take_pull_request(files, propose)
    outputs = run_step(job_of(fleet, "preview", "changed")["steps"], fleet, ENVIRONMENT)[1]
    assert json.loads(outputs["jobs"]) == [{"wave": 1, "stack": "globex-a"}]


@pytest.mark.parametrize(
    ("workflow", "job"),
    [
        ("check", "check"),
        ("preview", "changed"),
        ("apply", "changed"),
        ("drift", "all"),
        ("pulumi", "stacks"),
    ],
)
def test_each_job_that_judges_stacks_fetches_the_whole_history(fleet, workflow, job):
    assert job_of(fleet, workflow, job)["steps"][0]["with"]["fetch-depth"] == 0


def test_the_platforms_stacks_have_an_owner_and_a_tenants_has_none(fleet):
    def owners(stack):
        lines = [line.split() for line in (fleet / ".github/CODEOWNERS").read_text().splitlines()]
        return [owners for glob, *owners in lines if fnmatchcase(f"/stacks/Pulumi.{stack}.yaml", glob)][-1]

    for glob in read(fleet / "stacks/platform.yaml")["platformStacks"]:
        assert owners(glob.replace("*", "main")) == ["@acme/platform"]
    assert owners("demo-shop") == []
