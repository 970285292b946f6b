"""Retained templates and images that nothing can need any more."""

from datetime import UTC, datetime, timedelta

from talos_tenants.backends.kubevirt.cluster_api import BOOTSTRAP_KINDS
from talos_tenants.live.deployed import Deployed
from talos_tenants.live.leftovers import DATA_VOLUME
from talos_tenants.manifests.images import IMAGE
from talos_tenants.manifests.objects import CLUSTER
from talos_tenants.manifests.profiles import INFRASTRUCTURE
from talos_tenants.trees import Tree, dig, walk

MACHINE_TEMPLATE = (INFRASTRUCTURE, "KubevirtMachineTemplate")


def unused(deployed: Deployed, cluster: str, min_age: timedelta) -> list[Tree]:
    """Across every stack of the cluster. `min_age` spares what an `up` has made and not yet referred to."""
    own = f"{CLUSTER}={cluster}"
    # Candidates before their users, so that one which comes into use meanwhile is seen to be used.
    templates = [
        item for kind in (MACHINE_TEMPLATE, *BOOTSTRAP_KINDS.values()) for item in deployed.items(kind, own)
    ]
    images = deployed.items(DATA_VOLUME, f"{own},{IMAGE}")
    users = [
        dig(item, "spec", "template", "spec")
        for kind in ("MachineDeployment", "MachineSet")
        for item in deployed.items(kind)
    ]
    references = [
        ref
        for user in users
        for ref in (dig(user, "infrastructureRef"), dig(user, "bootstrap", "configRef"))
        if ref
    ]
    used = {(ref["kind"], ref["name"]) for ref in references}

    def is_spare(item: Tree) -> bool:
        age = datetime.now(UTC) - datetime.fromisoformat(item["metadata"]["creationTimestamp"])
        return (item["kind"], item["metadata"]["name"]) not in used and age >= min_age

    spare = list(filter(is_spare, templates))
    gone = {item["metadata"]["uid"] for item in spare}
    cloning = [item for item in deployed.items(MACHINE_TEMPLATE) if item["metadata"]["uid"] not in gone]
    cloning += deployed.items((INFRASTRUCTURE, "KubevirtMachine"))
    used |= {("DataVolume", name) for path, name in walk(cloning) if path[-2:] == ("pvc", "name")}
    return spare + list(filter(is_spare, images))
