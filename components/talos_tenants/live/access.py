"""Which generation of issued kubeconfigs is valid. It is kept outside the tenant, so no restore lowers it."""

from talos_tenants.live.deployed import Deployed, annotation, recorded
from talos_tenants.records import ClusterRecord
from talos_tenants.trees import Tree

GENERATION = "talos-tenants.io/access-generation"
"""On the Cluster. `tenantctl rotate` writes it at once, and the record follows with the next `up`."""
_MANAGER = "talos-tenants-access"


def valid_generation(cluster: Tree | None) -> int:
    record, noted = recorded(cluster), annotation(cluster, GENERATION) or ""
    return max(record.pki.access if record else 1, int(noted) if noted.isdecimal() else 1)


def note_rotation(deployed: Deployed, cluster: Tree, generation: int) -> None:
    deployed.api.patch(
        cluster, {"metadata": {"annotations": {GENERATION: str(generation)}}}, manager=_MANAGER
    )


def unrecorded_rotation(deployed: Deployed, wanted: ClusterRecord) -> str | None:
    """A warning, since the rotation holds all the same and an emergency must not stop every deployment."""
    valid = valid_generation(deployed.get("Cluster", wanted.name))
    if valid <= wanted.pki.access:
        return None
    return (
        f"cluster.pki.generations.access: `tenantctl rotate` has raised it to {valid}, and the stack file "
        f"has {wanted.pki.access}. Set it to {valid}. Only a higher number voids what was issued since."
    )
