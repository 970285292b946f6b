"""What `pulumi up` and the controllers would leave behind for a plan, as far as `verify` reads it."""

from support.kubelet import node
from support.tenant_stand_ins import RUNNING
from talos_tenants.backends.cloud import group_of
from talos_tenants.deferred import fill
from talos_tenants.manifests.control_plane import KAMAJI_NAME
from talos_tenants.manifests.objects import CAPI_CLUSTER, CAPI_DEPLOYMENT, POOL, bare
from talos_tenants.trees import dig
from talos_tenants.views.objects import plural

READY = {"conditions": [{"type": "Ready", "status": "True"}], "observedGeneration": 1}
CAPI = "cluster.x-k8s.io/v1beta2"
MANAGEMENT_CRDS = [
    (CAPI, "Cluster"),
    (CAPI, "Machine"),
    (CAPI, "MachineDeployment"),
    ("controlplane.cluster.x-k8s.io/v1alpha2", "KamajiControlPlane"),
    ("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
]
METRICS = ("metrics.k8s.io/v1beta1", "Node")
"""A CRD stands in for metrics-server's API."""
TENANT_CRDS = [METRICS, ("snapshot.storage.k8s.io/v1", "VolumeSnapshotClass")]
_WITH_PODS = ("cilium", "coredns", "metrics-server")
_CONTAINERS = {"containers": [{"name": "main", "image": "example.org/none", "command": ["none"]}]}


def crd(api_version, kind):
    group, version = api_version.split("/")
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Cluster" if (api_version, kind) in TENANT_CRDS else "Namespaced",
        "names": {"kind": kind, "plural": plural(kind)},
        "versions": [{"name": version, "served": True, "storage": True, "schema": anything}],
    }
    body = bare("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural(kind)}.{group}", spec=spec)
    if group.endswith(".k8s.io"):
        body["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, a stand-in"}
    return body


def labelled(body, labels, annotations=None):
    body["metadata"] |= {"labels": labels, "annotations": annotations or {}}
    return body


def running_pod(name, namespace, node_name, labels):
    body = bare("v1", "Pod", name, namespace, spec={**_CONTAINERS, "nodeName": node_name}, status=RUNNING)
    return labelled(body, labels)


def ready(workload):
    daemons = {"desiredNumberScheduled": 2, "numberReady": 2}
    counts = daemons if workload["kind"] == "DaemonSet" else {"replicas": 1, "readyReplicas": 1}
    return {**workload, "status": counts}


def management_objects(plan, values):
    kinds = [kind for _, kind in MANAGEMENT_CRDS]
    for item in plan.objects():
        is_summary = item.kind == "ConfigMap" and POOL in item.body["metadata"]["labels"]
        if item.kind == "Deployment" and item.namespace == plan.site.namespace:
            yield ready(fill(item.body, values))
        elif item.kind in kinds:
            yield {**fill(item.body, values), "status": READY}
        elif is_summary or (item.kind, item.key) == ("Secret", "join"):
            yield fill(item.body, values)
    for pool in plan.pools.values():
        for name in [] if pool.backend.external else node_names(pool):
            labels = {CAPI_CLUSTER: plan.record.name, CAPI_DEPLOYMENT: pool.pool.full_name}
            machine = bare(CAPI, "Machine", name, plan.site.namespace, status={"nodeRef": {"name": name}})
            yield labelled(machine, labels)


def kamaji_objects(record):
    kind = "LoadBalancer" if record.endpoint_type == "loadBalancer" else "ClusterIP"
    ports = [{"name": f"port-{port}", "port": port} for port in (6443, 8132, 50001)]
    yield bare("v1", "Service", record.name, record.namespace, spec={"type": kind, "ports": ports})
    for number in range(2):
        yield running_pod(f"{record.name}-{number}", record.namespace, "host", {KAMAJI_NAME: record.name})


def node_names(pool):
    if pool.backend.type == "metal-talos":
        return list(pool.configs)
    prefix = {"kubevirt-talos": pool.pool.full_name, "cloud-talos-aws": f"ip-{pool.pool.name}"}
    return [f"{prefix.get(pool.backend.type, group_of(pool.pool))}-{n}" for n in range(pool.record.min_nodes)]


def nodes(plan, kubelet_port):
    for pool in plan.pools.values():
        for name in node_names(pool):
            machine = fill(pool.configs.get(name) or pool.configs[""])[0]["machine"]
            kubelet = dig(machine, "kubelet", "extraConfig", default={})
            cloud = pool.backend.type.rpartition("-")[2]
            yield node(
                name,
                kubelet_port,
                pool.record.kubernetes_version,
                f"Talos ({pool.record.talos_version})",
                machine.get("nodeLabels"),
                machine.get("nodeAnnotations"),
                providerID=kubelet.get("providerID", f"{cloud}:///1"),
                taints=kubelet.get("registerWithTaints", []),
            )


def addon_objects(plan):
    for body in plan.cluster.tenant_objects:
        if body["kind"] in ("DaemonSet", "StorageClass"):
            yield ready(fill(body)) if body["kind"] == "DaemonSet" else fill(body)
    for item in plan.cluster.objects:
        if item.kind == "HelmRelease" and (name := item.body["spec"]["releaseName"]) in _WITH_PODS:
            labels, namespace = {"app": name}, item.body["spec"]["targetNamespace"]
            spec = {
                "selector": {"matchLabels": labels},
                "template": {"metadata": {"labels": labels}, "spec": _CONTAINERS},
            }
            yield labelled(
                ready(bare("apps/v1", "Deployment", name, namespace, spec=spec)),
                {"app.kubernetes.io/managed-by": "Helm"},
                {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace},
            )
    yield bare(*METRICS, "any")
