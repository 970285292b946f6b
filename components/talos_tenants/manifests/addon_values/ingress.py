"""ingress-nginx and cert-manager."""

from talos_tenants.encoding import digest
from talos_tenants.manifests.addon_values.context import AddonContext
from talos_tenants.manifests.workloads import INPUTS_HASH
from talos_tenants.trees import Tree, deep_merge, dig

INGRESS_ROLE = "node-role.kubernetes.io/ingress-nginx"
INGRESS_NODE_PORTS = {"http": 30000, "https": 30001}


def ingress_nginx(context: AddonContext) -> Tree:
    controller: Tree = {"kind": "DaemonSet", "nodeSelector": {INGRESS_ROLE: ""}}
    if context.cluster.behaviour.updates_ingress_nginx:
        controller["tolerations"] = [{"operator": "Exists", "effect": "NoSchedule"}]
    if context.settings.ingress_nginx.expose == "proxied":
        controller["service"] = {"enabled": True, "type": "NodePort", "nodePorts": INGRESS_NODE_PORTS}
    if "certManager" not in context.enabled:
        controller["admissionWebhooks"] = {"certManager": {"enabled": False}}
    return {"fullnameOverride": "ingress-nginx", "controller": controller}


def _restart_on_change(own: Tree) -> Tree:
    """Each of cert-manager's parts reads its `config` once, and the chart restarts none of them."""
    config = dig(own, "config")
    return {"podAnnotations": {INPUTS_HASH: digest(config)}} if config else {}


def cert_manager(context: AddonContext) -> Tree:
    own = context.settings.cert_manager.values
    config = {
        "apiVersion": "controller.config.cert-manager.io/v1alpha1",
        "kind": "ControllerConfiguration",
        "enableGatewayAPI": True,
    }
    parts = {part: _restart_on_change(dig(own, part)) for part in ("webhook", "cainjector")}
    return deep_merge(
        {"config": config} if "gatewayApi" in context.enabled else {},
        _restart_on_change(own),
        {part: values for part, values in parts.items() if values},
    )


def upstream_cert_manager(_: AddonContext) -> Tree:
    return {"crds": {"enabled": True}}
