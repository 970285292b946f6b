"""A stand-in for a network plugin: what NetworkPolicies mean for one connection. No packet is sent."""

from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network


@dataclass(frozen=True)
class Peer:
    """A pod, or with no namespace a node, a plugin's own proxy or the world."""

    address: str
    namespace: str | None = None
    labels: dict = field(default_factory=dict)
    is_world: bool = False


def selects(selector, labels):
    def holds(test):
        key, values = test["key"], test.get("values", ())
        return {
            "Exists": key in labels,
            "DoesNotExist": key not in labels,
            "In": labels.get(key) in values,
            "NotIn": labels.get(key) not in values,
        }[test["operator"]]

    wanted = selector.get("matchLabels", {})
    return wanted.items() <= labels.items() and all(map(holds, selector.get("matchExpressions", ())))


class Network:
    """As `cilium`, an ipBlock holds only the world, and a selector of namespaces is tried on every peer."""

    def __init__(self, bodies, plugin):
        self.is_cilium = plugin == "cilium"
        self.policies = [body for body in bodies if body["kind"] == "NetworkPolicy"]
        self.namespaces = {
            b["metadata"]["name"]: b["metadata"]["labels"] for b in bodies if b["kind"] == "Namespace"
        }

    def _is_source(self, entry, home, peer):
        if block := entry.get("ipBlock"):
            inside = [
                ip_address(peer.address) in ip_network(c) for c in (block["cidr"], *block.get("except", ()))
            ]
            return inside[0] and not any(inside[1:]) and (peer.is_world or not self.is_cilium)
        if "namespaceSelector" not in entry:
            return peer.namespace == home and selects(entry["podSelector"], peer.labels)
        if peer.namespace is None:
            return (
                self.is_cilium
                and bool(entry["namespaceSelector"])
                and selects(entry["namespaceSelector"], {})
            )
        labels = {"kubernetes.io/metadata.name": peer.namespace, **self.namespaces.get(peer.namespace, {})}
        return selects(entry["namespaceSelector"], labels) and selects(
            entry.get("podSelector", {}), peer.labels
        )

    def allows(self, source, target, port, protocol="TCP"):
        assert all(policy["spec"]["policyTypes"] == ["Ingress"] for policy in self.policies)
        specs = [
            policy["spec"]
            for policy in self.policies
            if policy["metadata"]["namespace"] == target.namespace
            and selects(policy["spec"]["podSelector"], target.labels)
        ]

        def admits(rule):
            ports = (p for p in rule.get("ports", ()) if p["protocol"] == protocol)
            return (
                not rule.get("ports") or any(p["port"] <= port <= p.get("endPort", p["port"]) for p in ports)
            ) and (
                not rule.get("from")
                or any(self._is_source(e, target.namespace, source) for e in rule["from"])
            )

        return not specs or any(admits(rule) for spec in specs for rule in spec["ingress"])
