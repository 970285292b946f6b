"""The add-ons as data: for each, its releases on both profiles."""

from collections.abc import Callable
from dataclasses import dataclass, field

from talos_tenants.manifests.addon_values import cilium, dns, gpus, ingress, monitoring, storage
from talos_tenants.manifests.addon_values.context import Context
from talos_tenants.trees import Tree

ON_BY_DEFAULT = ("cilium", "coredns", "metricsServer", "snapshotCrds", "csi", "cloudController")
REQUIRES = {"hami": "gpuOperator", "hairpin": "ingressNginx"}

Patches = list[tuple[Tree, list[Tree]]]
"""Kustomize targets, each with its JSON patch."""


@dataclass(frozen=True)
class Wrapped:
    """One of Cozystack's charts. Values for the chart inside it nest under `key`."""

    artifact: str | None = None
    key: str | None = None
    namespace: str | None = None
    release: str | None = None
    after: tuple[str, ...] = ()
    """What it needs and the upstream chart does not."""


@dataclass(frozen=True)
class Upstream:
    repository: str
    chart: str
    version: str
    namespace: str = "kube-system"
    key: str | None = None
    """Where an add-on has several charts, the part of the user's values that is this one's."""
    without: tuple[str, ...] = ()
    """Keys of the user's values that go to another release instead."""
    keeps_crds: bool = False
    """For a chart whose CRDs Helm would otherwise delete with the release, and their objects with them."""
    later_version: Callable[[Context], str | None] = field(default=lambda _: None)
    """What an edition installs instead of `version`."""


@dataclass(frozen=True)
class Release:
    name: str
    switches: tuple[str, ...]
    """It is installed when any is on. The first takes the user's values, unless `helper`."""
    cozystack: Wrapped | None
    stock: Upstream | None
    after: tuple[str, ...] = ("cilium",)
    values: Callable[[Context], Tree] = field(default=lambda _: {})
    patches: Callable[[Context], Patches] = field(default=lambda _: [])
    """For what the chart has no value for."""
    helper: bool = False


def _last_ingress_nginx(context: Context) -> str | None:
    return "4.15.1" if context.cluster.behaviour.updates_ingress_nginx else None


_PIRAEUS = "https://piraeus.io/helm-charts"
_PROMETHEUS = "https://prometheus-community.github.io/helm-charts"
_MONITORING = ("monitoringAgents",)
_VPA = "vertical-pod-autoscaler"
_METRICS_OPERATOR = "cozy-victoria-metrics-operator"

