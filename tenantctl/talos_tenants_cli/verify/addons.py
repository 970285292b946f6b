"""Checks each add-on: its release, its pods and its API. Flux alone sees only that it was once installed."""

from collections.abc import Iterator

from talos_tenants.live.client import POD
from talos_tenants.live.deployed import annotation
from talos_tenants.manifests.objects import STACK
from talos_tenants.spec.problems import listing
from talos_tenants.spec.site import stack_label
from talos_tenants.trees import Tree, dig
from talos_tenants_cli.verify.answers import RequestFailed
from talos_tenants_cli.verify.inventory import Node
from talos_tenants_cli.verify.pod_status import why_not_running
from talos_tenants_cli.verify.results import ADDONS, Check, Result, quoted
from talos_tenants_cli.verify.target import Target, condition, is_ready
from talos_tenants_cli.verify.tenant_api import TenantApi

_WORKLOADS = ("Deployment", "DaemonSet", "StatefulSet")
_METRICS = "metrics-server"
RUN_PODS = {
    "cilium",
    "coredns",
    "csi",
    _METRICS,
    "cert-manager",
    "ingress-nginx",
    "gpu-operator",
    "hami",
    "velero",
    "ouroboros",
    "kube-state-metrics",
    "prometheus-node-exporter",
    "fluent-bit",
    "vertical-pod-autoscaler",
}
"""Releases that are broken when they have no workload. Others may hold only CRDs."""
SERVES = {
    _METRICS: "metrics.k8s.io/v1beta1",
    "cert-manager": "cert-manager.io/v1",
    "gateway-api-crds": "gateway.networking.k8s.io/v1",
    "vsnap-crd": "snapshot.storage.k8s.io/v1",
    "snapclass": "snapshot.storage.k8s.io/v1",
    "prometheus-operator-crds": "monitoring.coreos.com/v1",
    "gpu-operator": "nvidia.com/v1",
    "velero": "velero.io/v1",
    "vertical-pod-autoscaler": "autoscaling.k8s.io/v1",
}
_MISSING = "the file is ahead of the cluster, or it was deleted. Run `pulumi up --refresh`."


def _counts(workload: Tree) -> tuple[int, int]:
    """Its ready pods, and its wanted ones."""
    status = workload.get("status", {})
    if workload["kind"] == "DaemonSet":
        return status.get("numberReady", 0), status.get("desiredNumberScheduled", 0)
    return status.get("readyReplicas", 0), dig(workload, "spec", "replicas", default=1)


def _title(workload: Tree) -> str:
    return f"{workload['kind']} {workload['metadata']['namespace']}/{workload['metadata']['name']}"


def _selector(workload: Tree) -> str:
    labels = dig(workload, "spec", "selector", "matchLabels", default={})
    return ",".join(f"{key}={value}" for key, value in labels.items())


def _short_of_pods(check: Check, workload: Tree, pods: list[Tree]) -> Result:
    reason = next((why_not_running(pod) for pod in pods if not is_ready(pod)), "its pods are not being made")
    ready, wanted = _counts(workload)
    return check.failed(
        f"{_title(workload)} has {ready} of {wanted} pods ready", f"{reason}. Read its events and its log."
    )


def _workloads(check: Check, tenant: TenantApi, workloads: list[Tree]) -> Result:
    for workload in workloads:
        ready, wanted = _counts(workload)
        if ready < wanted:
            pods = tenant.items(POD, workload["metadata"]["namespace"], labelSelector=_selector(workload))
            return _short_of_pods(check, workload, pods)
    if running := sum(_counts(workload)[0] for workload in workloads):
        return check.passed(f"ready pods: {running}")
    if all(workload["kind"] == "DaemonSet" for workload in workloads):
        return check.does_not_apply("no node is one that it runs on")
    return check.failed(
        f"scaled to zero: {listing(map(_title, workloads))}", "someone has scaled it down. Scale it up."
    )


