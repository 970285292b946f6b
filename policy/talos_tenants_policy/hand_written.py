"""The quota that objects take which a program wrote by hand, and no plan holds."""

from collections import Counter
from collections.abc import Iterable

from talos_tenants.backends.kubevirt.footprint import vm_usage
from talos_tenants.manifests.autoscaler import MAX_SIZE
from talos_tenants.plan.usage import Usage, control_plane_usage, times
from talos_tenants.spec.site import Site
from talos_tenants.trees import Tree, dig
from talos_tenants_policy.shapes import vm_spec


def hand_written_usage(site: Site, bodies: Iterable[Tree], templates: Iterable[Tree]) -> Usage:
    sizes = {
        str(dig(body, "metadata", "name")): vm_usage(site, vm) for body in templates if (vm := vm_spec(body))
    }
    usage: Usage = Counter()
    for body in bodies:
        each: Usage = Counter()
        if body["kind"] in ("KamajiControlPlane", "TenantControlPlane"):
            usage += control_plane_usage(body)
        elif body["kind"] in ("MachineDeployment", "MachineSet"):
            each = sizes.get(
                str(dig(body, "spec", "template", "spec", "infrastructureRef", "name")), Counter(nodes=1)
            )
        elif body["kind"] != "KubevirtMachineTemplate" and (vm := vm_spec(body)) is not None:
            each = vm_usage(site, vm)
        most = dig(body, "metadata", "annotations", MAX_SIZE)
        count = max(int(most or 0), int(dig(body, "spec", "replicas", default=1)))
        usage += times(each, count)
    return usage
