"""Keeps the removal of a pool from deleting its VMs before they are drained.

Pulumi deletes in the foreground unless its state says otherwise, and Kubernetes then deletes a pool's
KubevirtMachines at once. The state of a pool that was last deployed by an early release says nothing.
"""

from talos_tenants.live.deployed import Deployed, annotation
from talos_tenants.manifests.objects import CAPI_DEPLOYMENT, DELETION_POLICY, OWNER, POOL, STACK
from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.site import stack_label
from talos_tenants.trees import Tree, dig


def removed_in_the_foreground(deployed: Deployed, plan: StackPlan) -> list[Tree]:
    """The MachineDeployments that this `up` would delete that way."""
    stack = deployed.site.stack
    return [
        pool
        for pool in deployed.items("MachineDeployment", f"{STACK}={stack_label(stack)},{POOL}")
        if annotation(pool, OWNER) == stack
        and pool["metadata"]["labels"][POOL] not in plan.pools
        and annotation(pool, DELETION_POLICY) is None
    ]


def leave_to_cluster_api(deployed: Deployed, pool: Tree) -> None:
    """Kubernetes spares a Machine that has a second owner. Cluster API still deletes it, after a drain.

    This removes nothing, so it does no harm if Pulumi then keeps the pool.
    """
    if (cluster := deployed.get("Cluster", pool["spec"]["clusterName"])) is None:
        return
    owner = {key: cluster[key] for key in ("apiVersion", "kind")}
    owner |= {key: cluster["metadata"][key] for key in ("name", "uid")}

    def add_owner(machine: Tree) -> None:
        owners = dig(machine, "metadata", "ownerReferences", default=[])
        machine["metadata"]["ownerReferences"] = [*(o for o in owners if o["uid"] != owner["uid"]), owner]

    for found in deployed.items("Machine", f"{CAPI_DEPLOYMENT}={pool['metadata']['name']}"):
        deployed.api.update(found, add_owner)
