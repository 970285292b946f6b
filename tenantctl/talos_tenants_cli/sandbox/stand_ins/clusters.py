"""A stand-in for Cluster API's controllers of Clusters, health checks and resource sets."""

import hashlib

from talos_tenants.live.client import secret_data
from talos_tenants.manifests.objects import CAPI_CLUSTER
from talos_tenants.trees import Tree, dig
from talos_tenants.yaml_text import load_all
from talos_tenants_cli.sandbox.stand_ins.store import (
    MANAGER,
    NotYet,
    condition,
    labels_of,
    name_of,
    namespace_of,
    owner_reference,
)
from talos_tenants_cli.sandbox.stand_ins.world import Handler, World

_FINALIZER = "cluster.cluster.x-k8s.io"


def join(world: World, body: Tree, cluster: Tree, *finalizers: str, controlled: bool = False) -> Tree:
    """Makes the object the Cluster's, by owner and by label."""
    body = world.store.claim(body, finalizers, owner_reference(cluster, controller=controlled))
    if labels_of(body).get(CAPI_CLUSTER) == name_of(cluster):
        return body
    return world.store.patch(body, {"metadata": {"labels": {CAPI_CLUSTER: name_of(cluster)}}})


def _parts(world: World, cluster: Tree) -> list[Tree | None]:
    references = [cluster["spec"].get(key) for key in ("controlPlaneRef", "infrastructureRef")]
    return [found and world.store.beside(cluster, found["kind"], found["name"]) for found in references]


def _cluster(world: World, cluster: Tree) -> None:
    cluster = world.store.claim(cluster, [_FINALIZER])
    plane, infrastructure = (
        part and join(world, part, cluster, controlled=not world.is_stock) for part in _parts(world, cluster)
    )
    provisioned = bool(dig(infrastructure, "status", "ready"))
    # The endpoint is copied once, and never again.
    if provisioned and not dig(cluster, "spec", "controlPlaneEndpoint", "host"):
        endpoint = dig(infrastructure, "spec", "controlPlaneEndpoint")
        cluster = world.store.patch(cluster, {"spec": {"controlPlaneEndpoint": endpoint}})
    initialized = bool(dig(plane, "status", "version"))
    progress = (
        {"initialization": {"infrastructureProvisioned": provisioned, "controlPlaneInitialized": initialized}}
        if world.is_stock
        else {"infrastructureReady": provisioned, "controlPlaneReady": initialized}
    )
    status = {
        "observedGeneration": cluster["metadata"]["generation"],
        "phase": "Provisioned" if provisioned else "Provisioning",
        "conditions": [condition("ControlPlaneInitialized", initialized)],
    }
    world.store.set_status(cluster, status | progress)


def _delete_cluster(world: World, cluster: Tree) -> None:
    pools = world.store.items("MachineDeployment", namespace_of(cluster), {CAPI_CLUSTER: name_of(cluster)})
    for group in (pools, *([part] for part in _parts(world, cluster) if part)):
        for body in group:
            world.store.delete(body)
        if group:
            raise NotYet
    world.store.release(cluster, _FINALIZER)


def _health_check(world: World, check: Tree) -> None:
    """It counts machines, and repairs none."""
    check = join(world, check, world.store.need(check, "Cluster", check["spec"]["clusterName"]))
    machines = world.store.items("Machine", namespace_of(check), check["spec"]["selector"]["matchLabels"])
    status = {
        "observedGeneration": check["metadata"]["generation"],
        "expectedMachines": len(machines),
        "currentHealthy": sum(dig(machine, "status", "phase") == "Running" for machine in machines),
    }
    world.store.set_status(check, status)


def _resource_set(world: World, resource_set: Tree) -> None:
    store, spec = world.store, resource_set["spec"]
    for cluster in store.items("Cluster", namespace_of(resource_set), spec["clusterSelector"]["matchLabels"]):
        owner, texts = owner_reference(resource_set, controller=False), {}
        for item in spec["resources"]:
            secret = store.claim(store.need(cluster, "Secret", item["name"]), owner=owner)
            texts[item["name"]] = "\n---\n".join(secret_data(secret).values())
        resources = [
            {"kind": "Secret", "name": name, "applied": True, "hash": f"sha256:{_sha256(text)}"}
            for name, text in texts.items()
        ]
        bindings = [{"clusterResourceSetName": name_of(resource_set), "resources": resources}]
        live = store.beside(cluster, "ClusterResourceSetBinding", name_of(cluster))
        if world.runs_tenants and dig(live, "spec", "bindings") != bindings:
            if (tenant := world.tenants.api(namespace_of(cluster), name_of(cluster))) is None:
                raise NotYet
            for body in load_all("\n---\n".join(texts.values())):
                tenant.apply(body, MANAGER)
        content = {"clusterName": name_of(cluster), "bindings": bindings}
        binding = store.new(cluster, "ClusterResourceSetBinding", name_of(cluster), {}, spec=content)
        binding["metadata"]["ownerReferences"] = [owner]
        store.apply(binding)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


HANDLERS = [
    Handler("Cluster", _cluster, _delete_cluster),
    Handler("MachineHealthCheck", _health_check),
    Handler("ClusterResourceSet", _resource_set),
]
