"""The add-ons as data: for each, its releases on both profiles and the values that we set."""

from collections.abc import Callable
from dataclasses import dataclass, field

from talos_tenants.manifests.csi import DRIVER, storage_classes
from talos_tenants.spec.addons import Addons
from talos_tenants.spec.records import ClusterRecord
from talos_tenants.spec.site import Site
from talos_tenants.trees import Tree, deep_merge

INGRESS_ROLE = "node-role.kubernetes.io/ingress-nginx"
INGRESS_NODE_PORTS = {"http": 30000, "https": 30001}
ON_BY_DEFAULT = ("cilium", "coredns", "metricsServer", "snapshotCrds", "csi", "cloudController")
REQUIRES = {"hami": "gpuOperator", "hairpin": "ingressNginx"}


@dataclass(frozen=True)
class Context:
    site: Site
    cluster: ClusterRecord
    settings: Addons
    enabled: frozenset[str]

    def monitoring_host(self, service: str) -> str:
        return f"{service}.{self.site.management.monitoring_namespace}.svc.{self.site.management.domain}"


@dataclass(frozen=True)
class Wrapped:
    """One of Cozystack's charts. Values for the chart inside it nest under `key`."""

    artifact: str | None = None
    key: str | None = None
    namespace: str | None = None
    release: str | None = None


@dataclass(frozen=True)
class Upstream:
    repository: str
    chart: str
    version: str
    namespace: str = "kube-system"
    key: str | None = None
    """Where an add-on has several charts, the part of the user's values that is this one's."""


@dataclass(frozen=True)
class Release:
    name: str
    switches: tuple[str, ...]
    """It is installed when any is on. The first takes the user's values, unless `helper`."""
    cozystack: Wrapped | None
    stock: Upstream | None
    after: tuple[str, ...] = ("cilium",)
    values: Callable[[Context], Tree] = field(default=lambda _: {})
    helper: bool = False


def _cilium(context: Context) -> Tree:
    gateway, mesh = "gatewayApi" in context.enabled, context.cluster.mesh
    values: Tree = {
        "k8sServiceHost": context.cluster.service_name,
        "k8sServicePort": 6443,
        "routingMode": "tunnel",
        "MTU": 1350,
        "enableIPv4Masquerade": True,
        "ipv4NativeRoutingCIDR": "",
    }
    if gateway:
        values |= {"gatewayAPI": {"enabled": True, "enableAlpn": True}, "envoy": {"enabled": True}}
    if mesh == "kilo":
        values["extraConfig"] = {"enable-ipip-termination": "true"}
    if mesh == "cilium":
        values["encryption"] = {"enabled": True, "type": "wireguard"}
    if context.site.is_cozystack:
        return values
    # Talos mounts the cgroups itself, and lets no workload load kernel modules.
    agent = "CHOWN KILL NET_ADMIN NET_RAW IPC_LOCK SYS_ADMIN SYS_RESOURCE DAC_OVERRIDE FOWNER SETGID SETUID"
    capabilities = {
        "ciliumAgent": agent.split(),
        "cleanCiliumState": ["NET_ADMIN", "SYS_ADMIN", "SYS_RESOURCE"],
    }
    return values | {
        "kubeProxyReplacement": True,
        "ipam": {"mode": "kubernetes"},
        "operator": {"replicas": 1},
        "cgroup": {"autoMount": {"enabled": False}, "hostRoot": "/sys/fs/cgroup"},
        "securityContext": {"capabilities": capabilities},
    }


def _coredns(context: Context) -> Tree:
    values = {"service": {"clusterIP": context.cluster.dns_address}}
    conventional = {"service": {"name": "kube-dns"}, "k8sAppLabelOverride": "kube-dns", "replicaCount": 2}
    return (
        values
        if context.site.is_cozystack
        else deep_merge(values, conventional, {"fullnameOverride": "coredns"})
    )


def _snapshots(context: Context) -> Tree:
    snapshot_class = {"name": "kubevirt-snapshots", "driver": DRIVER, "deletionPolicy": "Delete"}
    return {} if context.site.is_cozystack else {"volumeSnapshotClasses": [snapshot_class]}


