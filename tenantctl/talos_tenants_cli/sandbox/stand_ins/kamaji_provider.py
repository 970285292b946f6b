"""A stand-in for Kamaji's Cluster API provider, which copies a KamajiControlPlane to Kamaji and back."""

from talos_tenants.encoding import b64
from talos_tenants.live.client import ApiError, secret_data
from talos_tenants.manifests.gateway import API_SERVER_PORT
from talos_tenants.manifests.objects import CAPI_CLUSTER
from talos_tenants.trees import Tree, compact, dig
from talos_tenants.yaml_text import dump
from talos_tenants_cli.sandbox.stand_ins.store import NotYet, condition, labels_of, name_of, namespace_of
from talos_tenants_cli.sandbox.stand_ins.tenants import on_loopback
from talos_tenants_cli.sandbox.stand_ins.world import Handler, World

_COMPONENTS = ("apiServer", "controllerManager", "scheduler")
_COPIED = ("additionalMetadata", "podAdditionalMetadata", "nodeSelector", "tolerations", "affinity")
_STEPS = (
    "TenantControlPlaneCreated",
    "TenantControlPlaneAddressReady",
    "ControlPlaneEndpointPatched",
    "InfrastructureClusterPatched",
    "KamajiControlPlaneIsInitialized",
    "KubeadmResourcesCreated",
)


def _tenant_spec(spec: Tree, cluster: Tree) -> Tree:
    network, pod, ranges = (
        spec.get("network", {}),
        spec.get("deployment", {}),
        cluster["spec"]["clusterNetwork"],
    )
    deployment = {
        **{key: pod.get(key) for key in _COPIED},
        "replicas": spec.get("replicas", 2),
        "additionalContainers": pod.get("extraContainers"),
        "additionalVolumes": pod.get("extraVolumes"),
        "additionalVolumeMounts": compact({"apiServer": dig(spec, "apiServer", "extraVolumeMounts")}),
        "extraArgs": compact({part: dig(spec, part, "extraArgs") for part in _COMPONENTS}),
        "resources": compact({part: dig(spec, part, "resources") for part in _COMPONENTS}),
    }
    service = {
        "serviceType": network.get("serviceType", "LoadBalancer"),
        "additionalPorts": network.get("additionalServicePorts"),
        "additionalMetadata": compact({"annotations": network.get("serviceAnnotations")}),
    }
    plane, names = (
        {"deployment": compact(deployment), "service": compact(service)},
        network.get("certSANs", []),
    )
    if ingress := network.get("ingress"):
        names = [*names, ingress["hostname"].partition(":")[0]]
        plane["ingress"] = compact(
            {
                "hostname": ingress["hostname"],
                "ingressClassName": ingress.get("className"),
                "additionalMetadata": compact({"annotations": ingress.get("extraAnnotations")}),
            }
        )
    profile = {
        "address": network.get("serviceAddress"),
        "certSANs": names,
        "dnsServiceIPs": network.get("dnsServiceIPs"),
        "podCidr": ranges["pods"]["cidrBlocks"][0],
        "serviceCidr": dig(ranges, "services", "cidrBlocks", 0, default="10.96.0.0/16"),
    }
    kubernetes = {key: spec.get(key) for key in ("version", "kubelet", "admissionControllers")}
    return compact(
        {
            "addons": spec.get("addons"),
            "controlPlane": plane,
            "dataStore": spec["dataStoreName"],
            "dataStoreSchema": spec.get("dataStoreSchema"),
            "dataStoreUsername": spec.get("dataStoreUsername"),
            "kubernetes": compact(kubernetes),
            "networkProfile": compact(profile),
        }
    )


def _patch_endpoints(world: World, plane: Tree, tenant: Tree) -> None:
    public = dig(plane, "spec", "network", "ingress", "hostname") or tenant["status"]["controlPlaneEndpoint"]
    host, _, port = public.rpartition(":") if ":" in public else (public, "", "443")
    endpoint = {"host": host.strip("[]"), "port": int(port)}
    infrastructure = world.store.need(plane, "KubevirtCluster", name_of(plane))
    for body in (plane, infrastructure):
        if dig(body, "spec", "controlPlaneEndpoint") != endpoint:
            world.store.patch(body, {"spec": {"controlPlaneEndpoint": endpoint}})
            raise NotYet
    world.store.set_status(infrastructure, {"ready": True})


