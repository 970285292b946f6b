"""The cluster that one of Kamaji's kubeconfigs leads to."""

from talos_tenants.encoding import unb64
from talos_tenants.trees import Tree
from talos_tenants.yaml_text import load_all


def _cluster_entry(kubeconfig: str) -> Tree:
    return dict(load_all(kubeconfig)[0]["clusters"][0]["cluster"])


def authority_of(kubeconfig: str) -> str:
    """The CA's certificate."""
    return unb64(_cluster_entry(kubeconfig)["certificate-authority-data"])


def server_of(kubeconfig: str) -> str:
    return str(_cluster_entry(kubeconfig)["server"])
