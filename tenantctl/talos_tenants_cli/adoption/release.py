"""Reads a Helm release from the Secrets in which Helm, or Flux, stores it."""

import base64
import gzip
import json
from dataclasses import dataclass

from talos_tenants.live.client import SECRET, secret_data
from talos_tenants.live.deployed import Deployed, annotation
from talos_tenants.live.preflight import HELM_RELEASE
from talos_tenants.spec.problems import refuse
from talos_tenants.trees import Tree, dig
from talos_tenants.yaml_text import load_all


@dataclass(frozen=True)
class HelmRelease:
    name: str
    values: Tree
    objects: list[Tree]
    history: list[Tree]
    """Helm's own Secrets."""


def read_release(deployed: Deployed, name: str) -> HelmRelease:
    history = deployed.items(SECRET, f"owner=helm,name={name}")
    if not history:
        raise refuse(
            f"{deployed.site.namespace} has no Helm release {name}. "
            "A Kubernetes resource's is kubernetes-NAME."
        )
    newest = max(history, key=lambda secret: int(secret["metadata"]["labels"]["version"]))
    if (state := newest["metadata"]["labels"]["status"]) != "deployed":
        raise refuse(f"the release {name} is {state}. Let it finish, or mend it, first.")
    stored = json.loads(gzip.decompress(base64.b64decode(secret_data(newest)["release"])))
    return HelmRelease(name, stored.get("config") or {}, load_all(stored["manifest"]), history)


def deployments_of(deployed: Deployed, cluster: str) -> dict[str, Tree]:
    """By pool."""
    own = (item for item in deployed.items("MachineDeployment") if item["spec"]["clusterName"] == cluster)
    return {item["metadata"]["name"].removeprefix(f"{cluster}-"): item for item in own}


def releases_of(deployed: Deployed, cluster: str) -> list[HelmRelease]:
    """The cluster's own, and then those of pools that have one."""
    names = [annotation(item, HELM_RELEASE) for item in deployments_of(deployed, cluster).values()]
    return [read_release(deployed, name) for name in dict.fromkeys(filter(None, [cluster, *names]))]


def rolling_fields(deployment: Tree) -> Tree:
    """What Cluster API compares to decide on a roll, and the selector."""
    machine = deployment["spec"]["template"]["spec"]
    return {
        "selector": deployment["spec"]["selector"]["matchLabels"],
        "version": machine["version"],
        "failureDomain": machine.get("failureDomain"),
        "machineTemplate": machine["infrastructureRef"]["name"],
        "configTemplate": dig(machine, "bootstrap", "configRef", "name"),
        "configKind": dig(machine, "bootstrap", "configRef", "kind"),
    }
