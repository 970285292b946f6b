"""What a VM takes of the management cluster, read from its spec and not from our settings."""

from collections import Counter
from collections.abc import Iterator

from talos_tenants.backends.kubevirt.instance_types import size_of
from talos_tenants.manifests.objects import CLASS
from talos_tenants.spec.site import Site
from talos_tenants.spec.units import format_amount, quantity
from talos_tenants.trees import Tree, dig, walk

IN_TEMPLATE = ("spec", "template", "spec", "virtualMachineTemplate", "spec")
_NOUNS_BY_FIELD = {"deviceName": "device", "storageClassName": "storage class", "networkName": "network"}


def vm_usage(site: Site, vm: Tree) -> Counter[str]:
    domain = dig(vm, "template", "spec", "domain")
    cpus = 1000
    for part in ("cores", "sockets", "threads"):
        cpus *= int(dig(domain, "cpu", part, default=1))
    guest = dig(domain, "memory", "guest") or dig(domain, "resources", "requests", "memory", default=0)
    cpu, memory = size_of(site, str(dig(vm, "instancetype", "name"))) or (cpus, int(quantity(guest)))
    pod_cpu = [dig(domain, "resources", bound, "cpu") for bound in ("requests", "limits")]
    # A limit with no request is the request too.
    reserved = int(quantity(next(filter(None, pod_cpu), 0)) * 1000)
    disks = [
        size for path, size in walk(vm.get("dataVolumeTemplates")) if path[-2:] == ("requests", "storage")
    ]
    gpus = sum(len(dig(domain, "devices", key, default=[])) for key in ("gpus", "hostDevices"))
    return Counter(
        nodes=1, cpu=max(cpu, reserved), memory=memory, disk=int(sum(map(quantity, disks))), gpus=gpus
    )


def _granted_names(template: Tree) -> set[str]:
    vm = dig(template, *IN_TEMPLATE, default={})
    names = {
        f"the {_NOUNS_BY_FIELD[str(path[-1])]} {name}"
        for path, name in walk(vm)
        if name and path and path[-1] in _NOUNS_BY_FIELD
    }
    if instance_type := dig(vm, "instancetype", "name"):
        names.add(f"the instance type {instance_type}")
    if scheduling_class := dig(template, "metadata", "annotations", CLASS):
        names.add(f"the scheduling class {scheduling_class}")
    return names


def excess(site: Site, judged: Tree, live: Tree) -> Iterator[str]:
    """What one machine template has beyond another."""
    counted, taken = (vm_usage(site, dig(template, *IN_TEMPLATE, default={})) for template in (judged, live))
    for key, amount in taken.items():
        if amount > counted[key]:
            yield f"{format_amount(key, amount)} of {key}"
    yield from sorted(_granted_names(live) - _granted_names(judged))
