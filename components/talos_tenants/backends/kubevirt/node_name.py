"""The KubeVirt provider finds a Node only by its Machine's name, and replaces a VM that has none."""

from collections.abc import Iterator
from typing import Any

from talos_tenants.backends.kubevirt.virtual_machine import VmPool
from talos_tenants.spec.problems import Problem
from talos_tenants.talos.patches import Documents
from talos_tenants.trees import TreePath, dig, dotted, walk

_KUBELET: TreePath = ("machine", "kubelet")
_RENAMING: list[TreePath] = [
    ("machine", "network", "hostname"),
    (*_KUBELET, "extraArgs", "hostname-override"),
    (*_KUBELET, "extraArgs", "provider-id"),
    (*_KUBELET, "extraConfig", "providerID"),
]
_NO_REGISTRATION: dict[TreePath, str] = {
    (*_KUBELET, "skipNodeRegistration"): "true",
    (*_KUBELET, "extraArgs", "register-node"): "false",
    (*_KUBELET, "extraConfig", "registerNode"): "false",
}
_CONSEQUENCE = "Cluster API would never find the node, and would replace its VM for ever. Remove it."


def _offences(documents: Documents) -> Iterator[tuple[str, str]]:
    """The key that a patch set, and what it does."""
    for path in _RENAMING:
        if dig(documents[0], *path):
            yield str(path[-1]), f"{dotted(path)} gives every node of the pool one identity"
    for path, value in _NO_REGISTRATION.items():
        if str(dig(documents[0], *path)).lower() == value:
            yield str(path[-1]), f"{dotted(path)} keeps the node from registering"
    if any(each.get("kind") == "HostnameConfig" and each.get("hostname") for each in documents[1:]):
        yield "HostnameConfig", "a HostnameConfig with a hostname gives every node of the pool one identity"


def _sets(patch: Any, key: str) -> bool:
    """As a key, as a document's kind, or as the end of an RFC 6902 path."""
    for path, value in walk(patch):
        last = path[-1] if path else None
        if last == key or (last in ("kind", "path") and str(value).rpartition("/")[2] == key):
            return True
    return False


def node_name_problems(pool: VmPool, documents: Documents) -> Iterator[Problem]:
    def source(key: str) -> TreePath:
        """The last patch that speaks of it."""
        found = [path for path, patch in pool.talos.patches if _sets(patch, key)]
        return found[-1] if found else (*pool.path, "talos")

    for key, offence in _offences(documents):
        yield Problem(source(key), f"{offence}. {_CONSEQUENCE}")
    if any(argument.startswith("talos.hostname=") for argument in pool.talos.kernel_args):
        message = f"talos.hostname gives every node of the pool one identity. {_CONSEQUENCE}"
        yield pool.problem("talos.kernelArgs", message)
    if dig(documents[0], *_KUBELET, "registerWithFQDN"):
        message = (
            "registerWithFQDN renames a node whose network has a domain, and Cluster API then never "
            "finds it. Remove it."
        )
        yield pool.cluster.behaviour.doubtful(Problem(source("registerWithFQDN"), message))
