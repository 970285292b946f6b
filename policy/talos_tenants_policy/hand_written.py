"""The quota that objects take which a program wrote by hand, and no plan holds."""

from collections import Counter
from collections.abc import Iterable

from talos_tenants.backends.kubevirt.instance_types import size_of
from talos_tenants.manifests.autoscaler import MAX_SIZE
from talos_tenants.spec.site import Site
from talos_tenants.spec.units import quantity
from talos_tenants.trees import Tree, dig, walk
from talos_tenants_policy.claims import Usage, control_plane_usage
from talos_tenants_policy.shapes import vm_spec


def vm_usage(site: Site, vm: Tree) -> Usage:
    """For one VM that a program wrote by hand."""
    domain = dig(vm, "template", "spec", "domain")
    cpus = 1000
    for part in ("cores", "sockets", "threads"):
        cpus *= int(dig(domain, "cpu", part, default=1))
    guest = dig(domain, "memory", "guest") or dig(domain, "resources", "requests", "memory", default=0)
    cpu, memory = size_of(site, str(dig(vm, "instancetype", "name"))) or (cpus, int(quantity(guest)))
    disks = [
        size for path, size in walk(vm.get("dataVolumeTemplates")) if path[-2:] == ("requests", "storage")
    ]
    gpus = len(dig(domain, "devices", "gpus", default=[])) + len(
        dig(domain, "devices", "hostDevices", default=[])
    )
    return Counter(nodes=1, cpu=cpu, memory=memory, disk=int(sum(map(quantity, disks))), gpus=gpus)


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
        usage += Counter({key: amount * count for key, amount in each.items()})
    return usage
