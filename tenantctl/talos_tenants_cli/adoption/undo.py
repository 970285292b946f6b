"""Gives an adopted cluster back to Helm and Flux."""

from functools import partial

from talos_tenants.live.deployed import Deployed, recorded
from talos_tenants.manifests.objects import CLUSTER, STACK, ObjectMaker
from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.problems import listing, refuse
from talos_tenants.trees import Tree, dig
from talos_tenants_cli.adoption import backup
from talos_tenants_cli.adoption.release import deployments_of, rolling_fields
from talos_tenants_cli.adoption.steps import ROLE, HandoverStep, find_live, kind_of, label_of


def _restore(deployed: Deployed, saved: Tree) -> None:
    content = {key: value for key, value in saved.items() if key not in (ROLE, "status", "metadata")}
    marks = {
        key: saved["metadata"].get(key)
        for key in ("name", "namespace", "labels", "annotations", "managedFields")
    }
    if live := find_live(deployed, saved):
        if saved["kind"] == "MachineDeployment":
            content["spec"] = {**content["spec"], "replicas": live["spec"].get("replicas")}
        path = deployed.api.path(kind_of(saved), deployed.site.namespace, marks["name"])
        deployed.api.request(
            "PUT", path, {**content, "metadata": {**live["metadata"], **marks}}, fieldManager="tenantctl"
        )
    else:
        deployed.api.create({**content, "metadata": marks})
    # That write made us an owner of fields, and Helm's next upgrade would conflict with us.
    deployed.api.patch(saved, {"metadata": {"managedFields": marks["managedFields"]}}, manager="tenantctl")


def undo_steps(deployed: Deployed, plan: StackPlan) -> list[HandoverStep]:
    cluster = plan.record.name
    saved = backup.load(deployed, cluster)
    if saved is None:
        raise refuse(
            f"{cluster} has no saved release: it was not adopted, or is already back. Nothing was written."
        )
    then = {label_of(body): body for body in saved}
    live = {label_of(item): rolling_fields(item) for item in deployments_of(deployed, cluster).values()}
    moved = [
        label
        for label in {*live, *then}
        if label.startswith("MachineDeployment/")
        and live.get(label) != (label in then and rolling_fields(then[label]))
    ]
    plane, record = deployed.get("KamajiControlPlane", cluster), recorded(deployed.get("Cluster", cluster))
    if dig(plane, "spec", "version") != then[f"KamajiControlPlane/{cluster}"]["spec"]["version"]:
        moved.append("the control plane's version")
    if record and (record.pki.stage or record.pki.ca > 1):
        moved.append("the Talos CA")
    if moved:
        raise refuse(
            f"{listing(moved)} changed since the adoption, so going back would roll or lose nodes. "
            "Revert that first."
        )

    # Flux comes last, when all that it will look at is back.
    order = sorted(
        (body for body in saved if body["kind"] != "Job"), key=lambda body: body.get(ROLE) == "flux"
    )
    steps = [HandoverStep(f"restore {label_of(body)}", partial(_restore, deployed, body)) for body in order]
    own = f"{CLUSTER}={cluster},{STACK}={ObjectMaker(deployed.site, cluster).labels[STACK]}"
    for kind in dict.fromkeys(kind_of(item.body) for item in plan.objects()):
        added = [item for item in deployed.items(kind, own) if label_of(item) not in then]
        steps += [
            HandoverStep(f"delete {label_of(item)}, which Helm never had", partial(deployed.api.delete, item))
            for item in added
        ]
    return [*steps, HandoverStep("discard the backup", partial(backup.discard, deployed, cluster))]