RELEASES = [
    Release(
        "gateway-api-crds",
        ("gatewayApi",),
        Wrapped(namespace="kube-system"),
        Upstream(
            "https://wiremind.github.io/wiremind-helm-charts", "gateway-api-crds", "1.6.0", keeps_crds=True
        ),
        after=(),
    ),
    Release(
        "cilium",
        ("cilium",),
        Wrapped(key="cilium"),
        Upstream("https://helm.cilium.io", "cilium", "1.19.5"),
        after=("gateway-api-crds",),
        values=cilium.cilium,
    ),
    Release(
        "coredns",
        ("coredns",),
        Wrapped(key="coredns", namespace="kube-system"),
        Upstream("https://coredns.github.io/helm", "coredns", "1.46.0"),
        values=dns.coredns,
    ),
    Release(
        "vsnap-crd",
        ("snapshotCrds",),
        Wrapped("volumesnapshot-crd"),
        Upstream(
            _PIRAEUS, "snapshot-controller", "5.2.0", without=storage.SNAPSHOT_CLASS_KEYS, keeps_crds=True
        ),
        after=(),
    ),
    Release(
        # No longer than the name above, or a cluster's name that fits today might not.
        "snapclass",
        ("snapshotCrds",),
        None,
        Upstream(_PIRAEUS, "snapshot-controller", "5.2.0"),
        after=("vsnap-crd",),
        values=storage.snapshot_classes,
        helper=True,
    ),
    Release(
        "csi",
        ("csi",),
        Wrapped("kubevirt-csi-node"),
        None,
        after=("vsnap-crd", "cilium"),
        values=storage.csi_node,
        patches=storage.csi_node_patches,
    ),
    Release(
        "prometheus-operator-crds",
        ("metricsServer", "monitoringAgents"),
        Wrapped(namespace=_METRICS_OPERATOR),
        None,
        after=(),
        helper=True,
    ),
    Release(
        "metrics-server",
        ("metricsServer",),
        Wrapped(key="metrics-server", namespace="cozy-monitoring"),
        Upstream("https://kubernetes-sigs.github.io/metrics-server", "metrics-server", "3.12.2"),
        after=("cilium", "prometheus-operator-crds"),
        values=monitoring.metrics_server,
    ),
    Release("cert-manager-crds", ("certManager",), Wrapped(), None, after=(), helper=True),
    Release(
        "cert-manager",
        ("certManager",),
        Wrapped(key="cert-manager"),
        Upstream("https://charts.jetstack.io", "cert-manager", "v1.20.2", "cert-manager"),
        after=("cilium", "cert-manager-crds", "gateway-api-crds"),
        values=ingress.cert_manager,
    ),
    Release(
        "ingress-nginx",
        ("ingressNginx",),
        Wrapped(key="ingress-nginx", after=("cert-manager",)),
        Upstream(
            "https://kubernetes.github.io/ingress-nginx",
            "ingress-nginx",
            "4.12.1",
            "ingress-nginx",
            later_version=_last_ingress_nginx,
        ),
        values=ingress.ingress_nginx,
    ),
    Release(
        "gpu-operator",
        ("gpuOperator",),
        Wrapped(key="gpu-operator"),
        Upstream("https://helm.ngc.nvidia.com/nvidia", "gpu-operator", "v26.3.1", "gpu-operator"),
        values=gpus.gpu_operator,
    ),
    Release(
        "hami",
        ("hami",),
        Wrapped(key="hami"),
        Upstream("https://project-hami.github.io/HAMi", "hami", "2.9.0"),
        after=("cilium", "gpu-operator"),
        values=gpus.hami,
    ),
    Release(
        "velero",
        ("velero",),
        Wrapped(key="velero"),
        Upstream("https://vmware-tanzu.github.io/helm-charts", "velero", "12.0.3", "velero"),
        values=storage.velero,
    ),
    Release(
        "ouroboros",
        ("hairpin",),
        Wrapped(key="ouroboros"),
        Upstream("oci://ghcr.io/lexfrei/charts", "ouroboros", "0.8.1", "ouroboros"),
        after=("cilium", "coredns", "ingress-nginx", "gateway-api-crds"),
        values=dns.hairpin,
        patches=dns.hairpin_patches,
    ),
    Release(
        _METRICS_OPERATOR,
        _MONITORING,
        Wrapped("victoria-metrics-operator", namespace=_METRICS_OPERATOR),
        None,
        after=("cilium", "cert-manager-crds"),
        helper=True,
    ),
    Release(f"{_VPA}-crds", ("verticalPodAutoscaler", *_MONITORING), Wrapped(), None, after=(), helper=True),
    Release(
        "monitoring-agents",
        _MONITORING,
        Wrapped(namespace="cozy-monitoring", release="cozy-monitoring-agents"),
        None,
        after=("cilium", _METRICS_OPERATOR, f"{_VPA}-crds", "prometheus-operator-crds", "metrics-server"),
        values=monitoring.cozystack_agents,
    ),
    *(
        Release(chart, _MONITORING, None, Upstream(_PROMETHEUS, chart, version, "monitoring", chart))
        for chart, version in (("kube-state-metrics", "5.30.1"), ("prometheus-node-exporter", "4.44.1"))
    ),
    Release(
        "fluent-bit",
        _MONITORING,
        None,
        Upstream("https://fluent.github.io/helm-charts", "fluent-bit", "0.48.9", "monitoring", "fluent-bit"),
        values=monitoring.log_agent,
    ),
    Release(
        _VPA,
        ("verticalPodAutoscaler",),
        Wrapped(key=_VPA, after=("cert-manager",)),
        Upstream("https://cowboysysop.github.io/charts", _VPA, "11.1.1"),
        after=("cilium", f"{_VPA}-crds", "metrics-server", "monitoring-agents"),
        values=monitoring.vertical_autoscaler,
    ),
]
