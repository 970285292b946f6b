"""A program of one's own, which makes the namespace and the clusters that `wanted.json` describes."""

import json
from pathlib import Path

import pulumi
import pulumi_kubernetes as k8s

from talos_tenants import NodePool, TalosPKI, TenantControlPlane

wanted = json.loads(Path("wanted.json").read_text())
provider = k8s.Provider(
    "management", **wanted["provider"], enable_config_map_mutable=True, enable_secret_mutable=True
)
namespace = pulumi.CustomResource(
    "kubernetes:core/v1:Namespace",
    "namespace",
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": wanted["namespace"]}},
    # The sandbox has no controller that would finish deleting it.
    pulumi.ResourceOptions(provider=provider, retain_on_delete=True),
)
site = {"namespace": wanted["namespace"], "management_cluster": wanted["management"]}

for key, cluster in wanted["clusters"].items():
    identity = {
        "namespace": wanted["namespace"],
        "cluster_name": cluster.get("name", key),
        "seed": pulumi.Output.secret(cluster["seed"]),
        "settings": cluster.get("pki", {}),
    }
    pki = TalosPKI(key, identity)
    plane = TenantControlPlane(
        key,
        {"site": site, "pki": pki, "settings": cluster["settings"]},
        pulumi.ResourceOptions(providers=[provider], depends_on=[namespace, pki]),
    )
    for name, settings in cluster["pools"].items():
        if settings.get("replicas") == "unknown at a preview":
            settings["replicas"] = pulumi.UNKNOWN if pulumi.runtime.is_dry_run() else 1
            settings["replicas"] = pulumi.Output.from_input(settings["replicas"])
        NodePool(
            f"{key}-{name}",
            {
                "control_plane": plane,
                "pool_name": name,
                "settings": settings,
                "locations": wanted.get("locations", {}),
            },
            pulumi.ResourceOptions(providers=[provider], depends_on=[plane]),
        )
