"""`up`, `status` and `prune` serve a Cluster API backend that the library has never heard of.

Its provider does not exist, so the test plays it: it makes the one machine that is stuck.
"""

import json

import pytest

from support.files import SMALL, edited
from support.project import eventually
from support.second_backend import API, GRANT, POOL, registered, source  # noqa: F401
from talos_tenants.manifests.objects import CAPI_DEPLOYMENT, bare
from talos_tenants.views.objects import ObjectView
from talos_tenants_cli.sandbox.crds import CRD, permissive

TEMPLATE, MACHINE = (API, "BoxMachineTemplate"), (API, "BoxMachine")
CONFIG = edited(SMALL, {"nodePools.boxes": {**POOL, "rollout": {"wait": False}}})


@pytest.fixture
def deployed(new_project, registered):  # noqa: F811
    project = new_project(stand_ins_only=True)
    for kind in (TEMPLATE, MACHINE):
        name = project.api.apply(permissive(*kind), "test")["metadata"]["name"]
        eventually(lambda name=name: ObjectView(project.api.get(CRD, None, name)).condition("Established"))
    program = project.root / "__main__.py"
    (project.root / "box.py").write_text(source())
    program.write_text(
        program.read_text().replace("import talos_tenants\n", "import box\nimport talos_tenants\n")
    )
    project.edit_platform(GRANT)
    project.deploy(project.stack, CONFIG)
    yield project
    project.api.delete(project.get("MachineDeployment", f"{project.stack}-boxes"))


def test_status_gives_the_reason_from_its_providers_own_machine(deployed):
    body = bare(*MACHINE, "box-1", deployed.namespace)
    body["metadata"]["labels"] = {CAPI_DEPLOYMENT: f"{deployed.stack}-boxes"}
    stuck = {"type": "Ready", "status": "False", "message": "the shelf is full"}
    deployed.api.patch(deployed.api.create(body), {"status": {"conditions": [stuck]}}, "status")

    (stack,) = json.loads(deployed.ctl("status", deployed.stack, "--format", "json").stdout)["stacks"]
    boxes, general = stack["pools"]
    assert (boxes["backend"], boxes["nodes"], boxes["readyNodes"]) == ("box-talos", 2, 0)
    assert (boxes["ready"], boxes["reason"]) == (False, "BoxMachine box-1: the shelf is full")
    assert general["ready"]


def test_prune_removes_its_old_template_and_keeps_the_one_in_use(deployed):
    def templates():
        return {ObjectView(item).name for item in deployed.api.items(TEMPLATE, deployed.namespace)}

    (old,) = templates()
    deployed.up(deployed.stack, {"nodePools.boxes.backend.cores": 4})
    (new,) = templates() - {old}

    removed = deployed.ctl("prune", deployed.stack, "--min-age", "0", "--yes").stdout.split()
    assert f"BoxMachineTemplate/{old}" in removed
    assert len(removed) == len(set(removed))
    assert templates() == {new}
