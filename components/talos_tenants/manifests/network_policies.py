"""Who may connect to a tenant's pods.

Only ingress is limited. Policies add up, and Cozystack parts its tenants by egress, so any egress rule here
could open what it closes.
"""

from collections.abc import Collection, Iterable, Mapping

from talos_tenants.manifests.control_plane import KAMAJI_NAME, TRUSTD_PORT
from talos_tenants.manifests.gateway import API_SERVER_PORT
from talos_tenants.manifests.objects import TENANT, Object, ObjectMaker
from talos_tenants.trees import Tree

NETWORK_POLICY = ("networking.k8s.io/v1", "NetworkPolicy")
PUBLIC_PORTS = {
    "talos-tenants-api": ((API_SERVER_PORT,), ("gateway", "ingress", "loadBalancer")),
    "talos-tenants-workers": ((8132, TRUSTD_PORT), ("loadBalancer",)),
}
"""By policy: a control plane's ports, and the types of endpoint that publish them."""
_MACHINES = {"matchLabels": {"kubevirt.io": "virt-launcher"}}
_MACHINE_PORTS = [
    # A tenant's Gateway, its LoadBalancer Services and ingress-nginx, and WireGuard of Kilo and of Cilium.
    *({"protocol": "TCP", "port": port} for port in (80, 443)),
    *({"protocol": protocol, "port": 30000, "endPort": 32767} for protocol in ("TCP", "UDP")),
    *({"protocol": "UDP", "port": port} for port in (51820, 51871)),
]
_NO_TENANTS = {
    "namespaceSelector": {
        "matchExpressions": [
            # With the second alone, Cilium would also match the world, which has no namespace.
            {"key": "kubernetes.io/metadata.name", "operator": "Exists"},
            {"key": TENANT, "operator": "DoesNotExist"},
        ]
    }
}


def _policy(maker: ObjectMaker, namespace: str, name: str, pods: Tree, rules: list[Tree]) -> Object:
    spec = {"podSelector": pods, "policyTypes": ["Ingress"], "ingress": rules}
    return Object(f"{namespace}.{name}", maker.body(*NETWORK_POLICY, name, namespace=namespace, spec=spec))


def closed_clusters(policy: Tree) -> list[str]:
    """Those that one of the policies in `PUBLIC_PORTS` leaves out."""
    tests = policy["spec"]["podSelector"].get("matchExpressions", [])
    return [name for test in tests if test["operator"] == "NotIn" for name in test["values"]]


def tenant_policies(
    maker: ObjectMaker, namespace: str, endpoints: Mapping[str, str], routed: Collection[str]
) -> list[Object]:
    """`endpoints` has the type of each known cluster's, and `routed` the ranges of nodes with no tunnel.

    A public port names no source. To Cilium no `ipBlock` holds a node or its own ingress proxy, and to other
    plugins 0.0.0.0/0 holds every pod. A neighbour that dials a load balancer also arrives as itself.
    """
    objects = [_policy(maker, namespace, "talos-tenants", {}, [{"from": [{"podSelector": {}}, _NO_TENANTS]}])]
    for name, (ports, types) in PUBLIC_PORTS.items():
        # A control plane that no stack file declares may be public, and so is not cut off.
        tests: list[Tree] = [{"key": KAMAJI_NAME, "operator": "Exists"}]
        if closed := sorted(cluster for cluster, kind in endpoints.items() if kind not in types):
            tests.append({"key": KAMAJI_NAME, "operator": "NotIn", "values": closed})
        rule = {"ports": [{"protocol": "TCP", "port": port} for port in ports]}
        objects.append(_policy(maker, namespace, name, {"matchExpressions": tests}, [rule]))
    rules: list[Tree] = [{"ports": _MACHINE_PORTS}]
    if routed:
        rules.append({"from": [{"ipBlock": {"cidr": cidr}} for cidr in sorted(routed)]})
    return [*objects, _policy(maker, namespace, "talos-tenants-machines", _MACHINES, rules)]


def autoscaler_policies(maker: ObjectMaker, namespaces: Iterable[str]) -> list[Object]:
    """For those beside the platform's credentials, whose metrics name every tenant's groups."""
    pods = {"matchExpressions": [{"key": TENANT, "operator": "Exists"}]}
    rules: list[Tree] = [{"from": [_NO_TENANTS]}]
    return [_policy(maker, namespace, "talos-tenants-autoscalers", pods, rules) for namespace in namespaces]
