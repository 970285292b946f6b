"""CoreDNS, and the hairpin add-on, which writes a rewrite into it for each ingress host."""

from talos_tenants.manifests.addon_values.context import AddonContext
from talos_tenants.manifests.objects import bare
from talos_tenants.manifests.workloads import mount
from talos_tenants.trees import Tree, dig

REWRITES = "coredns-hairpin"
"""A ConfigMap that CoreDNS reads only while the add-on is on.

The chart would remove its rewrites in a hook, but at teardown a hook has no node and never ends.
"""
IMPORT_DIRECTORY = "/etc/coredns/custom"

_CONVENTIONAL_NAMES = {
    "service": {"name": "kube-dns"},
    "k8sAppLabelOverride": "kube-dns",
    "replicaCount": 2,
    "fullnameOverride": "coredns",
}
# Helm replaces a list whole, so one more plugin means naming the chart's own again.
_PLUGINS = [
    {"name": "errors"},
    {"name": "health", "configBlock": "lameduck 10s"},
    {"name": "ready"},
    {
        "name": "kubernetes",
        "parameters": "cluster.local in-addr.arpa ip6.arpa",
        "configBlock": "pods insecure\nfallthrough in-addr.arpa ip6.arpa\nttl 30",
    },
    {"name": "prometheus", "parameters": "0.0.0.0:9153"},
    {"name": "forward", "parameters": ". /etc/resolv.conf"},
    {"name": "cache", "parameters": 30},
    {"name": "loop"},
    {"name": "reload"},
    {"name": "import", "parameters": f"{IMPORT_DIRECTORY}/*.override"},
    {"name": "loadbalance"},
]


def imports_rewrites(context: AddonContext) -> bool:
    return {"hairpin", "coredns"} <= context.enabled and context.cluster.behaviour.keeps_dns_rewrites_apart


def rewrites_config_map(context: AddonContext) -> list[Tree]:
    """The controller fills it, and does not make it."""
    return [bare("v1", "ConfigMap", REWRITES, "kube-system")] if imports_rewrites(context) else []


def _rewrites_volume(config_maps: list[str]) -> Tree:
    sources = [{"configMap": {"name": name, "optional": True}} for name in config_maps]
    return {"extraVolumes": [{"name": "coredns-custom", "projected": {"sources": sources}}]}


def coredns(context: AddonContext) -> Tree:
    return {"service": {"clusterIP": context.cluster.dns_address}}


def wrapped_coredns(context: AddonContext) -> Tree:
    # This chart already imports the directory, from a ConfigMap that tenants may write to.
    return _rewrites_volume(["coredns-custom", REWRITES]) if imports_rewrites(context) else {}


def upstream_coredns(context: AddonContext) -> Tree:
    if not imports_rewrites(context):
        return _CONVENTIONAL_NAMES
    return {
        **_CONVENTIONAL_NAMES,
        **_rewrites_volume([REWRITES]),
        "extraVolumeMounts": [mount("coredns-custom", IMPORT_DIRECTORY)],
        "servers": [{"zones": [{"zone": ".", "use_tcp": True}], "port": 53, "plugins": _PLUGINS}],
    }


def _needs_proxy_header(context: AddonContext) -> bool:
    """The chart's proxy always sends one, and an nginx that expects none drops the connection."""
    settings = context.settings
    expected = dig(settings.ingress_nginx.values, "controller", "config", "use-proxy-protocol", default=False)
    asked_for = any(dig(settings.hairpin.values, "proxy", key) for key in ("enabled", "target"))
    return asked_for or str(expected).lower() != "false"


def hairpin(context: AddonContext) -> Tree:
    controller: Tree = {
        "clusterDomain": "cluster.local",
        "mode": "coredns-import" if imports_rewrites(context) else "coredns",
        # Cilium serves those hosts, and a rewrite would send them to nginx.
        "gatewayApi": {"enabled": False},
    }
    if imports_rewrites(context):
        controller["corednsImport"] = {"configmap": REWRITES, "key": "hairpin.override"}
    return {"controller": controller, "proxy": {"enabled": _needs_proxy_header(context)}}


def wrapped_hairpin(_: AddonContext) -> Tree:
    return {"controller": {"mode": "coredns-import"}}


def hairpin_patches(context: AddonContext, nginx_namespace: str) -> list[tuple[Tree, list[Tree]]]:
    """With no proxy, the rewrites name nginx itself. The chart has no value for it, and a later flag wins."""
    if _needs_proxy_header(context):
        return []
    flag = f"--proxy-fqdn=ingress-nginx-controller.{nginx_namespace}.svc.cluster.local."
    target = {"kind": "Deployment", "labelSelector": "app.kubernetes.io/component=controller"}
    return [(target, [{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": flag}])]
