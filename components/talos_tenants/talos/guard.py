"""Refuses a patch that would cost a node its cluster, or claim what is not a node's to claim."""

from collections.abc import Iterator
from typing import Any

from talos_tenants.talos.fences import FENCED_BY_REASON
from talos_tenants.trees import Tree, TreePath, dig, dotted

_FENCED = {tuple(field.split(".")): reason for reason, fields in FENCED_BY_REASON.items() for field in fields}
_SELF_SET = [
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
]


def _in_domain(key: str, *domains: str) -> bool:
    prefix = key.rpartition("/")[0]
    return any(prefix == domain or prefix.endswith(f".{domain}") for domain in domains)


def kubelet_may_set(label: str) -> bool:
    """What the NodeRestriction admission plugin lets a node put on itself."""
    return (
        not _in_domain(label, "kubernetes.io", "k8s.io")
        or _in_domain(label, "node.kubernetes.io", "kubelet.kubernetes.io")
        or label in _SELF_SET
    )


def cluster_api_syncs(label: str) -> bool:
    return label.startswith("node-role.kubernetes.io/") or _in_domain(
        label, "node-restriction.kubernetes.io", "node.cluster.x-k8s.io"
    )


def objections(old: Tree, new: Tree) -> Iterator[str]:
    """To one patch's change of the main document, which may have any shape by now."""
    if old is new:
        return
    for path, reason in _FENCED.items():
        if _changed(old, new, path):
            yield f"a patch may not touch {dotted(path)}: {reason}."
    hosts = ("machine", "network", "extraHostEntries")
    had, has = dig(old, *hosts, default=[]), dig(new, *hosts, default=[])
    if isinstance(had, list) and had and not (isinstance(has, list) and had[0] in has):
        yield f"a patch may not remove the endpoint's entry from {dotted(hosts)}. Add entries instead."
    labels = dig(new, "machine", "nodeLabels")
    if isinstance(labels, dict) and labels is not dig(old, "machine", "nodeLabels"):
        for label in labels:
            if not kubelet_may_set(label):
                yield f"a node may not give itself the label {label}. Use the pool's labels or roles."


def _changed(old: Any, new: Any, path: TreePath) -> bool:
    for step in path:
        if old is new:
            return False
        old = old.get(step) if isinstance(old, dict) else None
        new = new.get(step) if isinstance(new, dict) else None
    return bool(old != new)