def _cert_manager(context: Context) -> Tree:
    config = {
        "apiVersion": "controller.config.cert-manager.io/v1alpha1",
        "kind": "ControllerConfiguration",
        "enableGatewayAPI": True,
    }
    return {
        **({"config": config} if "gatewayApi" in context.enabled else {}),
        **({} if context.site.is_cozystack else {"crds": {"enabled": True}}),
    }


def _ingress_nginx(context: Context) -> Tree:
    controller: Tree = {"kind": "DaemonSet", "nodeSelector": {INGRESS_ROLE: ""}}
    if context.settings.ingress_nginx.expose == "proxied":
        controller["service"] = {"enabled": True, "type": "NodePort", "nodePorts": INGRESS_NODE_PORTS}
    if "certManager" not in context.enabled:
        controller["admissionWebhooks"] = {"certManager": {"enabled": False}}
    return {"fullnameOverride": "ingress-nginx", "controller": controller}


def _gpu_operator(context: Context) -> Tree:
    # On Talos the driver and the toolkit come as system extensions.
    return {
        "driver": {"enabled": False},
        "toolkit": {"enabled": False},
        "hostPaths": {"driverInstallDir": "/usr/local"},
        **({"devicePlugin": {"enabled": False}} if "hami" in context.enabled else {}),
    }


def _hairpin(context: Context) -> Tree:
    mode = "coredns-import" if context.site.is_cozystack else "coredns"
    gateway = {"enabled": "gatewayApi" in context.enabled}
    return {"controller": {"clusterDomain": "cluster.local", "mode": mode, "gatewayApi": gateway}}


def _monitoring(context: Context) -> Tree:
    cluster, tenant = context.cluster.name, context.cluster.namespace
    streams = "stream,kubernetes_pod_name,kubernetes_container_name,kubernetes_namespace_name"
    output = (
        "[OUTPUT]\n    Name http\n    Match kube.*\n"
        f"    Host {context.monitoring_host('vlinsert-generic')}\n    Port 9481\n    Compress gzip\n"
        f"    URI /insert/jsonline?_stream_fields={streams}&_msg_field=log&_time_field=date\n"
        "    Format json_lines\n    Json_date_format iso8601\n"
    )
    filters = (
        "[FILTER]\n    Name kubernetes\n    Match kube.*\n    Merge_Log On\n"
        "[FILTER]\n    Name nest\n    Match *\n    Operation lift\n    Nested_under kubernetes\n"
        "    Add_prefix kubernetes_\n"
        f"[FILTER]\n    Name modify\n    Match *\n    Add tenant {tenant}\n    Add cluster {cluster}\n"
    )
    return {
        "vmagent": {
            "externalLabels": {"cluster": cluster, "tenant": tenant},
            "remoteWrite": {
                "url": f"http://{context.monitoring_host('vminsert-shortterm')}:8480/insert/0/prometheus"
            },
        },
        "fluent-bit": {"config": {"outputs": output, "filters": filters}},
    }


def _log_agent(_: Context) -> Tree:
    # The chart's default output is an Elasticsearch that nobody has, and Talos has no systemd journal.
    tail = (
        "[INPUT]\n    Name tail\n    Path /var/log/containers/*.log\n    multiline.parser "
        "cri\n    Tag kube.*\n"
    )
    return {"config": {"inputs": tail, "outputs": "[OUTPUT]\n    Name null\n    Match *\n"}}


def _vertical_autoscaler(context: Context) -> Tree:
    if not (context.site.is_cozystack and "monitoringAgents" in context.enabled):
        return {}
    selector = (
        f'job="kube-state-metrics", tenant="{context.cluster.namespace}", cluster="{context.cluster.name}"'
    )
    address = f"http://{context.monitoring_host('vmselect-shortterm')}:8481/select/0/prometheus/"
    history = {"prometheus-address": address, "metric-for-pod-labels": f"kube_pod_labels{{{selector}}}[8d]"}
    return {"recommender": {"extraArgs": {"storage": "prometheus", **history}}}