def _copy_kubeconfig(world: World, plane: Tree) -> None:
    name, choices = name_of(plane), world.settings.choices
    key = dig(
        plane, "metadata", "annotations", "kamaji.clastix.io/kubeconfig-secret-key", default="admin.conf"
    )
    value = secret_data(world.store.need(plane, "Secret", f"{name}-admin-kubeconfig"))[key]
    if choices.real and not choices.private:
        # Outside the private network, a real Cluster API could not reach the Service.
        value = dump(on_loopback(value, world.tenants.of(namespace_of(plane), name).ports()[API_SERVER_PORT]))
    labels = {
        CAPI_CLUSTER: name,
        "kamaji.clastix.io/cluster": name,
        "kamaji.clastix.io/component": "capi",
        "kamaji.clastix.io/secret": "kubeconfig",
        "kamaji.clastix.io/tcp": name,
    }
    content: Tree = {"type": "cluster.x-k8s.io/secret", "data": {"value": b64(value)}}
    world.store.apply(world.store.child(plane, "Secret", f"{name}-kubeconfig", labels, **content))


def _running(world: World, resources: Tree) -> Tree:
    def count(name: str) -> int:
        return int(resources["deployment"].get(name, 0))

    status = {
        "externalManagedControlPlane": True,
        "ready": resources["version"]["status"] in ("Ready", "Upgrading"),
        "version": resources["version"]["version"],
        "selector": resources["deployment"]["selector"],
        "replicas": count("replicas"),
        "readyReplicas": count("readyReplicas"),
    }
    if world.is_stock:
        return status | {
            "initialization": {"controlPlaneInitialized": True},
            "availableReplicas": count("availableReplicas"),
            "upToDateReplicas": count("updatedReplicas"),
        }
    return status | {
        "initialized": True,
        "updatedReplicas": count("updatedReplicas"),
        "unavailableReplicas": 0,
    }


def _reconcile(world: World, plane: Tree) -> None:
    store, name, seen = world.store, name_of(plane), {"observedGeneration": plane["metadata"]["generation"]}
    if not dig(plane, "metadata", "ownerReferences"):
        raise NotYet
    spec = _tenant_spec(plane["spec"], store.need(plane, "Cluster", name))
    body = store.child(plane, "TenantControlPlane", name, labels_of(plane), spec=spec)
    body["metadata"]["annotations"] = dig(plane, "metadata", "annotations", default={})
    try:
        tenant = store.apply(body)
    except ApiError as error:
        if error.status not in (400, 403, 422):
            raise
        # All else in the status stays as it was, `ready` too.
        rest = [c for c in dig(plane, "status", "conditions", default=[]) if c["type"] != _STEPS[0]]
        refusal = condition(_STEPS[0], False, f"cannot write the TenantControlPlane: {error.reason}", **seen)
        store.set_status(plane, {**_not_started(world, plane), "conditions": [refusal, *rest]})
        raise NotYet from None
    if dig(tenant, "status", "controlPlaneEndpoint"):
        _patch_endpoints(world, plane, tenant)
    if not dig(tenant, "status", "kubernetesResources", "version", "version"):
        store.set_status(
            plane, {**_not_started(world, plane), "conditions": [condition(_STEPS[0], True, **seen)]}
        )
        return
    _copy_kubeconfig(world, plane)
    status = _running(world, tenant["status"]["kubernetesResources"])
    outcomes = ["KamajiControlPlaneIsReady", *(["Available"] if world.is_stock else [])]
    conditions = [condition(step, True, **seen) for step in _STEPS]
    conditions += [condition(outcome, status["ready"], **seen) for outcome in outcomes]
    store.set_status(plane, {**status, "conditions": conditions})


def _not_started(world: World, plane: Tree) -> Tree:
    """The fields that the schema requires of any status, unless they are there."""
    blank: Tree = {"ready": False, "version": ""}
    if not world.is_stock:
        counts = ("replicas", "readyReplicas", "updatedReplicas", "unavailableReplicas")
        blank |= {"initialized": False, "selector": "", **dict.fromkeys(counts, 0)}
    return {key: dig(plane, "status", key, default=value) for key, value in blank.items()}


HANDLERS = [Handler("KamajiControlPlane", _reconcile)]
