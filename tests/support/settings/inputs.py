"""The golden inputs, each cut down to one stack and the part of the platform file that is its own.

An input is a stack's settings, with the platform file under `platform` and other stacks under `others`.
"""

import json

from support.files import REMOVE, VM, read
from support.golden import FOLDER

STACKS = FOLDER / "stacks"
PLATFORM = read(STACKS / "platform.yaml")
CLOUDS = ("hetzner", "azure", "aws", "gcp")


def changed(tree, edits):
    """`edits` maps keys, dotted or as a tuple, to values that replace what is there."""
    tree = json.loads(json.dumps(tree))
    for path, value in edits.items():
        *parents, last = path.split(".") if isinstance(path, str) else path
        node = tree
        for key in parents:
            node = node[int(key)] if isinstance(node, list) else node.setdefault(key, {})
        if value is REMOVE:
            del node[last]
        else:
            node[last] = json.loads(json.dumps(value))
    return tree


def _only(tree, *keys):
    return {key: tree[key] for key in keys}


def _golden(stack, tenant, *sections):
    config = read(STACKS / f"Pulumi.{stack}.yaml")["config"]
    grants = {**PLATFORM["tenants"][tenant], "stacks": ["subject", "other-*", "joining-*"]}
    used = {pool["backend"]["type"] for pool in config["talos-tenants:nodePools"].values()}
    grants["backends"] = _only(grants["backends"], *sorted(used))
    platform = {
        **_only(PLATFORM, "edition", *sections),
        "managementClusters": _only(PLATFORM["managementClusters"], grants["managementCluster"]),
        "tenants": {tenant: grants},
    }
    settings = {key.removeprefix("talos-tenants:"): value for key, value in config.items()}
    return {**settings, "platform": platform}


_SHOP = _golden("stock-edition-2", "acme", "schedulingClasses")
_BARE_SHOP = _only(_SHOP["cluster"], "edition", "name", "kubernetesVersion", "endpoint", "externalWorkers")
_PARENT = {"others.other-shop.cluster": _BARE_SHOP}
_EXTERNAL = changed(
    _golden("joining-external", "acme"), {**_PARENT, "platform.tenants.acme.scheduling": REMOVE}
)


_APART = ("oidc", "audit", "addons")


def _shop(cluster, **pool):
    """One part of the largest golden input, since planning all of it for each field takes too long."""
    cluster = {**_BARE_SHOP, "talos": {"version": "v1.13.6"}, **cluster}
    count = {} if "autoscaling" in pool else {"replicas": 2}
    return {**_SHOP, "cluster": cluster, "nodePools": {"vms": {**count, "backend": VM, **pool}}}


def _external(pool):
    locations = _only(_EXTERNAL["locations"], f"own-{pool}") if pool in CLOUDS else {}
    kind = _EXTERNAL["nodePools"][pool]["backend"]["type"]
    grants = {"platform.tenants.acme.backends": _only(PLATFORM["tenants"]["acme"]["backends"], kind)}
    return changed(
        _EXTERNAL, {"nodePools": _only(_EXTERNAL["nodePools"], pool), "locations": locations, **grants}
    )


def _on_the_platforms_account(cloud):
    """The golden platform's own locations leave settings out, so it takes over the tenant's."""
    own = _external(cloud)
    namespace = f"platform.locations.own-{cloud}.credentials.namespace"
    return changed(
        own, {"locations": {}, "platform.locations": own["locations"], namespace: "platform-clouds"}
    )


# A field is changed in the first of these that sets it. Small ones are quicker.
INPUTS = {
    "shop-cluster": _shop({key: value for key, value in _SHOP["cluster"].items() if key not in _APART}),
    "shop-sign-in": _shop(_only(_SHOP["cluster"], "oidc", "audit")),
    "shop-addons": _shop(_only(_SHOP["cluster"], "addons"), roles=["ingress-nginx"]),
    "shop-pool": _shop({}, **_SHOP["nodePools"]["gpu"]),
    "gateway": _golden("stock-edition-1", "initech", "channels"),
    "adopted": _golden("cozystack-edition-2", "globex", "schedulingClasses"),
    "joining-vms": changed(_golden("joining-vms", "acme", "schedulingClasses", "instanceTypes"), _PARENT),
    **{pool: _external(pool) for pool in (*CLOUDS, "metal")},
    **{f"platform-{cloud}": _on_the_platforms_account(cloud) for cloud in CLOUDS},
    "six-backends": _golden("cozystack-edition-1", "globex", "schedulingClasses", "locations"),
    "platform-stack": {"managementCluster": "private", "platform": _only(PLATFORM, "managementClusters")},
    # It overrides nothing, so that whatever it inherits shows.
    "plain": changed(
        _golden("stock-edition-1", "initech"),
        {
            "cluster": {"edition": 2, "kubernetesVersion": "v1.35.6"},
            "nodePools": {"vms": {"replicas": 2, "backend": VM}},
            "platform.managementClusters.public.talos.version": "v1.13.6",
        },
    ),
}