_PROMETHEUS = "https://prometheus-community.github.io/helm-charts"
_MONITORING = ("monitoringAgents",)
_VPA = "vertical-pod-autoscaler"
_METRICS_OPERATOR = "cozy-victoria-metrics-operator"

RELEASES = [
    Release(
        "gateway-api-crds",
        ("gatewayApi",),
        Wrapped(namespace="kube-system"),
        Upstream("https://wiremind.github.io/wiremind-helm-charts", "gateway-api-crds", "1.6.0"),
        after=(),
    ),
    Release(
        "cilium",
        ("cilium",),
        Wrapped(key="cilium"),
        Upstream("https://helm.cilium.io", "cilium", "1.19.5"),
        after=("gateway-api-crds",),
        values=_cilium,
    ),
    Release(
        "coredns",
        ("coredns",),
        Wrapped(key="coredns", namespace="kube-system"),
        Upstream("https://coredns.github.io/helm", "coredns", "1.46.0"),
        values=_coredns,
    ),
    Release(
        "vsnap-crd",
        ("snapshotCrds",),
        Wrapped("volumesnapshot-crd"),
        Upstream("https://piraeus.io/helm-charts", "snapshot-controller", "5.2.0"),
        after=(),
        values=_snapshots,
    ),
    Release(
        "csi",
        ("csi",),
        Wrapped("kubevirt-csi-node"),
        None,
        after=("vsnap-crd", "cilium"),
        values=lambda context: {"storageClasses": storage_classes(context.site, context.cluster)},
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
        # Kubelets sign their own serving certificates.
        values=lambda context: {} if context.site.is_cozystack else {"args": ["--kubelet-insecure-tls"]},
    ),
    Release("cert-manager-crds", ("certManager",), Wrapped(), None, after=(), helper=True),
    Release(
        "cert-manager",
        ("certManager",),
        Wrapped(key="cert-manager"),
        Upstream("https://charts.jetstack.io", "cert-manager", "v1.20.2", "cert-manager"),
        after=("cilium", "cert-manager-crds"),
        values=_cert_manager,
    ),
    Release(
        "ingress-nginx",
        ("ingressNginx",),
        Wrapped(key="ingress-nginx"),
        Upstream("https://kubernetes.github.io/ingress-nginx", "ingress-nginx", "4.12.1", "ingress-nginx"),
        values=_ingress_nginx,
    ),
    Release(
        "gpu-operator",
        ("gpuOperator",),
        Wrapped(key="gpu-operator"),
        Upstream("https://helm.ngc.nvidia.com/nvidia", "gpu-operator", "v26.3.1", "gpu-operator"),
        values=_gpu_operator,
    ),
    Release(
        "hami",
        ("hami",),
        Wrapped(key="hami"),
        Upstream("https://project-hami.github.io/HAMi", "hami", "2.9.0"),
        after=("cilium", "gpu-operator"),
        values=lambda _: {"devicePlugin": {"runtimeClassName": "nvidia"}},
    ),
    Release(
        "velero",
        ("velero",),
        Wrapped(key="velero"),
        Upstream("https://vmware-tanzu.github.io/helm-charts", "velero", "12.0.3", "velero"),
        values=lambda _: {"configuration": {"backupStorageLocation": [], "volumeSnapshotLocation": []}},
    ),
    Release(
        "ouroboros",
        ("hairpin",),
        Wrapped(key="ouroboros"),
        Upstream("oci://ghcr.io/lexfrei/charts", "ouroboros", "0.8.1", "ouroboros"),
        after=("cilium", "coredns", "ingress-nginx", "gateway-api-crds"),
        values=_hairpin,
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
        after=(_METRICS_OPERATOR, f"{_VPA}-crds", "prometheus-operator-crds", "metrics-server"),
        values=_monitoring,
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
        values=_log_agent,
    ),
    Release(
        _VPA,
        ("verticalPodAutoscaler",),
        Wrapped(key=_VPA),
        Upstream("https://cowboysysop.github.io/charts", _VPA, "11.1.1"),
        after=("cilium", f"{_VPA}-crds", "metrics-server", "monitoring-agents"),
        values=_vertical_autoscaler,
    ),
]