def _api_fault(check: Check, tenant: TenantApi, name: str) -> Result | None:
    try:
        tenant.request("GET", f"/apis/{SERVES[name]}")
        if name == _METRICS and not tenant.request("GET", f"/apis/{SERVES[name]}/nodes").get("items"):
            return check.failed("it has metrics of no node", "it cannot read the kubelets. Read its log.")
    except RequestFailed as error:
        cause = (
            "its CRDs or its APIService were removed. Have Flux install the release again."
            if error.status == 404
            else "the API server cannot reach its pods. Look at konnectivity-agent in kube-system."
        )
        return check.failed(f"{SERVES[name]} is not served: {error}", cause)
    return None


def _release(name: str, release: Tree | None, tenant: TenantApi, workloads: list[Tree]) -> Result:
    check = ADDONS.of(name)
    if release is None:
        return check.failed("its HelmRelease is missing", _MISSING)
    if not is_ready(release):
        reason = condition(release, "Ready").get("message") or "Flux has not acted on it"
        return check.failed("its HelmRelease is not ready", f"{quoted(reason)}. See `tenantctl status`.")
    if dig(release, "status", "observedGeneration") != release["metadata"]["generation"]:
        return check.failed(
            "its HelmRelease has a change that is not installed",
            "Flux is still at work, is down, or has the release suspended. Look at helm-controller.",
        )
    owner = (release["spec"].get("releaseName"), release["spec"].get("targetNamespace"))
    own = [
        item
        for item in workloads
        if (annotation(item, "meta.helm.sh/release-name"), annotation(item, "meta.helm.sh/release-namespace"))
        == owner
    ]
    if name in RUN_PODS and not own:
        return check.failed(
            "it is installed, but has no workload in the cluster",
            "someone has deleted it there. Have Flux install the release again.",
        )
    result = _workloads(check, tenant, own) if own else check.passed("Flux installed it, and it runs no pod")
    if name in SERVES and result.state == "passed":
        return _api_fault(check, tenant, name) or check.passed(f"{result.detail}; {SERVES[name]} is served")
    return result


def _controller(target: Target, name: str, deployment: Tree | None) -> Result:
    check = ADDONS.of(name)
    if deployment is None:
        return check.failed("its Deployment beside the control plane is missing", _MISSING)
    ready, wanted = _counts(deployment)
    if ready < max(wanted, 1):
        return _short_of_pods(check, deployment, target.deployed.items(POD, _selector(deployment)))
    return check.passed("it runs beside the control plane")


def _daemon_set(planned: Tree, tenant: TenantApi) -> Result:
    name = planned["metadata"]["name"]
    found = tenant.get(("apps/v1", "DaemonSet"), planned["metadata"]["namespace"], name)
    if found is None:
        return ADDONS.of(name).failed(
            f"the {_title(planned)} is missing",
            "the ClusterResourceSet has not been applied, or it was deleted since. Read that set's status.",
        )
    return _workloads(ADDONS.of(name), tenant, [found])


def check_addons(target: Target, tenant: TenantApi, nodes: list[Node]) -> Iterator[Result]:
    for name, deployment in target.controllers.items():
        stack = dig(deployment, "metadata", "labels", STACK)
        if target.owns_cluster or stack in (None, stack_label(target.plan.site.stack)):
            yield _controller(target, name, deployment)
    if target.plan.cluster is None:
        yield ADDONS.does_not_apply(target.not_ours)
        return
    daemon_sets = [body for body in target.plan.cluster.tenant_objects if body["kind"] == "DaemonSet"]
    if not (target.releases or daemon_sets or target.controllers):
        yield ADDONS.does_not_apply("every add-on is turned off")
    elif not nodes:
        for name in [*target.releases, *(body["metadata"]["name"] for body in daemon_sets)]:
            yield ADDONS.of(name).not_checked("the cluster has no node to run it")
    else:
        by_helm = "app.kubernetes.io/managed-by=Helm"
        found = [
            item for kind in _WORKLOADS for item in tenant.items(("apps/v1", kind), labelSelector=by_helm)
        ]
        yield from (_release(name, release, tenant, found) for name, release in target.releases.items())
        yield from (_daemon_set(body, tenant) for body in daemon_sets)
