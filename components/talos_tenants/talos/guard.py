"""Refuses a patched config that would lose its cluster, or that a node would refuse after the roll began."""

import re
from collections.abc import Iterator
from typing import Any

from talos_tenants.deferred import Slot
from talos_tenants.spec.fields import LABEL_KEY, LABEL_VALUE
from talos_tenants.spec.problems import suggestion
from talos_tenants.talos import versions
from talos_tenants.talos.config_keys import (
    FENCED_BY_REASON,
    FIELDS_THAT_A_KIND_REPLACES,
    KEYS_BY_SECTION,
    KINDS_BY_FIRST_MINOR,
)
from talos_tenants.talos.patches import Documents
from talos_tenants.trees import TreePath, dig, dotted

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


def objections(before: Documents, after: Documents, talos_version: str) -> Iterator[str]:
    old, new = before[0], after[0]
    for path, known in KEYS_BY_SECTION.items():
        section = dig(new, *path, default={})
        if not isinstance(section, dict):
            yield f"{dotted(path)} must be a map. Check the indentation."
            return
        for key in sorted(section.keys() - known):
            yield f"Talos has no setting {dotted((*path, key))}. {suggestion(key, known)}"
    if old is not new:
        for path, reason in _FENCED.items():
            if _changed(old, new, path):
                yield f"a patch may not touch {dotted(path)}: {reason}."
    hosts = ("machine", "network", "extraHostEntries")
    if any(entry not in dig(new, *hosts, default=[]) for entry in dig(old, *hosts, default=[])[:1]):
        yield f"a patch may not remove the endpoint's entry from {dotted(hosts)}. Add entries instead."
    yield from _label_objections(dig(new, "machine", "nodeLabels", default={}))
    reserved = ("machine", "kubelet", "extraConfig", "kubeReserved")
    if not _holds_amounts(dig(new, *reserved, default={})):
        yield f"{dotted(reserved)} must map resources to amounts. Write it like `memory: 512Mi`."
    for document in after[1:]:
        yield from _document_objections(document, new, talos_version)


def _text_of(value: Any) -> str:
    """A secret's name stands in for it in an autoscaler's list."""
    return value.name if isinstance(value, Slot) else "" if value is None else str(value)


def _label_objections(labels: Any) -> Iterator[str]:
    """Autoscalers get them as one list, where a comma would start another label."""
    if not isinstance(labels, dict):
        yield "machine.nodeLabels must be a map. Check the indentation."
        return
    for label, value in labels.items():
        if not re.fullmatch(LABEL_KEY, str(label), re.ASCII):
            yield f"{label} cannot be a label's key. Write it like example.org/team."
        elif not kubelet_may_set(label):
            yield f"a node may not give itself the label {label}. Use the pool's labels or roles."
        elif not re.fullmatch(LABEL_VALUE, _text_of(value), re.ASCII):
            yield f"no label can have the value of {label}. Use letters and digits, with - _ . inside."


def _holds_amounts(reserved: Any) -> bool:
    return isinstance(reserved, dict) and all(
        re.fullmatch(r"[-\w./]+=[-+\w.]*", f"{key}={_text_of(value)}", re.ASCII)
        for key, value in reserved.items()
    )


def _changed(old: Any, new: Any, path: TreePath) -> bool:
    for step in path:
        if old is new:
            return False
        old = old.get(step) if isinstance(old, dict) else None
        new = new.get(step) if isinstance(new, dict) else None
    return bool(old != new)


def _document_objections(document: dict[str, Any], main: dict[str, Any], talos_version: str) -> Iterator[str]:
    kind, minor = str(document["kind"]), versions.minor(talos_version)
    known = [name for since, names in KINDS_BY_FIRST_MINOR.items() if since <= minor for name in names]
    if kind not in known:
        yield f"a worker on Talos {talos_version} cannot take a {kind} here. {suggestion(kind, known)}"
    elif document.get("apiVersion") != "v1alpha1":
        yield f"the {kind} needs `apiVersion: v1alpha1`. Add it."
    for field in FIELDS_THAT_A_KIND_REPLACES.get(kind, ()):
        if dig(main, *field.split(".")) is not None:
            yield f"Talos refuses a {kind} beside {field}. Patch that field, or delete it first."
