"""Objects, and what they refer to, stay in the tenant's namespace."""

from collections.abc import Iterator

from talos_tenants.spec.platform import granted
from talos_tenants.spec.problems import listing
from talos_tenants.trees import Tree, dig, walk
from talos_tenants_policy.rule import Rule, RuleContext, Violation

_REFERRING = (
    "Cluster",
    "DataVolume",
    "KubevirtCluster",
    "KubevirtMachine",
    "KubevirtMachineTemplate",
    "MachineDeployment",
    "VirtualMachine",
    "VirtualMachineInstance",
)


def on_object(context: RuleContext, body: Tree) -> Iterator[Violation]:
    home, kind = context.site.namespace, body["kind"]
    if (namespace := dig(body, "metadata", "namespace")) != home:
        where = f"in {namespace}" if namespace else "outside any namespace"
        yield (), f"{context.tenant} may not put a {kind} {where}. Allowed: {home}."
    if kind not in _REFERRING:
        return
    shared = context.site.management.shared_images
    for path, value in walk(body.get("spec"), ("spec",)):
        key = path[-1]
        if key == "networkName" and "/" in str(value):
            if not (str(value).startswith(f"{home}/") or granted(str(value), context.grants.networks)):
                allowed = listing([f"{home}/*", *context.grants.networks])
                yield (
                    ("backend", "extraNetworks"),
                    f"{context.tenant} may not use the network {value}. Allowed: {allowed}.",
                )
        elif (
            key == "namespace"
            and value != home
            and not (shared and path[-2] == "pvc" and value == shared.namespace)
        ):
            yield (), f"a {kind} of {context.tenant} may not refer to the namespace {value}. Allowed: {home}."


RULE = Rule("tenant-namespace", __doc__, on_object=on_object)
